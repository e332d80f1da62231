// The kept samples of a bootstrap replicate.
#ifndef MXM_DRAWN_H_
#define MXM_DRAWN_H_

#include "mxm_definition.h"

namespace mxm {

// How often each unit was drawn. A count of 256 is less likely than 1 in 10^500.
using Counts = std::vector<uint8_t>;

// The samples that all units keep. They are sorted once, as the value's formula will have them, so
// that the sort of each replicate finds nothing to do.
class KeptPool {
 public:
  // `weight_width` is what weights_in gives for all the samples.
  KeptPool(const Definition& definition, const StatePlan& plan, int64_t weight_width)
      : entry_(definition.info->entry),
        plan_(plan),
        weight_width_(weight_width),
        slots_(plan.kept_widths.size()) {}

  // The samples of `units` units from `first` on, each of which has equally many.
  void add(const Kept& kept, int64_t first, int64_t units);
  // Call it after the last `add`, once or more.
  void sort();
  void draw_into(State& state, const Counts& counts) const;

 private:
  const Value& entry_;
  const StatePlan& plan_;
  const int64_t weight_width_;
  std::vector<std::vector<double>> slots_;
  std::vector<double> weights_;
  std::vector<uint32_t> owners_;  // The unit of each sample.
  bool is_sorted_ = false;
};

}  // namespace mxm

#endif  // MXM_DRAWN_H_
