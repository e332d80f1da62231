// What a CUDA program sees of its device, for a C++ compiler. scheduler.cc runs the threads.
// It includes no header, as NVRTC has none, and as they would take longer than the program.
#pragma once

extern "C" {
struct dim3 {
  unsigned x;
};
extern dim3 threadIdx, blockIdx, gridDim;
int emulator_barrier(int predicate);
unsigned long long emulator_shuffle(unsigned long long bits, int source_lane);
bool emulator_check_load(const void* address, unsigned long size);

void* memcpy(void*, const void*, unsigned long);
double fabs(double), floor(double), ceil(double), rint(double), sqrt(double);
double exp(double), log(double), log1p(double), expm1(double), pow(double, double);
double fmin(double, double), fmax(double, double), ldexp(double, int), frexp(double, int*);
double fma(double, double, double), copysign(double, double), erf(double), lgamma(double);
double sin(double), cos(double), tan(double), sinh(double), cosh(double), tanh(double);
float fmaf(float, float, float), sqrtf(float), expf(float), logf(float), log1pf(float);
float fminf(float, float), fmaxf(float, float), floorf(float);
}

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(threads)
// The scheduler fills this section with junk before each block.
#define __shared__ __attribute__((section("shared_memory")))

inline float fabsf(float x) { return __builtin_fabsf(x); }
inline float fabs(float x) { return __builtin_fabsf(x); }
inline float floor(float x) { return __builtin_floorf(x); }
inline float fmin(float a, float b) { return __builtin_fminf(a, b); }
inline float fmax(float a, float b) { return __builtin_fmaxf(a, b); }

struct uint2 {
  unsigned x, y;
};
struct uint4 {
  unsigned x, y, z, w;
};

template <class To, class From>
To emulator_bits(From from) {
  To to = {};
  memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}
inline double __longlong_as_double(long long x) { return emulator_bits<double>(x); }
inline float __uint_as_float(unsigned x) { return emulator_bits<float>(x); }
inline unsigned __float_as_uint(float x) { return emulator_bits<unsigned>(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }

inline float __half2float(unsigned short bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
  if (exponent == 31) size = fraction ? __builtin_nan("") : __builtin_inf();
  return float(bits >> 15 ? -size : size);
}

template <class T>
T __ldg(const T* address) {
  return emulator_check_load(address, sizeof(T)) ? *address : T();
}

inline void __syncthreads() { emulator_barrier(0); }
inline int __syncthreads_or(int predicate) { return emulator_barrier(predicate); }
// Threads take turns on one processor, so every write is seen at once and is atomic.
inline void __threadfence() {}

template <class T>
T __shfl_sync(unsigned, T x, int source, int width = 32) {
  const int lane = (threadIdx.x & 31 & -width) + source % width;
  return emulator_bits<T>(emulator_shuffle(emulator_bits<unsigned long long>(x), lane));
}
template <class T>
T __shfl_down_sync(unsigned mask, T x, int distance) {
  const int lane = threadIdx.x & 31;
  return __shfl_sync(mask, x, lane + distance < 32 ? lane + distance : lane);
}

template <class T>
T atomicAdd(T* cell, T x) {
  const T old = *cell;
  *cell += x;
  return old;
}
inline void atomicMax(unsigned long long* cell, unsigned long long x) {
  if (x > *cell) *cell = x;
}
inline unsigned atomicInc(unsigned* cell, unsigned last) {
  const unsigned old = *cell;
  *cell = old >= last ? 0 : old + 1;
  return old;
}

// Calls a kernel with the values at `addresses`, as a launch does.
template <int... kPlace>
struct EmulatorPlaces {
  template <class... Parameter>
  static void call(void (*kernel)(Parameter...), void** addresses) {
    kernel(*static_cast<Parameter*>(addresses[kPlace])...);
  }
};
template <class... Parameter>
void emulator_call(void (*kernel)(Parameter...), void** addresses) {
  EmulatorPlaces<__integer_pack(sizeof...(Parameter))...>::call(kernel, addresses);
}
