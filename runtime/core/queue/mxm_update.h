// An update, from its checks to where it is scored. mxmetrics.h describes each function.
#ifndef MXM_UPDATE_H_
#define MXM_UPDATE_H_

#include "mxm_metric.h"

namespace mxm {

mxm_status update(const mxm_batch* batches, int64_t count, const mxm_input* inputs);

// None if it has to wait for queued updates first.
Value check(const mxm_batch& batch, const mxm_input* inputs);

}  // namespace mxm

#endif  // MXM_UPDATE_H_
