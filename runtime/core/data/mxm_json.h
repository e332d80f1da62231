// JSON, for catalogues and files of saved state. The core is built with R's packages, which can
// count on no library.
#ifndef MXM_JSON_H_
#define MXM_JSON_H_

#include <optional>

#include "mxm_value.h"

namespace mxm {

// Also reads NaN and Infinity, as Python writes them. Nothing if `json` is not JSON.
std::optional<Value> parse_json(std::string_view json);

// One entry a line. Numbers must be whole, and there must be no array.
void write_json(const Value& value, std::string& out, int depth = 0);

}  // namespace mxm

#endif  // MXM_JSON_H_
