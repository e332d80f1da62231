// Adding up terms that were worked out in floats. schedule/floats.py says which may be, and how.

namespace mxm {

// Whether a formula runs on floats: never, as it has no arithmetic, or with arithmetic on pairs.
enum Floats { kNever, kExactly, kInPairs };

// These cards run float64 at half the rate of float32, which is faster than pairs. The core names
// the card, as the code may be built for an older one.
#if MXM_CARD == 60 || MXM_CARD == 70 || MXM_CARD == 80 || MXM_CARD == 90 || MXM_CARD == 100
constexpr Floats kMostFloats = kExactly;
#else
constexpr Floats kMostFloats = kInPairs;
#endif

MXM_FN constexpr bool takes_floats(Floats floats) {
  return floats != kNever && floats <= kMostFloats;
}

// What a sum needs of its terms. They are 0 or 1; or they are as good as float64's own sum of 2,048
// terms; or they have one sign, and the metric's value stays within its bound if they are rough.
enum Care { kCounted, kFine, kRough };

MXM_FN constexpr float tolerance(Care care) {
  return care == kRough ? 8 * twofold::kUnit : 64 * twofold::kUnit * twofold::kUnit;
}

// One thread's part of a sum, a maximum or a minimum, on its way to a double.
struct Tally {
  float high, low;
  float slack;  // The error that the terms so far were allowed, and did not use.
  unsigned count;

  MXM_FN void clear(Kind kind) {
    high = float(Combine{kind}.nothing()), low = slack = 0, count = 0;
  }

  MXM_FN float slack_after(Care care, Twofold x) const {
    return fmaf(fabsf(x.high), tolerance(care), slack - x.error);
  }

  // False if the term has to be worked out in float64.
  MXM_FN bool takes(Kind kind, Care care, Twofold x) const {
    if (kind != kSum) return x.error == 0 && fabsf(x.low) < float(kInf);
    if (care == kCounted) return x.error == 0;
    constexpr float kLargest = 1e28F;  // Billions of these do not overflow.
    const bool is_close = slack_after(care, x) >= 0, is_small = fabsf(x.high) < kLargest;
    return is_close & is_small;
  }

  MXM_FN void add(Kind kind, Care care, Twofold x) {
    if (kind != kSum) {
      const float sign = kind == kMax ? 1 : -1;
      const bool wins_tie = x.high == high && sign * x.low > sign * low;
      if (sign * x.high > sign * high || is_nan(x.high) || wins_tie) high = x.high, low = x.low;
    } else if (care == kCounted) {
      count += x.high != 0;
    } else {
      const Twofold sum = twofold::exact_sum(high, x.high);
      slack = slack_after(care, x), high = sum.high, low += sum.low + x.low;
    }
  }

  // After a few terms, since the rounding of `low` grows with the square of their number.
  MXM_FN void settle(Kind kind, Care care, double& total) {
    if (kind != kSum || care == kCounted) return;
    total += Twofold(high, low, 0).wide();
    high = low = 0;
  }

  // At the end, once settled.
  MXM_FN void close(Kind kind, Care care, double& total) const {
    if (kind != kSum) total = Combine{kind}(total, Twofold(high, low, 0).wide());
    if (kind == kSum && care == kCounted) total += count;
  }
};

// The `out` of a formula on floats. It holds one sample's terms until all are known to be good.
template <int kSlots>
struct Draft {
  Twofold terms[kSlots + 1], cells[kSlots + 1];
  bool has[kSlots + 1];

  MXM_FN void sum(int k, Twofold x) { terms[k] = x, has[k] = true; }
  MXM_FN void sum(int k, double one) { sum(k, Twofold(one)); }
  MXM_FN void max(int k, Twofold x) { sum(k, x); }
  MXM_FN void min(int k, Twofold x) { sum(k, x); }
  MXM_FN void bin(int k, Twofold cell, Twofold x) { cells[k] = cell, sum(k, x); }
};

}  // namespace mxm
