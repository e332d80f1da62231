// One SIMD register of floats or doubles, and the few operations that need an instruction by name.
#ifndef MXM_PACK_H_
#define MXM_PACK_H_

#include "mxm_isa.h"

namespace mxm {
namespace MXM_ISA {

constexpr int kBytes = MXM_AVX512 ? 64 : MXM_AVX2 ? 32 : 16;

typedef float Floats __attribute__((vector_size(kBytes)));
typedef double Doubles __attribute__((vector_size(kBytes)));
// What comparisons give: -1 or 0 in each lane.
using FloatMask = decltype(Floats() < Floats());
using DoubleMask = decltype(Doubles() < Doubles());

template <class E>
constexpr int kLanesOf = kBytes / sizeof(E);

template <class Pack>
using LaneOf = std::decay_t<decltype(Pack()[0])>;

template <class Pack>
MXM_FN Pack load_bytes(const void* from) {
  Pack pack;
  std::memcpy(&pack, from, sizeof pack);
  return pack;
}
template <class Pack>
MXM_FN void store_bytes(void* to, Pack pack) { std::memcpy(to, &pack, sizeof pack); }

// 0, 1, 2, ...
template <class Pack>
MXM_FN Pack numbered() {
  static constexpr LaneOf<Pack> numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_bytes<Pack>(numbers);
}

MXM_FN Floats load_pack(const float* from) { return load_bytes<Floats>(from); }
MXM_FN Doubles load_pack(const double* from) { return load_bytes<Doubles>(from); }
MXM_FN Floats splat(float x) { return x - Floats{}; }
MXM_FN Doubles splat(double x) { return x - Doubles{}; }

#if MXM_AVX512

MXM_FN unsigned lane_bits(FloatMask m) { return _mm512_movepi32_mask((__m512i)m); }
MXM_FN unsigned lane_bits(DoubleMask m) { return _mm512_movepi64_mask((__m512i)m); }
MXM_FN FloatMask unordered(Floats a, Floats b) {
  return (FloatMask)_mm512_movm_epi32(_mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q));
}
MXM_FN DoubleMask unordered(Doubles a, Doubles b) {
  return (DoubleMask)_mm512_movm_epi64(_mm512_cmp_pd_mask(a, b, _CMP_UNORD_Q));
}
MXM_FN Doubles widen(const float* from) { return _mm512_cvtps_pd(_mm256_loadu_ps(from)); }
MXM_FN Floats even_lanes(Floats a, Floats b) {
  const FloatMask even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
  return _mm512_permutex2var_ps(a, (__m512i)even, b);
}
MXM_FN Floats narrowed(Doubles a, Doubles b) {
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1);
}
MXM_FN Doubles floor_pack(Doubles x) { return _mm512_floor_pd(x); }
MXM_FN Doubles sqrt_pack(Doubles x) { return _mm512_sqrt_pd(x); }
// These give b if either is NaN.
MXM_FN Floats max_pack(Floats a, Floats b) { return _mm512_max_ps(a, b); }
MXM_FN Floats min_pack(Floats a, Floats b) { return _mm512_min_ps(a, b); }
MXM_FN Doubles max_pack(Doubles a, Doubles b) { return _mm512_max_pd(a, b); }
MXM_FN Doubles min_pack(Doubles a, Doubles b) { return _mm512_min_pd(a, b); }
MXM_FN Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
MXM_FN Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
MXM_FN Doubles add_product(Doubles c, Doubles a, Doubles b) { return _mm512_fmadd_pd(a, b, c); }
MXM_FN int64_t sum_lanes(FloatMask m) { return _mm512_reduce_add_epi32((__m512i)m); }
MXM_FN float max_lanes(Floats m) { return _mm512_reduce_max_ps(m); }

#elif MXM_AVX2

MXM_FN unsigned lane_bits(FloatMask m) { return _mm256_movemask_ps((__m256)m); }
MXM_FN unsigned lane_bits(DoubleMask m) { return _mm256_movemask_pd((__m256d)m); }
MXM_FN FloatMask unordered(Floats a, Floats b) {
  return (FloatMask)_mm256_cmp_ps(a, b, _CMP_UNORD_Q);
}
MXM_FN DoubleMask unordered(Doubles a, Doubles b) {
  return (DoubleMask)_mm256_cmp_pd(a, b, _CMP_UNORD_Q);
}
MXM_FN Doubles widen(const float* from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }
MXM_FN Floats even_lanes(Floats a, Floats b) {
  return (Floats)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0x88), 0xd8);
}
MXM_FN Floats narrowed(Doubles a, Doubles b) {
  return _mm256_set_m128(_mm256_cvtpd_ps(b), _mm256_cvtpd_ps(a));
}
MXM_FN Doubles floor_pack(Doubles x) { return _mm256_floor_pd(x); }
MXM_FN Doubles sqrt_pack(Doubles x) { return _mm256_sqrt_pd(x); }
// These give b if either is NaN.
MXM_FN Floats max_pack(Floats a, Floats b) { return _mm256_max_ps(a, b); }
MXM_FN Floats min_pack(Floats a, Floats b) { return _mm256_min_ps(a, b); }
MXM_FN Doubles max_pack(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
MXM_FN Doubles min_pack(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }

// In assembly, so that the compiler is never allowed to fuse anything by itself.
MXM_FN Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
  asm("vfmadd213pd %2, %1, %0" : "+x"(a) : "x"(b), "xm"(c));
  return a;
}
MXM_FN Floats multiply_add(Floats a, Floats b, Floats c) {
  asm("vfmadd213ps %2, %1, %0" : "+x"(a) : "x"(b), "xm"(c));
  return a;
}
// The same, in the form that overwrites c.
MXM_FN Doubles add_product(Doubles c, Doubles a, Doubles b) {
  asm("vfmadd231pd %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
  return c;
}

MXM_FN int64_t sum_lanes(FloatMask m) {
  __m128i x =
      _mm_add_epi32(_mm256_castsi256_si128((__m256i)m), _mm256_extracti128_si256((__m256i)m, 1));
  x = _mm_add_epi32(x, _mm_shuffle_epi32(x, 0x4e));
  return _mm_cvtsi128_si32(_mm_add_epi32(x, _mm_shuffle_epi32(x, 0xb1)));
}

MXM_FN float max_lanes(Floats m) {
  __m128 x = _mm_max_ps(_mm256_castps256_ps128(m), _mm256_extractf128_ps(m, 1));
  x = _mm_max_ps(x, _mm_movehl_ps(x, x));
  return _mm_cvtss_f32(_mm_max_ss(x, _mm_movehdup_ps(x)));
}

#else

// The compiler finds no instruction for these by itself.
#ifdef __SSE2__
MXM_FN unsigned lane_bits(FloatMask m) { return _mm_movemask_ps((Floats)m); }
MXM_FN unsigned lane_bits(DoubleMask m) { return _mm_movemask_pd((Doubles)m); }
MXM_FN Doubles sqrt_pack(Doubles x) { return _mm_sqrt_pd(x); }
// Adding 2^52 rounds to a whole number. Larger ones are whole already.
MXM_FN Doubles floor_pack(Doubles x) {
  const Doubles sign = _mm_and_pd(x, splat(-0.0)), whole = splat(0x1p52);
  const Doubles shift = _mm_and_pd(_mm_cmplt_pd(_mm_xor_pd(x, sign), whole), _mm_or_pd(sign, whole));
  const Doubles near = (x + shift) - shift;
  return _mm_or_pd(sign, near - _mm_and_pd(_mm_cmplt_pd(x, near), splat(1.0)));
}
#else
template <class Mask>
MXM_FN unsigned lane_bits(Mask m) {
  unsigned bits = 0;
  for (size_t i = 0; i < sizeof m / sizeof m[0]; ++i) bits |= unsigned(m[i] & 1) << i;
  return bits;
}
MXM_FN Doubles sqrt_pack(Doubles x) { return Doubles{std::sqrt(x[0]), std::sqrt(x[1])}; }
MXM_FN Doubles floor_pack(Doubles x) { return Doubles{std::floor(x[0]), std::floor(x[1])}; }
#endif
template <class Pack>
MXM_FN auto unordered(Pack a, Pack b) { return (a != a) | (b != b); }
MXM_FN Doubles widen(const float* from) { return Doubles{from[0], from[1]}; }
MXM_FN Floats even_lanes(Floats a, Floats b) { return Floats{a[0], a[2], b[0], b[2]}; }
MXM_FN Floats narrowed(Doubles a, Doubles b) {
  return Floats{float(a[0]), float(a[1]), float(b[0]), float(b[1])};
}
template <class Pack>
MXM_FN Pack max_pack(Pack a, Pack b) { return a > b ? a : b; }
template <class Pack>
MXM_FN Pack min_pack(Pack a, Pack b) { return a < b ? a : b; }
template <class Pack>
MXM_FN Pack multiply_add(Pack a, Pack b, Pack c) { return a * b + c; }
MXM_FN Doubles add_product(Doubles c, Doubles a, Doubles b) { return a * b + c; }
MXM_FN int64_t sum_lanes(FloatMask m) { return int64_t(m[0]) + m[1] + m[2] + m[3]; }
MXM_FN float max_lanes(Floats m) { return std::max(std::max(m[0], m[1]), std::max(m[2], m[3])); }

#endif

MXM_FN int64_t sum_lanes(DoubleMask m) {
  int64_t total = 0;
  for (int i = 0; i < kLanesOf<double>; ++i) total += m[i];
  return total;
}

MXM_FN double max_lanes(Doubles m) {
#if MXM_AVX512
  return _mm512_reduce_max_pd(m);
#else
  double best = m[0];
  for (int i = 1; i < kLanesOf<double>; ++i) best = std::max(best, m[i]);
  return best;
#endif
}

}  // namespace MXM_ISA
}  // namespace mxm

#endif  // MXM_PACK_H_
