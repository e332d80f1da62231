// Runs a formula on elements over tensors that broadcast by axis, and reduces its results.
#ifndef MXM_SWEEP_H_
#define MXM_SWEEP_H_

#include "mxm_lanes.h"
#include "mxm_tensor.h"

namespace mxm {

// Entries that a loop takes at a time: its operands' copies and its results stay in the cache.
constexpr int64_t kPiece = 1024;

using Tensors = std::vector<const Tensor*>;

// Has this thread's next loops bring these bytes into the cache while they compute, as well as
// those that it has named since `fetch_nothing`.
void fetch_meanwhile(const void* first, int64_t bytes);
void fetch_nothing();

// The result's layout is whichever is fastest to write.
Tensor map(const Loop& loop, const Tensors& operands);

// Of the results of `loop` or, if that is null, of the only operand.
Tensor reduce(Fold fold, Axis axis, const Loop* loop, const Tensors& operands, int results = 1);

// `first` is what `reduce` gave for a loop with several results.
Tensor further_result(const Tensor& first, int number);

}  // namespace mxm

#endif  // MXM_SWEEP_H_
