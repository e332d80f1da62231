#include "mxm_interpreter.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "mxm_blocks.h"
#include "mxm_definition.h"
#include "mxm_error.h"
#include "mxm_pieces.h"
#include "mxm_words.h"

namespace mxm {
namespace {

// The value of a state with more numbers is worked out in blocks or pieces.
constexpr int64_t kCachedCells = 64 << 10;

// What leaves read. There are cells only for values and per_batch slots.
struct Scope {
  const Definition& definition;
  const Sizes& sizes;
  const StatePlan* plan = nullptr;
  const double* cells = nullptr;
  const Kept* kept = nullptr;
  bool single_rows = false;
  int64_t states = 0;  // If there are several in a row, which then lie along the sample axis.
};

int index_of(const Value& reference) { return int(reference.number); }

Tensor positions(Axis axis, int64_t size) {
  Tensor all(Dims{{axis, size, 1}});
  std::iota(all.cells(), all.cells() + size, 0);
  return all;
}

class Interpreter final : public Formulas {
 public:
  explicit Interpreter(const Description& description)
      : info_(description), entry_(description.entry), graph_(entry_["nodes"], info_.axes) {}

  [[nodiscard]] const char* unmet(const Definition& definition, const Sizes& sizes) const override {
    const auto is_unknown = [&](const Value& axis) { return !sizes.at(info_.sized(axis.text)); };
    for (const Value& need : entry_["require"].items) {
      if (!sizes[0] && need["needs_classes"].number != 0) continue;
      if (std::any_of(need["needs"].items.begin(), need["needs"].items.end(), is_unknown)) continue;
      if (scalar(need["that"], {definition, sizes}) == 0) return need["else"].text.c_str();
    }
    return nullptr;
  }

  [[nodiscard]] std::vector<double> widths(const Definition& definition,
                                           const Sizes& sizes) const override {
    std::vector<double> found;
    for (const Value& slot : entry_["slots"].items) {
      double width = 1;
      for (size_t d = info_.checks.slots[found.size()].per_class; d < slot["axes"].items.size();
           ++d) {
        const double length = length_of(slot, d, {definition, sizes});
        width *= length >= 1 && length == std::floor(length) ? length : kNaN;
      }
      found.push_back(width);
    }
    return found;
  }

  [[nodiscard]] Value sizes(const Definition& definition, const Sizes& sizes) const override {
    Value found = Value::map();
    for (const std::string& axis : entry_["axes"].keys) {
      found.set(axis, size_of(axis, {definition, sizes}));
    }
    return found;
  }

  [[nodiscard]] double size_of(const std::string& axis, const Scope& scope) const {
    if (axis == "sample") return scope.cells[kSamples];
    const int sized = info_.sized(axis);
    return sized < 0 ? scalar(entry_["axes"][axis], scope) : double(scope.sizes[sized]);
  }

  void finish_batch(const Definition& definition, const StatePlan& plan, const Sizes& sizes,
                    double* state) const override {
    const std::vector<Value>& slots = entry_["slots"].items;
    for (size_t k = 0; k < slots.size(); ++k) {
      if (!slots[k].has("term")) continue;
      state[plan.offsets[k]] = scalar(slots[k]["term"], {definition, sizes, &plan, state});
    }
  }

  [[nodiscard]] std::vector<Value> value(const Definition& definition, const StatePlan& plan,
                                         const State& state) const override {
    const Scope scope{definition, plan.sizes, &plan, state.cells.data(), &state.kept};
    return evaluate(roots_of(scope), scope);
  }

  [[nodiscard]] std::vector<Value> value_of_each(Scope scope, const std::vector<Kept>& kept) const {
    std::vector<int> roots = roots_of(scope);
    if (scope.definition.options.multioutput == Multioutput::kVarianceWeighted) {
      roots.push_back(index_of(entry_["variance"]));
    }
    if (!entry_.has("sized_by_data")) return evaluate(roots, scope);
    // Each state's arrays have lengths of their own, so they cannot share a tensor.
    const int64_t count = std::exchange(scope.states, 0);
    std::vector<Value> all(roots.size());
    for (int64_t g = 0; g < count; ++g, scope.cells += scope.plan->size) {
      if (!kept.empty()) scope.kept = &kept[g];
      const std::vector<Value> own = evaluate(roots, scope);
      for (size_t k = 0; k < own.size(); ++k) {
        if (g == 0) all[k] = Value::array({}, own[k].shape);
        all[k].cells.insert(all[k].cells.end(), own[k].cells.begin(), own[k].cells.end());
      }
    }
    for (Value& output : all) output.shape.insert(output.shape.begin(), count);
    return all;
  }

  void check_single_rows(const Definition& definition) const {
    const Sizes sizes{};
    const Scope usual{definition, sizes}, row{definition, sizes, nullptr, nullptr, nullptr, true};
    const auto same = [](const Value& a, const Value& b) { return a.text == b.text; };
    for (const Value& cases : entry_["outputs"].items) {
      const auto &a = chosen(cases, usual)["axes"].items, &b = chosen(cases, row)["axes"].items;
      if (std::equal(a.begin(), a.end(), b.begin(), b.end(), same)) continue;
      const std::string& name = entry_["single_row"].keys.at(0);
      refuse(info_.name, ": with samplewise, a single row has no value for ", name, "=",
             show(definition.arguments[name]), "; leave out one of the two");
    }
  }

  [[nodiscard]] Tensor leaf(const Node& node, const Scope& scope) const {
    if (node.op == "state") return slot(node, scope);
    if (node.op == "weight") return weights(scope);
    if (node.op == "num_classes") return Tensor(double(scope.sizes[0]));
    const Options& options = scope.definition.options;
    if (node.op == "ignored") return Tensor(options.has_ignore_label ? options.ignore_label : kNaN);
    if (node.op == "incomplete") return Tensor(options.has_ignore_label || may_lack_entries(scope));
    if (node.op == "size") return Tensor(size_of(node.name, scope));
    if (node.op == "arange") {
      const double size = size_of(node.name, scope);
      if (!(size >= double(node.name != "sample") && size <= kLargestWhole &&
            size == std::floor(size))) {
        refuse("with these arguments the size of the axis ", node.name, " is ", show(size));
      }
      return positions(axis_named(info_.axes, node.name), int64_t(size));
    }
    const double packed = scope.single_rows && entry_["single_row"].has(node.name)
                              ? entry_["single_row"][node.name].number
                              : scope.definition.params[info_.position("params", node.name)];
    if (node.op == "is_choice") return Tensor(packed == node.number);
    const Value& given = scope.definition.arguments[node.name];
    if (node.op == "param_size" || given.kind != MXM_ARRAY) return Tensor(packed);
    Dims shape;
    for (const Value& axis : entry_["params"][node.name]["axes"].items) {
      shape.add({axis_named(info_.axes, axis.text), given.shape[shape.rank()], 0});
    }
    return {shape.packed(), given.cells.data(), shape.size()};
  }

 private:
  [[nodiscard]] const Value& chosen(const Value& cases, const Scope& scope) const {
    return *std::find_if(cases.items.begin(), cases.items.end(), [&](auto& each) {
      return !each.has("if") || scalar(each["if"], scope) != 0;
    });
  }

  [[nodiscard]] std::vector<int> roots_of(const Scope& scope) const {
    std::vector<int> roots;
    for (const Value& cases : entry_["outputs"].items) {
      roots.push_back(index_of(chosen(cases, scope)["value"]));
    }
    // Among many small entries, some would meet any condition.
    if (scope.definition.options.samplewise) return roots;
    for (const Value& warning : entry_["warn"].items) {
      roots.push_back(index_of(chosen(warning["when"], scope)["value"]));
    }
    return roots;
  }

  [[nodiscard]] std::vector<Value> evaluate(const std::vector<int>& roots,
                                            const Scope& scope) const {
    const auto leaves = [&](const Node& node) { return leaf(node, scope); };
    std::vector<Tensor> tensors;
    naming(info_.name, [&] {
      const double kept = double(scope.plan->kept_width) * scope.cells[kSamples];
      const auto at_large = entry_.has("sized_by_data") ? evaluate_in_pieces : evaluate_in_blocks;
      tensors = double(scope.plan->size) + kept > kCachedCells ? at_large(graph_, roots, leaves)
                                                               : graph_.evaluate(roots, leaves);
    });
    std::vector<Value> outputs;
    for (Tensor& x : tensors) {
      Dims dims = x.dims;
      if (scope.states) dims.add({info_.axes.data(), scope.states, 0});
      std::vector<Axis> axes;
      for (const Dim& dim : dims) axes.push_back(dim.axis);
      outputs.push_back(as_value(std::exchange(x, {}).with(dims), axes));
    }
    return outputs;
  }

  [[nodiscard]] double scalar(const Value& root, const Scope& scope) const {
    const auto leaves = [&](const Node& node) { return leaf(node, scope); };
    return graph_.evaluate({index_of(root)}, leaves)[0].at(0);
  }

  [[nodiscard]] double length_of(const Value& slot, size_t d, const Scope& scope) const {
    if (slot.has("lengths")) return scalar(slot["lengths"].items[d], scope);
    return size_of(slot["axes"].items[d].text, scope);
  }

  [[nodiscard]] Dim samples(const Scope& scope) const {
    return {info_.axes.data(), int64_t(scope.cells[kSamples]), 0};
  }

  // The generator has made sure that the value can take those of entries, if any were kept.
  [[nodiscard]] Tensor weights(const Scope& scope) const {
    Dims shape{samples(scope)};
    if (has_entry_weights(*scope.kept))
      shape.add({axis_named(info_.axes, "class"), scope.sizes[0], 0});
    return weights_of(*scope.kept, shape);
  }

  // Sums do not show whether an entry had the weight 0.
  [[nodiscard]] bool may_lack_entries(const Scope& scope) const {
    return info_.masked && (!scope.kept || scope.kept->empty() || has_entry_weights(*scope.kept));
  }

  [[nodiscard]] Tensor slot(const Node& node, const Scope& scope) const {
    const int k = info_.position("slots", node.name);
    const Value& slot = entry_["slots"].items[k];
    Dims shape;
    for (const Value& axis : slot["axes"].items) {
      shape.add(
          {axis_named(info_.axes, axis.text), int64_t(length_of(slot, shape.rank(), scope)), 0});
    }
    const SlotKind kind = info_.checks.slots[k].kind;
    if (kind == SlotKind::kKeep)
      return column_of(*scope.kept, k, joined(shape, Dims{samples(scope)}));
    const int64_t first = scope.plan->offsets[k] + int(node.number);
    shape = shape.packed(kind == SlotKind::kMoments ? kMomentCells : 1);
    if (scope.states) shape.add({info_.axes.data(), scope.states, scope.plan->size});
    return {shape, scope.cells + first,
            std::max<int64_t>(1, scope.states) * scope.plan->size - first};
  }

  const Description& info_;
  const Value& entry_;
  Graph graph_;
};

// Only a package of the first release has other formulas, and it has neither programs nor groups.
const Interpreter& interpreter_of(const Definition& definition) {
  return static_cast<const Interpreter&>(*definition.info->formulas);
}

}  // namespace

std::shared_ptr<const Formulas> interpret(const Description& description) {
  return std::make_shared<Interpreter>(description);
}

Tensor constant_leaf(const Node& node, const Definition& definition, const Sizes& sizes) {
  return interpreter_of(definition).leaf(node, {definition, sizes});
}

std::vector<Value> value_of_each(const Definition& definition, const StatePlan& plan,
                                 const double* cells, const std::vector<Kept>& kept, int64_t count,
                                 bool single_rows) {
  return interpreter_of(definition)
      .value_of_each({definition, plan.sizes, &plan, cells, nullptr, single_rows, count}, kept);
}

void check_single_rows(const Definition& definition) {
  interpreter_of(definition).check_single_rows(definition);
}

}  // namespace mxm
