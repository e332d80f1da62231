// The exception that the C interface turns into a status and a message.
#ifndef MXM_ERROR_H_
#define MXM_ERROR_H_

#include "mxm_kernel.h"

#include <string>

namespace mxm {

struct Error {
  mxm_status status;
  std::string message;
};

inline std::string text(const char* part) { return part; }
inline std::string text(const std::string& part) { return part; }
inline std::string text(int64_t part) { return std::to_string(part); }

template <class... Parts>
[[noreturn]] MXM_COLD void refuse(const Parts&... parts) {
  throw Error{MXM_REFUSED, (text(parts) + ...)};
}

}  // namespace mxm

#endif  // MXM_ERROR_H_
