#define MXM_WANT_AVX512
#include "mxm_formulas.h"

MXM_ISA_END
