// Decides which rows an evaluation scores together: those that are not missing, by group and query.
#ifndef MXM_SUBSETS_H_
#define MXM_SUBSETS_H_

#include <deque>

#include "mxm_scorer.h"

namespace mxm {

struct Subsets {
  // It cuts the inputs of `scorers` into rows. `resamples` says that those must be samples.
  Subsets(const Batch& batch, std::deque<Scorer>& scorers, bool drops_missing, bool resamples);

  // All rows first, and then each group, by its values. Empty if the data is only read as a whole.
  std::vector<Units> units;
  // Whether the first of them is the batch as it was given.
  bool is_whole = true;
};

// The inputs whose names start so.
std::vector<Array> inputs_named(const Batch& batch, std::string_view start);

}  // namespace mxm

#endif  // MXM_SUBSETS_H_
