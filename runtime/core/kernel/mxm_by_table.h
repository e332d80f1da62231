// Logarithms and exponentials for AVX-512, to a few units in the last place. A table of sixteen
// entries fits two registers, and instructions take numbers apart whatever they are, so these need
// neither a division nor a branch.
#ifndef MXM_BY_TABLE_H_
#define MXM_BY_TABLE_H_

#include "mxm_flags.h"

namespace mxm::MXM_ISA {

constexpr double kLn2High = 0x1.62e42fee00000p-1, kLn2Low = 0x1.a39ef35793c76p-33;
// Adding this rounds to a whole number and leaves it in the low bits.
constexpr double kRounder = 0x1.8p52;

#if MXM_AVX512
namespace by_table {

// 2^(i / 16).
alignas(64) inline constexpr double kPowers[] = {
    0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
    0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0,
    0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
    0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0};
// For i from 15 to 30, at i % 16: 20 / i, and the logarithm of the reciprocal of that double.
alignas(64) inline constexpr double kInverses[] = {
    20.0 / 16, 20.0 / 17, 20.0 / 18, 20.0 / 19, 20.0 / 20, 20.0 / 21, 20.0 / 22, 20.0 / 23,
    20.0 / 24, 20.0 / 25, 20.0 / 26, 20.0 / 27, 20.0 / 28, 20.0 / 29, 20.0 / 30, 20.0 / 15};
alignas(64) inline constexpr double kLogs[] = {-0x1.c8ff7c79a9a22p-3,
                                               -0x1.4cd6b97964179p-3,
                                               -0x1.af8e8210a4161p-4,
                                               -0x1.a431d5bcc1930p-5,
                                               0,
                                               0x1.8fb063ef2c7f1p-5,
                                               0x1.8663f793c46c9p-4,
                                               0x1.1e3b825dd05edp-3,
                                               0x1.7565011e49675p-3,
                                               0x1.c8ff7c79a9a20p-3,
                                               0x1.0ca937be1b9dbp-2,
                                               0x1.334e9e47d07f6p-2,
                                               0x1.588c2d913348fp-2,
                                               0x1.7c7b282d0d46ap-2,
                                               0x1.9f323ecbf984dp-2,
                                               -0x1.269621134db91p-2};

// By the last four bits of each lane.
MXM_FN Doubles look_up(const double* table, Doubles at) {
  return _mm512_permutex2var_pd(load_pack(table), (__m512i)at, load_pack(table + 8));
}

// a x + b.
MXM_FN Doubles line(Doubles x, double a, double b) { return multiply_add(x, splat(a), splat(b)); }
MXM_FN Doubles line(Doubles x, Doubles a, double b) { return multiply_add(x, a, splat(b)); }

// x = k log(2) + r, where k is a multiple of 1 / 16.
MXM_FN Doubles exp(Doubles x) {
  // An underflow would take the processor a hundred cycles.
  const __mmask8 above_zero = _mm512_cmp_pd_mask(x, splat(-746.0), _CMP_NLT_UQ);
  x = min_pack(splat(710.0), x);
  const Doubles rounded = line(x, 1 / (kLn2High + kLn2Low), kRounder / 16);
  const Doubles k = rounded - kRounder / 16, power = look_up(kPowers, rounded);
  const Doubles r = multiply_add(k, splat(-kLn2Low), multiply_add(k, splat(-kLn2High), x));
  const Doubles square = r * r, high = line(r, line(r, 1.0 / 720, 1.0 / 120), 1.0 / 24);
  const Doubles series = multiply_add(multiply_add(high, square, line(r, 1.0 / 6, 0.5)), square, r);
  return _mm512_maskz_scalef_pd(above_zero, multiply_add(power, series, power), k);
}

// Of x + lost, if `kHasLost`. x = 2^k (1 + r) i / 20.
template <bool kHasLost>
MXM_FN Doubles log(Doubles x, Doubles lost) {
  // NaN below 0, and 1 for a zero of either sign.
  const Doubles m = _mm512_getmant_pd(x, _MM_MANT_NORM_p75_1p5, _MM_MANTISSA_SIGN_ENUM(3));
  const Doubles k = _mm512_getexp_pd(x) - _mm512_getexp_pd(m), at = line(m, 20.0, kRounder);
  const Doubles inverse = look_up(kInverses, at);
  Doubles r = line(m, inverse, -1.0);
  if (kHasLost) {
    // It counts for nothing in a huge x, and is 0 if x is.
    const __mmask8 counts = _mm512_cmp_pd_mask(k * k, splat(1e4), _CMP_LT_OQ);
    r = multiply_add(_mm512_maskz_scalef_pd(counts, lost, -k), inverse, r);
  }
  const Doubles z = r * r;
  const Doubles odd = line(z, line(z, line(z, 1.0 / 9, 1.0 / 7), 1.0 / 5), 1.0 / 3);
  const Doubles even = line(z, line(z, line(z, line(z, -0.1, -0.125), -1.0 / 6), -0.25), -0.5);
  const Doubles head = multiply_add(k, splat(kLn2High + kLn2Low), look_up(kLogs, at));
  return head + multiply_add(multiply_add(odd, r, even), z, r);
}

}  // namespace by_table
#endif

}  // namespace mxm::MXM_ISA

#endif  // MXM_BY_TABLE_H_
