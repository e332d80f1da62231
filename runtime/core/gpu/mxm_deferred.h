// The results of a general kernel for one batch, which stay on the GPU until the host needs them.
#ifndef MXM_DEFERRED_H_
#define MXM_DEFERRED_H_

#include "mxm_general.h"

namespace mxm::gpu {

struct Deferred {
  std::shared_ptr<Queue> queue;
  Ticket ticket;
  Arrangement arrangement;
  Memory memory;

  // The memory that it keeps from being used again.
  [[nodiscard]] int64_t bytes() const {
    return arrangement.size * int64_t(sizeof(double)) + (queue->holds_inputs() ? ticket.bytes : 0);
  }

  // Waits, and gives what the CPU would have made of the batch. It sets `failure` if MXNet skipped
  // the launch and says why.
  Partial read(const Definition& definition, std::shared_ptr<Failure>& failure) const;
};

}  // namespace mxm::gpu

#endif  // MXM_DEFERRED_H_
