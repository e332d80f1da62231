// Scores one batch that is in host memory for any number of metrics.
#ifndef MXM_SCORE_H_
#define MXM_SCORE_H_

#include "mxm_accumulator.h"
#include "mxm_array.h"

namespace mxm {

// One metric's share of an update.
struct Claim {
  std::shared_ptr<Accumulator> accumulator;
  Ticket ticket;
};

// About how many elements a metric reads, a scattered one counting as its cache line.
int64_t work_of(const Definition& definition, const Geometry& geometry);

// One result for each claim. They belong to the calling thread, until it calls this again.
const std::vector<Partial*>& score(const Batch& given, const std::vector<Claim>& claims,
                                         bool may_use_threads);
// Gives back their memory, which would otherwise serve the thread's next batch.
void free_results() noexcept;

}  // namespace mxm

#endif  // MXM_SCORE_H_
