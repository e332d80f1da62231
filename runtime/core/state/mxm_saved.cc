#include "mxm_saved.h"

#include <cmath>

#include "mxm_encoding.h"
#include "mxm_words.h"

namespace mxm {
namespace {

// One single metric's part of a state.
struct Part {
  Accumulator* into;
  int64_t classes;
  std::vector<double> local, earlier;
  std::shared_ptr<const StatePlan> plan;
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
  for (const std::string& name : definition.info->entry["params"].keys) {
    saved.set(name, definition.arguments[name]);
  }
  saved.set("ignore_label", definition.arguments["ignore_label"]);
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

void check_arguments(const Definition& definition, const Value& saved) {
  const Value own = saved_arguments(definition);
  for (const std::string& name : saved.keys) {
    if (!own.has(name)) damaged(definition.info->name, " has no argument ", show(name));
  }
  for (const std::string& name : own.keys) {
    const Value& mine = own[name];
    Value theirs = saved[name];
    if (theirs.kind == MXM_TEXT && mine.kind != MXM_TEXT && mine.kind != MXM_FLAG) {
      theirs = Value::vector(numbers(theirs, name));
      if (theirs.cells.size() == 1) theirs = Value(theirs.cells[0]);
    }
    if (!same_argument(theirs, mine)) {
      fail(MXM_BAD_STATE, "the state was saved with ", name, "=", show(theirs), ", but this ",
           definition.info->name, " has ", name, "=", show(mine));
    }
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
  if (field(state, "formula", MXM_TEXT).text != info.entry["formula"].text) {
    fail(MXM_BAD_STATE, "the formula of ", info.name, " has changed since the state was saved");
  }
  check_arguments(definition, field(state, "arguments", MXM_MAP));
  parts.push_back({&metric.only(), count(state, "classes"), numbers(state["local"], "local"),
                   numbers(state["earlier"], "earlier"), nullptr});
}

// Null for a state that awaits its number of classes. It needs the lock.
std::shared_ptr<const StatePlan> plan_of(const Part& part, bool replace) {
  const Definition& definition = part.into->definition;
  const char* name = definition.info->name;
  if (!definition.info->fixes_classes) {
    if (part.classes) damaged(name, " keeps no classes");
    return part.into->plan();
  }
  if (!part.classes) return nullptr;
  const int64_t own = replace ? definition.options.num_classes : part.into->bound_classes();
  if (own && own != part.classes) {
    fail(MXM_BAD_STATE, "the state has ", part.classes, " classes, but this ", name, " has ", own);
  }
  if (own) return part.into->plan();
  try {
    definition.check_requirements(part.classes);
    return std::make_shared<StatePlan>(definition, part.classes);
  } catch (const Error& error) {
    fail(MXM_BAD_STATE, "the state has ", part.classes, " classes: ", error.message);
  }
}

void check_cells(const std::vector<double>& cells, int64_t size) {
  if (int64_t(cells.size()) != size)
    damaged("it has ", int64_t(cells.size()), " numbers, not ", size);
  if (size &&
      !(is_count(cells[kSamples]) && is_count(cells[kNans]) && cells[kNans] <= cells[kSamples])) {
    damaged("its count of samples is impossible");
  }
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
  state.set("classes", single.plan() ? single.plan()->classes : int64_t{0});
  state.set("local", Value::vector(single.state(MXM_LOCAL)));
  state.set("earlier", Value::vector(single.state(MXM_EARLIER)));
  return state;
}

void restore(const mxm_metric& metric, const Value& state, bool replace) {
  std::vector<Part> parts;
  take_apart(metric, state, parts);
  const Lock lock = lock_accumulators();
  for (Part& part : parts) {
    part.plan = plan_of(part, replace);
    check_cells(part.local, part.plan ? part.plan->size : 0);
    check_cells(part.earlier, part.plan ? part.plan->size : 0);
    part.into->open(kHost);
  }
  // From here on nothing is allocated, so nothing fails.
  for (Part& part : parts) {
    if (replace) part.into->reset();
    if (part.plan) part.into->add_state(part.plan, std::move(part.local), std::move(part.earlier));
  }
}

}  // namespace mxm
