// Opens the part of a source file that is compiled for one instruction set: the one that the file
// asks for with MXM_WANT_AVX2 or MXM_WANT_AVX512, if the processor family has it, else the compiler's
// default. Pragmas rather than flags choose it, because R builds all files alike. The file ends with
// MXM_ISA_END.
#ifndef MXM_ISA_H_
#define MXM_ISA_H_

#include "mxm_kernel.h"

// Library code comes first, so that the copy which the linker keeps runs on every processor.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <numeric>
#include <type_traits>
#include <vector>

// AVX-512 includes AVX2.
#if defined(MXM_WANT_AVX512)
#define MXM_ISA avx512
#define MXM_AVX2 MXM_HAS_AVX2
#define MXM_AVX512 MXM_HAS_AVX2
#elif defined(MXM_WANT_AVX2)
#define MXM_ISA avx2
#define MXM_AVX2 MXM_HAS_AVX2
#define MXM_AVX512 0
#else
#define MXM_ISA portable
#define MXM_AVX2 0
#define MXM_AVX512 0
#endif

#if MXM_AVX2
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#endif

#if MXM_AVX512 && defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,f16c"))), apply_to = function)
#elif MXM_AVX512
#pragma GCC target("avx512f,avx512dq,avx512bw,avx512vl,f16c")
#elif MXM_AVX2 && defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,f16c"))), apply_to = function)
#elif MXM_AVX2
#pragma GCC target("avx2,f16c")
#endif

#if MXM_AVX2 && defined(__clang__)
#define MXM_ISA_END _Pragma("clang attribute pop")
#else
#define MXM_ISA_END
#endif

#endif  // MXM_ISA_H_
