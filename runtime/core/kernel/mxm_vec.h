// The number type of CPU kernels: a register of doubles with every operator of the spec.
#ifndef MXM_VEC_H_
#define MXM_VEC_H_

#include "mxm_pack.h"

namespace mxm {
namespace MXM_ISA {

constexpr int kLanes = kLanesOf<double>;

struct Mask {
  DoubleMask bits;
};

struct Vec {
  Doubles v;
  Vec() = default;
  MXM_FN Vec(Doubles x) : v(x) {}
  MXM_FN Vec(double x) : v(splat(x)) {}
};

MXM_FN Vec load(const double* from) { return load_pack(from); }
MXM_FN void store(double* to, Vec x) { store_bytes(to, x.v); }

MXM_FN Vec lane_numbers() {
  static constexpr double numbers[] = {0, 1, 2, 3};
  return load(numbers);
}

MXM_FN Vec operator+(Vec a, Vec b) { return a.v + b.v; }
MXM_FN Vec operator-(Vec a, Vec b) { return a.v - b.v; }
MXM_FN Vec operator*(Vec a, Vec b) { return a.v * b.v; }
MXM_FN Vec operator/(Vec a, Vec b) { return a.v / b.v; }
MXM_FN Vec operator-(Vec a) { return -a.v; }
MXM_FN Mask operator<(Vec a, Vec b) { return {a.v < b.v}; }
MXM_FN Mask operator<=(Vec a, Vec b) { return {a.v <= b.v}; }
MXM_FN Mask operator>(Vec a, Vec b) { return {a.v > b.v}; }
MXM_FN Mask operator>=(Vec a, Vec b) { return {a.v >= b.v}; }
MXM_FN Mask operator==(Vec a, Vec b) { return {a.v == b.v}; }
MXM_FN Mask operator!=(Vec a, Vec b) { return {a.v != b.v}; }
MXM_FN Mask operator&&(Mask a, Mask b) { return {a.bits & b.bits}; }
MXM_FN Mask operator||(Mask a, Mask b) { return {a.bits | b.bits}; }
MXM_FN Mask operator!(Mask a) { return {~a.bits}; }

MXM_FN bool any(Mask m) { return lane_bits(m.bits) != 0; }
MXM_FN Vec where(Mask m, Vec a, Vec b) { return blend(m.bits, a.v, b.v); }
MXM_FN Vec or_zero(Mask m, Vec x) { return (Doubles)(m.bits & (DoubleMask)x.v); }
MXM_FN Vec indicator(Mask m) { return or_zero(m, 1.0); }
MXM_FN Vec abs(Vec x) { return (Doubles)((DoubleMask)x.v & INT64_MAX); }
MXM_FN Vec square(Vec x) { return x * x; }
MXM_FN Vec sqrt(Vec x) { return sqrt_pack(x.v); }
MXM_FN Vec floor(Vec x) { return floor_pack(x.v); }
// The instructions keep a NaN in b. A mask of ones is a NaN too, which keeps one in a.
MXM_FN Vec or_nan(Mask m, Vec x) { return (Doubles)(m.bits | (DoubleMask)x.v); }
MXM_FN Vec maximum(Vec a, Vec b) { return or_nan(a != a, max_pack(a.v, b.v)); }
MXM_FN Vec minimum(Vec a, Vec b) { return or_nan(a != a, min_pack(a.v, b.v)); }

MXM_FN Vec cell_index(Vec x, Vec size) {
  return min_pack(max_pack(floor(x).v, Doubles{}), (size - 1.0).v);
}

MXM_FN double total(Vec x) {
  if constexpr (kLanes == 2) return x.v[0] + x.v[1];
  return (x.v[0] + x.v[kLanes / 2]) + (x.v[1] + x.v[kLanes - 1]);
}

MXM_FN double largest(Vec x) {
  double best = x.v[0];
  for (int i = 1; i < kLanes; ++i) best = larger(best, x.v[i]);
  return best;
}
MXM_FN double smallest(Vec x) { return -largest(-x); }

// Logarithms and exponentials, to a few units in the last place.

constexpr double kLn2High = 0x1.62e42fee00000p-1, kLn2Low = 0x1.a39ef35793c76p-33;
// Adding this rounds to a whole number and leaves it in the low bits.
constexpr double kRounder = 0x1.8p52;

typedef uint64_t Bits __attribute__((vector_size(kBytes)));

MXM_FN Vec muladd(Vec a, Vec b, Vec c) { return multiply_add(a.v, b.v, c.v); }

// x = 2^k m with m near 1, and log(m) = 2 atanh(s) for s = (m - 1) / (m + 1).
MXM_FN Vec log_of_normal(Vec x) {
  constexpr uint64_t kRootHalf = 0x3fe6a09e667f3bcd, kOne = 0x3ff0000000000000;
  const Bits shifted = (Bits)x.v + (kOne - kRootHalf);
  const Vec k = Vec((Doubles)((shifted >> 52) | 0x4330000000000000)) - (0x1p52 + 1023);
  const Vec m = (Doubles)((shifted & 0x000fffffffffffff) + kRootHalf);
  const Vec s = (m - 1.0) / (m + 1.0), z = s * s, zz = z * z;
  const Vec odd = muladd(muladd(muladd(zz, 2.0 / 17, 2.0 / 13), zz, 2.0 / 9), zz, 2.0 / 5);
  const Vec even = muladd(muladd(muladd(muladd(zz, 2.0 / 19, 2.0 / 15), zz, 2.0 / 11), zz, 2.0 / 7),
                          zz, 2.0 / 3);
  return muladd(k, kLn2High + kLn2Low, s * muladd(muladd(odd, z, even), z, 2.0));
}

__attribute__((noinline)) inline Vec log_of_any(Vec x) {
  const Mask tiny = x < DBL_MIN;
  const Vec scaled = log_of_normal(where(tiny, x * 0x1p54, x));
  const Vec finite = scaled - or_zero(tiny, 54 * (kLn2High + kLn2Low));
  return or_nan(!(x >= 0.0), where(x == 0.0, -kInf, where(x == kInf, x, finite)));
}

MXM_FN Vec log(Vec x) {
  if (__builtin_expect(any(!(x >= DBL_MIN && x <= DBL_MAX)), 0)) return log_of_any(x);
  return log_of_normal(x);
}

// The second term restores what rounding 1 + x lost.
inline Vec log1p(Vec x) {
  const Vec u = x + 1.0;
  return log(u) + or_zero(u > 0.0 && u < kInf, (x - (u - 1.0)) / u);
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

__attribute__((noinline)) inline Vec power_of_any(Vec x, Vec y) {
  const Vec size = exp(y * log(abs(x)));
  const Mask whole = floor(y) == y, odd = whole && floor(y * 0.5) != y * 0.5;
  Vec result = or_nan(x < 0.0 && !whole, where(x < 0.0 && odd, -size, size));
  // Whole powers of whole numbers are exact, so that they can be compared and floored.
  result = where(whole && y > 0.0 && floor(x) == x && size < 0x1p44, floor(result + 0.5), result);
  return where(y == 0.0 || x == 1.0, 1.0, result);
}

MXM_FN Vec power(Vec x, Vec y) {
  if (!any(y != 2.0)) return x * x;
  if (!any(y != 1.0)) return x;
  if (!any(y != 0.5)) return sqrt(x);
  return power_of_any(x, y);
}

}  // namespace MXM_ISA
}  // namespace mxm

#endif  // MXM_VEC_H_
