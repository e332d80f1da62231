// Cuts a batch into parts, each of one group's samples, and has the metric's usual loops score
// each. state/mxm_groups.h says what becomes of the results.
#ifndef MXM_PARTS_H_
#define MXM_PARTS_H_

#include "mxm_pass.h"

namespace mxm {

// As `scan`, for a pass with one member. With `samplewise`, it takes whole entries.
void scan_parts(const Pass& pass, int64_t begin, int64_t end, Partial& out);

}  // namespace mxm

#endif  // MXM_PARTS_H_
