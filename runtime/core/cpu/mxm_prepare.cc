#include "mxm_prepare.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "mxm_error.h"
#include "mxm_lanes.h"
#include "mxm_transpose.h"
#include "mxm_words.h"

namespace mxm {
namespace {

bool holds_classes(const Description::Input& input, const Geometry& g) {
  return input.name == "label" || input.is_index ||
         (input.name == "pred" && g.form == kPredIndices);
}

bool is_probability(double x) { return x >= 0 && x <= 1; }

void read(const Array& array, int64_t first, int64_t count, double* out) {
  lanes().read(array.element(first), array.dtype, 1, count, out, false);
}

// Leaves out the pieces for which `skips`, given their first element and their length.
template <class Visit, class Skips>
void each_element(const Array& array, Visit visit, Skips skips) {
  std::array<double, 1024> piece;
  for (int64_t first = 0, size = array.shape.size(); first < size; first += piece.size()) {
    const int64_t count = std::min<int64_t>(piece.size(), size - first);
    if (skips(first, count)) continue;
    read(array, first, count, piece.data());
    for (int64_t i = 0; i < count; ++i) visit(first + i, piece[i]);
  }
}

template <class Visit>
void each_element(const Array& array, Visit visit) {
  each_element(array, visit, [](int64_t, int64_t) { return false; });
}

// A class that was found before, by the low bits of the whole number next to it.
template <class E>
struct Known {
  double value = kNaN;
  E position = 0;
};

uint64_t low_bits(double value) {
  const double rounded = value + 0x1.8p52;
  uint64_t bits = 0;
  std::memcpy(&bits, &rounded, sizeof bits);
  return bits;
}

}  // namespace

Reading reading_of(const Definition& definition, const Description::Input& input, int dtype,
                   const Geometry& geometry) {
  const Options& options = definition.options;
  if (!options.mapping) return Reading::kAsIs;
  if (holds_classes(input, geometry)) {
    return input.can_be_ignored() ? Reading::kAsLabels : Reading::kAsClasses;
  }
  if (input.name != "pred" || !options.maps_decisions || geometry.form != kPredValues) {
    return Reading::kAsIs;
  }
  // A binary metric takes probabilities or classes. Of the classes 1 and 2, the first could be
  // either.
  const auto misleads = [&](int k) {
    const double value = options.mapping->values.items[k].number;
    return is_probability(value) && value != k;
  };
  const bool is_real = dtype <= MXM_FLOAT16 || dtype == MXM_BFLOAT16;
  return !is_real && (misleads(0) || misleads(1)) ? Reading::kAsClasses : Reading::kAsDecisions;
}

void check_class_types(const Definition& definition, const Batch& batch, const Geometry& geometry) {
  for (const Description::Input& input : definition.info->inputs) {
    const auto& clash = definition.options.mapping->in(batch[input.name].dtype).clash;
    if (!clash || !holds_classes(input, geometry)) continue;
    refuse(definition.info->name, ": the type of ", input.name, " cannot tell ", show(clash->first),
           " from ", show(clash->second), ", as classes needs; use a wider one");
  }
}

Prepared::Prepared(const Definition& definition, const Batch& given, const Geometry& lined_up)
    : batch(given), geometry(lined_up), definition_(definition), given_(given) {
  const Options& options = definition.options;
  for (const Description::Input& input : definition.info->inputs) {
    Array& array = *batch.find(input.name);
    const Reading reading = reading_of(definition, input, array.dtype, geometry);
    if (reading == Reading::kAsDecisions) {
      map_decisions(array);
    } else if (reading != Reading::kAsIs) {
      map_classes(array, reading == Reading::kAsLabels, false);
    }
  }
  if (options.time_major) put_in_order();
}

void* Prepared::reserve(int64_t bytes) { return memory_.emplace_back(allocate(bytes)).get(); }

// A stray's place in the array is taken off kFirstStray. The usual checks then refuse it unless its
// sample is left out, and their fault leads back to it.
void Prepared::map_classes(Array& array, bool can_be_ignored, bool keeps_others) {
  const Classes& classes = *definition_.options.mapping;
  const Positions& positions = classes.in(array.dtype);
  const bool is_pred = array.name == "pred";
  const int64_t count = array.shape.size();
  uint64_t mask = 15;
  while (int64_t(mask) < std::min(count / 8, 256 + classes.count())) mask = 2 * mask + 1;
  const auto fill = [&](auto* cells) {
    std::vector<Known<std::remove_reference_t<decltype(*cells)>>> known(mask + 1);
    each_element(array, [&, cells, mask, table = known.data()](int64_t i, double value) {
      auto& own = table[low_bits(value) & mask];
      cells[i] = own.position;
      if (__builtin_expect(own.value == value, 1)) return;
      const std::optional<double> position = positions.of(value);
      const bool is_class = position && (can_be_ignored || *position != kNoClass);
      const bool stays = keeps_others || (is_pred && std::isnan(value));
      cells[i] = is_class ? *position : stays ? value : kFirstStray - double(i);
      if (is_class) own = {value, cells[i]};
    });
  };
  // The kernels are fastest on floats, which hold any place up to this.
  const bool floats = !keeps_others && std::max(count, classes.count()) < (1 << 24) + kFirstStray;
  void* room = reserve(count * (floats ? 4 : 8));
  floats ? fill(static_cast<float*>(room)) : fill(static_cast<double*>(room));
  array.data = room, array.dtype = floats ? MXM_FLOAT32 : MXM_FLOAT64;
  if (!keeps_others) mapped_.push_back(array.name);
}

void Prepared::map_decisions(Array& pred) {
  const Positions& positions = definition_.options.mapping->in(pred.dtype);
  bool are_classes = true, any_moves = false, any_outside = false;
  const auto look_at = [&](int64_t, double value) {
    if (!are_classes && is_probability(value)) return;
    const double position = positions.of(value).value_or(kNoClass);
    any_outside |= position != kNoClass && !is_probability(value);
    are_classes &= position != kNoClass;
    any_moves |= position != value;
  };
  const bool floats = pred.dtype == MXM_FLOAT32;
  each_element(pred, look_at, [&](int64_t first, int64_t count) {
    if (any_outside) return true;
    return !are_classes && (floats || pred.dtype == MXM_FLOAT64) &&
           lanes().clean(pred.element(first), floats, count, {0, 1, false, false, ""});
  });
  if (any_outside) return map_classes(pred, false, true);
  is_ambiguous_ = are_classes && any_moves;
}

void Prepared::put_in_order() {
  const Description& info = *definition_.info;
  const TimeMajor time_major = definition_.options.time_major;
  Turned turned = turn(definition_, time_major, batch);
  batch = std::move(turned.batch);
  samples_ = turned.samples;
  steps_ = *std::max_element(turned.steps.begin(), turned.steps.end());
  // Where the order of the tokens is of no account, the labels move to spare the scores a copy.
  steps_first_ = steps_ && time_major.pred && geometry.form == kPredRows &&
                 info.checks.layout == Layout::kClasses && info.inputs.size() == 2 &&
                 !info.entry.has("refuses_weights") && !definition_.options.has_groups();
  for (size_t k = 0; k < batch.inputs.size(); ++k) {
    Array& array = batch.inputs[k];
    if (turned.steps[k] && (!steps_first_ || array.name == "weights")) {
      transpose(array, turned.steps[k], samples_);
    }
  }
  if (!steps_first_) return;
  if (!time_major.label) transpose(*batch.find("label"), samples_, steps_);
  if (geometry.weight_repeat || geometry.scored < geometry.samples) spell_out_weights();
}

void Prepared::transpose(Array& array, int64_t rows, int64_t columns) {
  if (rows == 1 || columns == 1) return;
  const int64_t bytes = array.bytes() / (rows * columns);
  void* const to = reserve(array.bytes());
  mxm::transpose({array.data, rows, columns, columns, bytes}, to, rows);
  array.data = to;
}

// With the steps first, neither a sample's tokens nor the padding's lie together.
void Prepared::spell_out_weights() {
  if (!batch.find("weights")) batch.inputs.push_back({"weights", true});
  Array& weights = *batch.find("weights");
  const int64_t repeat = geometry.weight_repeat;
  auto* const each = static_cast<double*>(reserve(geometry.samples * 8));
  if (repeat) {
    each_element(weights, [&](int64_t i, double x) { std::fill_n(&each[i * repeat], repeat, x); });
  } else {
    std::fill_n(each, geometry.scored, 1);
  }
  std::fill(each + geometry.scored, each + geometry.samples, 0);
  weights.data = each, weights.dtype = MXM_FLOAT64, weights.shape = {1, {geometry.samples}};
  transpose(weights, samples_, steps_);
  geometry.scored = geometry.samples, geometry.weight_repeat = 1;
}

Fault Prepared::as_given(const Description& info, Fault fault) const {
  if (is_ambiguous_) return {kAmbiguous};
  const bool is_value =
      fault.kind == kBadLabel || fault.kind == kBadPred || fault.kind == kBadInput;
  if (!is_value && fault.kind != kBadWeight) return fault;
  if (fault.kind != kBadInput) fault.input = fault.kind == kBadPred ? 1 : 0;
  const std::string_view name = info.inputs[fault.input].name;
  if (is_value && std::count(mapped_.begin(), mapped_.end(), name) && fault.value <= kFirstStray) {
    fault.kind = kStray;
    read(given_[name], int64_t(kFirstStray - fault.value), 1, &fault.value);
  }
  fault.row =
      given_row(definition_, name, fault.row, {geometry.samples, samples_, steps_}, steps_first_);
  return fault;
}

}  // namespace mxm
