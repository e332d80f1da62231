// What the caller reads: values, and the message for a batch that was left out.
#ifndef MXM_REPORT_H_
#define MXM_REPORT_H_

#include "mxm_accumulator.h"

namespace mxm {

// May wait for the inputs of an operator that failed, so call it without the lock.
std::string describe(const Definition& definition, const Report& report);

// Both write to storage that the calling thread owns. `plan` is null, and `state` empty, while the
// number of classes is unknown.
mxm_result evaluate(const Definition& definition, const StatePlan* plan, std::vector<double> state);
mxm_result publish(std::vector<double> state);

}  // namespace mxm

#endif  // MXM_REPORT_H_
