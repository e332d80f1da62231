#include "mxm_advice.h"

#include <cmath>

#include "mxm_error.h"
#include "mxm_rounding.h"
#include "mxm_words.h"

namespace mxm {

std::string in_language(std::string text) {
  for (size_t at = 0; (at = text.find("=True", at)) != std::string::npos; ++at) {
    text.replace(at + 1, 4, show(Value(true)));
  }
  return text;
}

void Advice::watch(const Definition& definition, const Batch& batch, const Geometry& geometry) {
  const Description& info = *definition.info;
  const Shape& shape = batch["pred"].shape;
  const int64_t pooled = geometry.entry_size ? geometry.entry_size : shape.size();
  if (shape.ndim > 1 && geometry.form == kPredValues && shape.dims[shape.ndim - 1] > 1 &&
      !(seen_ & kColumns) && shape.dims[shape.ndim - 1] < pooled) {
    seen_ |= kColumns;
  }
  const Domain& domain = info.checks.label;
  if (!definition.options.has_ignore_label || !domain.whole || domain.high != 1) return;
  if (info.checks.layout == Layout::kRows && !geometry.masked) return;
  const Array& labels = batch["label"];
  const double ignored = as_stored(definition.options.ignore_label, labels.dtype);
  std::array<double, 256> piece{};
  int seen = seen_;
  for (int64_t at = 0; at < labels.shape.size() && ~seen & (kZero | kOne); at += piece.size()) {
    const int64_t count = std::min<int64_t>(piece.size(), labels.shape.size() - at);
    lanes().read(labels.element(at), labels.dtype, 1, count, piece.data(), false);
    for (int64_t i = 0; i < count; ++i) {
      const double x = piece[i];
      seen |= x == ignored || std::isnan(x) ? kIgnored : x == 0 ? kZero : x == 1 ? kOne : 0;
    }
  }
  seen_ |= seen;
}

void Advice::give(const Definition& definition, const std::string& name, const Value* conditions) {
  const Value& entry = definition.info->entry;
  const auto tell = [&](const std::string& advice) {
    const std::lock_guard<std::mutex> lock(telling_);
    if (told_.insert(advice).second) warn("misleading", name + ": " + in_language(advice));
  };
  for (const Value& warning : entry["warn"].items) {
    if (!conditions) break;
    const std::vector<double>& cells = conditions++->cells;
    const auto holds = [](double x) { return x != 0 && !std::isnan(x); };
    if (std::any_of(cells.begin(), cells.end(), holds)) tell(warning["say"].text);
  }
  const int seen = seen_;
  if (seen & kColumns && entry.has("relates_samples") && definition.arguments.has("multioutput") &&
      !definition.arguments["multioutput"].kind) {
    tell(
        "several columns were pooled, so differences between columns count as much as those "
        "within one; pass multioutput=\"uniform_average\" or \"raw_values\", or \"pooled\" to keep "
        "this value");
  }
  if (seen & kIgnored && !(seen & kZero) != !(seen & kOne)) {
    const bool has_rows = definition.info->checks.layout == Layout::kRows;
    tell("ignore_label=" + show(definition.arguments["ignore_label"]) +
         " has left one class only; if it is the other class, " +
         (has_rows ? "give the labels as 0 and 1"
                   : "pass both as classes instead, the positive one second"));
  }
}

}  // namespace mxm
