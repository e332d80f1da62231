#include "mxm_threads.h"

#include <pthread.h>

#include <atomic>
#include <exception>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace mxm {
namespace {

std::atomic<int> requested_threads{0};
// OpenMP's threads do not survive a fork, and a child that called on them would hang.
bool forked = []() noexcept {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return false;
}();

}  // namespace

void set_threads(int threads) { requested_threads = std::max(threads, 0); }
void note_fork() { forked = true; }

// We share OpenMP's threads with MXNet's operators, which take turns with us on a worker.
void on_threads(int64_t count, const std::function<void(int64_t)>& task) {
#ifdef _OPENMP
  // Even for few tasks: a smaller team than last time would make OpenMP end the other threads.
  const int threads = requested_threads ? int(requested_threads) : omp_get_max_threads();
  if (count > 1 && threads > 1 && !forked && !omp_in_parallel()) {
    std::exception_ptr failure;
#pragma omp parallel for schedule(guided) num_threads(threads)
    for (int64_t k = 0; k < count; ++k) {
      try {
        task(k);
      } catch (...) {
#pragma omp critical(mxm_failure)
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
    return;
  }
#endif
  for (int64_t k = 0; k < count; ++k) task(k);
}

}  // namespace mxm
