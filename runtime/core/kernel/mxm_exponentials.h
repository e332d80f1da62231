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

// `E` is float or double. Doubles that floats could hold are taken as those, so that R, which has
// no other type, gets the same bits.
template <class E>
class RoughRows {
 public:
  // `tops` has each row's maximum.
  MXM_FN RoughRows(const Tile& tile, const double* tops)
      : tile_(tile),
        rows_(static_cast<const E*>(tile.pred_rows.data)),
        tops_(tops + tile.begin),
        count_(tile.end - tile.begin) {}

  // `exact` makes the column for the rows that this does not take.
  MXM_FN void add(const Frame& frame, RowReduction exact, double* out) const {
    int64_t taken = 0, counting = 0;
    for (int64_t i = 0; i < count_; ++i) taken += takes(i), counting += counts(i);
    if (taken < counting) exact(tile_, frame, out);
    out += tile_.begin;
    for (int64_t i = 0; taken > 0 && i < count_; i += tile_.across ? kWidth : 1) {
      if (tile_.across) {
        across(i, taken == counting, out);
      } else if (taken == counting ? counts(i) : takes(i)) {
        out[i] = along(i);
      }
    }
  }

 private:
  static constexpr int64_t kWidth = kWidthOf<Narrow>;

  [[nodiscard]] MXM_FN bool counts(int64_t i) const { return tile_.weight[tile_.begin + i] > 0; }

  [[nodiscard]] MXM_FN bool takes(int64_t i) const {
    bool fits = counts(i) && std::abs(tops_[i]) < Exponentials::kLargest &&
                (tile_.across || tile_.classes > kWidth);
    for (int64_t c = 0; sizeof(E) > 4 && fits && c < tile_.classes; ++c) {
      const E x = rows_[tile_.across ? c * count_ + i : i * tile_.classes + c];
      fits = float(x) == x;
    }
    return fits;
  }

  [[nodiscard]] MXM_FN Narrow read(int64_t at) const {
    __builtin_prefetch(tile_.pred_ahead + at * sizeof(E), 0, 2);
    return fetch<Narrow>(rows_ + at);
  }

  MXM_FN void across(int64_t first, bool takes_all, double* out) const {
    Exponentials each(fetch<Narrow>(tops_ + first));
    for (int64_t c = 0, at = first; c < tile_.classes; each.settle()) {
      const int64_t end = std::min(c + Exponentials::kRun, tile_.classes);
      for (; c < end; ++c, at += count_) each.add(read(at), !Flags<float>{});
    }
    double sums[kWidth];
    double* const to = takes_all ? out + first : sums;
    store(to, each.sums(0)), store(to + kLanes, each.sums(1));
    for (int64_t i = first; !takes_all && i < std::min(first + kWidth, count_); ++i) {
      if (takes(i)) out[i] = sums[i - first];
    }
  }

  [[nodiscard]] MXM_FN double along(int64_t i) const {
    Exponentials all{Vec(tops_[i])};
    int64_t at = i * tile_.classes;
    // The last register overlaps the one before it.
    const int64_t last = at + tile_.classes - kWidth, seen = -tile_.classes & (kWidth - 1);
    all.add(read(last), compare<kAtMost>(splat(float(seen)), numbered<Floats>()));
    for (; at < last; all.settle()) {
      const int64_t end = std::min(at + Exponentials::kRun * kWidth, last);
      for (; at < end; at += kWidth) all.add(read(at), !Flags<float>{});
    }
    return all.sum();
  }

  const Tile tile_;
  const E* const rows_;
  const double* const tops_;
  const int64_t count_;
};

__attribute__((noinline)) inline void add_exponentials(const Tile& tile, const Frame& frame,
                                                       const double* tops, RowReduction exact,
                                                       double* out) {
  if (tile.classes >= kNarrowLimit) return exact(tile, frame, out);
  tile.pred_rows.doubles ? RoughRows<double>(tile, tops).add(frame, exact, out)
                         : RoughRows<float>(tile, tops).add(frame, exact, out);
}

template <int kTop, RowReduction kExact>
void sum_exponentials(const Tile& tile, const Frame& frame, double* out) {
  add_exponentials(tile, frame, frame.columns[kTop], kExact, out);
}

}  // namespace mxm::MXM_ISA

#endif  // MXM_EXPONENTIALS_H_
