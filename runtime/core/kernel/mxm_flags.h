// A truth value for each lane of a register: a bit with AVX-512, and else a lane of ones or zeros.
#ifndef MXM_FLAGS_H_
#define MXM_FLAGS_H_

#include "mxm_pack.h"

namespace mxm::MXM_ISA {

template <class E>
using PackOf = decltype(splat(E()));

// As the instructions number them. Only the last holds for NaN.
enum Test { kEqual = 0, kLess = 17, kAtMost = 18, kUnequal = 4 };

#if MXM_AVX512

template <class E>
struct Flags {
  std::conditional_t<std::is_same_v<E, float>, __mmask16, __mmask8> bits;
};

MXM_FN unsigned lane_bits(__mmask16 bits) { return bits; }

template <Test kTest>
MXM_FN Flags<float> compare(Floats a, Floats b) {
  return {_mm512_cmp_ps_mask(a, b, kTest)};
}
template <Test kTest>
MXM_FN Flags<double> compare(Doubles a, Doubles b) {
  return {_mm512_cmp_pd_mask(a, b, kTest)};
}

// Only in the lanes of `among`.
template <Test kTest>
MXM_FN Flags<float> compare(Floats a, Floats b, Flags<float> among) {
  return {_mm512_mask_cmp_ps_mask(among.bits, a, b, kTest)};
}
template <Test kTest>
MXM_FN Flags<double> compare(Doubles a, Doubles b, Flags<double> among) {
  return {_mm512_mask_cmp_pd_mask(among.bits, a, b, kTest)};
}

// Each count, plus 1 where `m` holds.
MXM_FN FloatMask counted(FloatMask counts, Flags<float> m) {
  return (FloatMask)_mm512_mask_sub_epi32((__m512i)counts, m.bits, (__m512i)counts,
                                          _mm512_set1_epi32(-1));
}
MXM_FN DoubleMask counted(DoubleMask counts, Flags<double> m) {
  return (DoubleMask)_mm512_mask_sub_epi64((__m512i)counts, m.bits, (__m512i)counts,
                                           _mm512_set1_epi64(-1));
}

// By name, or the compiler moves the bits to a general register and back.
MXM_FN Flags<float> operator&&(Flags<float> a, Flags<float> b) {
  return {_kand_mask16(a.bits, b.bits)};
}
MXM_FN Flags<float> operator||(Flags<float> a, Flags<float> b) {
  return {_kor_mask16(a.bits, b.bits)};
}
MXM_FN Flags<float> operator!(Flags<float> a) { return {_knot_mask16(a.bits)}; }
MXM_FN Flags<double> operator&&(Flags<double> a, Flags<double> b) {
  return {_kand_mask8(a.bits, b.bits)};
}
MXM_FN Flags<double> operator||(Flags<double> a, Flags<double> b) {
  return {_kor_mask8(a.bits, b.bits)};
}
MXM_FN Flags<double> operator!(Flags<double> a) { return {_knot_mask8(a.bits)}; }

MXM_FN Floats choose(Flags<float> m, Floats a, Floats b) {
  return _mm512_mask_mov_ps(b, m.bits, a);
}
MXM_FN Doubles choose(Flags<double> m, Doubles a, Doubles b) {
  return _mm512_mask_mov_pd(b, m.bits, a);
}

template <class E>
MXM_FN PackOf<E> only(Flags<E> m, PackOf<E> x) {
  return choose(m, x, PackOf<E>{});
}

// `otherwise`, but NaN where x is.
template <class Pack>
MXM_FN Pack keep_nan(Pack x, Pack otherwise) {
  return choose(compare<kEqual>(x, x), otherwise, x);
}

#else

template <class E>
struct Flags {
  std::conditional_t<std::is_same_v<E, float>, FloatMask, DoubleMask> bits;
};

template <Test kTest, class Pack>
MXM_FN Flags<LaneOf<Pack> > compare(Pack a, Pack b) {
  auto bits = kTest == kEqual    ? a == b
              : kTest == kLess   ? a < b
              : kTest == kAtMost ? a <= b
                                 : a != b;
#if defined(__SSE2__) && !MXM_AVX2
  // GCC 12 may turn what is done with them into a choice that SSE2 lacks, and then crashes.
  asm("" : "+x"(bits));
#endif
  return {bits};
}

template <Test kTest, class Pack, class E>
MXM_FN Flags<E> compare(Pack a, Pack b, Flags<E> among) {
  return {among.bits & compare<kTest>(a, b).bits};
}

template <class Counts, class E>
MXM_FN Counts counted(Counts counts, Flags<E> m) {
  return counts - m.bits;
}

template <class E>
MXM_FN Flags<E> operator&&(Flags<E> a, Flags<E> b) {
  return {a.bits & b.bits};
}
template <class E>
MXM_FN Flags<E> operator||(Flags<E> a, Flags<E> b) {
  return {a.bits | b.bits};
}
template <class E>
MXM_FN Flags<E> operator!(Flags<E> a) {
  return {~a.bits};
}

template <class E>
MXM_FN PackOf<E> only(Flags<E> m, PackOf<E> x) {
  return (PackOf<E>)(m.bits & (decltype(m.bits))x);
}

#if MXM_AVX2
MXM_FN Floats choose(Flags<float> m, Floats a, Floats b) {
  return _mm256_blendv_ps(b, a, (__m256)m.bits);
}
MXM_FN Doubles choose(Flags<double> m, Doubles a, Doubles b) {
  return _mm256_blendv_pd(b, a, (__m256d)m.bits);
}
#else
template <class E>
MXM_FN PackOf<E> choose(Flags<E> m, PackOf<E> a, PackOf<E> b) {
  using Ints = decltype(m.bits);
  return (PackOf<E>)((m.bits & (Ints)a) | (~m.bits & (Ints)b));
}
#endif

// A lane of ones is a NaN too.
template <class Pack>
MXM_FN Pack keep_nan(Pack x, Pack otherwise) {
  const auto nan = compare<kUnequal>(x, x).bits;
  return (Pack)(nan | (decltype(nan))otherwise);
}

#endif

template <class E>
MXM_FN bool any(Flags<E> m) {
  return lane_bits(m.bits) != 0;
}

constexpr Domain finite(Domain domain) {
  domain.low = std::max(domain.low, -DBL_MAX);
  domain.high = std::min(domain.high, DBL_MAX);
  return domain;
}

// The numbers of a domain, or a little less. Of whole numbers it has only the two bounds.
template <class E>
class Interior {
 public:
  // Unless the domain `is_constant`, to look for a shorter test would cost more than it saves.
  MXM_FN explicit Interior(const Domain& domain, bool is_constant = true)
      : low_(above(domain.low, domain.low_open)),
        high_(-above(-domain.high, false)),
        whole_(domain.whole),
        is_open_(is_constant && high_ == kInf) {}

  [[nodiscard]] MXM_FN Flags<E> has(PackOf<E> x) const { return has_among(x); }
  [[nodiscard]] MXM_FN Flags<E> has(PackOf<E> x, Flags<E> among) const {
    return has_among(x, among);
  }

 private:
  template <class... Among>
  [[nodiscard]] MXM_FN Flags<E> has_among(PackOf<E> x, Among... among) const {
    if (whole_)
      return compare<kEqual>(x, splat(low_), among...) ||
             compare<kEqual>(x, splat(high_), among...);
    const Flags<E> is_above = compare<kAtMost>(splat(low_), x, among...);
    return is_open_ ? is_above : compare<kAtMost>(x, splat(high_), is_above);
  }

  static MXM_FN E above(double bound, bool strictly) {
    using Limits = std::numeric_limits<E>;
    if (bound == -kInf && !strictly) return -Limits::infinity();
    const E near = E(std::clamp<double>(bound, Limits::lowest(), Limits::max()));
    if (near > bound || (near == bound && !strictly)) return near;
    return near + (std::abs(near) * Limits::epsilon() + Limits::min());
  }

  E low_, high_;
  bool whole_, is_open_;
};

}  // namespace mxm::MXM_ISA

#endif  // MXM_FLAGS_H_
