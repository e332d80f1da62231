#include "mxm_saved.h"

#include <cmath>

#include "mxm_encoding.h"
#include "mxm_groups.h"
#include "mxm_words.h"

namespace mxm {
namespace {

// One single metric's part of a state.
struct Part {
  Accumulator* into;
  Sizes sizes;
  State local, earlier;
  std::shared_ptr<const StatePlan> plan;
  int64_t weights;  // In the row of a kept sample.
};

template <class... Parts>
[[noreturn]] void damaged(const Parts&... why) {
  fail(MXM_BAD_STATE, "the state is damaged: ", why...);
}

const Value& field(const Value& state, const char* key, mxm_kind kind) {
  // R has one kind of empty list.
  const bool is_empty = state[key].kind == MXM_LIST && state[key].items.empty();
  if (state[key].kind != kind && !(is_empty && kind == MXM_MAP)) {
    damaged("'", key, "' is missing or of the wrong type");
  }
  return state[key];
}

bool is_count(double x) { return x >= 0 && x <= kLargestWhole && x == std::floor(x); }

int64_t count(const Value& state, const char* key) {
  const Value& value = state[key];
  if (!value.is_number() || !is_count(value.number) || value.number >= kLargestWhole) {
    damaged("'", key, "' is missing or not a whole number");
  }
  return int64_t(value.number);
}

// A file holds numbers as base64. Only the metric knows which texts those are.
std::vector<double> numbers(const Value& value, const std::string& key) {
  if (value.kind == MXM_TEXT) {
    auto decoded = from_base64(value.text);
    if (!decoded) damaged("'", key, "' is not base64 of float64");
    return std::move(*decoded);
  }
  Value array = value.as_array();
  if (!array.kind) damaged("'", key, "' is missing or not numbers");
  return std::move(array.cells);
}

// The arguments that the meaning of a state depends on.
Value saved_arguments(const Definition& definition) {
  Value saved = Value::map();
  const Value& kinds = definition.info->entry["params"];
  for (const std::string& name : kinds.keys) {
    // A flag that is not set is left out, as in states from before there was such a variant.
    const Value& value = definition.arguments[name];
    const bool is_unset =
        kinds[name].has("selects") && same_argument(value, unselected(kinds[name]));
    if (!is_unset) saved.set(name, value);
  }
  if (definition.options.classes) saved.set("classes", definition.options.classes->values);
  saved.set("ignore_label", definition.arguments["ignore_label"]);
  if (definition.info->column_axis) saved.set("multioutput", definition.arguments["multioutput"]);
  if (definition.options.samplewise) saved.set("samplewise", true);
  return saved;
}

void check_header(const Value& state, const std::string& metric) {
  if (state.kind != MXM_MAP) {
    fail(MXM_BAD_STATE, "expected the result of state_dict(), not ", show(state));
  }
  if (const int64_t format = count(state, "format"); format != kStateFormat) {
    fail(MXM_BAD_STATE, "the state has format ", format, ", but this release reads format ",
         kStateFormat);
  }
  if (const Value& found = field(state, "metric", MXM_TEXT); found.text != metric) {
    fail(MXM_BAD_STATE, "the state is of the metric ", show(found), ", not ", show(metric));
  }
}

[[noreturn]] void refuse_argument(const Definition& definition, const std::string& name,
                                  const Value& theirs) {
  fail(MXM_BAD_STATE, "the state was saved with ", name, "=", show(theirs), ", but this ",
       definition.info->name, " has ", name, "=", show(definition.arguments[name]));
}

void check_variant(const Definition& definition, const Value& saved) {
  const Value& kinds = definition.info->entry["params"];
  for (const std::string& name : kinds.keys) {
    if (!kinds[name].has("selects")) continue;
    const Value theirs = saved.has(name) ? saved[name] : unselected(kinds[name]);
    const Value& mine = definition.arguments[name];
    if (theirs.number != mine.number || theirs.text != mine.text) {
      refuse_argument(definition, name, theirs);
    }
  }
}

void check_arguments(const Definition& definition, const Value& saved) {
  Value own = saved_arguments(definition);
  if (definition.info->entry.has("takes_classes")) own.set("classes", own["classes"]);
  for (const auto& [name, unset] : {std::pair("multioutput", Value()), {"samplewise", false}}) {
    if (!definition.arguments.has(name) || saved.has(name) == own.has(name)) continue;
    refuse_argument(definition, name, saved.has(name) ? saved[name] : unset);
  }
  for (const std::string& name : saved.keys) {
    if (!own.has(name)) damaged(definition.info->name, " has no argument ", show(name));
  }
  for (const std::string& name : own.keys) {
    const Value& mine = own[name];
    Value theirs = saved[name];
    const bool is_text =
        mine.kind == MXM_TEXT || (name == "ignore_label" && !from_base64(theirs.text));
    if (theirs.kind == MXM_TEXT && !is_text && mine.kind != MXM_FLAG) {
      theirs = Value::vector(numbers(theirs, name));
      if (theirs.cells.size() == 1) theirs = Value(theirs.cells[0]);
    }
    if (!same_argument(theirs, mine)) refuse_argument(definition, name, theirs);
  }
}

void take_apart(const mxm_metric& metric, const Value& state, std::vector<Part>& parts) {
  if (metric.is_composite) {
    check_header(state, "composite");
    const std::vector<Value>& members = field(state, "members", MXM_LIST).items;
    if (members.size() != metric.members.size()) {
      fail(MXM_BAD_STATE, "the state has ", int64_t(members.size()), " members, but this has ",
           int64_t(metric.members.size()));
    }
    for (size_t i = 0; i < members.size(); ++i) take_apart(metric.members[i], members[i], parts);
    return;
  }
  const Definition& definition = metric.only().definition;
  const Description& info = *definition.info;
  check_header(state, info.name);
  check_variant(definition, state["arguments"]);
  if (field(state, "formula", MXM_TEXT).text != info.entry["formula"].text) {
    fail(MXM_BAD_STATE, "the formula of ", info.name, " has changed since the state was saved");
  }
  check_arguments(definition, field(state, "arguments", MXM_MAP));
  Sizes sizes{count(state, "classes")};
  if (sizes[0] && !info.fixes[0]) damaged(info.name, " keeps no classes");
  for (size_t k = 1; k < info.sized_axes.size(); ++k) {
    if (info.fixes[k]) sizes[k] = count(field(state, "sizes", MXM_MAP), info.sized_axes[k].c_str());
  }
  const bool weighs = state.has("entry_weights") && field(state, "entry_weights", MXM_FLAG).number;
  if (weighs && !info.entry.has("takes_entry_weights")) damaged(info.name, " weighs no entries");
  parts.push_back({&metric.only(),
                   sizes,
                   {numbers(state["local"], "local")},
                   {numbers(state["earlier"], "earlier")},
                   nullptr,
                   weighs ? sizes[0] : 1});
}

// Null for a state that awaits the sizes of a batch. It needs the lock.
std::shared_ptr<const StatePlan> plan_of(const Part& part, bool replace) {
  const Definition& definition = part.into->definition;
  const Description& info = *definition.info;
  if (!info.lays_out(part.sizes)) return nullptr;
  const std::string between = text(", but this ") + info.name + " has ";
  const int64_t classes = info.fixes[0] ? definition.options.num_classes : 0;
  if (classes && classes != part.sizes[0]) {
    fail(MXM_BAD_STATE, "the state has ", part.sizes[0], " classes", between, classes);
  }
  const std::shared_ptr<const StatePlan>& own = part.into->plan();
  if (own && own->fits(part.sizes)) return own;
  if (!replace && part.into->is_bound()) {
    fail(MXM_BAD_STATE, "the state has ", own->misfit(info, part.sizes, between.c_str()));
  }
  try {
    definition.check_requirements(part.sizes);
    return std::make_shared<StatePlan>(definition, part.sizes);
  } catch (const Error& error) {
    const std::string has = part.sizes[0] ? text(part.sizes[0]) + " classes" : "other sizes";
    fail(MXM_BAD_STATE, "the state has ", has, ": ", error.message);
  }
}

// Moves the rows of kept samples out of the cells, and returns how many samples it has.
double unpack(State& state, const StatePlan* plan, int64_t weights) {
  std::vector<double>& cells = state.cells;
  const int64_t fixed = plan ? plan->size : 0, size = int64_t(cells.size());
  const bool counts = fixed && size >= fixed;
  if (counts &&
      !(is_count(cells[kSamples]) && is_count(cells[kNans]) && cells[kNans] <= cells[kSamples])) {
    damaged("its count of samples is impossible");
  }
  const double samples = counts ? cells[kSamples] : 0;
  const int64_t row = plan && plan->kept_width ? plan->kept_width + weights : 0;
  if (const double wanted = double(fixed) + samples * double(row); double(size) != wanted) {
    damaged("it has ", size, " numbers, not ", show(wanted, 16));
  }
  if (!row) return samples;
  for (int64_t at = fixed; at < size; at += row) {
    double most = 0;
    for (int64_t k = at; k < at + weights; ++k) {
      if (!(cells[k] >= 0 && cells[k] < kInf)) damaged("a sample has the weight ", show(cells[k]));
      most = std::max(most, cells[k]);
    }
    if (most == 0) damaged("a sample has the weight 0");
  }
  state.kept = from_rows(cells.data() + fixed, int64_t(samples), weights, plan->kept_widths);
  cells = {cells.begin(), cells.begin() + fixed};
  if (plan->group && !adds_up(*plan, state))
    damaged("its outputs have other samples than they count");
  return samples;
}

Value packed(State state, const StatePlan* plan, int64_t weights) {
  if (plan) append_rows(state.kept, weights, plan->kept_widths, state.cells);
  return Value::vector(std::move(state.cells));
}

}  // namespace

Value state_of(const mxm_metric& metric) {
  Value state = Value::map({{"format", kStateFormat}, {"metric", "composite"}});
  if (metric.is_composite) {
    Value members = Value::list();
    for (const mxm_metric& member : metric.members) members.items.push_back(state_of(member));
    state.set("members", std::move(members));
    return state;
  }
  const Accumulator& single = metric.only();
  state.set("metric", single.definition.info->name);
  state.set("formula", single.definition.info->entry["formula"]);
  state.set("arguments", saved_arguments(single.definition));
  const Lock lock = lock_accumulators();
  const StatePlan* plan = single.plan().get();
  const Description& info = *single.definition.info;
  const Sizes sizes = plan ? plan->sizes : Sizes{};
  Value others = Value::map();
  for (size_t k = 1; k < info.sized_axes.size(); ++k) {
    if (info.fixes[k]) others.set(info.sized_axes[k], sizes[k]);
  }
  state.set("classes", sizes[0]);
  if (!others.items.empty()) state.set("sizes", std::move(others));
  State local = single.state(MXM_LOCAL), earlier = single.state(MXM_EARLIER);
  const bool weighs = has_entry_weights(local.kept) || has_entry_weights(earlier.kept);
  if (weighs) state.set("entry_weights", true);
  state.set("local", packed(std::move(local), plan, weighs ? sizes[0] : 1));
  state.set("earlier", packed(std::move(earlier), plan, weighs ? sizes[0] : 1));
  return state;
}

void restore(const mxm_metric& metric, const Value& state, bool replace) {
  std::vector<Part> parts;
  take_apart(metric, state, parts);
  const Lock lock = lock_accumulators();
  for (Part& part : parts) {
    part.plan = plan_of(part, replace);
    const double samples = unpack(part.local, part.plan.get(), part.weights) +
                           unpack(part.earlier, part.plan.get(), part.weights);
    const double replaced = replace ? part.into->count(MXM_GLOBAL, kSamples) : 0;
    if (const Definition& own = part.into->definition;
        part.plan && part.into->overflows(*part.plan, samples - replaced)) {
      fail(MXM_BAD_STATE, "with that state, ", own.info->name,
           " would keep more than max_kept = ", own.options.max_kept,
           " numbers; pass a larger max_kept");
    }
    part.into->open();
  }
  // From here on nothing is allocated, so nothing fails.
  for (Part& part : parts) {
    if (replace) part.into->reset();
    if (part.plan) part.into->add_state(part.plan, std::move(part.local), std::move(part.earlier));
  }
}

}  // namespace mxm
