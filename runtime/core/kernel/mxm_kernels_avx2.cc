#define MXM_WANT_AVX2
#include "mxm_formulas.h"

MXM_ISA_END
