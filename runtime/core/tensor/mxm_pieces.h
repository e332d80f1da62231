// Evaluates formulas on long arrays that blocks cannot cut, as a sort needs all of them.
#ifndef MXM_PIECES_H_
#define MXM_PIECES_H_

#include "mxm_graph.h"

namespace mxm {

// The tensor of each root. Operators on elements are joined with one another and with a reduction,
// and run on threads, in pieces that stay in the cache. The shapes alone decide the pieces.
std::vector<Tensor> evaluate_in_pieces(const Graph& graph, const std::vector<int>& roots,
                                       const Graph::Leaf& leaf);

}  // namespace mxm

#endif  // MXM_PIECES_H_
