#include "mxm_boundary.h"

#include <exception>

namespace mxm {
namespace {

thread_local Error last_error;
thread_local std::vector<Value> warnings;

}  // namespace

void warn(const char* kind, const std::string& message) {
  warnings.push_back(Value::map({{"kind", kind}, {"text", message}}));
}

bool has_warnings() noexcept { return !warnings.empty(); }

mxm_status status_of_exception() noexcept {
  try {
    try {
      throw;
    } catch (Error& error) {
      last_error = std::move(error);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      last_error = {MXM_FAILED, error.what()};
    }
  } catch (...) {
    last_error = {MXM_FAILED, "out of memory"};  // Short enough to need none.
  }
  return last_error.status;
}

}  // namespace mxm

const char* mxm_last_error(void) { return mxm::last_error.message.c_str(); }
int64_t mxm_last_errno(void) { return mxm::last_error.system_error; }

int mxm_take_warnings(const mxm_value** out) {
  return mxm::answer(out, [] {
    mxm::Value all = mxm::Value::list();
    all.items.swap(mxm::warnings);
    return all;
  });
}
