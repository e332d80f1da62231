#include "mxm_graph.h"

#include "mxm_error.h"

namespace mxm {
namespace {

bool is_among(const std::string& word, std::initializer_list<const char*> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool is_on_elements(const Node& node) {
  return node.apply ? node.apply->on_elements.has_value() : node.masks || node.op == "loop";
}

}  // namespace

Axis axis_named(const std::vector<std::string>& axes, std::string_view name) {
  const auto found = std::find(axes.begin(), axes.end(), name);
  if (found == axes.end()) refuse("a formula has the unknown axis ", name);
  return &*found;
}

Graph::Graph(const Value& nodes, const std::vector<std::string>& axes) {
  nodes_.reserve(nodes.items.size());
  for (const Value& parts : nodes.items) {
    Node node;
    node.op = parts.items.at(0).text;
    node.varies = is_among(node.op, {"input", "present", "weight", "entry_weight", "state"});
    const bool is_leaf = node.varies || is_among(node.op, {"const", "param", "param_size",
                                                           "is_choice", "num_classes", "size",
                                                           "arange", "ignored", "incomplete"});
    node.masks = node.op == "mask";
    const bool is_result = node.op == "result";
    const bool is_numbered = node.masks || node.op == "loop" || is_result;
    std::vector<std::string> names;
    for (size_t i = 1; i < parts.items.size(); ++i) {
      const Value& part = parts.items[i];
      if (part.kind == MXM_TEXT) {
        names.push_back(part.text);
      } else if (is_leaf || (i == 1 && is_numbered)) {
        node.number = part.number;
      } else {
        node.args.push_back(int(part.number));
        node.varies |= nodes_.at(node.args.back()).varies;
      }
    }
    if (is_result) ++nodes_.at(node.args.at(0)).results;
    if (!is_leaf && !is_numbered) node.apply = &operator_named(node.op);
    if (!names.empty()) node.name = names[0];
    if (!names.empty() && !is_leaf) {
      node.axis = axis_named(axes, names.front()), node.other = axis_named(axes, names.back());
    }
    nodes_.push_back(std::move(node));
  }
}

std::vector<Tensor> Graph::evaluate(const std::vector<int>& roots, const Leaf& leaf) const {
  Run run(*this, roots);
  run.evaluate(leaf);
  std::vector<Tensor> found(roots.size());
  std::transform(roots.begin(), roots.end(), found.begin(), [&](int i) { return run[i]; });
  return found;
}

Graph::Run::Run(const Graph& graph, std::vector<int> roots, const Loop* loops)
    : nodes_(graph.nodes_.data()), loops_(loops) {
  const int count = roots.empty() ? 0 : *std::max_element(roots.begin(), roots.end()) + 1;
  last_use_.assign(count, -1), deferred_.assign(count, false), tensors_.resize(count);
  for (const int root : roots) last_use_[root] = count;
  for (int i = count - 1; i >= 0; --i) {
    if (last_use_[i] < 0) continue;
    const bool folds = nodes_[i].apply && nodes_[i].apply->fold;
    for (const int arg : nodes_[i].args) {
      deferred_[arg] = last_use_[arg] < 0 && folds && is_on_elements(nodes_[arg]);
      last_use_[arg] = std::max(last_use_[arg], deferred_[i] ? last_use_[i] : i);
    }
  }
}

int64_t Graph::Run::widest(Axis axis) const {
  int64_t most = 1;
  for (const Tensor& x : tensors_) {
    if (x.dims.has(axis)) most = std::max(most, x.dims.without(axis).size());
  }
  return most;
}

const Loop& Graph::Run::loop_of(const Node& node) const {
  static constexpr Loop kNone{};
  if (node.apply && node.apply->on_elements) return *node.apply->on_elements;
  return loops_ ? loops_[int(node.number)] : kNone;
}

Tensor Graph::Run::compute(const Node& node) {
  const Node& reader = deferred_[node.args[0]] ? nodes_[node.args[0]] : node;
  arguments_.clear();
  for (const int arg : reader.args) arguments_.push_back(&tensors_[arg]);
  const bool is_whole = reader.masks && tensors_[reader.args[0]].is_all_ones();
  if (is_on_elements(node)) return is_whole ? *arguments_[1] : map(loop_of(node), arguments_);
  if (!node.apply) return further_result(*arguments_[0], int(node.number));
  const std::optional<Fold> fold = node.apply->fold;
  if (!fold) return node.apply->along(arguments_, node.axis, node.other);
  if (is_whole) return reduce(*fold, node.axis, nullptr, {arguments_[1]});
  const Loop* const loop = &reader == &node ? nullptr : &loop_of(reader);
  return reduce(*fold, node.axis, loop, arguments_, node.results);
}

void Graph::Run::evaluate(const Leaf& leaf) {
  for (int i = 0; i < int(tensors_.size()); ++i) {
    const Node& node = nodes_[i];
    if (last_use_[i] < 0 || deferred_[i] || (tensors_[i].data && !node.varies)) continue;
    if (node.args.empty()) {
      tensors_[i] = node.op == "const" ? Tensor(node.number) : leaf(node);
      continue;
    }
    tensors_[i] = compute(node);
    // A state may be large, so each tensor is freed after its last use.
    for (const int arg : deferred_[node.args[0]] ? nodes_[node.args[0]].args : node.args) {
      if (last_use_[arg] == i && nodes_[arg].varies) tensors_[arg].owner = nullptr;
    }
  }
}

}  // namespace mxm
