#include "mxm_time_major.h"

#include <algorithm>

#include "mxm_error.h"
#include "mxm_words.h"

namespace mxm {
namespace {

class Turner {
 public:
  Turner(const Definition& definition, TimeMajor time_major, const Batch& batch)
      : info_(*definition.info),
        samplewise_(definition.options.samplewise),
        time_major_(time_major),
        label_(batch["label"]),
        pred_(batch["pred"]),
        out_{batch, std::vector<int64_t>(batch.inputs.size())} {}

  Turned run() {
    const auto is_empty = [](const Array& array) { return array.shape.size() == 0; };
    const std::vector<Array>& arrays = out_.batch.inputs;
    // What is missing or empty is for the usual rules to judge.
    if (label_.present && pred_.present && std::none_of(arrays.begin(), arrays.end(), is_empty)) {
      info_.checks.layout == Layout::kAxes ? by_axes() : by_tokens();
    }
    return std::move(out_);
  }

 private:
  static std::string shown(const Array& array) {
    return text(array.name) + " of shape " + show_shape(array.shape.dims, array.shape.ndim);
  }

  [[noreturn]] void refuse_flat() const {
    refuse(info_.name, ": with time_major, ", shown(label_), " and ", shown(pred_),
           " do not tell the number of steps; give one of them a dimension for the steps and one ",
           "for the samples");
  }

  [[nodiscard]] const Description::Input* input_of(const Array& array) const {
    const auto found = std::find_if(info_.inputs.begin(), info_.inputs.end(),
                                    [&](auto& input) { return input.name == array.name; });
    return found == info_.inputs.end() ? nullptr : &*found;
  }

  // The label and the prediction have one grid of steps and samples, which either may have merged.
  void by_tokens() {
    const Shape &label = label_.shape, &pred = pred_.shape;
    const bool by_pred = label.ndim > 0 &&
                         (pred.ndim > 2 || (pred.ndim == 2 && pred.dims[1] > 1)) &&
                         pred.dims[0] * pred.dims[1] == label.dims[0];
    if (!by_pred && label.ndim < 2) {
      // Tokens that are in one order everywhere need no other, unless whole samples matter.
      const Array& weights = out_.batch["weights"];
      const bool by_sample = out_.batch.pad || samplewise_ ||
                             info_.checks.layout == Layout::kSequences ||
                             (weights.present && weights.shape.size() != label.size());
      if (by_sample || !time_major_.label || !time_major_.pred) refuse_flat();
      return;
    }
    const int64_t* grid = by_pred ? pred.dims : label.dims;
    const bool steps_first = by_pred ? time_major_.pred : time_major_.label;
    const int64_t steps = grid[steps_first ? 0 : 1];
    out_.samples = grid[steps_first ? 1 : 0];
    for (Array& array : out_.batch.inputs) {
      const Description::Input* input = input_of(array);
      const bool as_pred = array.name == "pred" ||
                           (input && !input->axes.empty() && input->axes == input_of(pred_)->axes);
      const bool is_each_samples =
          !as_pred && array.name != "label" && array.shape.size() == out_.samples && steps > 1;
      if (!input && array.name != "weights") continue;  // Another member's.
      if ((as_pred ? time_major_.pred : time_major_.label) && !is_each_samples) turn(array, steps);
    }
  }

  // Each input has steps of its own, along its first axis after the sample's.
  void by_axes() {
    for (const Array* array : {&pred_, &label_}) {
      const size_t axes = input_of(*array)->axes.size();
      if (size_t(array->shape.ndim) > axes) out_.samples = array->shape.dims[is_turned(*array)];
    }
    if (!out_.samples) refuse_flat();
    for (Array& array : out_.batch.inputs) {
      const Description::Input* input = input_of(array);
      const Shape& shape = array.shape;
      if (!is_turned(array) || shape.ndim == 0) continue;
      if (!input && shape.size() == out_.samples) continue;
      const bool is_flat = input ? size_t(shape.ndim) <= input->axes.size() : shape.ndim == 1;
      turn(array, is_flat ? std::max<int64_t>(1, shape.dims[0] / out_.samples) : shape.dims[0]);
    }
  }

  // A further input goes with the label or the prediction whose steps it has.
  [[nodiscard]] bool is_turned(const Array& array) const {
    const Description::Input* input = input_of(array.name == "weights" ? label_ : array);
    if (!input || input->axes.empty()) return false;
    const auto has_steps_of = [&](const Array& other) {
      const std::vector<Axis>& axes = input_of(other)->axes;
      return !axes.empty() && axes[0] == input->axes[0];
    };
    if (array.name != "pred" && has_steps_of(label_)) return time_major_.label;
    return has_steps_of(pred_) && time_major_.pred;
  }

  void turn(Array& array, int64_t steps) {
    Shape& shape = array.shape;
    const int64_t samples = out_.samples, cells = steps * samples;
    const bool has_both = shape.ndim > 1 && shape.dims[0] == steps && shape.dims[1] == samples;
    if (!has_both && (shape.ndim == 0 || shape.dims[0] % cells != 0)) {
      refuse(info_.name, ": with time_major, ", shown(array), " must ",
             speaks_r() ? "end" : "start", " with ", steps, " steps of ", samples,
             " samples, flattened or not");
    }
    // Rows of scores stay flat, so that `axis` still counts the dimensions that were given.
    const bool splits = array.name == "label" || info_.checks.layout == Layout::kAxes;
    if (!has_both && splits) {
      if (shape.ndim == MXM_MAX_DIMS) refuse_dimensions(array.name, shape.ndim + 1);
      std::copy_backward(shape.dims, shape.dims + shape.ndim, shape.dims + shape.ndim + 1);
      ++shape.ndim;
    }
    if (has_both || splits) {
      const int64_t each = has_both ? 1 : shape.dims[0] / cells;
      shape.dims[0] = samples, shape.dims[1] = steps * each;
    }
    out_.steps[&array - out_.batch.inputs.data()] = steps;
  }

  const Description& info_;
  const bool samplewise_;
  const TimeMajor time_major_;
  const Array &label_, &pred_;
  Turned out_;
};

}  // namespace

Turned turn(const Definition& definition, TimeMajor time_major, const Batch& batch) {
  return Turner(definition, time_major, batch).run();
}

int64_t given_row(const Definition& definition, std::string_view input, int64_t row, Tokens tokens,
                  bool steps_first) {
  const Layout layout = definition.info->checks.layout;
  const bool counts_tokens =
      layout != Layout::kAxes && !(layout == Layout::kSequences && definition.info->program);
  const TimeMajor time_major = definition.options.time_major;
  const bool is_turned = input == "pred" ? time_major.pred : time_major.label;
  if (!tokens.steps || !counts_tokens || steps_first == is_turned) return row;
  const int64_t cells = tokens.steps * tokens.samples, each = tokens.count / cells;
  const int64_t rows = steps_first ? tokens.steps : tokens.samples, columns = cells / rows;
  const int64_t cell = row / each;
  return (cell % columns * rows + cell / columns) * each + row % each;
}

}  // namespace mxm
