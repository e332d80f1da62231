// The argument `time_major`, as far as shapes go: which inputs have the step before the sample.
#ifndef MXM_TIME_MAJOR_H_
#define MXM_TIME_MAJOR_H_

#include "mxm_array.h"
#include "mxm_definition.h"

namespace mxm {

struct Turned {
  // The same arrays, with the shapes that they would have with the sample first.
  Batch batch;
  // For each, its number of steps if its data has them first, and otherwise 0.
  std::vector<int64_t> steps;
  int64_t samples = 0;
};

// Refuses shapes that do not tell the steps from the samples.
Turned turn(const Definition& definition, TimeMajor time_major, const Batch& batch);

struct Tokens {
  int64_t count, samples, steps;  // The last is 0 if no array was turned.
};

// A row that is a token counts in the order of the array that has it. `row` counts the samples
// first, or the `steps_first`.
int64_t given_row(const Definition& definition, std::string_view input, int64_t row, Tokens tokens,
                  bool steps_first);

}  // namespace mxm

#endif  // MXM_TIME_MAJOR_H_
