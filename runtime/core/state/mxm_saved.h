// A metric's state as plain data and as a file. docs/state.md has the format.
#ifndef MXM_SAVED_H_
#define MXM_SAVED_H_

#include <functional>

#include "mxm_metric.h"

namespace mxm {

constexpr int64_t kStateFormat = 1;

Value state_of(const mxm_metric& metric);
// Takes in all of the state or, whatever goes wrong, none of it.
void restore(const mxm_metric& metric, const Value& state, bool replace);

// The file appears whole or not at all.
void save(Value state, const std::string& path);
// Hands the file's state to `take`, and names the file in a refusal by either.
void load(const std::string& path, const std::function<void(Value)>& take);

// Writes both parts or nothing, in place of any file that is there.
void write_whole(const std::string& path, const std::string& head, const std::string& body);

}  // namespace mxm

#endif  // MXM_SAVED_H_
