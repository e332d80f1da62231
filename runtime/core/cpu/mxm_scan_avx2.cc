#define MXM_WANT_AVX2
#include "mxm_scan.h"

MXM_ISA_END
