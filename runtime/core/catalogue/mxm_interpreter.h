// Evaluates the formulas of a description. They run once for each `get`, not for each sample, so
// they are data, and a spec needs no compiler for them.
#ifndef MXM_INTERPRETER_H_
#define MXM_INTERPRETER_H_

#include "mxm_description.h"

namespace mxm {

std::shared_ptr<const Formulas> interpret(const Description& description);

}  // namespace mxm

#endif  // MXM_INTERPRETER_H_
