// One batch on its way through the engine and on to the accumulators.
#ifndef MXM_JOB_H_
#define MXM_JOB_H_

#include "mxm_score.h"

#include "mxm_error.h"

namespace mxm {

// Whatever `step` throws goes to `leave_out`, as a fault and its Failure.
template <class Step, class LeaveOut>
void attempt(Step step, LeaveOut leave_out) noexcept {
  try {
    try {
      step();
    } catch (const Error& error) {
      leave_out(kUpstream, Failure::of(error.message));
    }
  } catch (const std::exception&) {
    leave_out(kOutOfMemory, nullptr);
  }
}

// Scores the batch on the host, now or on the engine, and commits every claim whatever happens.
void start_job(Batch batch, std::vector<Claim> claims) noexcept;

// Commits a fault in place of each claim's result. With kNoFault, the result is on a GPU.
void commit_fault(const std::vector<Claim>& claims, int fault,
                  const std::shared_ptr<Failure>& failure) noexcept;

}  // namespace mxm

#endif  // MXM_JOB_H_
