// What `keep` slots hold: a few numbers of each sample.
#ifndef MXM_KEPT_H_
#define MXM_KEPT_H_

#include "mxm_tensor.h"

namespace mxm {

struct Samples {
  int64_t count = 0;
  // For each slot, row-major. Empty for one of another kind.
  std::vector<std::vector<double>> slots;
  std::vector<double> weights;  // Empty if all are 1.
};

// Parts never change, so states share them: windows and merges copy no samples.
using Kept = std::vector<std::shared_ptr<const Samples>>;

// Adds all of `more` or, without the memory, none.
void append(Kept& kept, const Kept& more);

// `shape` has the sample axis and the slot's own.
Tensor column_of(const Kept& kept, int slot, const Dims& shape);
Tensor weights_of(const Kept& kept, Dim samples);

// In saved state, each sample is a row: its weight, then `widths` numbers for each slot.
void append_rows(const Kept& kept, const std::vector<int64_t>& widths, std::vector<double>& out);
Kept from_rows(const double* rows, int64_t count, const std::vector<int64_t>& widths);

}  // namespace mxm

#endif  // MXM_KEPT_H_
