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

const Value& variant_of(const mxm_catalogue& source, const std::string& metric,
                        const Value& arguments) {
  const Value& entry = source.entry(metric);
  const Value& params = entry["params"];
  std::vector<std::string> flags;
  for (const std::string& name : params.keys) {
    const Value& given = arguments[name];
    if (!params[name].has("selects") || given.is_text(unselected(params[name]).text)) continue;
    if (given.kind == MXM_TEXT) flags.push_back(name + "=" + given.text);
    if (given.number != 0) flags.push_back(name);
  }
  const Value& variant = entry["variants"][join(flags, " ")];
  return variant.kind ? variant : entry;
}

// Those of the list or map under `key`.
std::vector<Value>& items_of(Value& map, std::string_view key) {
  return map.items.at(std::find(map.keys.begin(), map.keys.end(), key) - map.keys.begin()).items;
}

Value completed(const Value& variant, const Value& plain) {
  Value whole = Value::map();
  for (const std::string& key : plain.keys) {
    if (key != "variants" && !variant.has(key)) whole.set(key, plain[key]);
  }
  for (const std::string& key : variant.keys) {
    if (variant[key].kind) whole.set(key, variant[key]);
  }
  return whole;
}

}  // namespace

void complete_variants(Value& catalogue) {
  if (!catalogue.has("metrics")) return;
  for (Value& entry : items_of(catalogue, "metrics")) {
    if (!entry.has("variants")) continue;
    for (Value& variant : items_of(entry, "variants")) variant = completed(variant, entry);
  }
}

Description::Description(const mxm_catalogue& source, const std::string& metric,
                         const Value& arguments)
    : catalogue(source),
      entry(variant_of(source, metric, arguments)),
      name(entry["name"].text.c_str()),
      accepts_indices(entry["accepts_indices"].number != 0),
      accepts_two_columns(entry["accepts_two_columns"].number != 0),
      needs_classes(entry["needs_classes"].number != 0) {
  for (const Value& axis : entry["order"].items) axes.push_back(axis.text);
  if (axes.empty()) {
    axes = {"sample", "step", "class"};
    axes.insert(axes.end(), entry["axes"].keys.begin(), entry["axes"].keys.end());
  }
  const Value& given = entry["inputs"];
  for (const std::string& key : given.keys) {
    const Value& own = given[key];
    Input& input = inputs.emplace_back(Input{
        key, {}, domain_of(own), own["kind"].is_text("class_index"), own["predicted"].number != 0});
    for (size_t d = 1; d < own["axes"].items.size(); ++d) {
      input.axes.push_back(axis_named(axes, own["axes"].items[d].text));
      if (sized(*input.axes.back()) < 0) sized_axes.push_back(*input.axes.back());
    }
  }
  fixes[0] = entry["fixes_classes"].number != 0;
  for (const Value& axis : entry["fixed_axes"].items) fixes.at(sized(axis.text)) = true;
  if (const Value& mode = arguments["multioutput"];
      entry.has("takes_multioutput") && mode.kind && !mode.is_text("pooled")) {
    column_axis = int(sized_axes.size());
    sized_axes.emplace_back("multioutput");
    fixes.at(column_axis) = true;
  }
  for (const auto& [key, own] : {std::pair("program", &program), std::pair("masked", &masked)}) {
    if (entry.has(key)) own->emplace(Program{entry[key], {entry[key]["nodes"], axes}});
  }
  for (const Value& slot : entry["slots"].items) {
    const auto kind =
        one_of<SlotKind>(slot["kind"], {"sum", "max", "min", "moments", "per_batch", "keep"});
    const std::vector<Value>& own = slot["axes"].items;
    slots_.push_back({kind, !program && !own.empty() && own[0].is_text("class"), false});
  }
  const Value& reads = entry["reads"];
  read_column_.kind = reads.is_text("rows") ? ColumnKind::kScreen : ColumnKind::kPick;
  checks.layout =
      one_of<Layout>(entry["layout"], {"values", "classes", "rows", "sequences", "axes"});
  checks.has_label = given.has("label");
  checks.label = domain_of(given["label"]);
  checks.pred = domain_of(given["pred"]);
  checks.slots = slots_.data();
  checks.slot_count = int(slots_.size());
  checks.columns = &read_column_;
  checks.column_count = reads.kind != MXM_NONE;
  checks.checked_column = checks.column_count - 1;
  checks.reads_rows = checks.layout != Layout::kValues;
  formulas = source.formulas ? source.formulas(metric) : interpret(*this);
}

int Description::sized(std::string_view axis) const {
  const auto found = std::find(sized_axes.begin(), sized_axes.end(), axis);
  return found == sized_axes.end() ? -1 : int(found - sized_axes.begin());
}

Sizes Description::fixed(Sizes sizes) const {
  for (size_t k = 0; k < sizes.size(); ++k) sizes[k] *= fixes[k];
  return sizes;
}

bool Description::lays_out(const Sizes& sizes) const {
  return std::equal(fixes.begin(), fixes.end(), sizes.begin(),
                    [](bool is_fixed, int64_t size) { return !is_fixed || size != 0; });
}

int Description::position(const char* list, const std::string& wanted) const {
  const std::vector<std::string>& keys = entry[list].keys;
  const auto found = std::find(keys.begin(), keys.end(), wanted);
  if (found == keys.end()) refuse(name, " has no ", show(wanted), " among its ", list);
  return int(found - keys.begin());
}

}  // namespace mxm
