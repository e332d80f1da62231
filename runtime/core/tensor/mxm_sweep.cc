#include "mxm_sweep.h"

#include <cstdlib>

namespace mxm {
namespace {

// Entries that a loop takes at a time: its operands' copies and its results stay in the cache.
constexpr int64_t kPiece = 512;
// Below this length, starting a loop for each row costs more than a pass over its results.
constexpr int64_t kShortRow = 128;
// In cycles: to start on a row, and to copy an entry that is not next to the one before.
constexpr double kRowCost = 60, kGatherCost = 1.5;

// Orders and merges the axes of one sweep, by shapes and strides alone, and walks along them.
class Sweep {
 public:
  // `folded` is the axis to reduce, or null.
  Sweep(const Loop* loop, const Tensors& operands, Axis folded)
      : loop_(loop), operands_(operands), folded_(folded) {
    for (const Tensor* operand : operands) all_ = joined(all_, operand->dims);
    for (const Dim& dim : all_) {
      int64_t widest = 0;
      for (const Tensor* each : operands) {
        widest = std::max(widest, std::abs(each->dims[dim.axis].stride));
      }
      // Along any other axis, all results are the same.
      if (dim.size == 0 || (dim.size > 1 && widest))
        order_[walked_++] = {dim.axis, dim.size, widest};
    }
    for (int d = 1; d < walked_; ++d) {
      for (int e = d; e > 0 && order_[e].stride > order_[e - 1].stride; --e) {
        std::swap(order_[e], order_[e - 1]);
      }
    }
  }

  [[nodiscard]] bool folds_short_rows() const {
    return walked_ > 1 && order_[walked_ - 1].axis == folded_ &&
           order_[walked_ - 1].size < kShortRow;
  }

  Tensor run(Fold fold) {
    plan();
    Tensor out = result();
    if (folded_) std::fill_n(out.cells(), cells_, identity(fold));
    if (all_.size() > 0) walk(fold, out.cells());
    const auto is_folded = [&](const Dim& dim) { return dim.axis == folded_; };
    if (fold == Fold::kSum && folded_ &&
        std::none_of(&order_[0], &order_[0] + walked_, is_folded)) {
      for (int64_t i = 0; i < cells_; ++i) out.cells()[i] *= double(all_[folded_].size);
    }
    return out;
  }

 private:
  // Neighbours in `order_` that every operand runs through as one.
  struct Level {
    Axis axis = nullptr;  // The innermost of them.
    int first = 0, last = -1;
    int64_t size = 1, out_stride = 0;
  };

  struct Source {
    const Tensor* tensor;
    int64_t offset, row_stride, stride;
    bool floats;  // As the loop takes it.
  };

  [[nodiscard]] bool continues(const Level& outer, const Dim& inner) const {
    return outer.axis != folded_ && inner.axis != folded_ &&
           std::all_of(operands_.begin(), operands_.end(), [&](const Tensor* each) {
             return each->dims[outer.axis].stride == each->dims[inner.axis].stride * inner.size;
           });
  }

  [[nodiscard]] double cost_as_row(const Level& level) const {
    // The instruction set's own loop takes many rows at once.
    const bool is_plain = !loop_ && level.axis == folded_;
    double cost = (is_plain ? kRowCost / 10 : kRowCost) / double(level.size + 1);
    for (const Tensor* each : operands_) {
      const int64_t stride = each->dims[level.axis].stride;
      cost += stride == 0 || stride == 1 ? 0 : kGatherCost;
    }
    return cost;
  }

  // The last level is the row. There are at least two, which the first two make sure of.
  void plan() {
    for (int d = 0; d < walked_; ++d) {
      if (d == 0 || !continues(levels_[depth_ - 1], order_[d])) levels_[depth_++].first = d;
      Level& level = levels_[depth_ - 1];
      level.axis = order_[d].axis, level.last = d, level.size *= order_[d].size;
    }
    Level *row = &levels_[depth_ - 1], *const end = row + 1;
    for (Level* other = row; other-- > &levels_[2];) {
      if (cost_as_row(*other) < cost_as_row(*row)) row = other;
    }
    std::rotate(row, row + 1, end);
  }

  Tensor result() {
    Dims layout = all_.without(folded_).packed(0);
    for (int l = depth_ - 1; l >= 2; --l) {
      if (levels_[l].axis == folded_) continue;
      levels_[l].out_stride = cells_;
      for (int d = levels_[l].last; d >= levels_[l].first; cells_ *= order_[d--].size) {
        for (Dim& dim : layout) dim.stride = dim.axis == order_[d].axis ? cells_ : dim.stride;
      }
    }
    return {layout, layout.size() ? cells_ : (cells_ = 0)};
  }

  void walk(Fold fold, double* out) {
    thread_local std::vector<Source> sources;
    thread_local std::vector<Operand> operands;
    thread_local std::vector<double> scratch;
    const size_t count = operands_.size();
    sources.resize(count), operands.resize(count);
    scratch.resize(std::max(scratch.size(), (count + 1) * kPiece));
    sources_ = sources.data(), arguments_ = operands.data(), scratch_ = scratch.data();

    const auto may_be_floats = [&](size_t k) { return loop_ && k < 64 && loop_->floats >> k & 1; };
    bool narrow = loop_ && loop_->floats;
    for (size_t k = 0; k < count; ++k) narrow &= !may_be_floats(k) || operands_[k]->floats;
    run_ = narrow ? loop_->on_floats : loop_ ? loop_->on_doubles : nullptr;
    for (size_t k = 0; k < count; ++k) {
      const Dims& dims = operands_[k]->dims;
      sources[k] = {operands_[k], 0, dims[levels_[depth_ - 2].axis].stride,
                    dims[levels_[depth_ - 1].axis].stride, narrow && may_be_floats(k)};
    }
    descend(0, fold, out);
  }

  void descend(int l, Fold fold, double* out) {
    if (l == depth_ - 2) return add_rows(fold, out);
    const Level& level = levels_[l];
    const auto move = [&](int64_t steps) {
      for (size_t k = 0; k < operands_.size(); ++k) {
        sources_[k].offset += steps * operands_[k]->dims[level.axis].stride;
      }
    };
    for (int64_t i = 0; i < level.size; ++i, move(1))
      descend(l + 1, fold, out + i * level.out_stride);
    move(-level.size);
  }

  // A piece of operand `k` as a loop takes it, in place where it can be.
  Operand piece(size_t k, int64_t row, int64_t first, int64_t count) {
    const auto& [tensor, offset, row_stride, stride, floats] = sources_[k];
    const int64_t at = offset + row * row_stride + first * stride;
    const void* from = tensor->address(at);
    const int64_t room = static_cast<const char*>(tensor->end) - static_cast<const char*>(from);
    const int64_t padded = (count + kPadding - 1) / kPadding * kPadding;
    if (stride == 1 && floats == tensor->floats && room >= padded * (floats ? 4 : 8)) {
      return {from, -1};
    }
    double* copy = scratch_ + (k + 1) * kPiece;
    if (stride == 0 && loop_) {
      if (floats) std::fill_n(reinterpret_cast<float*>(copy), kPadding, float(tensor->at(at)));
      if (!floats) std::fill_n(copy, kPadding, tensor->at(at));
      return {copy, 0};
    }
    lanes_.read(from, tensor->floats ? MXM_FLOAT32 : MXM_FLOAT64, stride, count, copy, floats);
    return {copy, -1};
  }

  void add_rows(Fold fold, double* out) {
    const Level &rows = levels_[depth_ - 2], &row = levels_[depth_ - 1];
    const bool along_row = folded_ && row.axis == folded_;
    if (const Source& only = sources_[0]; !loop_ && along_row && only.stride == 1) {
      const Block block{only.tensor->address(only.offset), only.tensor->floats, rows.size,
                        only.row_stride, row.size};
      return lanes_.fold_rows(fold, block, out, rows.out_stride);
    }
    for (int64_t r = 0; r < rows.size; ++r, out += rows.out_stride) {
      for (int64_t first = 0; first < row.size; first += kPiece) {
        const int64_t count = std::min(kPiece, row.size - first);
        for (size_t k = 0; k < operands_.size(); ++k) arguments_[k] = piece(k, r, first, count);
        // What a row writes past its end, the next one writes over.
        if (run_) run_(arguments_, count, folded_ ? scratch_ : out + first);
        const auto* terms = run_ ? scratch_ : static_cast<const double*>(arguments_[0].data);
        if (along_row) lanes_.fold_rows(fold, {terms, false, 1, 0, count}, out, 0);
        if (folded_ && !along_row) lanes_.fold_into(fold, terms, count, out + first);
      }
    }
  }

  const Lanes& lanes_ = lanes();
  const Loop* loop_;
  const Tensors& operands_;
  Axis folded_;
  Dims all_;
  std::array<Dim, MXM_MAX_DIMS> order_;  // From the outermost in, each with its widest stride.
  std::array<Level, MXM_MAX_DIMS + 2> levels_;
  int walked_ = 0, depth_ = 2;
  int64_t cells_ = 1;
  Loop::Run run_ = nullptr;
  Source* sources_ = nullptr;
  Operand* arguments_ = nullptr;
  double* scratch_ = nullptr;
};

}  // namespace

Tensor map(const Loop& loop, const Tensors& operands) {
  return Sweep(&loop, operands, nullptr).run(Fold::kSum);
}

Tensor reduce(Fold fold, Axis axis, const Loop* loop, const Tensors& operands) {
  Sweep sweep(loop, operands, axis);
  if (!loop || !sweep.folds_short_rows()) return sweep.run(fold);
  const Tensor terms = map(*loop, operands);
  return reduce(fold, axis, nullptr, {&terms});
}

}  // namespace mxm
