#include "mxm_description.h"

#include <algorithm>

#include "mxm_error.h"
#include "mxm_interpreter.h"
#include "mxm_words.h"

const mxm::Value& mxm_catalogue::entry(const std::string& metric) const {
  const mxm::Value& found = data["metrics"][metric];
  if (!found.kind) mxm::refuse(data["package"].text, " has no metric named ", mxm::show(metric));
  return found;
}

namespace mxm {
namespace {

// The enumerator in the position that `word` has among `words`.
template <class Enum>
Enum one_of(const Value& word, std::initializer_list<const char*> words) {
  const auto found = std::find(words.begin(), words.end(), word.text);
  if (found == words.end()) refuse(show(word), " is not known to this release of mxmetrics");
  return Enum(found - words.begin());
}

Domain domain_of(const Value& input) {
  return {input["low"].kind ? input["low"].number : -kInf,
          input["high"].kind ? input["high"].number : kInf, input["low_open"].number != 0,
          input["whole"].number != 0, input["text"].text.c_str()};
}

}  // namespace

Description::Description(const mxm_catalogue& source, const std::string& metric)
    : catalogue(source),
      entry(source.entry(metric)),
      inputs(entry["inputs"]),
      name(entry["name"].text.c_str()),
      accepts_indices(entry["accepts_indices"].number != 0),
      accepts_two_columns(entry["accepts_two_columns"].number != 0),
      needs_classes(entry["needs_classes"].number != 0),
      fixes_classes(entry["fixes_classes"].number != 0) {
  for (const Value& slot : entry["slots"].items) {
    const auto kind = one_of<SlotKind>(slot["kind"], {"sum", "max", "min", "moments", "per_batch"});
    const std::vector<Value>& axes = slot["axes"].items;
    slots_.push_back({kind, !axes.empty() && axes[0].is_text("class"), false});
  }
  const Value& reads = entry["reads"];
  read_column_.kind = reads.is_text("rows") ? ColumnKind::kScreen : ColumnKind::kPick;
  checks.layout = one_of<Layout>(entry["layout"], {"values", "classes", "rows", "sequences"});
  checks.has_label = inputs.has("label");
  checks.label = domain_of(inputs["label"]);
  checks.pred = domain_of(inputs["pred"]);
  checks.slots = slots_.data();
  checks.slot_count = int(slots_.size());
  checks.columns = &read_column_;
  checks.column_count = reads.kind != MXM_NONE;
  checks.checked_column = checks.column_count - 1;
  checks.reads_rows = checks.layout != Layout::kValues;
  formulas = source.formulas ? source.formulas(metric) : interpret(*this);
}

int Description::position(const char* list, const std::string& wanted) const {
  const std::vector<std::string>& keys = entry[list].keys;
  const auto found = std::find(keys.begin(), keys.end(), wanted);
  if (found == keys.end()) refuse(name, " has no ", show(wanted), " among its ", list);
  return int(found - keys.begin());
}

}  // namespace mxm
