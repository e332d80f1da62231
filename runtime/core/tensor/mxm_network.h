// Sorts many short lines side by side, with the same comparisons for each and so without branches.
#ifndef MXM_NETWORK_H_
#define MXM_NETWORK_H_

#include "mxm_tensor.h"

namespace mxm {

bool fits_a_network(const Tensor& x, Axis axis);

// Rising, with NaN last.
Tensor sorted_by_network(const Tensor& x, Axis axis);

}  // namespace mxm

#endif  // MXM_NETWORK_H_
