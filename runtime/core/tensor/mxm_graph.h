// Formulas as data: a list of nodes from catalogue.json, and their evaluation.
#ifndef MXM_GRAPH_H_
#define MXM_GRAPH_H_

#include <functional>

#include "mxm_operators.h"

namespace mxm {

// An operator, its names if it has any, then its arguments' positions or, for a leaf, its number.
// Arguments come before the nodes that use them.
struct Node {
  std::string op, name;
  double number = 0;  // Of a leaf, a compiled loop or one of its results.
  int results = 1;    // Of the loop that it sums.
  std::vector<int> args;
  const Operator* apply = nullptr;
  Axis axis = nullptr, other = nullptr;
  bool varies = false;  // With the samples, that is.
  bool masks = false;   // A loop that gives its second operand wherever its first is 1.
};

class Graph {
 public:
  using Leaf = std::function<Tensor(const Node&)>;

  // `axes` must outlive it.
  Graph(const Value& nodes, const std::vector<std::string>& axes);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  // A run then asks for its tensor, as for a leaf whose number is `i`.
  void make_leaf(int i) { nodes_[i] = {"known", "", double(i)}; }
  // The tensor of each root, from a single run.
  [[nodiscard]] std::vector<Tensor> evaluate(const std::vector<int>& roots, const Leaf& leaf) const;

  // Works out some of the nodes, again and again for other samples.
  class Run {
   public:
    // `loops` are those that the nodes name by number. Without samples, none is called.
    Run(const Graph& graph, std::vector<int> roots, const Loop* loops = nullptr);

    void evaluate(const Leaf& leaf);
    const Tensor& operator[](int root) const { return tensors_[root]; }
    // The most entries that a tensor has had for each position along `axis`. At least 1.
    [[nodiscard]] int64_t widest(Axis axis) const;

   private:
    [[nodiscard]] const Loop& loop_of(const Node& node) const;
    Tensor compute(const Node& node);

    const Node* nodes_;
    const Loop* loops_;
    // For each node, the last that needs it. Negative for none, and past the end for a root.
    std::vector<int> last_use_;
    std::vector<bool>
        deferred_;  // Only a reduction needs it, which takes its results as they come.
    std::vector<Tensor> tensors_;
    Tensors arguments_;
  };

 private:
  std::vector<Node> nodes_;
};

// Refuses a name that is not among them.
Axis axis_named(const std::vector<std::string>& axes, std::string_view name);

}  // namespace mxm

#endif  // MXM_GRAPH_H_
