// Decides from shapes alone how a batch lines up. docs/inputs.md states the rules.
#ifndef MXM_GEOMETRY_H_
#define MXM_GEOMETRY_H_

#include "mxm_array.h"
#include "mxm_definition.h"

namespace mxm {

// Fills in all but `update`, or refuses.
Geometry resolve(const Definition& definition, const Batch& batch);

// Whether it is laid out as a layout's rows of predictions are, wherever they have their class axis.
bool is_like_pred(const Description& info, const Description::Input& input, const Geometry& g);

// Whether such an `ignore_label` leaves out single entries of a row of labels. 0 and 1 are in nearly
// every row, so they only leave out a row that has nothing else.
inline bool marks_entries(double ignore_label) { return ignore_label != 0 && ignore_label != 1; }

}  // namespace mxm

#endif  // MXM_GEOMETRY_H_
