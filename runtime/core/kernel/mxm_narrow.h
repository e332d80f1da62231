// A register of floats, for formulas whose every step is exact in float32: comparisons, choices and
// counts. schedule/narrow.py finds them. They give the same as on doubles, for twice the entries.
#ifndef MXM_NARROW_H_
#define MXM_NARROW_H_

#include "mxm_vec.h"

namespace mxm::MXM_ISA {

// Positions and counts below this are exact.
constexpr int64_t kNarrowLimit = 1 << 24;

// In such a formula a Vec comes from constants and parameters, and is the same in all lanes.
struct Narrow {
  Floats v;
  Narrow() = default;
  MXM_FN Narrow(Floats x) : v(x) {}
  MXM_FN Narrow(Vec x) : v(splat(float(x.v[0]))) {}
};

// The nearest float that is not above x. GCC takes it out of a loop only in this form.
MXM_FN Floats rounded_down(Vec x) {
  const float near = float(x.v[0]);
  const auto bits = load_bytes<uint32_t>(&near);
  const uint32_t lower = bits + 2 * (bits >> 31) - 1;
  return Narrow(where(Vec(near) > x, load_bytes<float>(&lower), near)).v;
}
MXM_FN Floats rounded_down(Narrow x) { return x.v; }
MXM_FN Floats rounded_up(Vec x) { return -rounded_down(-x); }
MXM_FN Floats rounded_up(Narrow x) { return x.v; }
// NaN, which equals nothing, if no float holds x.
MXM_FN Floats unrounded(Vec x) { return Narrow(where(Vec(float(x.v[0])) == x, x, kNaN)).v; }
MXM_FN Floats unrounded(Narrow x) { return x.v; }

template <class A, class B>
using NarrowTest =
    std::enable_if_t<std::is_same_v<A, Narrow> || std::is_same_v<B, Narrow>, Flags<float>>;

template <class A, class B>
MXM_FN NarrowTest<A, B> operator<(A a, B b) {
  return compare<kLess>(rounded_down(a), rounded_up(b));
}
template <class A, class B>
MXM_FN NarrowTest<A, B> operator<=(A a, B b) {
  return compare<kAtMost>(rounded_up(a), rounded_down(b));
}
template <class A, class B>
MXM_FN NarrowTest<A, B> operator>(A a, B b) {
  return b < a;
}
template <class A, class B>
MXM_FN NarrowTest<A, B> operator>=(A a, B b) {
  return b <= a;
}
template <class A, class B>
MXM_FN NarrowTest<A, B> operator==(A a, B b) {
  return compare<kEqual>(unrounded(a), unrounded(b));
}
template <class A, class B>
MXM_FN NarrowTest<A, B> operator!=(A a, B b) {
  return compare<kUnequal>(unrounded(a), unrounded(b));
}

MXM_FN Narrow operator+(Narrow a, Narrow b) { return a.v + b.v; }
MXM_FN Narrow operator-(Narrow x) { return -x.v; }
MXM_FN Narrow abs(Narrow x) { return (Floats)((FloatMask)x.v & INT32_MAX); }
MXM_FN Narrow where(Flags<float> m, Narrow a, Narrow b) { return choose(m, a.v, b.v); }
MXM_FN Narrow or_zero(Flags<float> m, Narrow x) { return only(m, x.v); }
MXM_FN Narrow indicator(Flags<float> m) { return only(m, splat(1.0F)); }
MXM_FN Narrow maximum(Narrow a, Narrow b) { return keep_nan(a.v, max_pack(a.v, b.v)); }
MXM_FN Narrow minimum(Narrow a, Narrow b) { return keep_nan(a.v, min_pack(a.v, b.v)); }

// The first or the second half of the lanes.
MXM_FN Vec half(Narrow x, int64_t which) {
  float lanes[2 * kLanes];
  store_bytes(lanes, x.v);
  return widen(lanes + which * kLanes);
}

MXM_FN double total(Narrow x) { return total(half(x, 0) + half(x, 1)); }
MXM_FN void store(double* to, Narrow x) { store(to, half(x, 0)), store(to + kLanes, half(x, 1)); }

// Loops are written for a number type N, which is Vec or Narrow.

template <class N>
constexpr bool kIsNarrow = std::is_same_v<N, Narrow>;
template <class N>
constexpr int64_t kWidthOf = kIsNarrow<N> ? 2 * kLanes : kLanes;

template <class N>
MXM_FN N fetch(const float* from) {
  if constexpr (kIsNarrow<N>) {
    return load_pack(from);
  } else {
    return widen(from);
  }
}

template <class N>
MXM_FN N fetch(const double* from) {
  if constexpr (kIsNarrow<N>) {
    return narrowed(load_pack(from), load_pack(from + kLanes));
  } else {
    return load(from);
  }
}

}  // namespace mxm::MXM_ISA

#endif  // MXM_NARROW_H_
