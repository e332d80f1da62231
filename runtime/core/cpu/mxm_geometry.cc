#include "mxm_geometry.h"

#include <algorithm>

#include "mxm_error.h"
#include "mxm_interpreter.h"
#include "mxm_prepare.h"
#include "mxm_words.h"

namespace mxm {
namespace {

Shape without(const Shape& shape, int axis) {
  Shape out;
  for (int i = 0; i < shape.ndim; ++i) {
    if (i != axis) out.dims[out.ndim++] = shape.dims[i];
  }
  return out;
}

Shape squeezed(const Shape& shape) {
  Shape out;
  for (int i = 0; i < shape.ndim; ++i) {
    if (shape.dims[i] != 1) out.dims[out.ndim++] = shape.dims[i];
  }
  return out;
}

bool same(const Shape& first, const Shape& second) {
  const Shape a = squeezed(first), b = squeezed(second);
  return std::equal(a.dims, a.dims + a.ndim, b.dims, b.dims + b.ndim);
}

// Whether `coarse` is `fine` with neighbouring dimensions merged.
bool merges(const Shape& coarse, const Shape& fine) {
  int64_t wanted = 1, reached = 1;
  for (int i = 0, j = 0; i < coarse.ndim; ++i) {
    wanted *= coarse.dims[i];
    while (reached < wanted && j < fine.ndim) reached *= fine.dims[j++];
    if (reached != wanted) return false;
  }
  return wanted == fine.size();
}

bool line_up(const Shape& a, const Shape& b) { return merges(a, b) || merges(b, a); }

// Whether `weight` lines up with the first dimensions of `samples`.
bool leads(const Shape& weight, Shape samples) {
  for (; samples.ndim > 1; --samples.ndim) {
    if (line_up(weight, samples)) return true;
  }
  return line_up(weight, samples);
}

class Resolver {
 public:
  // `pred_cell` is what time-major predictions have for one step of one sample, or 0.
  Resolver(const Definition& definition, const Batch& batch, int64_t pred_cell = 0)
      : definition_(definition), info_(*definition.info), kernel_(*definition.kernel), options_(definition.options),
        batch_(batch), pred_(batch["pred"].shape),
        label_(kernel_.has_label ? batch["label"].shape : pred_), pred_cell_(pred_cell) {}

  Geometry run() {
    bool is_empty = true;
    for (const Description::Input& input : info_.inputs) {
      const Array& given = batch_[input.name];
      if (!given.present) fail(MXM_WRONG_TYPE, info_.name, ": ", input.name, " is missing");
      is_empty &= given.shape.size() == 0;
    }
    out_.inner = out_.steps = 1;
    if (is_empty) return out_;
    if (kernel_.layout == Layout::kAxes) find_samples();
    else by_layout();
    if (info_.masked) entries();
    if (info_.program_for(out_)) by_axes();
    if (batch_["weights"].present) weights();
    if (options_.has_groups()) groups();
    const int64_t lead = samples_.ndim ? samples_.dims[0] : 1;
    if (batch_.pad < 0 || batch_.pad > lead) {
      refuse(info_.name, ": pad is ", batch_.pad, ", but the batch has ", lead, " rows");
    }
    out_.scored = batch_.pad ? out_.samples / lead * (lead - batch_.pad) : out_.samples;
    return out_;
  }

 private:
  static std::string show(const Shape& shape) { return show_shape(shape.dims, shape.ndim); }

  template <class... Parts>
  [[noreturn]] MXM_COLD void mismatch(const Parts&... why) const {
    refuse(info_.name, ": labels of shape ", show(label_), " and predictions of shape ",
           show(pred_), " do not fit: ", why...);
  }

  const char* classes_given() const { return options_.classes ? "classes has " : "num_classes is "; }

  void by_layout() {
    if (label_.size() == 0 || pred_.size() == 0) mismatch("one is empty and the other is not");
    samples_ = label_;
    pred_samples_ = pred_;
    if (kernel_.layout == Layout::kValues) values();
    else if (kernel_.layout == Layout::kRows) rows();
    else if (label_.size() == pred_.size()) indices();
    else scores();
    out_.samples = samples_.size();
    out_.sizes[0] = out_.classes;
    if (kernel_.layout == Layout::kSequences) sequences();
  }

  // An input with no other axis says how the samples are arranged. Else they are the first dimension.
  void find_samples() {
    const auto& inputs = info_.inputs;
    const auto plain = std::find_if(inputs.begin(), inputs.end(), [](auto& x) { return x.axes.empty(); });
    sample_source_ = plain == inputs.end() ? "pred" : plain->name;
    samples_ = batch_[sample_source_].shape;
    if (plain == inputs.end()) samples_.ndim = std::min(samples_.ndim, 1);
    pred_samples_ = samples_;
    out_.samples = samples_.size();
  }

  std::string shown(std::string_view input) const {
    return text(input) + " of shape " + show(batch_[input].shape);
  }

  // The inputs that no layout has a rule for: samples first, then a dimension for each axis.
  void by_axes() {
    const bool has_layout = kernel_.layout != Layout::kAxes;
    std::array<std::string_view, MXM_MAX_DIMS> sources;
    sources.fill("pred");
    if (kernel_.layout == Layout::kSequences) out_.sizes[info_.sized("step")] = out_.steps;
    for (const Description::Input& input : info_.inputs) {
      const Shape& shape = batch_[input.name].shape;
      if (shape.size() == 0) refuse(info_.name, ": ", shown(input.name), " is empty, and others are not");
      out_.width += shape.size() / std::max<int64_t>(1, out_.samples / out_.steps);
      if (has_layout && (input.name == "label" || input.name == "pred")) continue;
      if (is_like_pred(info_, input, out_)) {
        if (same(shape, pred_)) continue;
        refuse(info_.name, ": ", shown(input.name), " has the axes of ", shown("pred"), ", so it needs that shape");
      }
      const int64_t* size = shape.dims + sample_dimensions(input, shape);
      for (const Axis axis : input.axes) {
        const int k = info_.sized(*axis);
        if (!out_.sizes[k]) out_.sizes[k] = *size, sources[k] = input.name;
        if (out_.sizes[k] != *size) {
          refuse(info_.name, ": along the axis ", *axis, ", ", shown(input.name), " has ", *size,
                 " entries, but ", shown(sources[k]), " has ", out_.sizes[k]);
        }
        ++size;
      }
    }
    out_.classes = out_.sizes[0];
    if (options_.num_classes && options_.num_classes != out_.classes) {
      refuse(info_.name, ": along the axis class, ", shown(sources[0]), " has ", out_.classes,
             " entries, but ", classes_given(), options_.num_classes);
    }
  }

  int sample_dimensions(const Description::Input& input, const Shape& shape) const {
    const int axes = int(input.axes.size());
    Shape lead = shape;
    for (lead.ndim -= axes; lead.ndim >= std::min(axes, 1); --lead.ndim) {
      if (lead.size() == samples_.size() && (line_up(lead, samples_) || line_up(lead, pred_samples_))) return lead.ndim;
      if (lead.ndim == 0 || shape.dims[lead.ndim + axes - 1] != 1) break;
    }
    std::vector<std::string> names{"sample"};
    for (const Axis axis : input.axes) names.push_back(*axis);
    if (shape.ndim <= axes || (axes && shape.ndim > axes + std::max(samples_.ndim, 1))) {
      refuse(info_.name, ": ", shown(input.name), " needs a dimension for each of the axes ",
             join(names), speaks_r() ? ", in reverse order" : "");
    }
    lead.ndim = shape.ndim - axes;
    const auto many = [](const Shape& x) { return x.ndim <= 1 ? text(x.size()) : show(x); };
    refuse(info_.name, ": along the axis sample, ", shown(input.name), " has ", many(lead),
           " entries, but ", shown(sample_source_), " has ", many(samples_));
  }

  void values() {
    const int last = pred_.ndim - 1;
    const bool two_columns = info_.accepts_two_columns && last >= 0 && pred_.dims[last] == 2;
    if (line_up(label_, pred_)) {
      if (two_columns && last > 0 && label_.ndim > 1 && label_.dims[label_.ndim - 1] == 2)
        out_.one_hot_width = 2;
      return;
    }
    if (!two_columns || !line_up(label_, without(pred_, last))) {
      mismatch("it needs one prediction for each label, in the same order, and does not ",
               "broadcast; reshape, transpose or slice one of them");
    }
    out_.form = info_.entry["inputs"]["pred"]["kind"].is_text("logits") ? kPredTwoLogits : kPredSecondColumn;
    pred_samples_ = without(pred_, last);
  }

  void rows() {
    if (!same(label_, pred_)) {
      mismatch("it needs a label for each prediction, in the same shape; turn class indices into ",
               "one-hot rows first");
    }
    if (!options_.has_axis && pred_.ndim == 1 && !info_.entry.has("accepts_vectors")) {
      mismatch("they could be one sample or one class; pass axis=0 for one sample, or give them ",
               "a class axis of size 1");
    }
    if (!options_.has_axis && pred_.ndim != 1 && pred_.ndim != 2)
      mismatch("pass axis to say which axis holds the classes");
    use_axis(options_.has_axis ? given_axis() : pred_.ndim - 1);
    samples_ = pred_samples_;
  }

  // The ndarray back end has only the masked formula.
  void entries() {
    const Array& weights = batch_["weights"];
    out_.entry_weights = weights.present && out_.classes > 1 && same(weights.shape, label_);
    out_.masked = definition_.staged || out_.entry_weights ||
                  (options_.has_ignore_label && marks_entries(options_.ignore_label));
  }

  void indices() {
    if (!info_.accepts_indices) {
      mismatch("it needs a class index for each row of predictions, with a column for each of two ",
               "or more classes; for one-hot labels take their argmax, and for one sigmoid column ",
               "use a binary metric");
    }
    if (!line_up(label_, pred_)) mismatch("as class indices they would need the same shape");
    if (info_.needs_classes && !options_.num_classes) {
      mismatch("for predictions that are class indices pass num_classes; for one sigmoid column ",
               "use a binary metric; for one-hot labels take their argmax");
    }
    out_.form = kPredIndices;
    out_.classes = options_.num_classes;
    int last = label_.ndim - 1;
    while (last > 0 && label_.dims[last] == 1) --last;
    if (last > 0 && same(label_, pred_) && (!out_.classes || out_.classes == label_.dims[last])) {
      out_.one_hot_width = label_.dims[last];
    }
  }

  void scores() {
    const int last = pred_.ndim - 1;
    int axis = options_.has_axis ? given_axis() : last;
    if (!options_.has_axis && pred_.ndim > 2 && can_hold_classes(1)) {
      if (fit(1) > 0 && fit(1) == fit(last)) {
        mismatch("the classes could be on axis 1 or on the last axis; pass axis to say which");
      }
      if (fit(1) > fit(last)) axis = 1;
    }
    if (fit(axis) == 0) {
      mismatch("without their class axis, the predictions must have one entry for each label",
               speaks_r() ? "; R keeps a sample's scores in a column" : "",
               "; transpose them, or pass axis to say which axis holds the classes");
    }
    if (!can_hold_classes(axis)) mismatch("time_major needs the class axis after the step and the sample");
    use_axis(axis);
  }

  bool can_hold_classes(int axis) const {
    int64_t span = 1;
    for (int i = axis; i < pred_.ndim; ++i) span *= pred_.dims[i];
    return pred_cell_ % span == 0;
  }

  // 2 if the other axes have the labels' shape, 1 if they merely line up, else 0.
  int fit(int axis) const {
    const Shape rest = without(pred_, axis);
    return same(rest, label_) ? 2 : line_up(rest, label_);
  }

  int given_axis() const {
    const int axis = options_.axis < 0 ? options_.axis + pred_.ndim : options_.axis;
    if (axis < 0 || axis >= pred_.ndim) mismatch("the predictions have no axis ", options_.axis);
    return axis;
  }

  void use_axis(int axis) {
    out_.form = kPredRows;
    out_.classes = pred_.dims[axis];
    for (int i = axis + 1; i < pred_.ndim; ++i) out_.inner *= pred_.dims[i];
    pred_samples_ = without(pred_, axis);
    if (options_.num_classes && options_.num_classes != out_.classes) {
      mismatch("they have ", out_.classes, " classes, but ", classes_given(), options_.num_classes);
    }
  }

  void sequences() {
    if (label_.ndim < 2)
      mismatch("the labels need a dimension for the sequences and one for their steps");
    out_.steps = label_.dims[label_.ndim - 1];
    pred_samples_ = samples_ = without(label_, label_.ndim - 1);
  }

  // Of two shapes that line up, one may be flattened, so the other is asked too.
  void groups() {
    const Shape& fuller = samples_.ndim > 1 ? samples_ : pred_samples_;
    if (info_.column_axis) out_.sizes[info_.column_axis] = fuller.ndim > 1 ? fuller.dims[fuller.ndim - 1] : 1;
    if (!options_.samplewise) return;
    // A single column beside a vector is as flat as that.
    const bool has_vector = label_.ndim < 2 || pred_.ndim < 2;
    const bool is_flat = fuller.ndim < 2 || (has_vector && fuller.dims[0] == out_.samples);
    if (is_flat && (kernel_.layout == Layout::kValues || kernel_.layout == Layout::kClasses)) {
      mismatch("with samplewise, each label would be scored alone; keep a dimension for the ",
               "entries, such as images, beside those of their samples");
    }
    const auto lead = [](const Shape& shape) { return shape.ndim ? shape.dims[0] : 1; };
    out_.entry_size = out_.samples / std::min(lead(samples_), lead(pred_samples_));
    if (out_.entry_size == out_.steps) check_single_rows(definition_);
  }

  void weights() {
    if (info_.program && info_.entry.has("refuses_weights")) {
      refuse(info_.name, " takes no weights, as its value depends on the positions of the samples");
    }
    if (out_.entry_weights && !info_.entry.has("takes_entry_weights")) {
      refuse(info_.name, " cannot weigh the single entries of the samples that it keeps; give one ",
             "weight for each sample, and mark missing entries with ignore_label");
    }
    if (out_.entry_weights) return;
    const Shape& shape = batch_["weights"].shape;
    if (!leads(shape, samples_) && !leads(shape, pred_samples_)) {
      refuse(info_.name, ": weights of shape ", show(shape), " do not fit samples of shape ",
             show(samples_), "; give one weight for each sample",
             info_.masked ? ", or weights in the shape of the labels" : "");
    }
    out_.weight_repeat = out_.samples / shape.size();
  }

  const Definition& definition_;
  const Description& info_;
  const Kernel& kernel_;
  const Options& options_;
  const Batch& batch_;
  const Shape &pred_, &label_;
  const int64_t pred_cell_;
  Shape samples_, pred_samples_;  // The samples, as the labels and the predictions arrange them.
  std::string_view sample_source_ = "pred";
  Geometry out_{};
};

Geometry resolve_as(const Definition& definition, TimeMajor time_major, const Batch& batch) {
  if (!time_major) return Resolver(definition, batch).run();
  const Turned turned = turn(definition, time_major, batch);
  const Array& pred = turned.batch["pred"];
  const int64_t steps = turned.samples ? turned.steps[&pred - turned.batch.inputs.data()] : 0;
  try {
    return Resolver(definition, turned.batch, steps ? pred.shape.size() / steps / turned.samples : 0).run();
  } catch (const Error& error) {
    fail(error.status, error.message, turned.samples ? " (shapes are as time_major turned them)" : "");
  }
}

// What would make a batch fit that was refused.
MXM_COLD std::string remedy(const Definition& definition, Batch batch) {
  const auto fits = [&](TimeMajor time_major) {
    try {
      return resolve_as(definition, time_major, batch), true;
    } catch (const Error&) {
      return false;
    }
  };
  const TimeMajor given = definition.options.time_major;
  const Value& entry = definition.info->entry;
  // It is the labels and predictions that must have been at fault.
  const auto is_weights = [](const Array& array) { return array.name == "weights"; };
  batch.inputs.erase(std::remove_if(batch.inputs.begin(), batch.inputs.end(), is_weights), batch.inputs.end());
  batch.pad = 0;
  if (fits(given)) return "";
  if (entry.has("takes_time_major") && !entry.has("hidden")) {
    std::vector<std::string> ways;
    if (given && fits({})) return batch["label"].shape.ndim < 2 ? "" : ". They would fit without time_major";
    if (fits({false, true})) ways.emplace_back("time_major=\"pred\"");
    if (fits({true, false})) ways.emplace_back("time_major=\"label\"");
    // Tokens that are both time-major fit as they are.
    const bool has_own_steps = definition.kernel->layout == Layout::kAxes;
    if (ways.empty() && has_own_steps && fits({true, true})) ways.push_back("time_major=" + show(Value(true)));
    if (!ways.empty()) return ". If the step comes before the sample, pass " + join(ways, " or ");
  }
  for (Array& array : batch.inputs) {
    array.name = array.name == "label" ? "pred" : array.name == "pred" ? "label" : array.name;
  }
  const bool swapped = definition.kernel->has_label && fits(given);
  return swapped ? ". The labels and predictions look swapped, as they would fit the other way round" : "";
}

}  // namespace

bool is_like_pred(const Description& info, const Description::Input& input, const Geometry& g) {
  return g.form == kPredRows && input.axes == info.inputs[info.checks.has_label].axes;
}

Geometry resolve(const Definition& definition, const Batch& batch) {
  Geometry geometry;
  try {
    geometry = resolve_as(definition, definition.options.time_major, batch);
  } catch (const Error& error) {
    fail(error.status, error.message, error.status == MXM_REFUSED ? remedy(definition, batch) : "");
  }
  if (definition.options.mapping) check_class_types(definition, batch, geometry);
  return geometry;
}

}  // namespace mxm
