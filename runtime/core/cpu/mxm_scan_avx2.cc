#define MXM_WANT_AVX2
#include "mxm_scan.h"
#include "mxm_lane_loops.h"

MXM_ISA_END
