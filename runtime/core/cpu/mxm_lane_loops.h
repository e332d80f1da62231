// Those of mxm_lanes.h, for the instruction set of the file that includes this.
#ifndef MXM_LANE_LOOPS_H_
#define MXM_LANE_LOOPS_H_

#include "mxm_definition.h"
// After all library headers: from here on, code is for one instruction set.
#include "mxm_checks.h"
#include "mxm_rows.h"

namespace mxm::MXM_ISA {
namespace lane_loops {

MXM_FN Vec wide(const float* from) { return widen(from); }
MXM_FN Vec wide(const double* from) { return load(from); }

template <class E>
MXM_FN double sum(const E* row, int64_t length) {
  // Several sums hide the latency of an addition.
  Vec a = 0.0, b = 0.0, c = 0.0, d = 0.0;
  const E* const end = row + length;
  for (; end - row >= int64_t{4} * kLanes; row += int64_t{4} * kLanes) {
    a = a + wide(row), b = b + wide(row + kLanes);
    c = c + wide(row + int64_t{2} * kLanes), d = d + wide(row + int64_t{3} * kLanes);
  }
  for (; end - row >= kLanes; row += kLanes) a = a + wide(row);
  double result = total((a + b) + (c + d));
  for (; row < end; ++row) result += *row;
  return result;
}

// The largest of `sign` times each entry, in the row's own type.
template <class E>
MXM_FN double highest(const E* row, int64_t length, E sign) {
  constexpr int64_t kWidth = kLanesOf<E>;
  double result = -kInf;
  if (length < kWidth) {
    for (int64_t i = 0; i < length; ++i) result = larger(result, sign * row[i]);
    return result;
  }
  auto top = sign * load_pack(row + length - kWidth);
  auto nan = unordered(top, top);
  for (int64_t i = 0; i < length - kWidth; i += kWidth) {
    const auto x = sign * load_pack(row + i);
    nan |= unordered(x, x);
    top = max_pack(x, top);
  }
  return lane_bits(nan) ? kNaN : max_lanes(top);
}

template <class E>
void fold_typed(Fold fold, const E* row, const Block rows, double* out, int64_t out_stride) {
  for (int64_t r = 0; r < rows.count; ++r, row += rows.stride, out += out_stride) {
    if (fold == Fold::kSum) *out += sum(row, rows.length);
    if (fold == Fold::kMax) *out = larger(*out, highest(row, rows.length, E(1)));
    if (fold == Fold::kMin) *out = smaller(*out, -highest(row, rows.length, E(-1)));
  }
}

inline void fold_rows(Fold fold, const Block& rows, double* out, int64_t stride) {
  if (rows.floats) return fold_typed(fold, static_cast<const float*>(rows.data), rows, out, stride);
  fold_typed(fold, static_cast<const double*>(rows.data), rows, out, stride);
}

inline void fold_into(Fold fold, const double* x, int64_t count, double* out) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Vec a = load(out + i), b = load(x + i);
    store(out + i, fold == Fold::kSum ? a + b : fold == Fold::kMax ? maximum(a, b) : minimum(a, b));
  }
  for (; i < count; ++i) out[i] = combine(fold, out[i], x[i]);
}

template <class E>
double argmax_typed(const E* row, int64_t length) {
  if (length >= kLanesOf<E>) return Packed<E>::argmax_along(row, length);
  const double best = highest(row, length, E(1));
  const int64_t at = std::find(row, row + length, E(best)) - row;
  return at < length ? double(at) : kNaN;
}

inline double argmax(const void* row, bool floats, int64_t length) {
  return floats ? argmax_typed(static_cast<const float*>(row), length)
                : argmax_typed(static_cast<const double*>(row), length);
}

inline void read_as(const void* data, int dtype, int64_t stride, int64_t count, void* out,
                    bool floats) {
  if (floats) return read(View{data, dtype}, 0, stride, count, static_cast<float*>(out));
  read(View{data, dtype}, 0, stride, count, static_cast<double*>(out));
}

template <class E>
bool clean_typed(const E* x, int64_t count, const Domain& domain) {
  if (!domain.whole) return surely_clean(x, count, domain);
  Mask wrong{};
  for (int64_t i = 0; i < count && count >= kLanes; i += kLanes) {
    wrong = wrong || !inside(wide(x + std::min(i, count - kLanes)), finite(domain));
  }
  return count >= kLanes && !any(wrong);
}

inline bool clean(const void* data, bool floats, int64_t count, const Domain& domain) {
  return floats ? clean_typed(static_cast<const float*>(data), count, domain)
                : clean_typed(static_cast<const double*>(data), count, domain);
}

}  // namespace lane_loops

// NOLINTNEXTLINE(misc-definitions-in-headers): one file includes this for each instruction set.
const Lanes kLoops{lane_loops::fold_rows, lane_loops::fold_into, lane_loops::argmax,
                   lane_loops::read_as, lane_loops::clean};

}  // namespace mxm::MXM_ISA

#endif  // MXM_LANE_LOOPS_H_
