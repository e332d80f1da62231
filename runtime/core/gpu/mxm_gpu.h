// Scores batches on a GPU with the generated CUDA kernels. docs/gpu.md describes how.
#ifndef MXM_GPU_H_
#define MXM_GPU_H_

#include "mxm_score.h"

#include <algorithm>

namespace mxm::gpu {

inline bool is_involved(const Batch& batch, const std::vector<Claim>& claims) {
  const auto is_there = [](const Array& input) { return input.device.type == kGpu; };
  const auto goes_there = [](const Claim& claim) { return claim.ticket.device.type == kGpu; };
  return std::any_of(batch.inputs.begin(), batch.inputs.end(), is_there) ||
         std::any_of(claims.begin(), claims.end(), goes_there);
}

// Launches for the claims that a GPU can score, and starts a job on the host for the others. It
// commits every claim whatever happens.
void start(Batch batch, std::vector<Claim> claims) noexcept;

// Waits for the metric's launches, and moves their states and faults to it. Call it without the
// lock.
void collect(Accumulator& metric);

}  // namespace mxm::gpu

#endif  // MXM_GPU_H_
