#include "mxm_tile.h"

#include <cfloat>
#include <cmath>
#include <cstring>

#include "mxm_geometry.h"
#include "mxm_rounding.h"
#include "mxm_transpose.h"

namespace mxm {
namespace {

constexpr Domain kWeights{0, DBL_MAX, false, false, ""};
constexpr Domain kPositive{0, DBL_MAX, true, false, ""};
constexpr Domain kProbabilities{0, 1 + 0x1p-20, false, false, ""};

bool is_inside(double x, const Domain& domain) {
  return (domain.low_open ? x > domain.low : x >= domain.low) && x <= domain.high &&
         (!domain.whole || (std::isfinite(x) && x == std::floor(x)));
}

Tensor margins(const Dims& shape, const Array& logits, int64_t first) {
  const int64_t count = shape.size();
  const Tensor pairs(shape, 2 * count);
  lanes().read(logits.element(2 * first), logits.dtype, 1, 2 * count, pairs.cells(), false);
  Tensor out(shape);
  for (int64_t i = 0; i < count; ++i) out.cells()[i] = margin(pairs.at(2 * i), pairs.at(2 * i + 1));
  return out;
}

// Along a row shorter than this, starting and ending a loop costs more than to transpose it.
constexpr int64_t kShortRow = 20, kLongRow = 64;

// The entries in the short axes that end a row-major array, as many as leave a long row.
int64_t short_entries(const Tensor& x, Axis sample) {
  const Dims rest = x.dims.without(sample);
  for (int64_t entries = 1;;) {
    const Dim* next = std::find_if(rest.begin(), rest.end(), [&](const Dim& dim) {
      return dim.stride == entries && dim.size > 1 && dim.size < kShortRow;
    });
    if (next == rest.end() || x.dims.size() < kLongRow * entries * next->size) return entries;
    entries *= next->size;
  }
}

Tensor turned(const Tensor& x, Axis sample) {
  const int64_t columns = short_entries(x, sample), rows = x.dims.size() / columns;
  if (columns == 1) return x;
  Tensor out(x.dims, rows * columns, x.floats);
  for (Dim& dim : out.dims) {
    dim.stride = dim.stride < columns ? dim.stride * rows : dim.stride / columns;
  }
  transpose({x.data, rows, columns, columns, x.floats ? 4 : 8}, out.cells(), rows);
  return out;
}

}  // namespace

TensorTile::TensorTile(const Definition& definition, const Geometry& geometry)
    : info_(*definition.info),
      options_(definition.options),
      g_(geometry),
      sample_(info_.axes.data()) {
  for (const Description::Input& input : info_.inputs)
    inputs.push_back(Tensor::ones(shape_of(input)));
  weight = Tensor::ones({{sample_, 0, 0}});
  entry_weight = present = inputs[0];
}

// Row-major, in the order of the input's own axes.
Dims TensorTile::shape_of(const Description::Input& input) const {
  Dims shape;
  int64_t stride = 1;
  for (auto axis = input.axes.rbegin(); axis != input.axes.rend(); ++axis) {
    if (g_.form == kPredIndices && input.name == "pred" && **axis == "class") continue;
    shape.add({*axis, g_.sizes[info_.sized(**axis)], stride});
    stride *= shape[*axis].size;
  }
  shape.add({sample_, samples, stride});
  return shape;
}

Tensor TensorTile::load(const Description::Input& input, const Array& array, int64_t first) const {
  const Dims shape = shape_of(input);
  const int64_t width = shape[sample_].stride, count = samples * width;
  if (g_.form == kPredTwoLogits && input.name == "pred") return margins(shape, array, first);
  const bool second = g_.form == kPredSecondColumn && input.name == "pred";
  const bool apart = g_.inner > 1 && is_like_pred(info_, input, g_);
  const bool is_native = array.dtype == MXM_FLOAT32 || array.dtype == MXM_FLOAT64;
  if (!second && !apart && is_native) {
    Tensor view;
    view.dims = shape, view.floats = array.dtype == MXM_FLOAT32;
    view.data = array.element(first * width), view.end = array.element(array.shape.size());
    const int64_t next = std::min(count, array.shape.size() - first * width - count);
    fetch_meanwhile(view.address(count), next * element_size(array.dtype));
    return view;
  }
  Tensor copy(shape, count, element_size(array.dtype) < 4 || array.dtype == MXM_FLOAT32);
  const auto read = [&](int64_t from, int64_t stride, int64_t length, int64_t to) {
    lanes().read(array.element(from), array.dtype, stride, length,
                 const_cast<void*>(copy.address(to)), copy.floats);
  };
  if (!apart) read(second ? 2 * first + 1 : first * width, second ? 2 : 1, count, 0);
  for (int64_t i = 0, run = 1; apart && i < samples * g_.steps; i += run) {
    const int64_t row = first * g_.steps + i, at = row % g_.inner;
    const int64_t from = row / g_.inner * g_.classes * g_.inner + at;
    if (is_native) {
      run = std::min(g_.inner - at, samples * g_.steps - i);
      transpose({array.element(from), g_.classes, run, g_.inner, element_size(array.dtype)},
                const_cast<void*>(copy.address(i * g_.classes)), g_.classes);
    } else {
      read(from, g_.inner, g_.classes, i * g_.classes);
    }
  }
  return copy;
}

void TensorTile::load_weights(const Array& array, int64_t first) {
  const Dims shape{{sample_, samples, 1}};
  weight = g_.weight_repeat ? Tensor(shape) : Tensor::ones(shape);
  const int64_t repeat = g_.weight_repeat / g_.steps;
  if (repeat == 1)
    lanes().read(array.element(first), array.dtype, 1, samples, weight.cells(), false);
  for (int64_t i = 0; repeat > 1 && i < samples; ++i) {
    lanes().read(array.element((first + i) / repeat), array.dtype, 1, 1, weight.cells() + i, false);
  }
  if (!repeat || std::find(weight.cells(), weight.cells() + samples, 0) == weight.cells() + samples)
    return;
  for (int64_t i = 0; i < samples; ++i) left_out_.push_back(char(weight.at(i) == 0));
}

void TensorTile::mark_missing(size_t k, double ignored) {
  const Tensor x = inputs[k];
  const int64_t count = x.dims.size(), width = x.dims[sample_].stride;
  const auto room = [&] { return Tensor(x.dims, count, x.floats); };
  const Tensor with_nan = room(), with_filler = room(), there = room();
  const Domain& domain = info_.inputs[k].domain;
  const double filler =
      domain.whole || domain.low == -kInf ? 0 : std::min(domain.high, 2 * std::abs(domain.low) + 1);
  const Marked marked{with_nan.cells(), with_filler.cells(), there.cells()};
  if (!lanes().mark(x.data, x.floats, count, ignored, filler, marked)) return;
  std::vector<double> found(samples);
  lanes().fold_rows(Fold::kSum, {there.data, x.floats, samples, width, width}, found.data(), 1);
  bool any_partial = false;
  for (int64_t i = 0; i < samples; ++i) {
    const bool is_left_out = k == 0 && found[i] == 0;
    if (is_left_out) left_out_.resize(samples), left_out_[i] = 1;
    any_partial |= found[i] < double(width) && !is_left_out;
  }
  if (any_partial && k == 0 && info_.checks.layout == Layout::kRows &&
      !marks_entries(options_.ignore_label))
    return;
  screened_[k] = with_filler;
  if (!any_partial) return;
  inputs[k] = with_nan;
  if (k == 0) present = there;
}

// An entry whose weight is 0 becomes missing, and one that is missing gets that weight.
Fault TensorTile::weigh_entries(const Array& array, int64_t first) {
  const Tensor given = entry_weight = load(info_.inputs[0], array, first);
  const int64_t count = given.dims.size();
  const bool has_all = present.dims[sample_].stride == 0;
  if (has_all && lanes().clean(given.data, given.floats, count, kPositive)) return {};
  const bool is_clean = lanes().clean(given.data, given.floats, count, kWeights);
  const Tensor label = inputs[0], had = present;
  const bool floats = label.floats && given.floats;
  for (Tensor* made : {&inputs[0], &present, &entry_weight}) {
    *made = Tensor(given.dims, count, floats);
  }
  left_out_.resize(samples);
  const auto fill = [&](auto zero) -> Fault {
    using E = decltype(zero);
    const auto cells = [](const Tensor& x) { return static_cast<E*>(const_cast<void*>(x.data)); };
    E *const labels = cells(inputs[0]), *const marks = cells(present);
    E* const weights = cells(entry_weight);
    lanes().copy_rows({label.data, label.floats, 1, 0, count}, 1, labels, 0, floats);
    lanes().copy_rows({given.data, given.floats, 1, 0, count}, 1, weights, 0, floats);
    // Which entries are missing follows no pattern, so these choices are products.
    static constexpr std::array<E, 2> kNanUnless{E(kNaN), 1};
    for (int64_t i = 0, at = 0; i < samples; ++i) {
      const int64_t end = at + g_.classes;
      if (left_out_[i]) std::fill(weights + at, weights + end, zero);
      for (int64_t j = at; !is_clean && j < end; ++j) {
        if (!has_all && had.at(j) == 0) weights[j] = 0;
        if (!is_inside(weights[j], kWeights)) return {kBadWeight, i, weights[j]};
      }
      for (int64_t j = at; !has_all && j < end; ++j) weights[j] *= E(had.at(j));
      bool has_any = false;
      for (; at < end; ++at) {
        const bool counts = weights[at] > 0;
        labels[at] *= kNanUnless[counts], marks[at] = counts, has_any |= counts;
      }
      left_out_[i] = char(!has_any);
    }
    return {};
  };
  return floats ? fill(0.0F) : fill(0.0);
}

Fault TensorTile::check(size_t k) {
  const Description::Input& input = info_.inputs[k];
  const bool is_pred = input.name == "pred", indices = is_pred && g_.form == kPredIndices;
  Domain domain = is_pred && g_.form == kPredSecondColumn ? kProbabilities : input.domain;
  if (input.is_index || indices)
    domain = {0, g_.classes ? double(g_.classes - 1) : kInf, false, true, ""};
  if (!input.is_predicted)
    domain.low = std::max(domain.low, -DBL_MAX), domain.high = std::min(domain.high, DBL_MAX);
  Tensor x = screened_[k];
  // Only what the formula reads of a row is checked.
  if (is_pred && g_.form == kPredRows) {
    if (info_.checks.column_count == 0) return {};
    if (info_.checks.columns->kind == ColumnKind::kPick)
      x = pick(x, screened_[0], input.axes.back());
  }
  return lanes().clean(x.data, x.floats, x.dims.size(), domain) ? Fault()
                                                                : check_entries(k, x, domain);
}

Fault TensorTile::check_entries(size_t k, const Tensor& x, const Domain& domain) {
  const Description::Input& input = info_.inputs[k];
  // An entry is read if any of the labels that it goes with is there.
  Tensor read = present;
  for (const Dim& dim : present.dims) {
    if (!x.dims.has(dim.axis)) read = reduce(Fold::kMax, dim.axis, nullptr, {&read});
  }
  Fault fault;
  each_entry<3>({x.dims, read.dims, {{sample_, samples, 1}}}, [&](auto at) {
    const double entry = x.at(at[0]);
    const int64_t row = at[2];
    if (is_inside(entry, domain) || read.at(at[1]) == 0) return;
    if (fault.kind || (!left_out_.empty() && left_out_[row])) return;
    if (input.is_predicted && std::isnan(entry)) {
      has_nan_.resize(samples), has_nan_[row] = 1;
    } else {
      fault = {fault_in(info_, input), row, entry, int(k)};
    }
  });
  return fault;
}

void TensorTile::compact() {
  const int64_t kept = std::count(left_out_.begin(), left_out_.end(), 0);
  const auto drop = [&](Tensor& x) {
    const int64_t width = x.dims[sample_].stride;
    const Dims shape = joined(x.dims.without(sample_), Dims{{sample_, kept, width}});
    const Tensor rest = width ? Tensor(shape, shape.size(), x.floats) : x.with(shape);
    for (int64_t i = 0, to = 0; width && i < samples; ++i) {
      if (left_out_[i]) continue;
      std::memcpy(const_cast<void*>(rest.address(width * to++)), x.address(width * i),
                  width * (x.floats ? 4 : 8));
    }
    x = rest;
  };
  for (Tensor& input : inputs) drop(input);
  drop(weight), drop(present), drop(entry_weight);
  samples = kept;
}

void TensorTile::turn_short_axes() {
  const auto fewer = [](const Tensor& a, const Tensor& b) { return a.dims.size() < b.dims.size(); };
  if (short_entries(*std::max_element(inputs.begin(), inputs.end(), fewer), sample_) == 1) return;
  for (Tensor& input : inputs) input = turned(input, sample_);
  const bool has_own_weights = entry_weight.data != present.data;
  present = turned(present, sample_);
  entry_weight = has_own_weights ? turned(entry_weight, sample_) : present;
}

Fault TensorTile::read(const Batch& batch, int64_t first, int64_t count) {
  samples = count;
  fetch_nothing();
  left_out_.clear(), has_nan_.clear();
  for (size_t k = 0; k < inputs.size(); ++k)
    inputs[k] = load(info_.inputs[k], batch[info_.inputs[k].name], first);
  screened_ = inputs;
  load_weights(batch["weights"], first);
  present = Tensor::ones(inputs[0].dims);
  for (size_t k = 0; options_.has_ignore_label && k < inputs.size(); ++k) {
    const Description::Input& input = info_.inputs[k];
    if (!input.can_be_ignored()) continue;
    mark_missing(k, as_stored(options_.ignore_label, batch[input.name].dtype));
  }
  // Without weights of their own, the entries that are there count once.
  entry_weight = present;
  Fault fault = g_.entry_weights ? weigh_entries(batch["weights"], first) : Fault();
  const bool clean = !g_.weight_repeat || lanes().clean(weight.data, false, samples, kWeights);
  for (int64_t i = samples - 1; !clean && i >= 0; --i) {
    if (is_inside(weight.at(i), kWeights) || (!left_out_.empty() && left_out_[i])) continue;
    fault = {kBadWeight, i, weight.at(i)};
  }
  for (size_t k = 0; !fault.kind && k < inputs.size(); ++k) fault = check(k);
  fault.row += first;
  nans = std::count(has_nan_.begin(), has_nan_.end(), 1);
  if (!fault.kind && std::count(left_out_.begin(), left_out_.end(), 1)) compact();
  return fault;
}

}  // namespace mxm
