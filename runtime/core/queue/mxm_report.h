// What the caller reads: values, and the message for a batch that was left out.
#ifndef MXM_REPORT_H_
#define MXM_REPORT_H_

#include "mxm_metric.h"

namespace mxm {

// `cause` is an mxm_cause.
void refuse_for(int cause, const Value& what);
// What was wrong with a batch.
std::string cause_of(const Definition& definition, const Report& report);
// Raises MXM_BAD_BATCH for the batches that any of its members left out.
void raise_faults(const mxm_metric& metric);

// mxmetrics.h describes these two.
// Warns that a batch was left out. It lets go of the lock meanwhile.
void announce(const Accumulator& metric, Report report, Lock& lock);
Value result_of(const Accumulator& metric, int window, const Value& name);
Value slots_of(const Accumulator& metric, int window);

}  // namespace mxm

#endif  // MXM_REPORT_H_
