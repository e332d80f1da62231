// One update, from its checks to the engine and on to the accumulators.
#ifndef MXM_JOB_H_
#define MXM_JOB_H_

#include "mxm_accumulator.h"
#include "mxm_array.h"

namespace mxm {

// Describes the inputs, any of which but `pred` may be null. Does not wait.
Batch describe(const mxm_input* label, const mxm_input* pred, const mxm_input* weight, int64_t pad);

mxm_status update(mxm_metric* const* metrics, int count, const Batch& batch);

}  // namespace mxm

#endif  // MXM_JOB_H_
