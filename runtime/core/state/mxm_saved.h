// A metric's state as plain data and as a file. docs/state.md has the format.
#ifndef MXM_SAVED_H_
#define MXM_SAVED_H_

#include "mxm_metric.h"

namespace mxm {

constexpr int64_t kStateFormat = 1;

Value state_of(const mxm_metric& metric);
// Takes in all of the state or, whatever goes wrong, none of it.
void restore(const mxm_metric& metric, const Value& state, bool replace);

// The file appears whole or not at all.
void save(const mxm_metric& metric, const std::string& path);
void load(const mxm_metric& metric, const std::string& path);

}  // namespace mxm

#endif  // MXM_SAVED_H_
