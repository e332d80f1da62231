#include "mxm_pieces.h"

#include <cstdlib>
#include <tuple>
#include <utility>

#include "mxm_threads.h"

namespace mxm {
namespace {

constexpr int64_t kPieceEntries = 4096, kLargestPiece = 1 << 16;

// The results of `loop` on other terms or, without one, a tensor.
struct Term {
  Tensor tensor;
  const Loop* loop = nullptr;
  std::vector<Term> operands;
};

// The outermost axis whose pieces fit the cache, or else the longest.
Dim axis_to_cut(const Dims& all) {
  const auto merit = [&](const Dim& dim) {
    const bool fits = all.size() / dim.size <= kLargestPiece;
    return std::tuple(dim.stride != 0, fits, fits ? dim.stride : dim.size);
  };
  return *std::max_element(all.begin(), all.end(),
                           [&](const Dim& a, const Dim& b) { return merit(a) < merit(b); });
}

struct Piece {
  Axis axis = nullptr;  // Null for the whole.
  int64_t first = 0, count = 0;

  [[nodiscard]] Tensor of(const Term& term, std::optional<Fold> fold = {}, Axis along = {}) const {
    std::array<Tensor, 3> values;
    Tensors operands;
    for (const Term& operand : term.operands) {
      operands.push_back(&(values.at(operands.size()) = of(operand)));
    }
    if (term.loop)
      return fold ? reduce(*fold, along, term.loop, operands) : map(*term.loop, operands);
    Dims dims = term.tensor.dims;
    for (Dim& dim : dims) dim.size = dim.axis == axis ? count : dim.size;
    const Tensor own = term.tensor.with(dims, first * dims[axis].stride);
    return fold ? reduce(*fold, along, nullptr, {&own}) : own;
  }
};

// With the axes of `shape` in the order that its strides have. Those of 0 stay.
Tensor room_like(Dims shape) {
  std::vector<Dim*> order;
  for (Dim& dim : shape) order.push_back(&dim);
  std::stable_sort(order.begin(), order.end(),
                   [](const Dim* a, const Dim* b) { return a->stride < b->stride; });
  int64_t unit = 1;
  for (Dim* dim : order) {
    if (dim->stride) dim->stride = unit, unit *= dim->size;
  }
  return {shape, unit};
}

void copy(const Tensor& from, const Dims& layout, double* to) {
  Dim row{nullptr, 1, 0};
  for (const Dim& dim : from.dims) row = layout[dim.axis].stride == 1 && dim.size > 1 ? dim : row;
  Dims places;
  for (const Dim& dim : from.dims.without(row.axis)) {
    places.add({dim.axis, dim.size, layout[dim.axis].stride});
  }
  each_entry<2>({from.dims.without(row.axis), places}, [&](auto at) {
    lanes().read(from.address(at[0]), MXM_FLOAT64, row.stride, row.size, to + at[1], false);
  });
}

// Each with the widest stride that it has in any of the tensors.
Dims axes_of(const Term& term) {
  Dims all = term.tensor.dims;
  for (const Term& operand : term.operands) {
    const Dims own = axes_of(operand);
    all = joined(all, own);
    for (Dim& dim : all) dim.stride = std::max(dim.stride, own[dim.axis].stride);
  }
  for (Dim& dim : all) dim.stride = std::abs(dim.stride);
  return all;
}

Tensor in_pieces(const Term& term, std::optional<Fold> fold = {}, Axis axis = {}) {
  const Dims all = axes_of(term);
  if (all.size() <= kLargestPiece || !(term.loop || fold)) return Piece().of(term, fold, axis);
  const Dim cut = axis_to_cut(all);
  if (cut.stride == 0) return Piece().of(term, fold, axis);
  const int64_t across = all.size() / cut.size, step = (kPieceEntries - 1) / across + 1;
  const int64_t pieces = (cut.size - 1) / step + 1;
  // Each piece is then reduced by itself first.
  const bool cuts_fold = fold && cut.axis == axis;
  Dims shape = fold ? all.without(axis) : all;
  if (cuts_fold) shape.add({axis, pieces, cut.stride});
  Tensor out = room_like(shape);
  const int64_t stride = out.dims[cut.axis].stride * (cuts_fold ? 1 : step);
  each_task(pieces, [&](int64_t k) {
    const Piece piece{cut.axis, k * step, std::min(step, cut.size - k * step)};
    copy(piece.of(term, fold, axis), out.dims, out.cells() + k * stride);
  });
  return cuts_fold ? reduce(*fold, axis, nullptr, {&out}) : out;
}

Term applied(const Node& node, std::vector<Term> operands) {
  const Operator& own = *node.apply;
  if (own.fold) return {in_pieces(operands[0], own.fold, node.axis)};
  if (own.on_elements) {
    Term term{{}, &*own.on_elements, std::move(operands)};
    // Samples mostly have no weights, and their product with those would be a copy.
    const bool is_copy = node.op == "multiply" && term.operands[1].tensor.is_all_ones() &&
                         axes_of(term).rank() == axes_of(term.operands[0]).rank();
    return std::move(is_copy ? term.operands[0] : term);
  }
  Tensors arguments;
  for (Term& operand : operands) {
    operand = {in_pieces(operand)};
    arguments.push_back(&operand.tensor);
  }
  return {own.along(arguments, node.axis, node.other)};
}

}  // namespace

std::vector<Tensor> evaluate_in_pieces(const Graph& graph, const std::vector<int>& roots,
                                       const Graph::Leaf& leaf) {
  const std::vector<Node>& nodes = graph.nodes();
  std::vector<int> uses(nodes.size());
  for (const int root : roots) ++uses[root];
  for (size_t i = nodes.size(); i-- > 0;) {
    for (const int arg : nodes[i].args) uses[arg] += uses[i] > 0;
  }
  std::vector<Term> terms(nodes.size());
  // The last use takes the term along, and so frees its tensors.
  const auto take = [&](int i) { return --uses[i] ? Term(terms[i]) : std::exchange(terms[i], {}); };
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (uses[i] == 0) continue;
    const Node& node = nodes[i];
    std::vector<Term> operands(node.args.size());
    std::transform(node.args.begin(), node.args.end(), operands.begin(), take);
    terms[i] = node.apply ? applied(node, std::move(operands))
                          : Term{node.op == "const" ? Tensor(node.number) : leaf(node)};
    if (uses[i] > 1) terms[i] = {in_pieces(terms[i])};
  }
  std::vector<Tensor> found(roots.size());
  std::transform(roots.begin(), roots.end(), found.begin(),
                 [&](int i) { return in_pieces(take(i)); });
  return found;
}

}  // namespace mxm
