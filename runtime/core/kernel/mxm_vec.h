// The number type of CPU kernels: a register of doubles with every operator of the spec.
#ifndef MXM_VEC_H_
#define MXM_VEC_H_

#include "mxm_by_table.h"

namespace mxm {
namespace MXM_ISA {

constexpr int kLanes = kLanesOf<double>;

using Mask = Flags<double>;

struct Vec {
  Doubles v;
  Vec() = default;
  MXM_FN Vec(Doubles x) : v(x) {}
  MXM_FN Vec(double x) : v(splat(x)) {}
};

MXM_FN Vec load(const double* from) { return load_pack(from); }
MXM_FN void store(double* to, Vec x) { store_bytes(to, x.v); }

MXM_FN Vec lane_numbers() { return numbered<Doubles>(); }

MXM_FN Vec operator+(Vec a, Vec b) { return a.v + b.v; }
MXM_FN Vec operator-(Vec a, Vec b) { return a.v - b.v; }
MXM_FN Vec operator*(Vec a, Vec b) { return a.v * b.v; }
MXM_FN Vec operator/(Vec a, Vec b) { return a.v / b.v; }
MXM_FN Vec operator-(Vec a) { return -a.v; }
MXM_FN Mask operator<(Vec a, Vec b) { return compare<kLess>(a.v, b.v); }
MXM_FN Mask operator<=(Vec a, Vec b) { return compare<kAtMost>(a.v, b.v); }
MXM_FN Mask operator>(Vec a, Vec b) { return b < a; }
MXM_FN Mask operator>=(Vec a, Vec b) { return b <= a; }
MXM_FN Mask operator==(Vec a, Vec b) { return compare<kEqual>(a.v, b.v); }
MXM_FN Mask operator!=(Vec a, Vec b) { return compare<kUnequal>(a.v, b.v); }

MXM_FN Vec where(Mask m, Vec a, Vec b) { return choose(m, a.v, b.v); }
MXM_FN Vec or_zero(Mask m, Vec x) { return only(m, x.v); }
MXM_FN Vec indicator(Mask m) { return or_zero(m, 1.0); }
MXM_FN Vec abs(Vec x) { return (Doubles)((DoubleMask)x.v & INT64_MAX); }
MXM_FN Vec square(Vec x) { return x * x; }
MXM_FN Vec sqrt(Vec x) { return sqrt_pack(x.v); }
MXM_FN Vec floor(Vec x) { return floor_pack(x.v); }
// The instructions keep a NaN in b.
MXM_FN Vec maximum(Vec a, Vec b) { return keep_nan(a.v, max_pack(a.v, b.v)); }
MXM_FN Vec minimum(Vec a, Vec b) { return keep_nan(a.v, min_pack(a.v, b.v)); }

MXM_FN Vec cell_index(Vec x, Vec size) {
  return min_pack(max_pack(floor(x).v, Doubles{}), (size - 1.0).v);
}

MXM_FN double total(Vec x) {
#if MXM_AVX512
  return _mm512_reduce_add_pd(x.v);
#else
  if constexpr (kLanes == 2) return x.v[0] + x.v[1];
  return (x.v[0] + x.v[kLanes / 2]) + (x.v[1] + x.v[kLanes - 1]);
#endif
}

MXM_FN double largest(Vec x) { return any(x != x) ? kNaN : max_lanes(x.v); }
MXM_FN double smallest(Vec x) { return -largest(-x); }

// Logarithms and exponentials, to a few units in the last place.

typedef uint64_t Bits __attribute__((vector_size(kBytes)));

MXM_FN Vec muladd(Vec a, Vec b, Vec c) { return multiply_add(a.v, b.v, c.v); }

// x = 2^k m with m near 1.
struct Split {
  Vec k, m;
};

MXM_FN Split split_near_one(Vec x) {
  constexpr uint64_t kRootHalf = 0x3fe6a09e667f3bcd, kOne = 0x3ff0000000000000;
  const Bits shifted = (Bits)x.v + (kOne - kRootHalf);
  const Vec k = Vec((Doubles)((shifted >> 52) | 0x4330000000000000)) - (0x1p52 + 1023);
  return {k, (Doubles)((shifted & 0x000fffffffffffff) + kRootHalf)};
}

#if MXM_AVX512

MXM_FN Vec exp(Vec x) { return by_table::exp(x.v); }
MXM_FN Vec log(Vec x) { return by_table::log<false>(x.v, Doubles{}); }
MXM_FN Vec log_once(Vec x) { return log(x); }

// It restores what rounding 1 + x lost. A zero keeps its sign.
MXM_FN Vec log1p(Vec x) {
  const Vec u = x + 1.0;
  return where(x == 0.0, x, by_table::log<true>(u.v, (x - (u - 1.0)).v));
}

#else

// log(2^k (1 + f)), where log(1 + f) = 2 atanh(s) for s = f / (f + 2).
MXM_FN Vec log_of_parts(Vec k, Vec f) {
  const Vec s = f / (f + 2.0), z = s * s, zz = z * z;
  const Vec odd = muladd(muladd(muladd(zz, 2.0 / 17, 2.0 / 13), zz, 2.0 / 9), zz, 2.0 / 5);
  const Vec even = muladd(muladd(muladd(muladd(zz, 2.0 / 19, 2.0 / 15), zz, 2.0 / 11), zz, 2.0 / 7),
                          zz, 2.0 / 3);
  return muladd(k, kLn2High + kLn2Low, s * muladd(muladd(odd, z, even), z, 2.0));
}

MXM_FN Vec log_of_normal(Vec x) {
  const auto [k, m] = split_near_one(x);
  return log_of_parts(k, m - 1.0);
}

// Without a branch, so that the compiler takes it out of a loop in which x stays the same.
MXM_FN Vec log_once(Vec x) {
  const Mask tiny = x < DBL_MIN;
  const Vec scaled = log_of_normal(where(tiny, x * 0x1p54, x));
  const Vec finite = scaled - or_zero(tiny, 54 * (kLn2High + kLn2Low));
  return where(x >= 0.0, where(x == 0.0, -kInf, where(x == kInf, x, finite)), kNaN);
}

__attribute__((noinline, const)) inline Vec log_of_any(Vec x) { return log_once(x); }

MXM_FN Vec log(Vec x) {
  if (__builtin_expect(any(!(x >= DBL_MIN && x <= DBL_MAX)), 0)) return log_of_any(x);
  return log_of_normal(x);
}

// Near 0, where rounding 1 + x would lose digits, x itself goes into the series.
inline Vec log1p(Vec x) {
  const Vec u = x + 1.0;
  const auto [k, m] = split_near_one(u);
  const Vec result = log_of_parts(k, where(k == 0.0, x, m - 1.0));
  // This keeps the sign of a zero, and the last bit of the smallest numbers.
  const Vec usual = where(abs(x) < 1e-17, x, result);
  const Mask normal = u > 0.0 && u <= DBL_MAX;
  return __builtin_expect(any(!normal), 0) ? where(normal, usual, log_of_any(u)) : usual;
}

// x = k log(2) + r, and a Taylor series for e^r.
inline Vec exp(Vec x) {
  x = min_pack(splat(710.0), max_pack(splat(-746.0), x.v));
  const Vec k = muladd(x, 1 / (kLn2High + kLn2Low), kRounder) - kRounder;
  const Vec r = muladd(k, -kLn2Low, muladd(k, -kLn2High, x)), z = r * r;
  Vec even = muladd(muladd(z, 1.0 / 479001600, 1.0 / 3628800), z, 1.0 / 40320);
  Vec odd = muladd(muladd(z, 1.0 / 6227020800, 1.0 / 39916800), z, 1.0 / 362880);
  even = muladd(muladd(muladd(even, z, 1.0 / 720), z, 1.0 / 24), z, 1.0 / 2);
  odd = muladd(muladd(muladd(odd, z, 1.0 / 5040), z, 1.0 / 120), z, 1.0 / 6);
  const Vec series = muladd(muladd(odd, r, even), z, r) + 1.0;
  // 2^k in two factors, since it may itself be too large or too small for a double.
  const Vec half = muladd(k, 0.5, kRounder) - kRounder;
  const Vec first = (Doubles)((Bits)(half + (kRounder + 1023)).v << 52);
  const Vec second = (Doubles)((Bits)(k - half + (kRounder + 1023)).v << 52);
  return series * first * second;
}

#endif

// Below 1, where the exponential would cancel, Lambert's continued fraction.
inline Vec tanh(Vec x) {
  Vec top = 19.0, bottom = 1.0;
  for (double odd = 17; odd > 0; odd -= 2) {
    const Vec next = muladd(x * x, bottom, top * odd);
    bottom = top;
    top = next;
  }
  const Vec far = 1.0 - 2.0 / (exp(2.0 * abs(x)) + 1.0);
  return where(abs(x) < 1.0, x * (bottom / top), where(x < 0.0, -far, far));
}

// Powers follow C's pow, and are exact whenever a double can hold the result.

// A number as the sum of two, the second being the smaller.
struct Wide {
  Vec high, low;
};

MXM_FN Wide exact_sum(Vec larger, Vec smaller) {
  const Vec sum = larger + smaller;
  return {sum, (larger - sum) + smaller};
}

// The series of log_of_normal, with what its roundings lose kept: within 2^-59 of the logarithm.
MXM_FN Wide wide_log(Vec x) {
  const auto [k, m] = split_near_one(x);
  const Vec f = m - 1.0, s = f / (m + 1.0), z = s * s, zz = z * z;
  const Vec lost = muladd(-s, f, f - (s + s)) * muladd(1.0 - s, z, 1.0 - s);
  Vec odd = muladd(muladd(zz, 2.0 / 21, 2.0 / 17), zz, 2.0 / 13);
  Vec even = muladd(muladd(zz, 2.0 / 23, 2.0 / 19), zz, 2.0 / 15);
  odd = muladd(muladd(odd, zz, 2.0 / 9), zz, 2.0 / 5);
  even = muladd(muladd(even, zz, 2.0 / 11), zz, 2.0 / 7);
  const Vec series = muladd(muladd(even, z, odd), z, 2.0 / 3);
  const Wide head = exact_sum(k * kLn2High, s + s);
  return {head.high, muladd(s * z, series, muladd(k, kLn2Low, head.low + lost))};
}

// The series of exp, within 2^-56 before the last rounding. The result must be a normal number.
MXM_FN Vec exp_of_wide(Wide x) {
  const Vec rounded = muladd(x.high + x.low, 1 / (kLn2High + kLn2Low), kRounder + 1023);
  const Vec k = rounded - (kRounder + 1023);
  const auto [r, lost] = exact_sum(muladd(k, -kLn2High, x.high), muladd(k, -kLn2Low, x.low));
  const Vec z = r * r;
  Vec even = muladd(muladd(z, 1.0 / 87178291200, 1.0 / 479001600), z, 1.0 / 3628800);
  Vec odd = muladd(muladd(z, 1.0 / 6227020800, 1.0 / 39916800), z, 1.0 / 362880);
  even = muladd(muladd(muladd(even, z, 1.0 / 40320), z, 1.0 / 720), z, 1.0 / 24);
  odd = muladd(muladd(muladd(odd, z, 1.0 / 5040), z, 1.0 / 120), z, 1.0 / 6);
  const Vec series = muladd(muladd(even, r, odd), r, 0.5);
  const Wide head = exact_sum(1.0, r);
  const Vec tail = muladd(z, series, muladd(lost, head.high, head.low));
  return (head.high + tail) * Vec((Doubles)((Bits)rounded.v << 52));
}

__attribute__((noinline)) inline Vec power_of_any(Vec x, Vec y) {
  Vec result = 0.0;
  Mask done{};
  // The wide arithmetic needs a fused multiply-add. Its error grows with the exponent, and up to 8
  // stays below half of the last place, so that rounding finds an exact result.
  const Mask small = abs(y) <= 8.0;
  if (MXM_AVX2 && any(small)) {
    const Wide logarithm = wide_log(abs(x));
    const Vec high = y * logarithm.high;
    const Vec low = muladd(y, logarithm.low, muladd(y, logarithm.high, -high));
    const Vec size = exp_of_wide({high, low});
    const Mask whole = floor(y) == y, odd = floor(y * 0.5) != y * 0.5;
    result = where(x < 0.0 && odd, -size, size);
    done = small && where(whole, abs(x), x) >= DBL_MIN && abs(x) < kInf && abs(high) < 700.0;
  }
  for (unsigned rest = lane_bits((!done).bits); rest != 0; rest &= rest - 1) {
    const int lane = __builtin_ctz(rest);
    result.v[lane] = std::pow(x.v[lane], y.v[lane]);
  }
  return result;
}

// Unlike the square root, pow takes -0 to 0 and -infinity to infinity.
MXM_FN Vec power_of_half(Vec x) { return where(x == -kInf, kInf, sqrt(x + 0.0)); }

MXM_FN Vec power(Vec x, Vec y) {
  if (!any(y != 2.0)) return x * x;
  if (!any(y != 1.0)) return x;
  if (!any(y != 0.5)) return power_of_half(x);
  const Vec result = power_of_any(x, y);
  // A lane's result must not depend on its neighbours' exponents.
  if (!any(y == 2.0 || y == 0.5)) return result;
  return where(y == 2.0, x * x, where(y == 0.5, power_of_half(x), result));
}

}  // namespace MXM_ISA
}  // namespace mxm

#endif  // MXM_VEC_H_
