// Metrics by name, and what a composite does with its members' names and arguments. mxmetrics.h
// describes each function.
#ifndef MXM_NAMES_H_
#define MXM_NAMES_H_

#include "mxm_description.h"

namespace mxm {

void register_names(const mxm_catalogue& catalogue);
Value find_metric(const Value& name);
Value share_arguments(const Value& members, const Value& arguments);
Value distinct_names(const Value& names, bool warns);

}  // namespace mxm

#endif  // MXM_NAMES_H_
