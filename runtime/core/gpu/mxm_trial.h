// A program's first use: it is built, and scores a batch beside the CPU's kernels.
#ifndef MXM_TRIAL_H_
#define MXM_TRIAL_H_

#include "mxm_device_state.h"

#include <atomic>
#include <functional>

namespace mxm::gpu {

// There is one for each program, GPU and class of queue.
class Trial {
 public:
  // Takes the function. It throws if that is wrong, and returns false if it cannot tell yet.
  using Check = std::function<bool(void*)>;

  static Trial& of(const Queue& queue, int gpu, const Program& program);

  // The function, or null until it has passed.
  [[nodiscard]] void* passed() const { return passed_; }
  // Builds it, checks it and waits. It throws Unusable now and ever after, or an Error if memory
  // ran out, which need not last.
  void* run(Queue& queue, const Program& program, const Check& check);

 private:
  std::mutex mutex_;
  void* function_ = nullptr;
  std::atomic<void*> passed_{nullptr};
  std::string why_not_;
};

// A user's batch needs more room for rounding than our own samples, which are small and finite.
enum class Tried { kOnOurSamples, kOnUsersBatch };

// Throws if the GPU failed, or if its result is not the CPU's.
void compare(const Claim& claim, const Partial& gpu, const std::shared_ptr<Failure>& failure,
             const Partial& cpu, Tried tried);

// Compares the same metrics, types and classes as the real launch, on a few samples of our own.
void rehearse(Launch launch, void* function);

}  // namespace mxm::gpu

#endif  // MXM_TRIAL_H_
