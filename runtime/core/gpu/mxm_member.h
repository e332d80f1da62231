// What one metric has on GPUs, until the host collects it.
#ifndef MXM_MEMBER_H_
#define MXM_MEMBER_H_

#include "mxm_deferred.h"

#include <atomic>
#include <list>
#include <set>

#include "mxm_device_state.h"

namespace mxm::gpu {

// Every function needs its mutex, which comes before the accumulators' lock.
struct Member {
  // For a fused kernel: its state on that queue, with room for another launch.
  DeviceState& state_for(const Claim& claim, const std::shared_ptr<Queue>& queue);

  // For a general kernel. The table is sent again only if it has changed.
  Memory table_for(const std::vector<double>& table, const std::shared_ptr<Queue>& queue);
  void defer(const Claim& claim, const std::shared_ptr<Queue>& queue, const General& general,
             void* function, const std::vector<Memory>& placed);

  // Waits for the launches, and moves their states and faults to the metric.
  void collect(Accumulator& metric);

  std::mutex mutex;
  std::atomic<bool> has_kernels{true};  // False once one could not be built or was wrong.

 private:
  void hold(Accumulator& metric, const std::shared_ptr<Queue>& queue);
  void collect_oldest(Accumulator& metric);

  std::list<DeviceState> states_;
  std::list<Deferred> deferred_;
  int64_t deferred_bytes_ = 0;
  struct {
    std::shared_ptr<Queue> queue;
    std::vector<double> cells;
    Memory memory;
  } table_;
  // Kept, with their spare memory, from one `get` to the next: to end one waits for the GPU.
  std::set<std::shared_ptr<Queue>> queues_;
};

}  // namespace mxm::gpu

#endif  // MXM_MEMBER_H_
