#include "mxm_blocks.h"

#include <set>

#include "mxm_threads.h"

namespace mxm {
namespace {

// The temporaries of a block stay in the cache.
constexpr int64_t kBlockEntries = 16 << 10;

// Turns node after node into a leaf, whose tensor it keeps.
class Blocks {
 public:
  Blocks(Graph graph, const std::vector<int>& roots, const Graph::Leaf& leaf)
      : graph_(std::move(graph)), known_(graph_.nodes().size()) {
    for (const int i : beneath(roots)) {
      const Node& node = graph_.nodes()[i];
      if (node.args.empty()) {
        keep(i, node.op == "const" ? Tensor(node.number) : leaf(node));
      } else if (node.apply->fold || node.op == "length") {
        // A length has none of its argument's axes, so those must not reach a later block.
        keep(i, reduced(i));
      }
    }
  }

  [[nodiscard]] std::vector<Tensor> whole(const std::vector<int>& roots) const {
    return graph_.evaluate(roots, [&](const Node& node) { return known_[int(node.number)]; });
  }

 private:
  void keep(int i, Tensor x) {
    known_[i] = std::move(x);
    graph_.make_leaf(i);
  }

  // The roots, and all that they still need.
  [[nodiscard]] std::set<int> beneath(const std::vector<int>& roots) const {
    std::set<int> found(roots.begin(), roots.end());
    for (auto at = found.end(); at != found.begin();) {
      const std::vector<int>& args = graph_.nodes()[*--at].args;
      found.insert(args.begin(), args.end());
    }
    return found;
  }

  // The axis to cut, with its length and, as its stride, that of a block. Null if there is none.
  [[nodiscard]] Dim cut_for(int root) const {
    const std::set<int> nodes = beneath({root});
    Dims largest;
    for (const int i : nodes) {
      if (known_[i].dims.size() > largest.size()) largest = known_[i].dims;
    }
    Dim best{};
    for (const Dim& dim : largest) {
      const auto prevents = [&](int i) {
        const Node& node = graph_.nodes()[i];
        // Lengths that differ are an error, which should name the whole ones.
        return node.axis == dim.axis || node.other == dim.axis ||
               (known_[i].dims.has(dim.axis) && known_[i].dims[dim.axis].size != dim.size);
      };
      if (dim.stride > best.stride && std::none_of(nodes.begin(), nodes.end(), prevents))
        best = dim;
    }
    if (largest.size() <= kBlockEntries) return {};
    return {best.axis, best.size, std::max<int64_t>(1, best.size * kBlockEntries / largest.size())};
  }

  [[nodiscard]] Tensor reduced(int root) const {
    const Dim cut = cut_for(root);
    if (!cut.axis) return whole({root})[0];
    const auto part = [&](const Tensor& x, int64_t block) {
      if (!x.dims.has(cut.axis)) return x;
      const int64_t first = block * cut.stride, step = x.dims[cut.axis].stride;
      const Dim kept{cut.axis, std::min(cut.stride, cut.size - first), step};
      return x.with(joined(x.dims.without(cut.axis), Dims{kept}), first * step);
    };
    const auto compute = [&](int64_t block) {
      const auto leaves = [&](const Node& node) { return part(known_[int(node.number)], block); };
      return graph_.evaluate({root}, leaves)[0];
    };
    Tensor first = compute(0);
    if (!first.dims.has(cut.axis)) return first;
    Tensor out(joined(first.dims.without(cut.axis), Dims{cut}));
    each_task((cut.size + cut.stride - 1) / cut.stride, [&](int64_t block) {
      const Tensor x = block ? compute(block) : first, place = part(out, block);
      each_entry<2>({place.dims, x.dims}, [&](auto at) { place.cells()[at[0]] = x.at(at[1]); });
    });
    return out;
  }

  Graph graph_;
  std::vector<Tensor> known_;
};

}  // namespace

std::vector<Tensor> evaluate_in_blocks(const Graph& graph, const std::vector<int>& roots,
                                       const Graph::Leaf& leaf) {
  return Blocks(graph, roots, leaf).whole(roots);
}

}  // namespace mxm
