// Evaluates formulas on large arrays without temporaries of their size.
#ifndef MXM_BLOCKS_H_
#define MXM_BLOCKS_H_

#include "mxm_graph.h"

namespace mxm {

// The tensor of each root. Each reduction is worked out a block at a time, along an axis that
// nothing beneath it works along. No length may depend on the data, as it would differ by block.
std::vector<Tensor> evaluate_in_blocks(const Graph& graph, const std::vector<int>& roots,
                                       const Graph::Leaf& leaf);

}  // namespace mxm

#endif  // MXM_BLOCKS_H_
