// What a language holds: a single metric, or a composite.
#ifndef MXM_METRIC_H_
#define MXM_METRIC_H_

#include "mxm_accumulator.h"
#include "mxm_error.h"

namespace mxm {
class Evaluator;
}

struct mxm_metric {
  // The single metrics in it, however deeply its composites nest. Queued updates share them.
  std::vector<std::shared_ptr<mxm::Accumulator>> singles;
  // Saved state has the same nesting.
  std::vector<mxm_metric> members;
  bool is_composite = false;
  // From mxm_evaluate until mxm_proceed has finished it.
  std::shared_ptr<mxm::Evaluator> evaluator;

  mxm::Accumulator& only() const {
    if (is_composite) mxm::refuse("a composite has no value or arguments of its own");
    return *singles[0];
  }
};

#endif  // MXM_METRIC_H_
