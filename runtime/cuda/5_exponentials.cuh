// The sum of exp(x - max(x)) along a row, in float32 and in the sweep that finds the maximum, where
// schedule/precision.py allows. The maximum's own 1 is added apart, and the sum of the others is
// within 5e-7 of theirs, so the logarithm is as good even where it is near 0.

namespace mxm {

// One thread's part. Subtracting a maximum would round, so only a power of 2 is taken out.
class Exponentials {
 public:
  // Beyond this, the multiples of log(2) are too coarse.
  static constexpr float kLargest = 1 << 20;

  MXM_FN void clear() {
    top_ = float(-kInf), sum_ = excess_ = 0;
    base_ = -kLargest, twos_ = twos_in(base_);
  }

  MXM_FN void add(float x) {
    if (x > base_ + kHeadroom) rebase(x);
    // Kahan's sum, of all but the highest so far.
    const float term = scaled_exp(fminf(x, top_)) - excess_, sum = sum_ + term;
    excess_ = (sum - sum_) - term, sum_ = sum, top_ = fmaxf(x, top_);
  }

  // Given the row's maximum, which is within kLargest.
  MXM_FN double part(float top) {
    rebase(top);
    const float others = sum_ + ((top_ == top ? 0 : scaled_exp(top_)) - excess_);
    return double(others / scaled_exp(top)) + (top_ == top ? 1.0 : 0.0);
  }

 private:
  // What lies further below the base than kDepth is lost in float64's 1 as well.
  static constexpr float kHeadroom = 16, kDepth = 64;
  // Adding it rounds to a whole number, which the last bits then hold.
  static constexpr float kRounder = 3 << 22;

  static MXM_FN float twos_in(float x) { return fmaf(x, 1.44269504F, kRounder); }

  MXM_FN void rebase(float x) {
    base_ = fminf(x, kLargest);
    const float twos = twos_in(base_);
    const float factor = twos - twos_ > 126 ? 0 : shifted(1, twos_, twos);
    sum_ *= factor, excess_ *= factor, twos_ = twos;
  }

  // x * 2^(up - down), for results of `twos_in`.
  static MXM_FN float shifted(float x, float up, float down) {
    const unsigned shift = __float_as_uint(up) - __float_as_uint(down);
    return __uint_as_float(__float_as_uint(x) + (shift << 23));
  }

  MXM_FN float scaled_exp(float x) const {
    x = fmaxf(x, base_ - kDepth);
    const float twos = twos_in(x), k = twos - kRounder;
    const float r = fmaf(k, 1.90465430e-9F, fmaf(k, -0.693147182F, x));
    float series = fmaf(fmaf(fmaf(r, 1.0F / 5040, 1.0F / 720), r, 1.0F / 120), r, 1.0F / 24);
    series = fmaf(fmaf(fmaf(fmaf(series, r, 1.0F / 6), r, 0.5F), r, 1), r, 1);
    return shifted(series, twos, twos_);
  }

  float top_, base_, twos_, sum_, excess_;
};

}  // namespace mxm
