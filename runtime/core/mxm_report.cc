#include "mxm_report.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "mxm_error.h"

namespace mxm {
namespace {

std::string number(double value) {
  if (std::isnan(value)) return "nan";
  char digits[32];
  // A float32 shows as it was typed, unless that would hide why it is not whole or is above 1.
  const bool nearly_whole = std::fabs(value - std::round(value)) <= 1e-6 * std::fabs(value);
  std::snprintf(digits, sizeof digits, nearly_whole ? "%.16g" : "%.7g", value);
  return digits;
}

std::string class_index(int64_t classes) {
  return classes ? "a class index from 0 to " + text(classes - 1)
                 : "a class index, a whole number from 0";
}

std::string upstream(const Failure* failure) {
  if (failure && !failure->message.empty()) return "it could not be scored: " + failure->message;
  std::string cause;
  for (size_t i = 0; failure && i < failure->inputs.size() && cause.empty(); ++i) {
    cause = mxnet::wait(failure->inputs[i].get());
  }
  return "the operator that made one of its inputs failed" + (cause.empty() ? "" : ": " + cause);
}

std::string cause(const Definition& definition, const Report& report) {
  const Kernel& kernel = *definition.kernel;
  const Fault& fault = report.fault;
  const std::string found = number(fault.value) + " in row " +
                            text(fault.row + definition.options.r_messages) + " is not ";
  const bool indexed = kernel.layout == Layout::kClasses || kernel.layout == Layout::kSequences;
  switch (fault.kind) {
    case MXM_FAULT_LABEL:
      return "the label " + found +
             (indexed ? class_index(report.geometry.classes) : kernel.label.text) +
             (indexed && fault.value == double(report.geometry.classes)
                  ? "; if the classes count from 1, subtract 1"
                  : "") +
             "; if it marks a sample to leave out, pass it as ignore_label";
    case MXM_FAULT_PRED:
      if (report.geometry.form != MXM_PRED_INDICES)
        return "the prediction " + found + kernel.pred.text;
      return "the prediction " + found + class_index(report.geometry.classes) +
             ", as it must be when there is one for each label; for one sigmoid column use a "
             "binary "
             "metric, and for one-hot labels take their argmax";
    case MXM_FAULT_WEIGHT:
      return "the weight " + found + "a finite number of 0 or more";
    case MXM_FAULT_ONE_HOT:
      if (report.geometry.form == MXM_PRED_VALUES) {
        return "its labels look one-hot and its predictions like a two-class softmax; take the "
               "argmax of the labels or, if each column is a task of its own, flatten both";
      }
      return "its labels look one-hot; take their argmax or, if they really are class indices, "
             "flatten them or pass num_classes";
    case MXM_FAULT_OVERWRITTEN:
      return "its labels or weights were overwritten before they were read, as some iterators do; "
             "pass a copy, or use sync=\"eager\"";
    default:
      return upstream(report.failure.get());
  }
}

struct Outputs {
  std::vector<std::vector<double>> arrays;
  std::vector<mxm_output> outputs;

  void add(mxm_output output, std::vector<double> cells) {
    arrays.push_back(std::move(cells));
    output.data = arrays.back().data();
    outputs.push_back(output);
  }

  mxm_result result(double samples, double nans) const {
    return {outputs.data(), int64_t(outputs.size()), samples, nans};
  }
};

Outputs& fresh_outputs() {
  thread_local Outputs outputs;
  return outputs = {};
}

}  // namespace

std::string describe(const Definition& definition, const Report& report) {
  std::string message = text(definition.info->name) + ": update " + text(report.geometry.update) +
                        " was left out: " + cause(definition, report);
  if (report.more == 1) message += ". So was 1 later update";
  if (report.more > 1) message += ". So were " + text(report.more) + " later updates";
  return message + ". Every other batch still counts.";
}

mxm_result evaluate(const Definition& definition, const StatePlan* plan,
                    std::vector<double> state) {
  Outputs& out = fresh_outputs();
  if (!plan) {
    out.add({"", nullptr, 0, {1, 1}}, {kNaN});
    return out.result(0, 0);
  }
  const auto emit = [](void* sink, const mxm_output& output) {
    const double* end = output.data + output.shape[0] * output.shape[1];
    static_cast<Outputs*>(sink)->add(output, {output.data, end});
  };
  definition.info->value({plan->classes, state.data(), plan->offsets.data(), plan->rows.data(),
                          plan->cols.data(), emit, &out},
                         definition.params.data());
  if (state[kSamples] == 0 || state[kNans] > 0) {
    for (auto& array : out.arrays) std::fill(array.begin(), array.end(), kNaN);
  }
  return out.result(state[kSamples], state[kNans]);
}

mxm_result publish(std::vector<double> state) {
  Outputs& out = fresh_outputs();
  const double samples = state.empty() ? 0 : state[kSamples],
               nans = state.empty() ? 0 : state[kNans];
  const auto size = int64_t(state.size());
  out.add({"", nullptr, 1, {size, 1}}, std::move(state));
  return out.result(samples, nans);
}

}  // namespace mxm
