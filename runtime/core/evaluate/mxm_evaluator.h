// Scores all the data at once, for each metric and group, with bootstrap intervals. It works for a
// moment at a time, so that the language can show progress and take an interrupt.
#ifndef MXM_EVALUATOR_H_
#define MXM_EVALUATOR_H_

#include "mxm_metric.h"

namespace mxm {

// mxmetrics.h describes these two.
std::shared_ptr<Evaluator> start_evaluation(const mxm_metric& metric, const Batch& batch,
                                            const Value& options);
Value proceed(Evaluator& evaluator);

}  // namespace mxm

#endif  // MXM_EVALUATOR_H_
