#define MXM_WANT_AVX512
#include "mxm_scan.h"
// Its library headers must have come before.
#include "mxm_lane_loops.h"

MXM_ISA_END
