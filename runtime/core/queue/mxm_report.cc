#include "mxm_report.h"

#include <algorithm>
#include <cmath>

#include "mxm_groups.h"
#include "mxm_words.h"

namespace mxm {
namespace {

std::string number(double value) {
  // A float32 shows as it was typed, unless that would hide why it is not whole or is above 1.
  const bool nearly_whole = std::fabs(value - std::round(value)) <= 1e-6 * std::fabs(value);
  return show(value, nearly_whole ? 16 : 7);
}

std::string class_index(int64_t classes) {
  return classes ? "a class index from 0 to " + text(classes - 1)
                 : "a class index, a whole number from 0";
}

std::string upstream(Failure* failure) {
  const std::string cause = failure ? failure->cause() : "";
  if (!cause.empty() && failure->inputs.empty()) return "it could not be scored: " + cause;
  return "the operator that made one of its inputs failed" + (cause.empty() ? "" : ": " + cause);
}

std::string logits_hint(const Definition& definition) {
  const Value& flag = definition.arguments["from_logits"];
  return flag.kind == MXM_FLAG && !flag.number ? in_language("; for logits, pass from_logits=True") : "";
}

std::string label_hint(const Definition& definition, const Report& report, bool indexed) {
  const double label = report.fault.value;
  const std::string ignore = "; if it marks a sample to leave out, pass it as ignore_label";
  if (!(indexed || definition.kernel->label.whole) || !std::isfinite(label)) return ignore;
  const auto& classes = definition.options.classes;
  if (label != std::floor(label) && !(classes && classes->values.items[0].kind == MXM_NUMBER)) {
    return "; labels and predictions look swapped, and the labels come first";
  }
  if (classes || !definition.info->entry["takes_classes"].is_text("values")) return ignore;
  const auto pair = [](const char* both) {
    return text(speaks_r() ? "classes=c(" : "classes=[") + both + (speaks_r() ? ")" : "]");
  };
  if (!indexed && label == -1) return "; if the labels are -1 and 1, pass " + pair("-1, 1") + ignore;
  if (!indexed && label == 2) return "; if the labels are 1 and 2, pass " + pair("1, 2") + ignore;
  const bool from_one = indexed && label == double(report.geometry.classes);
  return text(from_one ? "; if the classes count from 1, subtract 1 or" : "; if the classes have other values,") +
         " list them in classes" + ignore;
}

std::string cause(const Definition& definition, const Report& report) {
  const Kernel& kernel = *definition.kernel;
  const Fault& fault = report.fault;
  const std::string found = number(fault.value) + " in row " +
                            text(fault.row + speaks_r()) + " is not ";
  const Description::Input& input = definition.info->inputs[fault.input];
  const bool indexed = kernel.layout == Layout::kClasses || kernel.layout == Layout::kSequences ||
                       input.is_index;
  switch (fault.kind) {
    case kBadLabel:
      return "the label " + found +
             (indexed ? class_index(report.geometry.classes) : kernel.label.text) +
             label_hint(definition, report, indexed);
    case kBadInput:
      return "the " + text(input.name == "pred" ? "prediction" : input.name) + " " + found +
             (input.is_index ? class_index(report.geometry.classes) : input.domain.text) +
             (input.name == "pred" ? logits_hint(definition) : "");
    case kStray:
      return "the " + text(input.name == "pred" ? "prediction" : input.name) + " " + found +
             (definition.options.classes->are_text() ? "a position in" : "among") +
             " the classes " + show(definition.options.classes->values) +
             (input.name == "label" ? label_hint(definition, report, indexed) : "");
    case kAmbiguous:
      return "its predictions could be probabilities, or the classes " +
             show(definition.options.classes->values) + "; give classes in an array of integers, " +
             "or probabilities with a column for each class";
    case kTooMany:
      return "with it, the metric would keep more than max_kept = " +
             text(definition.options.max_kept) + " numbers of 8 bytes each; pass a larger max_kept";
    case kBadPred:
      if (report.geometry.form == kPredSecondColumn && definition.info->program) {
        return "the prediction " + found + "a probability, as it must be when there are two " +
               "columns" + logits_hint(definition);
      }
      if (report.geometry.form != kPredIndices)
        return "the prediction " + found + kernel.pred.text + logits_hint(definition);
      return "the prediction " + found + class_index(report.geometry.classes) +
             ", as it must be when there is one for each label; for one sigmoid column use a "
             "binary "
             "metric, and for one-hot labels take their argmax";
    case kBadWeight:
      return "the weight " + found + "a finite number of 0 or more";
    case kOneHot:
      if (report.geometry.form == kPredValues) {
        return "its labels look one-hot and its predictions like a two-class softmax; take the "
               "argmax of the labels or, if each column is a task of its own, flatten both";
      }
      return "its labels look one-hot; take their argmax or, if they really are class indices, "
             "flatten them or pass num_classes";
    case kOverwritten:
      return "its labels or weights were overwritten before they were read, as some iterators do; "
             "pass a copy, or use sync=\"eager\"";
    case kOutOfMemory:
      return "memory ran out";
    default:
      return upstream(report.failure.get());
  }
}

std::string describe(const Definition& definition, const Report& report) {
  std::string message = text(definition.info->name) + ": update " + text(report.geometry.update) +
                        " was left out: " + cause(definition, report);
  if (report.more == 1) message += ". So was 1 later update";
  if (report.more > 1) message += ". So were " + text(report.more) + " later updates";
  return message + ". Every other batch still counts.";
}

auto read(const Accumulator& metric, int window) {
  const Lock lock = lock_accumulators();
  return std::pair(metric.plan(), metric.snapshot(window));
}

}  // namespace

void refuse_for(int cause, const Value& what) {
  const std::string foreign = show(what) + " is not a generated metric, so it ";
  if (cause == MXM_PAD_TYPE) fail(MXM_WRONG_TYPE, "pad must be a number, not ", show(what));
  if (cause == MXM_FOREIGN_BATCH) refuse(foreign, "cannot take weights or pad; score it on its own");
  if (cause == MXM_FOREIGN_STATE) fail(MXM_BAD_STATE, foreign, "has no saved state");
  refuse("only a single metric can be renamed; remove the name ", show(what));
}

std::string cause_of(const Definition& definition, const Report& report) {
  return cause(definition, report);
}

void raise_faults(const mxm_metric& metric) {
  std::vector<Report> reports(metric.singles.size());
  Lock lock = lock_accumulators();
  for (size_t i = 0; i < reports.size(); ++i) reports[i] = metric.singles[i]->tell();
  lock.unlock();
  std::vector<std::string> lines;
  for (size_t i = 0; i < reports.size(); ++i) {
    if (!reports[i].fault.kind) continue;
    const std::string line = describe(metric.singles[i]->definition, reports[i]);
    if (std::find(lines.begin(), lines.end(), line) == lines.end()) lines.push_back(line);
  }
  if (!lines.empty()) fail(MXM_BAD_BATCH, join(lines, "\n"));
}

void announce(const Accumulator& metric, Report report, Lock& lock) {
  lock.unlock();
  // Asking MXNet for an operator's error would make it forget that, before the caller has seen it.
  if (report.failure && !report.failure->inputs.empty()) report.failure = nullptr;
  warn("misleading", describe(metric.definition, report) + " The next get raises this as an error.");
  lock.lock();
}

Value result_of(const Accumulator& metric, int window, const Value& name) {
  const Description& info = *metric.definition.info;
  const std::vector<std::string>& names = info.entry["outputs"].keys;
  const auto [plan, snapshot] = read(metric, window);
  const State& whole = *snapshot;
  const std::vector<double>& state = whole.cells;
  const bool has_groups = plan && plan->group;
  std::vector<Value> outputs =
      has_groups ? grouped_value(metric.definition, *plan, whole)
      : plan     ? info.formulas->value(metric.definition, *plan, whole)
                 : std::vector<Value>(names.size(), Value::array({kNaN}, {}));
  if (has_groups && name.kind) warn_of_entries(metric.definition, whole, name.text);
  const bool has_nans = plan && state[kNans] > 0;
  Value named = Value::map();
  for (size_t i = 0; i < names.size(); ++i) {
    std::vector<double>& cells = outputs[i].cells;
    if ((has_nans && !has_groups) || (plan && state[kSamples] == 0)) std::fill(cells.begin(), cells.end(), kNaN);
    named.set(names[i], outputs[i].shape.empty() ? Value(cells[0]) : std::move(outputs[i]));
  }
  if (has_nans && name.kind) {
    warn("nan", name.text + " is NaN: " + show(state[kNans], 16) + " of " +
                    show(state[kSamples], 16) + " samples had a NaN prediction");
  }
  if (name.kind && plan && !has_nans && state[kSamples] > 0) {
    const bool has_conditions = outputs.size() > names.size();
    metric.advice.give(metric.definition, name.text, has_conditions ? &outputs[names.size()] : nullptr);
  }
  return std::move(names[0].empty() ? named.items[0] : named);
}

Value slots_of(const Accumulator& metric, int window) {
  const auto [plan, whole] = read(metric, window);
  const std::vector<double>& state = whole->cells;
  const std::vector<std::string>& names = metric.definition.info->entry["slots"].keys;
  Value slots = Value::map();
  for (size_t k = 0; plan && !plan->group && k < names.size(); ++k) {
    const auto first = state.begin() + plan->offsets[k];
    slots.set(names[k], Value::vector({first, first + plan->size_of(int(k))}));
  }
  Value found = Value::map({{"samples", int64_t(plan ? state[kSamples] : 0)},
                            {"nans", int64_t(plan ? state[kNans] : 0)},
                            {"classes", plan ? plan->sizes[0] : int64_t{0}}});
  found.set("slots", std::move(slots));
  return found;
}

}  // namespace mxm
