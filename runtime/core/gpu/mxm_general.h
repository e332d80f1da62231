// One batch for a general kernel, which suits any metric and any arguments. Its source is in
// runtime/cuda/general, which also describes the table and the results.
#ifndef MXM_GENERAL_H_
#define MXM_GENERAL_H_

#include "mxm_score.h"

#include "mxm_prepare.h"
#include "mxm_queue.h"

namespace mxm::gpu {

// The header of the results.
enum Result {
  kPassesRun,
  kLooksOneHot,
  kClassOutside,
  kNotAllClasses,
  kClassMoves,
  kRanOutOfRoom,
  kFirstFaults
};

// Where the results of a batch lie. Counts are of samples as the spec has them, and of doubles.
struct Arrangement {
  int64_t samples, entry_size, columns, groups;
  bool weighs_entries;
  int blocks, first_pass, last_pass;
  int64_t first_group, group_size, origins, kept_weights, size;
  std::vector<int64_t> slots;  // Within a group or, for one that keeps samples, within all.
  std::vector<Reading> readings;
  Tokens tokens;
};

class General {
 public:
  General(const Claim& claim, const Batch& batch, const Queue& queue);

  // False for arrays of more than 2 GB, for some 200 slots, and for steps that lie unevenly apart.
  [[nodiscard]] bool can_run() const { return can_run_; }
  // `placed` has each of `arrays`, then the table. Returns the results.
  Memory launch(Queue& queue, void* function, const std::vector<Memory>& placed) const;

  Program program;
  std::vector<const Array*> arrays;  // The weights, then the inputs.
  std::vector<double> table;
  Arrangement results{};

 private:
  void measure();
  void arrange();
  void tabulate(const Batch& batch);

  const Definition& definition_;
  const Geometry& g_;
  const StatePlan& plan_;  // Of one group.
  std::vector<double> sizes_;
  std::vector<int64_t> facts_;
  int64_t room_ = 0;  // Of one team.
  int lanes_ = 1;
  bool can_run_ = true;
};

}  // namespace mxm::gpu

#endif  // MXM_GENERAL_H_
