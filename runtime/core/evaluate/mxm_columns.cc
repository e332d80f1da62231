#include "mxm_columns.h"

#include <cmath>
#include <cstring>

#include "mxm_error.h"

namespace mxm {
namespace {

// Numbers keys from 0, as they first come. std::unordered_map would take most of an evaluation.
class Numbering {
 public:
  uint64_t of(uint64_t key) {
    Place& place = find(key);
    if (place.number != kFree) return place.number;
    place = {key, count};
    if (++count * 4 > places_.size()) grow();
    return count - 1;
  }

  uint64_t count = 0;

 private:
  static constexpr uint64_t kFree = ~uint64_t{0};

  struct Place {
    uint64_t key = 0, number = kFree;
  };

  Place& find(uint64_t key) {
    uint64_t at = (key ^ key >> 32) * 0x9E3779B97F4A7C15 >> (64 - bits_);
    while (places_[at].number != kFree && places_[at].key != key) {
      at = (at + 1) & (places_.size() - 1);
    }
    return places_[at];
  }

  void grow() {
    std::vector<Place> earlier(size_t{1} << ++bits_);
    earlier.swap(places_);
    for (const Place& place : earlier) {
      if (place.number != kFree) find(place.key) = place;
    }
  }

  int bits_ = 12;
  std::vector<Place> places_ = std::vector<Place>(size_t{1} << bits_);
};

// Integers of 64 bits are their own keys, as a double would round identifiers such as hashes.
void read_keys(const Array& column, const int64_t* rows, int64_t count, uint64_t* keys) {
  if (column.dtype == MXM_INT64) return gather_rows(column.data, 8, rows, count, keys);
  std::array<double, 512> raw, numbers;
  gather_rows(column.data, element_size(column.dtype), rows, count, raw.data());
  lanes().read(raw.data(), column.dtype, 1, count, numbers.data(), false);
  for (int64_t i = 0; i < count; ++i) numbers[i] += 0.0;  // -0 is 0.
  std::memcpy(keys, numbers.data(), count * sizeof(double));
}

}  // namespace

Batch host_batch(const mxm_input* inputs, int64_t count) {
  Batch batch;
  for (const mxm_input* input = inputs; input != inputs + count; ++input) {
    if (input->ndarray || input->on_gpu || !element_size(input->dtype)) {
      refuse(input->name, " must be numbers in host memory");
    }
    if (input->ndim > MXM_MAX_DIMS) refuse_dimensions(input->name, input->ndim);
    Array& array = batch.inputs.emplace_back();
    array.name = input->name, array.present = true;
    array.data = input->data, array.dtype = input->dtype, array.shape.ndim = input->ndim;
    std::copy_n(input->shape, input->ndim, array.shape.dims);
    if (input->ndim == 0) array.shape = {1, {1}};
  }
  return batch;
}

double number_at(const Array& array, int64_t at) {
  double number = 0;
  lanes().read(array.element(at), array.dtype, 1, 1, &number, false);
  return number;
}

RowList rows_with_nan(const Array& array, int64_t rows) {
  const int dtype = array.dtype;
  const int64_t size = array.shape.size();
  const bool is_wide = dtype == MXM_FLOAT32 || dtype == MXM_FLOAT64;
  if (is_wide ? lanes().clean(array.data, dtype == MXM_FLOAT32, size, {-kInf, kInf})
              : dtype != MXM_FLOAT16 && dtype != MXM_BFLOAT16) {
    return {};
  }
  RowList found;
  each_number(array, [&, width = size / rows](int64_t at, double x) {
    if (std::isnan(x) && (found.empty() || found.back() != at / width)) found.push_back(at / width);
    return true;
  });
  return found;
}

void gather_rows(const void* from, int64_t bytes, const int64_t* rows, int64_t count, void* to) {
  const auto copy = [=](auto size) {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(static_cast<char*>(to) + i * size,
                  static_cast<const char*>(from) + rows[i] * size, size);
    }
  };
  if (bytes == 8) return copy(std::integral_constant<int64_t, 8>());
  if (bytes == 4) return copy(std::integral_constant<int64_t, 4>());
  if (bytes == 1) return copy(std::integral_constant<int64_t, 1>());
  copy(bytes);
}

std::vector<RowList> equal_rows(const std::vector<Array>& columns, const RowList& rows) {
  const auto count = int64_t(rows.size());
  if (count >> 32) refuse("there are too many rows to sort into groups");
  std::vector<uint32_t> numbers(count);
  std::array<uint64_t, 512> keys;
  uint64_t lists = 1;
  for (const Array& column : columns) {
    Numbering values, pairs;
    for (int64_t first = 0; first < count; first += keys.size()) {
      const int64_t size = std::min<int64_t>(keys.size(), count - first);
      read_keys(column, &rows[first], size, keys.data());
      for (int64_t i = 0; i < size; ++i) {
        uint32_t& number = numbers[first + i];
        const uint64_t own = values.of(keys[i]);
        number = lists == 1 ? own : pairs.of(number * uint64_t(count) + own);
      }
    }
    lists = std::max(values.count, pairs.count);
  }
  std::vector<int64_t> sizes(lists);
  for (const uint32_t number : numbers) ++sizes[number];
  std::vector<RowList> found(lists);
  for (size_t k = 0; k < lists; ++k) found[k].reserve(sizes[k]);
  for (int64_t i = 0; i < count; ++i) found[numbers[i]].push_back(rows[i]);
  return found;
}

}  // namespace mxm
