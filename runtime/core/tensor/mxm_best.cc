#include "mxm_best.h"

#include <numeric>
#include <utility>

#include "mxm_operators.h"
#include "mxm_selection.h"

namespace mxm {
namespace {

// Keys that are selected from at a time, so that they are still in the cache when next read.
constexpr int64_t kBlock = 4096;

Selector& selector() {
  return std::array{portable::selector, avx2::selector, avx512::selector}[isa()]();
}

// Lines of `length` entries, one after the other.
Dims lined(const Dims& rest, Axis axis, int64_t length) {
  return joined(rest.packed(length), Dims{{axis, length, 1}});
}

// `x` itself if it lies so already.
Tensor laid_out(const Tensor& x, const Dims& layout) {
  const auto agrees = [&](const Dim& dim) {
    return dim.size == 1 || dim.stride == x.dims[dim.axis].stride;
  };
  if (std::all_of(layout.begin(), layout.end(), agrees)) return x;
  Tensor copy(layout, layout.size());
  each_entry<2>({layout, x.dims}, [&](auto at) { copy.cells()[at[0]] = x.at(at[1]); });
  return copy;
}

Rows rows_at(const Tensor& x, int64_t offset) { return {x.address(offset), !x.floats}; }

// Calls `visit` with the selection of a few lines, the first of them and their number.
template <class Visit>
void each_block(const Tensor& keys, int64_t lines, int64_t length, int64_t count, Visit visit) {
  const int64_t fitting = kBlock / std::max<int64_t>(length, 1);
  const int64_t step = fitting < kPadding ? fitting + 1 : fitting - fitting % kPadding;
  for (int64_t first = 0; count > 0 && first < lines; first += step) {
    const int64_t rows = std::min(step, lines - first);
    visit(selector().select({rows_at(keys, first * length), rows, length, count}), first, rows);
  }
}

// Selects among the keys that are numbers. The others follow in their own order.
void best_around_nan(const Tensor& keys, int64_t first, int64_t length, int64_t count,
                     double* out) {
  thread_local std::vector<double> numbers, positions, others;
  numbers.resize(length), positions.resize(length), others.resize(length);
  int64_t size = 0;
  for (int64_t i = 0; i < length; ++i) {
    const double key = numbers[size] = keys.at(first + i);
    positions[size] = others[i - size] = double(i);
    size += key == key;
  }
  const int64_t taken = std::min(count, size);
  if (taken > 0) {
    const Selection found = selector().select({{numbers.data(), true}, 1, size, taken});
    for (int64_t place = 0; place < taken; ++place) out[place] = positions[found.at(0, place)];
  }
  std::copy_n(others.begin(), count - taken, out + taken);
}

// `found` has one place more than `count`, if the line has, which shows whether ties go on.
template <class Key, class Value>
void mean_of_ties(const Key* keys, const Value* values, int64_t length, int64_t count,
                  const int32_t* found, int64_t stride, double* out, int64_t out_stride) {
  const int64_t known = std::min(count + 1, length);
  bool has_ties = false;
  Key before = Key(kNaN);
  for (int64_t place = 0; place < count; ++place) {
    const int32_t at = found[place * stride];
    out[place * out_stride] = values[at];
    has_ties |= std::exchange(before, keys[at]) == keys[at];
  }
  if (!has_ties && (known == count || keys[found[count * stride]] != before)) return;
  for (int64_t first = 0, end = 0; first < count; first = end) {
    const Key level = keys[found[first * stride]];
    double mean = values[found[first * stride]];
    for (end = first + 1; end < known && keys[found[end * stride]] == level; ++end) {
      mean += values[found[end * stride]];
    }
    if (end > count && end < length) {
      mean =
          selector().mean_at({keys, sizeof(Key) == 8}, {values, sizeof(Value) == 8}, length, level);
    } else if (end - first > 1) {
      mean /= double(end - first);
    }
    for (int64_t place = first; place < std::min(end, count); ++place) {
      out[place * out_stride] = mean;
    }
  }
}

template <class Visit>
void with_entries(const Tensor& x, Visit visit) {
  x.floats ? visit(static_cast<const float*>(x.data)) : visit(static_cast<const double*>(x.data));
}

}  // namespace

Tensor places(const Tensors& arguments, Axis axis, Axis /*other*/) {
  const auto count = int64_t(arguments[0]->at(0));
  Tensor out(Dims{{axis, count, 1}});
  std::iota(out.cells(), out.cells() + count, 0.0);
  return out;
}

Tensor best(const Tensors& arguments, Axis axis, Axis /*other*/) {
  const Dims rest = arguments[0]->dims.without(axis);
  const int64_t length = arguments[0]->dims[axis].size, count = int64_t(arguments[1]->at(0));
  const Tensor keys = laid_out(*arguments[0], lined(rest, axis, length));
  Tensor out(lined(rest, axis, count), rest.size() * count);
  each_block(keys, rest.size(), length, count, [&](Selection found, int64_t first, int64_t rows) {
    double* next = out.cells() + first * count;
    for (int64_t row = 0; row < rows; ++row, next += count) {
      if (found.has_nan) {
        best_around_nan(keys, (first + row) * length, length, count, next);
      } else {
        for (int64_t place = 0; place < count; ++place) next[place] = double(found.at(row, place));
      }
    }
  });
  return out;
}

Tensor best_of(const Tensors& arguments, Axis axis, Axis other) {
  const Dims all = joined(arguments[0]->dims, arguments[1]->dims), rest = all.without(axis);
  const int64_t length = all[axis].size, count = int64_t(arguments[2]->at(0));
  const Tensor keys = laid_out(*arguments[0], lined(rest, axis, length));
  const Tensor values = laid_out(*arguments[1], lined(rest, axis, length));
  Tensor out(lined(rest, axis, count), rest.size() * count);
  bool has_nan = false;
  each_block(keys, rest.size(), length, count, [&](Selection found, int64_t first, int64_t rows) {
    has_nan |= found.has_nan;
    with_entries(values, [&](const auto* value) {
      double* next = out.cells() + first * count;
      value += first * length;
      for (int64_t row = 0; row < rows; ++row, value += length) {
        for (int64_t place = 0; place < count; ++place) *next++ = value[found.at(row, place)];
      }
    });
  });
  return has_nan ? pick(*arguments[1], best({arguments[0], arguments[2]}, axis, other), axis) : out;
}

Tensor best_means(const Tensors& arguments, Axis axis, Axis /*other*/) {
  const Dims all = joined(arguments[0]->dims, arguments[1]->dims), rest = all.without(axis);
  const int64_t length = all[axis].size, count = int64_t(arguments[2]->at(0)), lines = rest.size();
  const Tensor keys = laid_out(*arguments[0], lined(rest, axis, length));
  const Tensor values = laid_out(*arguments[1], lined(rest, axis, length));
  // The loops that read it are fastest along its longer side.
  const bool is_across = lines > count;
  Tensor out(
      is_across ? joined(rest.packed(), Dims{{axis, count, lines}}) : lined(rest, axis, count),
      lines * count);
  const int64_t known = std::min(count + 1, length);
  each_block(keys, lines, length, known, [&](Selection found, int64_t first, int64_t rows) {
    with_entries(keys, [&](const auto* key) {
      with_entries(values, [&](const auto* value) {
        for (int64_t line = first; line < first + rows; ++line) {
          mean_of_ties(key + line * length, value + line * length, length, count,
                       found.address(line - first, 0), found.place_stride,
                       out.cells() + line * (is_across ? 1 : count), is_across ? lines : 1);
        }
      });
    });
  });
  return out;
}

}  // namespace mxm
