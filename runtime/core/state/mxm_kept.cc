#include "mxm_kept.h"

#include <cstring>

#include "mxm_lanes.h"
#include "mxm_threads.h"

namespace mxm {
namespace {

// Parts with fewer numbers together become one, so that tiny batches cost little more than theirs.
constexpr size_t kSmall = 1024;

size_t numbers_in(const Samples& part) {
  size_t total = 0;
  for (const Numbers& slot : part.slots) total += slot.size();
  return total;
}

int64_t weights_in(const Samples& part) {
  return part.weights.empty() ? 0 : int64_t(part.weights.size()) / part.count;
}

std::shared_ptr<const Samples> both(const Samples& first, const Samples& second) {
  const auto all = std::make_shared<Samples>();
  all->slots.resize(first.slots.size());
  for (size_t k = 0; k < first.slots.size(); ++k) {
    all->slots[k].reserve(first.slots[k].size() + second.slots[k].size());
    for (const Samples* part : {&first, &second}) all->slots[k].append(part->slots[k].view());
  }
  const int64_t width = std::max(weights_in(first), weights_in(second));
  for (const Samples* part : {&first, &second}) {
    all->count += part->count;
    for (int64_t i = 0; width && i < part->count; ++i)
      put_weights(*part, i, width, std::back_inserter(all->weights));
  }
  return all;
}

}  // namespace

Tensor Numbers::view() const {
  Tensor all;
  all.floats = doubles_.empty();
  all.data = all.floats ? static_cast<const void*>(floats_.data()) : doubles_.data();
  all.end = all.address(size());
  all.dims = {{nullptr, size(), 1}};
  return all;
}

void Numbers::append(const Tensor& x) {
  const int64_t count = x.dims.size();
  if (x.is_packed() && !x.floats) return append(x.cells(), count);
  if (x.is_packed() && doubles_.empty()) {
    const auto* const first = static_cast<const float*>(x.data);
    floats_.reserve(expected_);
    return void(floats_.insert(floats_.end(), first, first + count));
  }
  std::vector<double> wide;
  x.append_to(wide);
  append(wide.data(), count);
}

void Numbers::append(const double* first, int64_t count) {
  if (doubles_.empty()) {
    const auto is_float = [](double x) {
      const double rounded = float(x);
      return std::memcmp(&rounded, &x, sizeof x) == 0;  // NOLINT(bugprone-*): R's NA is no float.
    };
    if (std::all_of(first, first + count, is_float)) {
      floats_.reserve(expected_);
      return void(floats_.insert(floats_.end(), first, first + count));
    }
    doubles_.reserve(std::max(expected_, size() + count));
    doubles_.assign(floats_.begin(), floats_.end());
    floats_ = std::vector<float>();
  }
  doubles_.insert(doubles_.end(), first, first + count);
}

void append(Kept& kept, const Kept& more) {
  if (more.size() == 1 && !kept.empty() &&
      numbers_in(*kept.back()) + numbers_in(*more[0]) <= kSmall) {
    kept.back() = both(*kept.back(), *more[0]);
  } else {
    kept.insert(kept.end(), more.begin(), more.end());
  }
}

Tensor column_of(const Kept& kept, int slot, const Dims& shape) {
  if (kept.size() == 1) return kept[0]->slots[slot].view().with(shape.packed());
  std::vector<int64_t> starts{0};
  bool floats = true;
  for (const auto& part : kept) {
    starts.push_back(starts.back() + part->slots[slot].size());
    floats &= part->slots[slot].view().floats;
  }
  Tensor all(shape.packed(), shape.size(), floats);
  const auto parts = int64_t(kept.size());
  each_range(parts, parts * kTaskEntries / (shape.size() + 1) + 1, [&](int64_t k, int64_t last) {
    for (; k < last; ++k) {
      const Tensor own = kept[k]->slots[slot].view();
      lanes().read(own.data, own.floats ? MXM_FLOAT32 : MXM_FLOAT64, 1, own.dims.size(),
                   const_cast<void*>(all.address(starts[k])), floats);
    }
  });
  return all;
}

int64_t weights_in(const Kept& kept) {
  int64_t most = 0;
  for (const auto& part : kept) most = std::max(most, weights_in(*part));
  return most;
}

Tensor weights_of(const Kept& kept, const Dims& shape) {
  if (weights_in(kept) == 0) return Tensor::ones(shape);
  if (kept.size() == 1) return {shape.packed(), kept[0]->weights.data(), shape.size()};
  Tensor all(shape);
  const int64_t width = all.dims.begin()->stride;
  double* next = all.cells();
  for (const auto& part : kept) {
    for (int64_t i = 0; i < part->count; ++i) next = put_weights(*part, i, width, next);
  }
  return all;
}

void append_rows(const Kept& kept, int64_t weights, const std::vector<int64_t>& widths,
                 std::vector<double>& out) {
  size_t size = out.size();
  for (const auto& part : kept) size += part->count * weights + numbers_in(*part);
  out.reserve(size);
  for (const auto& part : kept) {
    for (int64_t i = 0; i < part->count; ++i) {
      put_weights(*part, i, weights, std::back_inserter(out));
      for (size_t k = 0; k < widths.size(); ++k) {
        for (int64_t j = 0; j < widths[k]; ++j) out.push_back(part->slots[k][i * widths[k] + j]);
      }
    }
  }
}

Kept from_rows(const double* rows, int64_t count, int64_t weights,
               const std::vector<int64_t>& widths) {
  if (count == 0) return {};
  const auto part = std::make_shared<Samples>();
  part->count = count;
  for (const int64_t width : widths) part->slots.emplace_back().reserve(count * width);
  std::vector<double> all;
  all.reserve(count * weights);
  for (int64_t i = 0; i < count; ++i) {
    all.insert(all.end(), rows, rows + weights);
    rows += weights;
    for (size_t k = 0; k < widths.size(); rows += widths[k++])
      part->slots[k].append(rows, widths[k]);
  }
  if (std::count(all.begin(), all.end(), 1) < count * weights) part->weights = std::move(all);
  return {part};
}

}  // namespace mxm
