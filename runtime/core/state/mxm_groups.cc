#include "mxm_groups.h"

#include <cmath>
#include <numeric>

#include "mxm_error.h"
#include "mxm_interpreter.h"
#include "mxm_words.h"

namespace mxm {
namespace {

// With `samplewise`, the header is followed by the number of entries, the number of those without
// a value and, for each number of the value, its weighted sum and its weight.
enum Mean : uint8_t { kEntries = kHeaderSize, kWithoutValue, kFirstSum };

constexpr int64_t kBlockCells = 16 << 10;

constexpr Slot kSums{SlotKind::kSum, false, false};
const Kernel kOnlySums{Layout::kValues, false, {}, {}, &kSums, 1}, kNoSlots{};

int64_t product(const std::vector<int64_t>& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

// A header for all, then each group's state. A kept sample also keeps its group's number.
StatePlan copies_of(const std::shared_ptr<const StatePlan>& group, int64_t copies) {
  StatePlan plan = *group;
  plan.kernel = &kNoSlots, plan.group = group, plan.copies = copies;
  plan.size = plan.compact_size = plan.start_of(copies), plan.scattered_slots = 0;
  if (plan.kept_width) plan.kept_width += plan.kept_widths.emplace_back(1);
  return plan;
}

std::vector<Kept> kept_by_group(const StatePlan& plan, const Kept& kept) {
  if (!plan.kept_width) return {};
  const std::vector<int64_t>& widths = plan.group->kept_widths;
  std::vector<Samples> groups(plan.copies, {0, std::vector<Numbers>(widths.size())});
  const int64_t weights = weights_in(kept);
  for (const auto& part : kept) {
    for (int64_t i = 0; i < part->count; ++i) {
      Samples& own = groups[size_t(part->slots.back()[i])];
      ++own.count;
      put_weights(*part, i, weights, std::back_inserter(own.weights));
      for (size_t k = 0; k < widths.size(); ++k) {
        for (int64_t j = i * widths[k]; j < (i + 1) * widths[k]; ++j) {
          own.slots[k].push_back(part->slots[k][j]);
        }
      }
    }
  }
  std::vector<Kept> found;
  found.reserve(groups.size());
  for (Samples& own : groups) found.push_back({std::make_shared<Samples>(std::move(own))});
  return found;
}

// The mean of each run of `columns` values, less those of groups without samples.
Value mean_of_columns(const Value& each, const std::vector<double>& counts, int64_t columns,
                      const Value* variance) {
  Value means = Value::array({}, each.shape);
  means.shape[0] /= columns;
  const size_t width = each.cells.size() / counts.size();
  for (size_t first = 0; first < counts.size(); first += columns) {
    for (size_t i = 0; i < width; ++i) {
      double sum = 0, count = 0, weighted = 0, weight = 0;
      for (size_t c = first; c < first + columns; ++c) {
        if (counts[c] == 0) continue;
        const double x = each.cells[c * width + i], share = variance ? variance->cells[c] : 0;
        sum += x, count += 1, weighted += share * x, weight += share;
      }
      means.cells.push_back(weight == 0 ? sum / count : weighted / weight);
    }
  }
  return means;
}

// Each output, with a first dimension for the first `entries` runs of columns among the groups.
std::vector<Value> values_of(const Definition& definition, const StatePlan& plan,
                             const double* cells, const Kept& kept, int64_t entries,
                             bool single_rows) {
  const Multioutput mode = definition.options.multioutput;
  const int64_t columns = definition.info->columns(plan.sizes), count = entries * columns;
  std::vector<Value> outputs = value_of_each(definition, *plan.group, cells + kHeaderSize,
                                             kept_by_group(plan, kept), count, single_rows);
  std::vector<double> counts(count);
  for (int64_t g = 0; g < count; ++g) {
    const double* own = cells + plan.start_of(g);
    counts[g] = own[kSamples];
    if (own[kSamples] > 0 && own[kNans] == 0) continue;
    for (Value& output : outputs) {
      const auto width = int64_t(output.cells.size()) / count;
      std::fill_n(output.cells.begin() + g * width, width, kNaN);
    }
  }
  if (!definition.info->column_axis) return outputs;
  Value variance;
  if (mode == Multioutput::kVarianceWeighted) variance = outputs.back(), outputs.pop_back();
  for (Value& output : outputs) {
    if (mode == Multioutput::kRawValues) {
      output.shape[0] = columns;
      output.shape.insert(output.shape.begin(), entries);
    } else {
      output = mean_of_columns(output, counts, columns, variance.kind ? &variance : nullptr);
    }
  }
  return outputs;
}

std::vector<Value> value_of_columns(const Definition& definition, const StatePlan& plan,
                                    const State& state) {
  std::vector<Value> outputs =
      values_of(definition, plan, state.cells.data(), state.kept, 1, false);
  for (Value& output : outputs) output.shape.erase(output.shape.begin());
  return outputs;
}

void check_size(const Definition& definition, double cells) {
  if (cells <= double(kMaxStateSize)) return;
  refuse(definition.info->name, ": the state would hold more than ", kMaxStateSize,
         " numbers; use fewer outputs");
}

}  // namespace

void lay_out_groups(const Definition& definition, StatePlan& plan) {
  const int64_t columns = definition.info->columns(plan.sizes);
  check_size(definition, double(columns) * double(plan.size));
  plan = copies_of(std::make_shared<StatePlan>(plan), columns);
  if (!definition.options.samplewise) return;
  int64_t size = kFirstSum;
  for (const Value& output : value_of_columns(definition, plan, {plan.blank()})) {
    size += 2 * product(plan.value_shapes.emplace_back(output.shape));
  }
  check_size(definition, double(size));
  plan.kernel = &kOnlySums, plan.offsets = {kHeaderSize}, plan.size = plan.compact_size = size;
  plan.copies = plan.kept_width = 0, plan.kept_widths.clear();
}

Collector::Collector(const Definition& definition, const StatePlan& plan, const Geometry& geometry,
                     Partial& out)
    : definition_(definition),
      plan_(plan),
      single_rows_(geometry.entry_size == geometry.steps),
      columns_(definition.info->columns(plan.sizes)),
      out_(out) {
  if (!definition.options.samplewise) return;
  const int64_t room = plan.group->kept_width ? 1 : kBlockCells / (columns_ * plan.group->size);
  const int64_t entries = std::clamp<int64_t>(room, 1, geometry.samples / geometry.entry_size);
  block_plan_ = std::make_unique<StatePlan>(copies_of(plan.group, entries * columns_));
}

void Collector::add(const Place& place, const Partial& scored) {
  if (scored.cells[kSamples] == 0) return;
  int64_t group = place.column;
  if (block_plan_) {
    if ((place.entry - first_) * columns_ >= block_plan_->copies) flush();
    if (weights_.empty()) first_ = place.entry, block_plan_->clear(block_, false);
    weights_.resize(place.entry - first_ + 1);
    weights_.back() = place.weight;
    group += (place.entry - first_) * columns_;
  }
  for (const Header count : {kSamples, kNans}) out_.cells[count] += scored.cells[count];
  Partial& into = block_plan_ ? block_ : out_;
  plan_.group->merge(&into.cells[plan_.start_of(group)], scored);
  for (const auto& samples : scored.kept) {
    const auto numbered = std::make_shared<Samples>(*samples);
    const std::vector<double> numbers(samples->count, double(group));
    numbered->slots.emplace_back().append(numbers.data(), samples->count);
    append(into.kept, {numbered});
  }
}

void Collector::flush() {
  if (weights_.empty() || !block_plan_) return;
  const std::vector<Value> outputs = values_of(definition_, *block_plan_, block_.cells.data(),
                                               block_.kept, int64_t(weights_.size()), single_rows_);
  for (size_t entry = 0; entry < weights_.size(); ++entry) {
    const double weight = weights_[entry];
    if (weight == 0) continue;
    bool has_value = false;
    double* sums = &out_.cells[kFirstSum];
    for (const Value& output : outputs) {
      const size_t width = output.cells.size() / weights_.size();
      for (size_t i = 0; i < width; ++i, sums += 2) {
        const double x = output.cells[entry * width + i];
        if (!std::isnan(x)) sums[0] += weight * x, sums[1] += weight, has_value = true;
      }
    }
    out_.cells[kEntries] += 1, out_.cells[kWithoutValue] += !has_value;
  }
  weights_.clear();
}

std::vector<Value> grouped_value(const Definition& definition, const StatePlan& plan,
                                 const State& state) {
  if (!definition.options.samplewise) return value_of_columns(definition, plan, state);
  std::vector<Value> outputs;
  const double* sums = &state.cells[kFirstSum];
  for (const std::vector<int64_t>& shape : plan.value_shapes) {
    std::vector<double> means(product(shape));
    for (double& mean : means) mean = state.cells[kNans] > 0 ? kNaN : sums[0] / sums[1], sums += 2;
    outputs.push_back(Value::array(std::move(means), shape));
  }
  return outputs;
}

void warn_of_entries(const Definition& definition, const State& state, const std::string& name) {
  const std::vector<double>& cells = state.cells;
  if (!definition.options.samplewise || cells[kNans] > 0 || cells[kWithoutValue] == 0) return;
  warn("other", name + " leaves " + show(cells[kWithoutValue], 16) + " of " +
                    show(cells[kEntries], 16) + " entries out of its mean, as their own value " +
                    "is NaN; without samplewise, their samples would count");
}

bool adds_up(const StatePlan& plan, const State& state) {
  std::vector<double> counts(plan.copies);
  for (int64_t g = 0; g < plan.copies; ++g) counts[g] = state.cells[plan.start_of(g) + kSamples];
  for (const auto& part : state.kept) {
    for (int64_t i = 0; i < part->count; ++i) {
      const double group = part->slots.back()[i];
      if (!(group >= 0 && group < double(plan.copies))) return false;
      counts[size_t(group)] -= 1;
    }
  }
  return std::count(counts.begin(), counts.end(), 0) == plan.copies;
}

}  // namespace mxm
