#include "mxm_interpreter.h"

#include <algorithm>
#include <numeric>

#include "mxm_definition.h"
#include "mxm_table.h"

namespace mxm {
namespace {

// An entry of "nodes": an operator, a name if it has one, then its arguments' positions or, for a
// leaf, its number. Arguments come before the nodes that use them.
struct Node {
  std::string op, name;
  const TableOperator* apply = nullptr;  // Null for a leaf.
  std::vector<int> args;
  double number = 0;
  int position = 0;  // Of the parameter or the slot that it names.
};

// What leaves read. There is a state only for values and per_batch slots.
struct Scope {
  const Definition& definition;
  int64_t classes;
  const StatePlan* plan = nullptr;
  const double* state = nullptr;
};

int index_of(const Value& reference) { return int(reference.number); }

class Interpreter final : public Formulas {
 public:
  explicit Interpreter(const Description& description) : entry_(description.entry) {
    for (const Value& parts : entry_["nodes"].items) {
      Node& node = nodes_.emplace_back();
      node.op = parts.items.at(0).text;
      const bool of_param = node.op == "param" || node.op == "param_size" || node.op == "is_choice";
      const bool is_leaf = of_param || node.op == "state" || node.op == "const" ||
                           node.op == "num_classes" || node.op == "arange";
      for (size_t i = 1; i < parts.items.size(); ++i) {
        const Value& part = parts.items[i];
        if (part.kind == MXM_TEXT) {
          node.name = part.text;
        } else if (is_leaf) {
          node.number = part.number;
        } else {
          node.args.push_back(index_of(part));
        }
      }
      if (!is_leaf) node.apply = &table_operator(node.op);
      if (of_param) node.position = description.position("params", node.name);
      if (node.op == "state") node.position = description.position("slots", node.name);
    }
  }

  const char* unmet(const Definition& definition, int64_t classes) const override {
    for (const Value& need : entry_["require"].items) {
      if (classes == 0 && need["needs_classes"].number != 0) continue;
      if (scalar(need["that"], {definition, classes}) == 0) return need["else"].text.c_str();
    }
    return nullptr;
  }

  std::vector<double> widths(const Definition& definition, int64_t classes) const override {
    std::vector<double> found;
    for (const Value& slot : entry_["slots"].items) {
      const std::vector<Value>& axes = slot["axes"].items;
      const bool declared = !axes.empty() && !axes.back().is_text("class");
      found.push_back(declared ? size_of(axes.back().text, {definition, classes}) : 1);
    }
    return found;
  }

  Value sizes(const Definition& definition, int64_t classes) const override {
    Value found = Value::map();
    for (const std::string& axis : entry_["axes"].keys) {
      found.set(axis, size_of(axis, {definition, classes}));
    }
    return found;
  }

  void finish_batch(const Definition& definition, const StatePlan& plan, int64_t classes,
                    double* state) const override {
    const std::vector<Value>& slots = entry_["slots"].items;
    for (size_t k = 0; k < slots.size(); ++k) {
      if (!slots[k].has("term")) continue;
      state[plan.offsets[k]] = scalar(slots[k]["term"], {definition, classes, &plan, state});
    }
  }

  std::vector<Value> value(const Definition& definition, const StatePlan& plan,
                           const double* state) const override {
    const Scope scope{definition, plan.classes, &plan, state};
    std::vector<int> roots, ranks;
    for (const Value& cases : entry_["outputs"].items) {
      const Value& chosen = *std::find_if(cases.items.begin(), cases.items.end(), [&](auto& each) {
        return !each.has("if") || scalar(each["if"], scope) != 0;
      });
      roots.push_back(index_of(chosen["value"]));
      ranks.push_back(int(chosen["axes"].items.size()));
    }
    std::vector<Value> outputs;
    for (Table& table : evaluate(roots, scope)) {
      const int rank = ranks[outputs.size()];
      std::vector<int64_t> shape{table.rows, table.cols};
      if (rank < 2) shape.assign(rank, table.rows * table.cols);
      outputs.push_back(Value::array(std::move(table.cells), shape));
    }
    return outputs;
  }

 private:
  // A state may be large, so each table is freed after its last use.
  std::vector<Table> evaluate(const std::vector<int>& roots, const Scope& scope) const {
    std::vector<int> uses(*std::max_element(roots.begin(), roots.end()) + 1);
    for (const int root : roots) ++uses[root];
    for (size_t i = uses.size(); i-- > 0;) {
      for (const int arg : nodes_[i].args) uses[arg] += uses[i] > 0;
    }
    std::vector<Table> tables(uses.size()), results;
    for (size_t i = 0; i < uses.size(); ++i) {
      if (!uses[i]) continue;
      const Node& node = nodes_[i];
      const Table* args[3] = {};
      for (size_t k = 0; k < node.args.size(); ++k) args[k] = &tables[node.args[k]];
      tables[i] = node.apply ? (*node.apply)(args, node.name == "class") : leaf(node, scope);
      for (const int arg : node.args) {
        if (--uses[arg] == 0) tables[arg] = {};
      }
    }
    results.reserve(roots.size());
    for (const int root : roots) {
      results.push_back(--uses[root] ? Table(tables[root]) : std::move(tables[root]));
    }
    return results;
  }

  double scalar(const Value& root, const Scope& scope) const {
    return evaluate({index_of(root)}, scope)[0].cells[0];
  }

  double size_of(const std::string& axis, const Scope& scope) const {
    return axis == "class" ? double(scope.classes) : scalar(entry_["axes"][axis], scope);
  }

  Table leaf(const Node& node, const Scope& scope) const {
    if (node.op == "const") return Table(node.number);
    if (node.op == "num_classes") return Table(double(scope.classes));
    if (node.op == "state") {
      const StatePlan& plan = *scope.plan;
      const double* cells = scope.state + plan.offsets[node.position] + int(node.number);
      return {plan.rows[node.position], plan.cols[node.position], cells};
    }
    if (node.op == "arange") {
      std::vector<double> positions(int64_t(size_of(node.name, scope)));
      std::iota(positions.begin(), positions.end(), 0);
      return along(node.name, positions);
    }
    const double packed = scope.definition.params[node.position];
    if (node.op == "is_choice") return Table(packed == node.number);
    const Value& given = scope.definition.arguments[node.name];
    if (node.op == "param_size" || given.kind != MXM_ARRAY) return Table(packed);
    if (given.shape.size() == 2) return {given.shape[0], given.shape[1], given.cells.data()};
    return along(entry_["params"][node.name]["axes"].items[0].text, given.cells);
  }

  static Table along(const std::string& axis, const std::vector<double>& cells) {
    const auto size = int64_t(cells.size());
    return {axis == "class" ? size : 1, axis == "class" ? 1 : size, cells.data()};
  }

  const Value& entry_;
  std::vector<Node> nodes_;
};

}  // namespace

std::shared_ptr<const Formulas> interpret(const Description& description) {
  return std::make_shared<Interpreter>(description);
}

}  // namespace mxm
