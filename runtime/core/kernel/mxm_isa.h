// Opens the part of a source file that is compiled for one instruction set: AVX2 if the file
// defines MXM_WANT_AVX2 and the processor family has it, else the compiler's default. Pragmas
// rather than flags choose it, because R builds all files alike. The file ends with MXM_ISA_END.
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

#ifdef MXM_WANT_AVX2
#define MXM_ISA avx2
#define MXM_AVX2 MXM_HAS_AVX2
#else
#define MXM_ISA portable
#define MXM_AVX2 0
#endif

#if MXM_AVX2
#include <immintrin.h>
#endif

#if MXM_AVX2 && defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,f16c"))), apply_to = function)
#define MXM_ISA_END _Pragma("clang attribute pop")
#elif MXM_AVX2
#pragma GCC target("avx2,f16c")
#define MXM_ISA_END
#else
#define MXM_ISA_END
#endif

#endif  // MXM_ISA_H_
