// The operators of formulas on pairs of floats, for cards whose float64 is 32 times slower or
// worse. Each result carries a bound on its error, so the caller knows when to work it out again
// in float64. An overflow, a NaN or a comparison that is too close to call ruins that bound.

namespace mxm {

MXM_FN bool is_nan(float x) { return x != x; }

// Apart, so that its `log` and the like do not hide those of doubles.
namespace twofold {

// The most that rounding to a float changes a number, relative to it.
constexpr float kUnit = 1.0F / (1 << 24);
// Rounding errors of results below kSmall may underflow, which loses less than kLost.
constexpr float kSmall = 1e-27F, kLost = 1e-43F;

// A number within `error` of high + low. `low` is a few units in the last place of `high` at most.
struct Twofold {
  float high = 0, low = 0, error = 0;

  Twofold() = default;
  MXM_FN Twofold(float high, float low, float error) : high(high), low(low), error(error) {}
  MXM_FN explicit Twofold(float x) : high(x) {}
  // For constants, parameters and columns, which do not change inside a loop.
  MXM_FN explicit Twofold(double x) : high(float(x)) {
    const double rest = high == x ? 0 : x - high;
    low = float(rest);
    error = low == rest ? 0 : fmaf(fabsf(low), kUnit, kLost);
  }

  // How far it may be from `high`.
  MXM_FN float doubt() const { return fabsf(low) + error; }
  MXM_FN bool is_float() const { return low == 0 && error == 0; }
  MXM_FN bool is_zero() const { return high == 0 && error == 0; }
  MXM_FN double wide() const { return double(high) + double(low); }
};

MXM_FN float unless(bool sure, float error) { return sure ? error : float(kInf); }
MXM_FN float underflow(float x, bool is_zero) { return fabsf(x) < kSmall && !is_zero ? kLost : 0; }

// Knuth's sum with its rounding error.
MXM_FN Twofold exact_sum(float a, float b, float error = 0) {
  const float sum = a + b, from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b), error};
}

MXM_FN Twofold operator-(Twofold x) { return {-x.high, -x.low, x.error}; }
MXM_FN Twofold abs(Twofold x) { return {fabsf(x.high), x.high < 0 ? -x.low : x.low, x.error}; }

MXM_FN Twofold operator+(Twofold a, Twofold b) {
  const Twofold sum = exact_sum(a.high, b.high, a.error + b.error);
  const float lows = fabsf(a.low) + fabsf(b.low);
  if (lows == 0) return sum;
  const float error = fmaf(lows + fabsf(sum.low), 2 * kUnit, sum.error);
  return exact_sum(sum.high, sum.low + (a.low + b.low), error);
}
MXM_FN Twofold operator-(Twofold a, Twofold b) { return a + -b; }

MXM_FN Twofold operator*(Twofold a, Twofold b) {
  const float high = a.high * b.high, rest = fmaf(a.high, b.high, -high);
  float error = underflow(high, a.is_zero() || b.is_zero());
  if (a.is_float() && b.is_float()) return {high, rest, error};
  const float part = fmaf(a.low, b.high, rest), low = fmaf(a.high, b.low, part);
  error = fmaf(fabsf(part) + fabsf(low), kUnit, fmaf(a.doubt(), b.doubt(), error));
  return {high, low, fmaf(fabsf(a.high), b.error, fmaf(fabsf(b.high), a.error, error))};
}
MXM_FN Twofold square(Twofold x) { return x * x; }
MXM_FN Twofold product(Twofold x) { return x * x; }
MXM_FN Twofold product(Twofold a, Twofold b) { return a * b; }

MXM_FN Twofold operator/(Twofold a, Twofold b) {
  const float inverse = 1 / b.high, high = a.high * inverse, rest = fmaf(-high, b.high, a.high);
  const float rests = fabsf(rest) + fabsf(a.low) + fabsf(high * b.low);
  const float share = fmaf(b.doubt(), fabsf(inverse), 8 * kUnit);
  const float above = fmaf(fabsf(high), b.error, a.error) + underflow(a.high, a.is_zero());
  const float error =
      fmaf(fmaf(rests, share, above), 1.01F * fabsf(inverse), underflow(high, a.is_zero()));
  return {high, fmaf(-high, b.low, rest + a.low) * inverse, unless(share < 0.001F, error)};
}

MXM_FN Twofold sqrt(Twofold x) {
  if (x.is_zero()) return x;
  const float high = sqrtf(x.high), inverse = 1 / high;
  const float low = (fmaf(-high, high, x.high) + x.low) * (0.5F * inverse);
  const float error = (x.error + underflow(x.high, false) + low * low) * inverse;
  return {high, low, unless(x.error < x.high, fmaf(fabsf(low), 4 * kUnit, error))};
}

// CUDA's logf and log1pf are within one unit in the last place, and its expf within two.
MXM_FN Twofold logarithm(float of_high, float base, Twofold x) {
  const float inverse = 1 / base, step = x.low * inverse, slip = x.error * inverse;
  const float error = fmaf(fabsf(step), fabsf(step) + 3 * kUnit, 1.01F * slip);
  const bool is_near = fabsf(step) + slip < 0.001F;
  const float rounding = fmaf(fabsf(of_high), 2 * kUnit, underflow(of_high, of_high == 0));
  return exact_sum(of_high, step, unless(is_near, rounding + error));
}
MXM_FN Twofold log(Twofold x) { return logarithm(logf(x.high), x.high, x); }
MXM_FN Twofold log_once(Twofold x) { return log(x); }
MXM_FN Twofold log1p(Twofold x) { return logarithm(log1pf(x.high), 1 + x.high, x); }

MXM_FN Twofold exp(Twofold x) {
  const float high = expf(x.high), share = fmaf(x.low, x.low, fmaf(x.error, 1.01F, 4 * kUnit));
  return {high, high * x.low, unless(x.doubt() < 0.001F, fmaf(high, share, kLost))};
}

// The outcome of a comparison, and whether float64 would certainly give the same.
struct Verdict {
  bool holds, sure;
};

// Whether `high` alone tells on which side of a mark the number lies. The reference rounds too.
MXM_FN bool is_clear(float distance, float doubt) { return doubt == 0 || distance > 2 * doubt; }
MXM_FN bool differ_clearly(Twofold a, Twofold b) {
  return is_clear(fabsf(a.high - b.high), a.doubt() + b.doubt());
}

MXM_FN Verdict operator<(Twofold a, Twofold b) { return {a.high < b.high, differ_clearly(a, b)}; }
MXM_FN Verdict operator<=(Twofold a, Twofold b) { return {a.high <= b.high, differ_clearly(a, b)}; }
MXM_FN Verdict operator==(Twofold a, Twofold b) { return {a.high == b.high, differ_clearly(a, b)}; }
MXM_FN Verdict operator!(Verdict x) { return {!x.holds, x.sure}; }
MXM_FN Verdict operator>(Twofold a, Twofold b) { return b < a; }
MXM_FN Verdict operator>=(Twofold a, Twofold b) { return b <= a; }
MXM_FN Verdict operator!=(Twofold a, Twofold b) { return !(a == b); }
MXM_FN Verdict operator&&(Verdict a, Verdict b) { return {a.holds && b.holds, a.sure && b.sure}; }
MXM_FN Verdict operator||(Verdict a, Verdict b) { return {a.holds || b.holds, a.sure && b.sure}; }

MXM_FN bool any(Verdict x) { return x.holds; }
MXM_FN Twofold where(Verdict x, Twofold a, Twofold b) {
  return {x.holds ? a.high : b.high, x.holds ? a.low : b.low,
          unless(x.sure, x.holds ? a.error : b.error)};
}
MXM_FN Twofold indicator(Verdict x) { return where(x, Twofold(1.0F), Twofold(0.0F)); }

// In a close call, either is as good as the other.
MXM_FN Twofold extreme(Verdict is_first, Twofold a, Twofold b) {
  Twofold chosen = where({is_first.holds || is_nan(a.high), true}, a, b);
  if (!is_first.sure) chosen.error = 2 * (a.doubt() + b.doubt());
  return chosen;
}
MXM_FN Twofold maximum(Twofold a, Twofold b) { return extreme(a > b, a, b); }
MXM_FN Twofold minimum(Twofold a, Twofold b) { return extreme(a < b, a, b); }

MXM_FN Twofold floor(Twofold x) {
  const float whole = floorf(x.high), distance = fminf(x.high - whole, (whole + 1) - x.high);
  return {whole, 0, unless(is_clear(distance, x.doubt()), 0)};
}
MXM_FN Twofold cell_index(Twofold x, Twofold size) {
  const Twofold whole = floor(x);
  const bool sure = size.is_float() && size.high <= 1 / kUnit;
  return {fminf(fmaxf(whole.high, 0), size.high - 1), 0, unless(sure, whole.error)};
}

}  // namespace twofold

using Twofold = twofold::Twofold;

}  // namespace mxm
