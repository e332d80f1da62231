// Reads inputs of any element type as floats or doubles.
#ifndef MXM_CONVERT_H_
#define MXM_CONVERT_H_

#include "mxm_array.h"
#include "mxm_vec.h"

namespace mxm {
namespace MXM_ISA {

struct Half {
  uint16_t bits;
};
struct Bfloat {
  uint16_t bits;
};

template <class S>
MXM_FN S value_of(S x) { return x; }

MXM_FN float value_of(Bfloat x) {
  const uint32_t bits = uint32_t(x.bits) << 16;
  return load_bytes<float>(&bits);
}

#if MXM_AVX2
MXM_FN float value_of(Half x) { return _cvtsh_ss(x.bits); }
#if MXM_AVX512
MXM_FN Floats load_pack(const Half* from) { return _mm512_cvtph_ps(load_bytes<__m256i>(from)); }
#else
MXM_FN Floats load_pack(const Half* from) { return _mm256_cvtph_ps(load_bytes<__m128i>(from)); }
#endif
#else
MXM_FN float value_of(Half x) {
  // Moving the fields into place leaves the exponent too small by 112, also for subnormals.
  uint32_t bits = uint32_t(x.bits & 0x7fff) << 13;
  if ((x.bits & 0x7c00) == 0x7c00) bits |= 0x7f800000;
  const float size = load_bytes<float>(&bits) * 0x1p112f;
  return x.bits & 0x8000 ? -size : size;
}
MXM_FN Floats load_pack(const Half* from) {
  return Floats{value_of(from[0]), value_of(from[1]), value_of(from[2]), value_of(from[3])};
}
#endif

// Runs `statement` with `typed` pointing to the elements of `array`.
#define MXM_TYPED_CASE(flag, Type, array, statement)              \
  case flag: {                                                    \
    const Type* typed = static_cast<const Type*>((array).data);   \
    statement;                                                    \
  } break;
#define MXM_FLOAT_CASES(array, statement)                \
  MXM_TYPED_CASE(MXM_FLOAT32, float, array, statement)   \
  MXM_TYPED_CASE(MXM_FLOAT64, double, array, statement)  \
  MXM_TYPED_CASE(MXM_FLOAT16, Half, array, statement)
#define MXM_WITH_FLOATS(array, statement) \
  switch ((array).dtype) { MXM_FLOAT_CASES(array, statement) }
#define MXM_WITH_TYPE(array, statement)                     \
  switch ((array).dtype) {                                  \
    MXM_FLOAT_CASES(array, statement)                       \
    MXM_TYPED_CASE(MXM_BFLOAT16, Bfloat, array, statement)  \
    MXM_TYPED_CASE(MXM_INT64, int64_t, array, statement)    \
    MXM_TYPED_CASE(MXM_INT32, int32_t, array, statement)    \
    MXM_TYPED_CASE(MXM_INT16, int16_t, array, statement)    \
    MXM_TYPED_CASE(MXM_INT8, int8_t, array, statement)      \
    case MXM_BOOL:                                          \
    MXM_TYPED_CASE(MXM_UINT8, uint8_t, array, statement)    \
  }

struct View {
  const void* data;
  int dtype;

  // Whether the row operators read it as it is.
  bool floating() const {
    return dtype == MXM_FLOAT32 || dtype == MXM_FLOAT64 || dtype == MXM_FLOAT16;
  }
  bool fits_float() const {
    return dtype != MXM_FLOAT64 && dtype != MXM_INT64 && dtype != MXM_INT32;
  }
};

// Scratch memory that only grows, and is not cleared.
class Buffer {
 public:
  template <class E>
  E* get(int64_t count) {
    const size_t needed = size_t(count + kPadding) * sizeof(E) + kLine;
    if (bytes_.size() < needed) bytes_.resize(needed);
    return reinterpret_cast<E*>((reinterpret_cast<uintptr_t>(bytes_.data()) + kLine - 1) / kLine *
                                kLine);
  }

 private:
  static constexpr size_t kLine = 64;
  std::vector<char> bytes_;
};

template <class S, class E>
void convert(const S* from, int64_t stride, int64_t count, E* to) {
  int64_t i = 0;
  if (stride == 1) {
    if constexpr (std::is_same_v<S, E>) {
      std::memcpy(to, from, count * sizeof(E));
      return;
    } else if constexpr (std::is_same_v<S, Half>) {
      for (constexpr int kStep = kLanesOf<float>; i + kStep <= count; i += kStep) {
        float floats[kStep];
        store_bytes(floats, load_pack(from + i));
        convert(floats, 1, kStep, to + i);
      }
    } else if constexpr (std::is_same_v<S, float> && std::is_same_v<E, double>) {
      for (; i + kLanes <= count; i += kLanes) {
        __builtin_prefetch(from + i + 512);
        store(to + i, widen(from + i));
      }
    } else if constexpr (std::is_arithmetic_v<S>) {
      constexpr int kStep = kBytes / std::max(sizeof(S), sizeof(E));
      typedef S From __attribute__((vector_size(kStep * sizeof(S))));
      typedef E To __attribute__((vector_size(kStep * sizeof(E))));
      for (; i + kStep <= count; i += kStep)
        store_bytes(to + i, __builtin_convertvector(load_bytes<From>(from + i), To));
    }
  }
  for (; i < count; ++i) to[i] = E(value_of(from[i * stride]));
}

template <class E>
void read(View array, int64_t first, int64_t stride, int64_t count, E* to) {
  MXM_WITH_TYPE(array, convert(typed + first, stride, count, to))
}

// `count` consecutive elements as floats, copied only if they are not floats already.
inline const float* as_floats(View array, int64_t first, int64_t count, Buffer& buffer) {
  if (array.dtype == MXM_FLOAT32) return static_cast<const float*>(array.data) + first;
  float* floats = buffer.get<float>(count);
  read(array, first, 1, count, floats);
  return floats;
}

}  // namespace MXM_ISA
}  // namespace mxm

#endif  // MXM_CONVERT_H_
