// The sum of exp(x - max(x)) along a row of floats, in float32, where schedule/precision.py allows.
// The entries that equal the maximum are counted, and the sum of the others is within 5e-7 of
// theirs, so the logarithm is as good even where it is near 0.
#ifndef MXM_EXPONENTIALS_H_
#define MXM_EXPONENTIALS_H_

#include "mxm_row_loops.h"

namespace mxm::MXM_ISA {

class Exponentials {
 public:
  // Beyond this, the multiples of log(2) are too coarse.
  static constexpr double kLargest = 2048;

  // Subtracting the maximum would round, so only a power of 2 near its exponential is taken out.
  MXM_FN explicit Exponentials(Narrow top)
      : top_(top),
        least_(top.v - 80.0F),
        rounder_(kRounder - (line(top.v, kLog2E, kRounder) - kRounder)) {}

  // Few times before `settle`.
  MXM_FN void add(Narrow x, Flags<float> counts) {
    const Flags<float> is_top = x == top_;
    tops_ = tops_ + indicator(counts && is_top);
    run_ = run_ + or_zero(counts && !is_top && least_ < x, scaled_exp(x.v));
  }
  static constexpr int64_t kRun = 6;

  MXM_FN void settle() {
    low_ = low_ + half(run_, 0), high_ = high_ + half(run_, 1);
    run_ = Floats{};
  }

  // Of all lanes, and of each in one half.
  [[nodiscard]] MXM_FN double sum() const {
    return total(tops_) + total(low_ + high_) / scaled_exp(top_.v).v[0];
  }
  [[nodiscard]] MXM_FN Vec sums(int64_t which) const {
    return half(tops_, which) + (which ? high_ : low_) / half(scaled_exp(top_.v), which);
  }

 private:
  static constexpr float kLog2E = 1.44269504F, kRounder = 0x1.8p23F;

  static MXM_FN Floats line(Floats x, float a, float b) {
    return multiply_add(x, splat(a), splat(b));
  }

  [[nodiscard]] MXM_FN Narrow scaled_exp(Floats x) const {
    using Words = uint32_t __attribute__((vector_size(kBytes)));
    const Floats rounded = multiply_add(x, splat(kLog2E), rounder_.v), k = rounded - rounder_.v;
    // The first part of log(2) has nine bits, so its multiples are exact.
    const Floats r =
        multiply_add(k, splat(2.12194440e-4F), multiply_add(k, splat(-0.693359375F), x));
    // The polynomial of degree 6 that starts with 1 + r and has the least relative error.
    const Floats square = r * r;
    const Floats high = multiply_add(line(r, 0.0013814222F, 0.008368899F), r, splat(0.041668404F));
    const Floats series =
        multiply_add(multiply_add(high, square, line(r, 0.1666652F, 0.49999994F)), square, r);
    return (Floats)((Words)(series + 1.0F) + ((Words)rounded << 23));
  }

  Narrow top_, least_, rounder_, tops_ = Floats{}, run_ = Floats{};
  Vec low_ = 0.0, high_ = 0.0;
};

inline void exponentials_across(const Tile& tile, const double* tops, double* out) {
  const int64_t count = tile.end - tile.begin;
  for (int64_t i = 0; i < count; i += kWidthOf<Narrow>) {
    Exponentials each(fetch<Narrow>(tops + i));
    for (int64_t c = 0, at = i; c < tile.classes; each.settle()) {
      for (const int64_t end = std::min(c + Exponentials::kRun, tile.classes); c < end;
           ++c, at += count) {
        __builtin_prefetch(tile.pred_ahead + 4 * at, 0, 2);
        each.add(load_pack(static_cast<const float*>(tile.pred_rows.data) + at), !Flags<float>{});
      }
    }
    for (int64_t which = 0, at = i; which < 2; ++which, at += kLanes) {
      store(out + at,
            where(abs(load(tops + at)) < Exponentials::kLargest, each.sums(which), load(out + at)));
    }
  }
}

inline double exponentials_along(const float* row, int64_t classes, double top, const char* ahead) {
  constexpr int64_t kWidth = kWidthOf<Narrow>;
  Exponentials all{Vec(top)};
  // The last register overlaps the one before it.
  const int64_t whole = (classes - 1) / kWidth * kWidth;
  __builtin_prefetch(ahead + 4 * whole, 0, 2);
  all.add(load_pack(row + classes - kWidth),
          compare<kAtMost>(splat(float(whole + kWidth - classes)), numbered<Floats>()));
  for (int64_t at = 0; at < whole; all.settle()) {
    for (const int64_t end = std::min(at + Exponentials::kRun * kWidth, whole); at < end;
         at += kWidth) {
      __builtin_prefetch(ahead + 4 * at, 0, 2);
      all.add(load_pack(row + at), !Flags<float>{});
    }
  }
  return all.sum();
}

// `tops` has each row's maximum. `exact` makes the column for the rows that this cannot.
inline void add_exponentials(const Tile& tile, const Frame& frame, const double* tops,
                             RowReduction exact, double* out) {
  if (!has_few_floats(tile) || (!tile.across && tile.classes <= kWidthOf<Narrow>)) {
    return exact(tile, frame, out);
  }
  bool has_large = false;
  for (int64_t i = tile.begin; i < tile.end; ++i) {
    has_large |= tile.weight[i] > 0 && !(std::abs(tops[i]) < Exponentials::kLargest);
  }
  if (has_large) exact(tile, frame, out);
  if (tile.across) return exponentials_across(tile, tops + tile.begin, out + tile.begin);
  const auto* const rows = static_cast<const float*>(tile.pred_rows.data);
  for (int64_t i = tile.begin, at = 0; i < tile.end; ++i, at += tile.classes) {
    if (tile.weight[i] > 0 && std::abs(tops[i]) < Exponentials::kLargest) {
      out[i] = exponentials_along(rows + at, tile.classes, tops[i], tile.pred_ahead + 4 * at);
    }
  }
}

template <int kTop, RowReduction kExact>
void sum_exponentials(const Tile& tile, const Frame& frame, double* out) {
  add_exponentials(tile, frame, frame.columns[kTop], kExact, out);
}

}  // namespace mxm::MXM_ISA

#endif  // MXM_EXPONENTIALS_H_
