// The exception that the C interface turns into a status and a message.
#ifndef MXM_ERROR_H_
#define MXM_ERROR_H_

#include "mxm_kernel.h"

#include <string>

#include "mxmetrics.h"

namespace mxm {

struct Error {
  mxm_status status;
  std::string message;
  int system_error = 0;
};

inline std::string text(const char* part) { return part; }
inline std::string text(std::string_view part) { return std::string(part); }
inline std::string text(int64_t part) { return std::to_string(part); }

template <class... Parts>
[[noreturn]] MXM_COLD void fail(mxm_status status, const Parts&... parts) {
  throw Error{status, (text(parts) + ...)};
}

template <class... Parts>
[[noreturn]] MXM_COLD void refuse(const Parts&... parts) {
  fail(MXM_REFUSED, parts...);
}

[[noreturn]] inline void refuse_dimensions(std::string_view input, int64_t ndim) {
  refuse(input, " has ", ndim, " dimensions, and the most is ", MXM_MAX_DIMS, "; merge some");
}

// Runs `step`, and says in any error of it which metric that is about.
template <class Step>
void naming(const char* metric, Step step) {
  try {
    step();
  } catch (const Error& error) {
    fail(error.status, metric, ": ", error.message);
  }
}

// For the calling thread's next mxm_take_warnings.
void warn(const char* kind, const std::string& message);

}  // namespace mxm

#endif  // MXM_ERROR_H_
