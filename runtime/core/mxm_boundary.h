// Where exceptions and warnings become a status, for the functions of the C interface.
#ifndef MXM_BOUNDARY_H_
#define MXM_BOUNDARY_H_

#include <type_traits>

#include "mxm_error.h"
#include "mxm_value.h"

namespace mxm {

// Keeps the message of the exception being handled for mxm_last_error.
mxm_status status_of_exception() noexcept;
bool has_warnings() noexcept;

// `body` returns a status, or nothing for MXM_OK.
template <class Body>
int guarded(Body body) noexcept {
  int status = MXM_OK;
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
    } else {
      status = body();
    }
  } catch (...) {
    status = status_of_exception();
  }
  return has_warnings() ? status | MXM_WARNS : status;
}

// The same for a `body` that returns a value.
template <class Body>
int answer(const mxm_value** out, Body body) noexcept {
  return guarded([&] { *out = publish(body()); });
}

}  // namespace mxm

#endif  // MXM_BOUNDARY_H_
