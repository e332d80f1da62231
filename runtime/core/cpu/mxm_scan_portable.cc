#include "mxm_scan.h"
#include "mxm_lane_loops.h"

namespace mxm {
namespace portable {

bool looks_one_hot(const Pass& pass) {
  const int64_t width = pass.geometry.one_hot_width;
  for (int64_t row = 0; row < pass.geometry.scored; row += width) {
    double ones = 0;
    for (int64_t at = row; at < row + width; ++at) {
      double label = 0;
      read(view_of(*pass.label), at, 1, 1, &label);
      if (label != 0 && label != 1) return false;
      ones += label;
    }
    if (ones != 1) return false;
    if (pass.geometry.form != kPredValues) continue;
    double pair[2] = {};
    read(view_of(*pass.pred), row, 1, 2, pair);
    if (!(std::fabs(pair[0] + pair[1] - 1) < 0.01)) return false;
  }
  return true;
}

}  // namespace portable
}  // namespace mxm

MXM_ISA_END
