// Hands the batches of the ndarray back end to the language, and takes their slots back. A batch
// stays queued until then, so an interrupt at any point loses nothing. mxmetrics.h has the rest.
#ifndef MXM_STAGING_H_
#define MXM_STAGING_H_

#include "mxm_metric.h"

namespace mxm {

Value next_batch(const mxm_metric& metric);
void add_scored(const mxm_metric& metric, const Value& ticket, const Value& cells);

}  // namespace mxm

#endif  // MXM_STAGING_H_
