// A program's first use: it is built, and scores a tiny batch beside the CPU's kernels.
#ifndef MXM_TRIAL_H_
#define MXM_TRIAL_H_

#include "mxm_device_state.h"

namespace mxm::gpu {

struct Tried {
  void* function = nullptr;  // Null if it does not build, or is wrong.
  std::string why_not;
};

// Only the first call for a program, a GPU and a class of queue takes time and waits.
const Tried& tried(const Launch& launch);

}  // namespace mxm::gpu

#endif  // MXM_TRIAL_H_
