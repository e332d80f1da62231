// What all the data at once tells about a metric's classes, which a single batch cannot.
#ifndef MXM_LABELS_H_
#define MXM_LABELS_H_

#include "mxm_columns.h"
#include "mxm_definition.h"

namespace mxm {

// mxmetrics.h describes it.
Value suggest_classes(const Definition& definition, const Batch& batch);

// Whether a metric that takes a score for each class is given one column of probabilities.
bool is_second_of_two(const Definition& definition, const Array& label, const Array& pred);

}  // namespace mxm

#endif  // MXM_LABELS_H_
