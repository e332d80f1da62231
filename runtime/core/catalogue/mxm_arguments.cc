#include "mxm_arguments.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "mxm_error.h"
#include "mxm_words.h"

namespace mxm {
namespace {

[[noreturn]] void must_be(mxm_status status, const std::string& name, const std::string& wanted,
                          const Value& given) {
  fail(status, name, " must be ", wanted, ", not ", show(given));
}

double number(const std::string& name, const Value& value) {
  if (value.cells.size() == 1) return value.cells[0];
  if (!value.is_number()) must_be(MXM_WRONG_TYPE, name, "a number", value);
  return value.number;
}

double bounded(const std::string& name, double value, double low, double high) {
  if (std::isnan(value)) refuse(name, " must not be NaN");
  if (value < low) must_be(MXM_REFUSED, name, "at least " + show(low, 16), value);
  if (value > high) must_be(MXM_REFUSED, name, "at most " + show(high, 16), value);
  return value;
}

int64_t choice(const std::string& name, const Value& value, const std::vector<Value>& choices) {
  std::vector<std::string> shown;
  for (const Value& each : choices) {
    // scikit-learn spells the choice "none" as None.
    if (value.kind ? value.is_text(each.text) : each.text == "none") return &each - choices.data();
    shown.push_back(show(each));
  }
  must_be(MXM_REFUSED, name, "one of " + join(shown), value);
}

Value array(const std::string& name, const Value& value, const std::vector<Value>& axes) {
  std::vector<std::string> names(axes.size());
  std::transform(axes.begin(), axes.end(), names.begin(), [](auto& axis) { return axis.text; });
  const std::string wanted = "an array of numbers with the axes (" + join(names) + ")";
  Value found = value.as_array();
  if (!found.kind) must_be(MXM_WRONG_TYPE, name, wanted, value);
  // R has no number that is not also a vector.
  if (found.shape.empty()) found.shape = {1};
  if (found.shape.size() != axes.size() || found.cells.empty()) {
    must_be(MXM_REFUSED, name, wanted, value);
  }
  return found;
}

// The argument in its own type, and the number that stands for it in kernels.
std::pair<Value, double> param(const std::string& name, const Value& kind, const Value& value) {
  const double low = kind.has("min") ? kind["min"].number : -kInf;
  const double high = kind.has("max") ? kind["max"].number : kInf;
  const std::string& type = kind["type"].text;
  if (type == "int") return {whole(name, value, low, high), number(name, value)};
  if (type == "float") return {bounded(name, number(name, value), low, high), number(name, value)};
  if (type == "bool") {
    const std::string wanted = show(Value(true)) + " or " + show(Value(false));
    if (value.kind != MXM_FLAG) must_be(MXM_WRONG_TYPE, name, wanted, value);
    return {value, value.number};
  }
  if (type == "choice") {
    const int64_t position = choice(name, value, kind["choices"].items);
    return {kind["choices"].items[position], double(position)};
  }
  const Value found = array(name, value, kind["axes"].items);
  for (const double cell : found.cells) bounded(name, cell, low, high);
  return {found, double(found.cells.size())};
}

Value read_context(const Value& context, Options& options) {
  if (!context.kind || context.is_text("pred")) return "pred";
  options.compute = context.is_text("label") ? Compute::kOnLabel : Compute::kOnDevice;
  if (options.compute == Compute::kOnLabel) return context;
  const std::string given = context.is_text("cpu") ? "cpu(0)" : context.text;
  const std::string type = given.substr(0, given.find('('));
  char digits[10] = "";
  std::sscanf(given.c_str() + type.size(), "(%9[0-9])", digits);
  // Pinned and shared memory are plain host memory to us.
  const bool on_host = type == "cpu" || type == "cpu_pinned" || type == "cpu_shared";
  if ((!on_host && type != "gpu") || !*digits || given != type + "(" + digits + ")") {
    must_be(MXM_REFUSED, "context", "'pred', 'label', 'cpu' or a context such as 'cpu(1)'",
            context);
  }
  options.device = {on_host ? kCpu : kGpu, std::stoi(digits)};
  return name_of(options.device);
}

Value read_sync(const Value& sync, Options& options) {
  if (sync.kind == MXM_TEXT && sync.text != "lazy" && sync.text != "eager") {
    must_be(MXM_REFUSED, "sync", "'lazy', 'eager' or a number of updates", sync);
  }
  options.sync =
      !sync.kind || sync.kind == MXM_TEXT ? sync.text == "eager" : whole("sync", sync, 1);
  return options.sync > 1 ? Value(options.sync) : Value(options.sync ? "eager" : "lazy");
}

void read_groups(const Value& entry, const Value& given, Options& options, Value& arguments) {
  if (entry.has("takes_multioutput")) {
    std::vector<Value> modes{"pooled", "raw_values", "uniform_average"};
    if (entry.has("variance")) modes.emplace_back("variance_weighted");
    const Value& mode = given["multioutput"];
    if (mode.kind) options.multioutput = Multioutput(1 + choice("multioutput", mode, modes));
    arguments.set("multioutput", mode);
  }
  if (entry.has("takes_samplewise")) {
    const Value& flag = given["samplewise"];
    if (flag.kind)
      options.samplewise = param("samplewise", Value::map({{"type", "bool"}}), flag).second;
    arguments.set("samplewise", options.samplewise);
  }
}

void read_time_major(const Value& given, Options& options, Value& arguments) {
  if (given.kind && given.kind != MXM_FLAG && !given.is_text("label") && !given.is_text("pred")) {
    const std::string flags = show(Value(true)) + " for both, or " + show(Value(false));
    must_be(MXM_REFUSED, "time_major", "'label', 'pred', " + flags, given);
  }
  const bool both = given.number != 0;
  options.time_major = {both || given.is_text("label"), both || given.is_text("pred")};
  if (!options.time_major) return;
  arguments.set("time_major", given);
  options.preparation += "time_major " + show(given);
}

// After num_classes and ignore_label, which it changes.
void read_classes(const Description& info, const Value& given, Options& options, Value& arguments) {
  const auto classes = std::make_shared<Classes>(given["classes"]);
  options.classes = classes;
  arguments.set("classes", classes->values);
  const bool names_columns = info.entry["takes_classes"].is_text("columns");
  const bool is_binary = !names_columns && !info.inputs[0].is_index;
  if (is_binary && classes->count() != 2) {
    must_be(MXM_REFUSED, "classes", "the negative class and then the positive", classes->values);
  }
  if (!is_binary && arguments.has("num_classes")) {
    if (options.num_classes && options.num_classes != classes->count()) {
      refuse("classes has ", classes->count(), " entries, but num_classes is ",
             options.num_classes);
    }
    options.num_classes = classes->count();
  }
  const Value ignored = arguments["ignore_label"];
  const bool is_text = ignored.kind == MXM_TEXT;
  if (is_text && (names_columns || !classes->are_text())) {
    must_be(MXM_WRONG_TYPE, "ignore_label", "a number, as the labels are", ignored);
  }
  if (is_text) options.ignore_label = classes->position_of(ignored);
  // Positions need no more than the usual checks, if those know how many there are.
  if (names_columns || (classes->are_positions() && (is_binary || options.num_classes))) return;
  const Value number = options.has_ignore_label ? Value(options.ignore_label) : Value();
  classes->tabulate(number);
  if (number.kind) options.ignore_label = classes->position_of(number);
  options.mapping = classes.get();
  options.maps_decisions =
      is_binary && info.entry["inputs"]["pred"]["kind"].is_text("probabilities");
  options.preparation +=
      classes->digest() + show(number.number, 17) + text(int64_t{options.maps_decisions});
}

// `{top_k}` stands for that parameter's value, and any other brace is text.
std::string filled_in(const std::string& pattern, const Value& kinds, const Value& arguments) {
  std::string name;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const size_t end = pattern[at] == '{' ? pattern.find('}', at) : pattern.npos;
    const std::string key = end == pattern.npos ? "" : pattern.substr(at + 1, end - at - 1);
    if (!kinds.has(key)) {
      name += pattern[at];
      continue;
    }
    const Value& value = arguments[key];
    if (value.kind == MXM_FLAG) name += value.number ? "True" : "False";
    name +=
        value.is_number() ? show(value.number, value.kind == MXM_INTEGER ? 16 : 15) : value.text;
    at = end;
  }
  return name;
}

}  // namespace

int64_t whole(const std::string& name, const Value& value, double low, double high) {
  const double given = number(name, value);
  if (!std::isfinite(given) || given != std::floor(given)) {
    must_be(MXM_REFUSED, name, "a whole number", value);
  }
  return int64_t(
      bounded(name, given, std::max(low, -kLargestWhole), std::min(high, kLargestWhole)));
}

std::string name_of(Device device) {
  return (device.type == kGpu ? "gpu(" : "cpu(") + text(device.id) + ")";
}

bool same_argument(const Value& first, const Value& second) {
  const Value a = first.as_array(), b = second.as_array();
  if (!a.kind || !b.kind) {
    return first.kind == second.kind && first.number == second.number &&
           first.text == second.text &&
           std::equal(first.items.begin(), first.items.end(), second.items.begin(),
                      second.items.end(), same_argument);
  }
  return std::equal(a.cells.begin(), a.cells.end(), b.cells.begin(), b.cells.end(),
                    [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

Settings::Settings(const Description& description, const Value& given) {
  const Value& kinds = description.entry["params"];
  for (const std::string& name : kinds.keys) {
    // What an earlier release stored has no flag for a variant that came later.
    const bool is_unset = kinds[name].has("selects") && !given.has(name);
    auto [value, packed] =
        param(name, kinds[name], is_unset ? unselected(kinds[name]) : given[name]);
    arguments.set(name, std::move(value));
    params.push_back(packed);
  }
  for (const Value& value : arguments.items) {
    params.insert(params.end(), value.cells.begin(), value.cells.end());
  }
  const bool takes_classes = description.entry.has("takes_classes");
  if (takes_classes && given["ignore_label"].kind == MXM_TEXT) {
    if (!given["classes"].kind) {
      must_be(MXM_WRONG_TYPE, "ignore_label", "a number, unless classes are given as text",
              given["ignore_label"]);
    }
    options.has_ignore_label = true;
    arguments.set("ignore_label", given["ignore_label"]);
  } else if (description.checks.has_label) {
    options.has_ignore_label = given["ignore_label"].kind != MXM_NONE;
    if (options.has_ignore_label) {
      const double label = number("ignore_label", given["ignore_label"]);
      options.ignore_label = std::isnan(label) ? kNaN : label;  // R's NA has other bits.
    }
    arguments.set("ignore_label", options.has_ignore_label ? options.ignore_label : Value());
  }
  const Layout layout = description.checks.layout;
  if (layout != Layout::kValues && layout != Layout::kAxes) {
    const Value& axis = given["axis"];
    options.has_axis = axis.kind != MXM_NONE;
    if (axis.kind) options.axis = int(whole("axis", axis, -MXM_MAX_DIMS, MXM_MAX_DIMS - 1));
    arguments.set("axis", axis.kind ? int64_t{options.axis} : Value());
  }
  const auto has_classes = [](const Description::Input& input) {
    return std::any_of(input.axes.begin(), input.axes.end(), [](Axis a) { return *a == "class"; });
  };
  if (arguments.has("axis") ||
      std::any_of(description.inputs.begin(), description.inputs.end(), has_classes)) {
    const Value& classes = given["num_classes"];
    if (classes.kind) options.num_classes = whole("num_classes", classes, 1);
    arguments.set("num_classes", classes.kind ? options.num_classes : Value());
  }
  if (description.entry.has("takes_max_kept")) {
    const Value& limit = given["max_kept"];
    if (limit.kind) options.max_kept = whole("max_kept", limit, 1);
    arguments.set("max_kept", limit.kind ? options.max_kept : Value());
  }
  read_groups(description.entry, given, options, arguments);
  if (takes_classes && given["classes"].kind) read_classes(description, given, options, arguments);
  if (description.entry.has("takes_time_major")) {
    read_time_major(given["time_major"], options, arguments);
  }
  // An array with a class axis tells how many classes there will be.
  for (const std::string& name : kinds.keys) {
    const std::vector<Value>& axes = kinds[name]["axes"].items;
    if (axes.empty() || !axes[0].is_text("class")) continue;
    const int64_t rows = arguments[name].shape[0];
    if (!options.num_classes) options.num_classes = rows;
    // The spec's requirements see only how many numbers a matrix has.
    if (axes.size() > 1 && rows != options.num_classes) {
      refuse(name, " must have a row for each of the ", options.num_classes, " classes, not ",
             rows);
    }
  }
  arguments.set("context", read_context(given["context"], options));
  arguments.set("sync", read_sync(given["sync"], options));
  const Value& backend = given["backend"];
  options.fused = !backend.kind || choice("backend", backend, {"fused", "ndarray"}) == 0;
  arguments.set("backend", options.fused ? "fused" : "ndarray");

  const Value& name = given["name"];
  if (name.kind && name.kind != MXM_TEXT) must_be(MXM_WRONG_TYPE, "name", "text", name);
  display_name =
      name.kind ? name.text : filled_in(description.entry["display_name"].text, kinds, arguments);
}

}  // namespace mxm
