#include "mxm_formulas.h"

MXM_ISA_END
