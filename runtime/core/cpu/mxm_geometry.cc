#include "mxm_geometry.h"

#include <algorithm>

#include "mxm_error.h"
#include "mxm_interpreter.h"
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
  Resolver(const Definition& definition, const Batch& batch)
      : definition_(definition), info_(*definition.info), kernel_(*definition.kernel), options_(definition.options),
        batch_(batch), pred_(batch["pred"].shape),
        label_(kernel_.has_label ? batch["label"].shape : pred_) {}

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
    if (info_.program) by_axes();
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
             " entries, but num_classes is ", options_.num_classes);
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
    if (!options_.has_axis && pred_.ndim != 2)
      mismatch("pass axis to say which axis holds the classes");
    use_axis(options_.has_axis ? given_axis() : 1);
    samples_ = pred_samples_;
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
    if (!options_.has_axis && pred_.ndim > 2) {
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
    use_axis(axis);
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
      mismatch("they have ", out_.classes, " classes, but num_classes is ", options_.num_classes);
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
    if (fuller.ndim < 2 && (kernel_.layout == Layout::kValues || kernel_.layout == Layout::kClasses)) {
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
    const Shape& shape = batch_["weights"].shape;
    if (!leads(shape, samples_) && !leads(shape, pred_samples_)) {
      refuse(info_.name, ": weights of shape ", show(shape), " do not fit samples of shape ",
             show(samples_), "; give one weight for each sample");
    }
    out_.weight_repeat = out_.samples / shape.size();
  }

  const Definition& definition_;
  const Description& info_;
  const Kernel& kernel_;
  const Options& options_;
  const Batch& batch_;
  const Shape &pred_, &label_;
  Shape samples_, pred_samples_;  // The samples, as the labels and the predictions arrange them.
  std::string_view sample_source_ = "pred";
  Geometry out_{};
};

}  // namespace

bool is_like_pred(const Description& info, const Description::Input& input, const Geometry& g) {
  return g.form == kPredRows && input.axes == info.inputs[info.checks.has_label].axes;
}

Geometry resolve(const Definition& definition, const Batch& batch) {
  return Resolver(definition, batch).run();
}

}  // namespace mxm
