// Runs a formula on elements over tensors that broadcast by axis, and reduces its results.
#ifndef MXM_SWEEP_H_
#define MXM_SWEEP_H_

#include "mxm_lanes.h"
#include "mxm_tensor.h"

namespace mxm {

using Tensors = std::vector<const Tensor*>;

// The result's layout is whichever is fastest to write.
Tensor map(const Loop& loop, const Tensors& operands);

// Of the results of `loop` or, if that is null, of the only operand.
Tensor reduce(Fold fold, Axis axis, const Loop* loop, const Tensors& operands);

}  // namespace mxm

#endif  // MXM_SWEEP_H_
