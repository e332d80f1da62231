// The operators that give only the first places of a line. operators.py says what each computes.
#ifndef MXM_BEST_H_
#define MXM_BEST_H_

#include "mxm_sweep.h"

namespace mxm {

Tensor places(const Tensors& arguments, Axis axis, Axis other);
Tensor best(const Tensors& arguments, Axis axis, Axis other);
Tensor best_of(const Tensors& arguments, Axis axis, Axis other);
Tensor best_means(const Tensors& arguments, Axis axis, Axis other);

}  // namespace mxm

#endif  // MXM_BEST_H_
