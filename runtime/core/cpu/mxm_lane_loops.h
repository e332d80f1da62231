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

template <bool kMax, class Pack>
MXM_FN Pack better(Pack a, Pack b) {
  return kMax ? (a > b ? a : b) : (a < b ? a : b);
}

// In the row's own type.
template <bool kMax, class E>
MXM_FN double extreme(const E* row, int64_t length) {
  constexpr int64_t kWidth = kLanesOf<E>;
  constexpr Fold kFold = kMax ? Fold::kMax : Fold::kMin;
  if (length < kWidth) {
    double result = identity(kFold);
    for (int64_t i = 0; i < length; ++i) result = combine(kFold, result, row[i]);
    return result;
  }
  // The first and the last register, then pairs of them, which may overlap those two.
  auto even = load_pack(row), odd = load_pack(row + length - kWidth);
  auto nan = unordered(even, odd);
  for (int64_t i = kWidth; i < length - kWidth; i += 2 * kWidth) {
    const auto a = load_pack(row + i), b = load_pack(row + std::min(i + kWidth, length - kWidth));
    nan |= unordered(a, b);
    even = better<kMax>(a, even), odd = better<kMax>(b, odd);
  }
  even = better<kMax>(even, odd);
  return lane_bits(nan) ? kNaN : kMax ? max_lanes(even) : -max_lanes(-even);
}

template <Fold kFold, class E>
void fold_each(const E* row, const Block rows, double* out, int64_t out_stride) {
  for (int64_t r = 0; r < rows.count; ++r, row += rows.stride, out += out_stride) {
    constexpr bool kMax = kFold == Fold::kMax;
    const double own =
        kFold == Fold::kSum ? sum(row, rows.length) : extreme<kMax>(row, rows.length);
    *out = combine(kFold, *out, own);
  }
}

template <class E>
void fold_typed(Fold fold, const E* row, const Block& rows, double* out, int64_t out_stride) {
  if (fold == Fold::kSum) fold_each<Fold::kSum>(row, rows, out, out_stride);
  if (fold == Fold::kMax) fold_each<Fold::kMax>(row, rows, out, out_stride);
  if (fold == Fold::kMin) fold_each<Fold::kMin>(row, rows, out, out_stride);
}

inline void fold_rows(Fold fold, const Block& rows, double* out, int64_t stride) {
  if (rows.floats) return fold_typed(fold, static_cast<const float*>(rows.data), rows, out, stride);
  fold_typed(fold, static_cast<const double*>(rows.data), rows, out, stride);
}

inline void fold_into(Fold fold, const double* x, int64_t count, double* out) {
  int64_t i = 0;
  for (; fold == Fold::kSum && i + kLanes <= count; i += kLanes) {
    store(out + i, load(out + i) + load(x + i));
  }
  for (; i + kLanes <= count; i += kLanes) {
    const Vec a = load(out + i), b = load(x + i);
    store(out + i, fold == Fold::kMax ? maximum(a, b) : minimum(a, b));
  }
  for (; i < count; ++i) out[i] = combine(fold, out[i], x[i]);
}

template <class E>
void argmax_typed(const E* row, const Block rows, int64_t stride, double* out) {
  using P = Packed<E>;
  const bool along = stride == 1 && rows.length >= P::kWidth;
  for (int64_t r = 0; along && r < rows.count; ++r) {
    out[r] = P::argmax_along(row + r * rows.stride, rows.length);
  }
  for (int64_t r = 0; !along && r < rows.count; r += P::kRun) {
    P::template across<false>(row + r * rows.stride, std::min(P::kRun, rows.count - r), rows.length,
                              rows.stride, stride, nullptr, out + r);
  }
}

inline void argmax(const Block& rows, int64_t stride, double* out) {
  if (rows.floats) return argmax_typed(static_cast<const float*>(rows.data), rows, stride, out);
  argmax_typed(static_cast<const double*>(rows.data), rows, stride, out);
}

// Every other float. Returns how many it has copied: none of the last, whose neighbour may not
// exist.
inline int64_t read_pairs(const float* from, int64_t count, float* to) {
  constexpr int64_t kWidth = kLanesOf<float>;
  if (count <= kWidth) return 0;
  for (int64_t next = 0; next < count - 1; next += kWidth) {
    const int64_t i = std::min(next, count - 1 - kWidth);
    store_bytes(to + i, even_lanes(load_pack(from + 2 * i), load_pack(from + 2 * i + kWidth)));
  }
  return count - 1;
}

inline void read_as(const void* data, int dtype, int64_t stride, int64_t count, void* out,
                    bool floats) {
  if (floats) return read(View{data, dtype}, 0, stride, count, static_cast<float*>(out));
  read(View{data, dtype}, 0, stride, count, static_cast<double*>(out));
}

template <class S, class E>
void copy_typed(const S* from, const Block rows, int64_t stride, E* to, int64_t pitch) {
  for (int64_t r = 0; r < rows.count; ++r, from += rows.stride, to += pitch) {
    int64_t done = 0;
    // Rows have room for whole registers.
    for (; stride == 0 && done < rows.length; done += kLanesOf<E>) {
      store_bytes(to + done, splat(E(*from)));
    }
    if constexpr (std::is_same_v<S, float> && std::is_same_v<E, float>) {
      if (stride == 2) done = read_pairs(from, rows.length, to);
    }
    if (done < rows.length) convert(from + done * stride, stride, rows.length - done, to + done);
  }
}

// Only floats become floats.
inline void copy_rows(const Block& rows, int64_t stride, void* out, int64_t pitch, bool floats) {
  const auto* const narrow = static_cast<const float*>(rows.data);
  if (floats) return copy_typed(narrow, rows, stride, static_cast<float*>(out), pitch);
  auto* const to = static_cast<double*>(out);
  if (rows.floats) return copy_typed(narrow, rows, stride, to, pitch);
  copy_typed(static_cast<const double*>(rows.data), rows, stride, to, pitch);
}

template <class E>
bool mark_typed(const E* x, int64_t count, E ignored, E filler, const Marked& out) {
  constexpr int64_t kWidth = kLanesOf<E>;
  decltype(splat(filler) < splat(filler)) found{};
  for (int64_t i = 0; i < count; i += kWidth) {
    auto pack = splat(E(ignored == 0));
    if (i + kWidth <= count) pack = load_pack(x + i);
    for (int64_t j = i; i + kWidth > count && j < count; ++j) pack[j - i] = x[j];
    const auto missing = ignored == ignored ? pack == ignored : unordered(pack, pack);
    found |= missing;
    store_bytes(static_cast<E*>(out.with_nan) + i, missing ? splat(E(kNaN)) : pack);
    store_bytes(static_cast<E*>(out.with_filler) + i, missing ? splat(filler) : pack);
    store_bytes(static_cast<E*>(out.there) + i, missing ? splat(E(0)) : splat(E(1)));
  }
  return lane_bits(found);
}

inline bool mark(const void* data, bool floats, int64_t count, double ignored, double filler,
                 Marked out) {
  if (!floats) return mark_typed(static_cast<const double*>(data), count, ignored, filler, out);
  // No float equals a number that it cannot hold.
  return (std::isnan(ignored) || float(ignored) == ignored) &&
         mark_typed(static_cast<const float*>(data), count, float(ignored), float(filler), out);
}

template <class E>
bool clean_typed(const E* x, int64_t count, const Domain& domain) {
  if (!domain.whole || domain.high == 1) return surely_clean(x, count, domain);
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

template <class E>
void sort_typed(E* cells, int64_t length, const Exchange* network, int64_t count) {
  constexpr int64_t kWidth = kLanesOf<E>;
  // A NaN passes through as infinity.
  E nans[kPadding];
  for (int64_t j = 0; j < kPadding; j += kWidth) {
    PackOf<E> found{};
    for (E* at = cells + j; at < cells + length * kPadding; at += kPadding) {
      const auto x = load_pack(at);
      const Flags<E> is_nan = compare<kUnequal>(x, x);
      found += only(is_nan, splat(E(1)));
      store_bytes(at, choose(is_nan, splat(E(kInf)), x));
    }
    store_bytes(nans + j, found);
  }
  for (const Exchange* step = network; step < network + count; ++step) {
    E *const low = cells + step->low, *const high = cells + step->high;
#pragma GCC unroll 8
    for (int64_t j = 0; j < kPadding; j += kWidth) {
      const auto a = load_pack(low + j), b = load_pack(high + j);
      store_bytes(low + j, min_pack(b, a)), store_bytes(high + j, max_pack(a, b));
    }
  }
  for (int64_t j = 0; j < kPadding; ++j) {
    for (int64_t i = length - int64_t(nans[j]); i < length; ++i) cells[i * kPadding + j] = E(kNaN);
  }
}

inline void sort_columns(void* cells, bool floats, int64_t length, const Exchange* network,
                         int64_t count) {
  if (floats) return sort_typed(static_cast<float*>(cells), length, network, count);
  sort_typed(static_cast<double*>(cells), length, network, count);
}

}  // namespace lane_loops

// NOLINTNEXTLINE(misc-definitions-in-headers): one file includes this for each instruction set.
const Lanes kLoops{lane_loops::fold_rows, lane_loops::fold_into,   lane_loops::argmax,
                   lane_loops::read_as,   lane_loops::copy_rows,   lane_loops::mark,
                   lane_loops::clean,     lane_loops::sort_columns};

}  // namespace mxm::MXM_ISA

#endif  // MXM_LANE_LOOPS_H_
