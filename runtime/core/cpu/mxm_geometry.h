// Decides from shapes alone how a batch lines up. docs/inputs.md states the rules.
#ifndef MXM_GEOMETRY_H_
#define MXM_GEOMETRY_H_

#include "mxm_array.h"
#include "mxm_definition.h"

namespace mxm {

// Fills in all but `update`, or refuses.
Geometry resolve(const Definition& definition, const Batch& batch);

}  // namespace mxm

#endif  // MXM_GEOMETRY_H_
