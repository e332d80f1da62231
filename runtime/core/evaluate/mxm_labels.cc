#include "mxm_labels.h"

#include <cmath>
#include <set>

#include "mxm_rounding.h"

namespace mxm {
namespace {

// More than this many are no classes, but the inputs of a regression or scores.
constexpr size_t kMostClasses = 1 << 20;

// Adds the values of `array` to `found`. False if one is not whole, or there are too many.
bool add_values(const Array& array, const Options& options, std::set<double>& found) {
  const double ignored =
      options.has_ignore_label ? as_stored(options.ignore_label, array.dtype) : kNaN;
  std::array<double, 1024> recent;
  recent.fill(kNaN);
  bool are_classes = true;
  each_number(array, [&](int64_t, double x) {
    if (!(std::fabs(x) <= kLargestWhole)) return true;
    double& seen = recent[uint64_t(int64_t(x)) % recent.size()];
    if (seen == x) return true;
    seen = x;
    if (x == ignored) return true;
    found.insert(x + 0.0);
    return are_classes = x == std::floor(x) && found.size() <= kMostClasses;
  });
  return are_classes;
}

}  // namespace

Value suggest_classes(const Definition& definition, const Batch& batch) {
  const Description& info = *definition.info;
  const Options& options = definition.options;
  if (!info.entry["takes_classes"].is_text("values") || options.classes || options.num_classes ||
      info.checks.layout == Layout::kAxes) {
    return {};
  }
  const Array& label = batch["label"];
  std::set<double> found;
  if (!label.present || !add_values(label, options, found) || found.empty()) return {};
  size_t columns = info.inputs[0].is_index ? 0 : 2;
  for (const Array* pred : {&batch["pred"], &batch[":baseline"]}) {
    if (columns || !pred->present) break;
    if (pred->shape.size() != label.shape.size()) {
      columns = pred->shape.size() / label.shape.size();
    } else if (is_second_of_two(definition, label, *pred)) {
      columns = 2;
    } else if (!add_values(*pred, options, found)) {
      return {};
    }
  }
  const bool are_positions =
      *found.begin() >= 0 && *found.rbegin() < double(columns ? columns : found.size());
  if (columns && (are_positions || found.size() != columns)) return {};
  if (*found.begin() >= 0 && *found.rbegin() <= 1) found = {0, 1};
  Value classes = Value::list();
  for (const double value : found) classes.items.emplace_back(int64_t(value));
  return classes;
}

bool is_second_of_two(const Definition& definition, const Array& label, const Array& pred) {
  const Description& info = *definition.info;
  if (info.checks.layout != Layout::kClasses || label.shape.size() != pred.shape.size() ||
      info.entry["inputs"]["pred"]["kind"].is_text("logits") || definition.options.has_axis ||
      pred.shape.size() != pred.shape.dims[0]) {
    return false;
  }
  bool is_inside = true, has_fraction = false;
  each_number(pred, [&](int64_t, double x) {
    has_fraction |= x * (1 - x) > 0;
    return is_inside = !(x * (1 - x) < 0);
  });
  return is_inside && has_fraction;
}

}  // namespace mxm
