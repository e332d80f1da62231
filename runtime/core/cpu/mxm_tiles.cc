#include "mxm_tiles.h"

#include "mxm_error.h"
#include "mxm_interpreter.h"
#include "mxm_tile.h"

namespace mxm {
namespace {

constexpr int64_t kTileElements = 64 << 10, kTileSamples = 8192;
// Of an array that a formula computes, which with further axes can dwarf its inputs.
constexpr int64_t kComputedElements = 1 << 20;

std::vector<int> roots_of(const Value& writes) {
  std::vector<int> roots;
  for (const Value& write : writes.items) {
    for (const Value& part : write["parts"].items) roots.push_back(int(part.number));
    if (write.has("cell")) roots.push_back(int(write["cell"].number));
  }
  return roots;
}

// Adds each entry of `x` to the cell that `positions` has for it, in the order of their memory.
void add_at(const Tensor& positions, const Tensor& x, double* cells) {
  Dim row{nullptr, 1, 0};
  for (const Dim& dim : positions.dims) row = dim.stride == 1 && dim.size > 1 ? dim : row;
  const int64_t step = x.dims[row.axis].stride;
  const auto add = [&](const auto* amounts) {
    each_entry<2>({positions.dims.without(row.axis), x.dims.without(row.axis)}, [&](auto at) {
      const double* const position = positions.cells() + at[0];
      const auto* amount = amounts + at[1];
      for (int64_t i = 0; i < row.size; ++i, amount += step) cells[int64_t(position[i])] += *amount;
    });
  };
  x.floats ? add(static_cast<const float*>(x.data)) : add(x.cells());
}

class Evaluation {
 public:
  Evaluation(const Definition& definition, const Geometry& geometry)
      : tile(definition, geometry),
        definition_(definition),
        g_(geometry),
        program_(*definition.info->program_for(geometry)),
        writes_(program_.entry["writes"]),
        run_(program_.graph, roots_of(writes_), definition.loops) {}

  void evaluate() {
    if (program_.entry["any_layout"].number != 0) tile.turn_short_axes();
    run_.evaluate([this](const Node& node) {
      if (node.op == "input") return tile.inputs[definition_.info->position("inputs", node.name)];
      if (node.op == "entry_weight") return tile.entry_weight;
      if (node.varies) return node.op == "weight" ? tile.weight : tile.present;
      return constant_leaf(node, definition_, g_.sizes);
    });
  }

  // A slice that is empty is a mistake about the inputs, whose result would be 0 in silence.
  void check_shapes() {
    const Value& slices = program_.entry["slices"];
    std::vector<int> roots = roots_of(writes_);
    for (const Value& slice : slices.items) roots.push_back(int(slice.number));
    run_ = Graph::Run(program_.graph, roots);
    evaluate();
    for (const Value& slice : slices.items) {
      for (const Dim& dim : run_[int(slice.number)].dims.without(definition_.info->axes.data())) {
        if (dim.size == 0)
          refuse("the axis ", *dim.axis, " is too short for a subscript in its formula");
      }
    }
    for (const Value& write : writes_.items) shape_of(write);
  }

  [[nodiscard]] int64_t widest() const { return run_.widest(definition_.info->axes.data()); }

  void add(const StatePlan& plan, double* state, Samples& kept) const {
    for (size_t k = 0; k < writes_.items.size(); ++k) {
      const Value& write = writes_.items[k];
      const SlotKind kind = plan.kernel->slots[k].kind;
      double* cells = state + plan.offsets[k];
      if (kind == SlotKind::kKeep) {
        kept.slots[k].append(part(write, 0));
      } else if (write.has("cell")) {
        scatter(write, kind, cells);
      } else if (kind != SlotKind::kPerBatch) {
        merge(write, kind, cells);
      }
    }
  }

  TensorTile tile;

 private:
  [[nodiscard]] const Tensor& part(const Value& write, size_t k) const {
    return run_[int(write["parts"].items[k].number)];
  }

  Dims shape_of(const Value& write) const {  // NOLINT(modernize-use-nodiscard): it also checks.
    Dims shape = write.has("cell") ? run_[int(write["cell"].number)].dims : Dims();
    for (size_t k = 0; k < write["parts"].items.size(); ++k)
      shape = joined(shape, part(write, k).dims);
    return shape;
  }

  void merge(const Value& write, SlotKind kind, double* cells) const {
    const Tensor& first = part(write, 0);
    if (kind != SlotKind::kMoments) {
      const Fold fold = fold_of(kind);
      return each_entry<1>(
          {first.dims}, [&](auto at) { *cells = combine(fold, *cells, first.at(at[0])), ++cells; });
    }
    std::array<const Tensor*, kMomentCells> fields{};
    std::array<Dims, kMomentCells> layouts;
    for (size_t k = 0; k < fields.size(); ++k) layouts[k] = (fields[k] = &part(write, k))->dims;
    each_entry(layouts, [&](const auto& at) {
      std::array<double, kMomentCells> moments{};
      for (size_t k = 0; k < fields.size(); ++k) moments[k] = fields[k]->at(at[k]);
      merge_moments(cells, moments.data());
      cells += kMomentCells;
    });
  }

  void scatter(const Value& write, SlotKind kind, double* cells) const {
    const Tensor &cell = run_[int(write["cell"].number)], &x = part(write, 0);
    if (kind == SlotKind::kSum) return add_at(cell, x, cells);
    if (kind != SlotKind::kMoments) {
      const Fold fold = fold_of(kind);
      return each_entry<2>({cell.dims, x.dims}, [&](auto at) {
        double& own = cells[int64_t(cell.at(at[0]))];
        own = combine(fold, own, x.at(at[1]));
      });
    }
    const Tensor &y = part(write, 1), &weight = part(write, 2);
    each_entry<4>({cell.dims, x.dims, y.dims, weight.dims}, [&](auto at) {
      const std::array<double, kMomentCells> one{weight.at(at[3]), x.at(at[1]), y.at(at[2])};
      merge_moments(cells + kMomentCells * int64_t(cell.at(at[0])), one.data());
    });
  }

  const Definition& definition_;
  const Geometry& g_;
  const Description::Program& program_;
  const Value& writes_;
  Graph::Run run_;
};

void stage(const TensorTile& tile, const Description& info, const Geometry& g, Staged& staged) {
  std::vector<Axis> axes;
  for (const Value& axis : info.program_for(g)->entry["batch_axes"].items) {
    axes.push_back(axis_named(info.axes, axis.text));
  }
  staged.arrays = Value::map();
  for (size_t k = 0; k < tile.inputs.size(); ++k) {
    staged.arrays.set(text(info.inputs[k].name), as_value(tile.inputs[k], axes));
  }
  staged.arrays.set("weight", as_value(tile.weight, axes));
  if (info.checks.has_label) staged.arrays.set("present", as_value(tile.present, axes));
  if (g.masked) staged.arrays.set("entry weight", as_value(tile.entry_weight, axes));
  if (g.entry_weights) tile.entry_weight.append_to(staged.entry_weight);
  tile.weight.append_to(staged.weight);
}

void add_tiles(const Pass& pass, Evaluation& evaluation, int64_t begin, int64_t end,
               Partial* partial) {
  const auto& [definition, plan, first_column] = pass.members[0];
  const Geometry& g = pass.geometry;
  begin /= g.steps, end /= g.steps;
  TensorTile& tile = evaluation.tile;
  const bool keeps = plan->kept_width && !partial->staged;
  Samples kept;
  for (size_t k = 0; keeps && k < plan->kept_widths.size(); ++k) {
    kept.slots.emplace_back().reserve((end - begin) * plan->kept_widths[k]);
  }
  const int64_t fitting = std::min(kTileElements / g.width, kComputedElements / g.widest);
  // Tiles of one size, as a short last one would cost nearly as much to set up as it does to run.
  const int64_t usual = std::clamp(fitting, int64_t{1}, kTileSamples);
  const int64_t tiles =
      partial->staged ? 1 : std::max<int64_t>(1, (end - begin + usual / 2) / usual);
  // Whole cache lines, where the samples end up side by side.
  const int64_t unit = usual >= 256 ? 16 : 1;
  const int64_t size = ((end - begin + tiles - 1) / tiles + unit - 1) / unit * unit;
  for (int64_t first = begin; first < end; first += size) {
    partial->fault = tile.read(*pass.batch, first, std::min(size, end - first));
    if (partial->fault.kind) return;
    if (tile.samples == 0) continue;
    partial->cells[kSamples] += double(tile.samples);
    partial->cells[kNans] += double(tile.nans);
    if (partial->staged) return stage(tile, *definition->info, g, *partial->staged);
    evaluation.evaluate();
    evaluation.add(*plan, partial->cells.data(), kept);
    if (keeps && g.weight_repeat) tile.weight.append_to(kept.weights);
    if (keeps && g.entry_weights) tile.entry_weight.append_to(kept.weights);
  }
  kept.count = int64_t(partial->cells[kSamples]);
  if (!keeps || kept.count == 0) return;
  for (Numbers& slot : kept.slots) slot.shrink_to_fit();
  kept.weights.shrink_to_fit();
  partial->kept = {std::make_shared<Samples>(std::move(kept))};
}

}  // namespace

int64_t rehearse(const Definition& definition, const Geometry& geometry) {
  Evaluation evaluation(definition, geometry);
  naming(definition.info->name, [&] { evaluation.check_shapes(); });
  return evaluation.widest();
}

void scan_tiles(const Pass& pass, int64_t begin, int64_t end, Partial* partial) {
  Evaluation evaluation(*pass.members[0].definition, pass.geometry);
  add_tiles(pass, evaluation, begin, end, partial);
}

Scanner tile_scanner(const Pass& pass) {
  const auto evaluation = std::make_shared<Evaluation>(*pass.members[0].definition, pass.geometry);
  return [&pass, evaluation](int64_t begin, int64_t end, Partial* partial) {
    add_tiles(pass, *evaluation, begin, end, partial);
  };
}

}  // namespace mxm
