// The IR's operators on tensors. operators.py says what each computes.
#ifndef MXM_OPERATORS_H_
#define MXM_OPERATORS_H_

#include <optional>

#include "mxm_sweep.h"
#include "mxm_value.h"

namespace mxm {

// It is one of these three.
struct Operator {
  std::optional<Loop> on_elements;
  std::optional<Fold> fold;
  // `other` is the second axis of one that names two.
  Tensor (*along)(const Tensors& arguments, Axis axis, Axis other) = nullptr;
};

// By its name in the IR. Refuses one that it does not know.
const Operator& operator_named(const std::string& name);

Tensor pick(const Tensor& x, const Tensor& index, Axis axis);

// With a dimension for each of `axes`, of size 1 where `x` lacks the axis.
Value as_value(const Tensor& x, const std::vector<Axis>& axes);

// mxmetrics.h describes it.
Value apply_operator(const std::string& name, const Value& arrays, const Value& dimensions);

}  // namespace mxm

#endif  // MXM_OPERATORS_H_
