// Evaluates the formulas of a description that do not run on samples. They run once for each `get`,
// so they are data, and a spec needs no compiler for them.
#ifndef MXM_INTERPRETER_H_
#define MXM_INTERPRETER_H_

#include "mxm_description.h"

namespace mxm {

std::shared_ptr<const Formulas> interpret(const Description& description);

// A leaf that depends on arguments and sizes alone.
Tensor constant_leaf(const Node& node, const Definition& definition, const Sizes& sizes);

}  // namespace mxm

#endif  // MXM_INTERPRETER_H_
