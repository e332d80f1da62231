// Evaluates the formulas of a description that do not run on samples. They run once for each `get`,
// so they are data, and a spec needs no compiler for them.
#ifndef MXM_INTERPRETER_H_
#define MXM_INTERPRETER_H_

#include "mxm_description.h"
#include "mxm_kept.h"

namespace mxm {

std::shared_ptr<const Formulas> interpret(const Description& description);

// Formulas::value for `count` states that lie in a row, with a first dimension for the states.
// `kept` has each state's samples, if it keeps any. With variance_weighted, the spec's `variance`
// comes last. For `single_rows`, the choices under its `single_row` hold.
std::vector<Value> value_of_each(const Definition& definition, const StatePlan& plan,
                                 const double* cells, const std::vector<Kept>& kept, int64_t count,
                                 bool single_rows);
// Refuses arguments with which a single row would have a value of another shape.
void check_single_rows(const Definition& definition);

// A leaf that depends on arguments and sizes alone.
Tensor constant_leaf(const Node& node, const Definition& definition, const Sizes& sizes);

}  // namespace mxm

#endif  // MXM_INTERPRETER_H_
