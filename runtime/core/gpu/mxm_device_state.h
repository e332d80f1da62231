// A metric's state on a GPU, and the launch that adds a batch to the states of several metrics.
#ifndef MXM_DEVICE_STATE_H_
#define MXM_DEVICE_STATE_H_

#include "mxm_score.h"

#include "mxm_queue.h"

namespace mxm::gpu {

// What the launches on one queue have added up since the host last collected it.
class DeviceState {
 public:
  // The ticket is that of its first batch.
  DeviceState(std::shared_ptr<Queue> queue, const CudaKernel& kernel, Ticket first);

  // The bound on run-ahead: it waits for the older half of the queue. False if a launch has been
  // skipped, after which the state must be collected before it is used again.
  bool make_room();
  void note_launch(const Ticket& ticket);

  struct Contents {
    std::vector<double> cells;  // Empty if no sample counted.
    Report report;
  };
  // Waits for the launches.
  Contents read();

  const std::shared_ptr<Queue> queue;
  const Ticket ticket;
  const Memory memory;
  int64_t last_update = 0;

 private:
  int64_t update_after(int64_t update) const;

  Memory marker_;
  std::string failure_;
  int64_t launches_ = 0, unmarked_ = 0, unmarked_bytes_ = 0;
  std::array<int64_t, 2 * kMaxQueued> recent_{};  // The latest updates' numbers, in a ring.
};

// Metrics that score one batch in one pass.
struct Launch {
  std::shared_ptr<Queue> queue;
  Program program;
  std::vector<Claim> claims;

  // `inputs` are those of kInputs, and `states` has one for each claim.
  void run(void* function, const std::vector<Memory>& inputs,
           const std::vector<DeviceState*>& states) const;
};

}  // namespace mxm::gpu

#endif  // MXM_DEVICE_STATE_H_
