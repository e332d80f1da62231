#include "mxm_sweep.h"

#include <cstdlib>

namespace mxm {
namespace {

// In cycles: to start on a row, and to copy an entry that is not next to the one before.
constexpr double kRowCost = 12, kGatherCost = 1.5;

int64_t padded(int64_t count) { return (count + kPadding - 1) / kPadding * kPadding; }

// From one result's cells to the next one's, with room for what a loop writes past a row.
int64_t apart(const Dims& layout) {
  int64_t last = 0;
  for (const Dim& dim : layout) last += (dim.size - 1) * dim.stride;
  return layout.size() ? padded(last + kPadding) : 0;
}

template <class E>
const E* ones() {
  static constexpr auto kOnes = [] {
    std::array<E, kPadding> all{};
    for (E& each : all) each = 1;
    return all;
  }();
  return kOnes.data();
}

struct Range {
  uintptr_t first, end;
};

thread_local std::vector<Range> upcoming;

// Where a loop over so many entries starts to fetch. With nothing left, that is `cached`.
uintptr_t take_upcoming(int64_t entries, const void* cached) {
  if (upcoming.empty()) return reinterpret_cast<uintptr_t>(cached);
  Range& range = upcoming.back();
  const uintptr_t first = range.first;
  range.first += entries * kUpcomingBytes;
  if (range.first >= range.end) upcoming.pop_back();
  return first;
}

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

  Tensor run(Fold fold, int results) {
    plan();
    Tensor out = result(results);
    // A constant 0 makes it a memset.
    if (folded_ && fold == Fold::kSum) std::fill_n(out.cells(), cells_, 0.0);
    if (folded_ && fold != Fold::kSum) std::fill_n(out.cells(), cells_, identity(fold));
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
    double cost = kRowCost / double(level.size + 1);
    for (const Tensor* each : operands_) {
      const int64_t stride = each->dims[level.axis].stride;
      cost += stride == 0 || stride == 1 ? 0 : stride == 2 ? kGatherCost / 4 : kGatherCost;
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

  Tensor result(int count) {
    Dims layout = all_.without(folded_).packed(0);
    for (int l = depth_ - 1; l >= 2; --l) {
      if (levels_[l].axis == folded_) continue;
      levels_[l].out_stride = cells_;
      for (int d = levels_[l].last; d >= levels_[l].first; cells_ *= order_[d--].size) {
        for (Dim& dim : layout) dim.stride = dim.axis == order_[d].axis ? cells_ : dim.stride;
      }
    }
    apart_ = apart(layout);
    cells_ = layout.size() ? cells_ + (count - 1) * apart_ : 0;
    return {layout, cells_};
  }

  void walk(Fold fold, double* out) {
    thread_local std::vector<Source> sources;
    thread_local std::vector<Operand> operands;
    thread_local Tensor scratch;
    const size_t count = operands_.size();
    sources.resize(count), operands.resize(count);
    if (const auto needed = int64_t(count + 1) * kPiece;
        !scratch.data || static_cast<const double*>(scratch.end) - scratch.cells() < needed) {
      scratch = Tensor(Dims(), needed);
      std::fill_n(scratch.cells(), needed, 0);
    }
    sources_ = sources.data(), arguments_ = operands.data(), scratch_ = scratch.cells();

    const auto may_be_floats = [&](size_t k) { return loop_ && k < 64 && loop_->floats >> k & 1; };
    bool narrow = loop_ && loop_->floats;
    for (size_t k = 0; k < count; ++k) {
      narrow &= !may_be_floats(k) || operands_[k]->floats || operands_[k]->is_all_ones();
    }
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

  // Some rows of operand `k` as a loop takes them, in place where they can be.
  Operand piece(size_t k, int64_t row, int64_t rows, int64_t first, int64_t count) {
    const auto& [tensor, offset, row_stride, stride, floats] = sources_[k];
    if (loop_ && tensor->is_all_ones()) {
      return {floats ? static_cast<const void*>(ones<float>()) : ones<double>(), 0, 0};
    }
    const int64_t at = offset + row * row_stride + first * stride, size = floats ? 4 : 8;
    const auto* highest = tensor->address(at + std::max<int64_t>(0, (rows - 1) * row_stride));
    const int64_t room = static_cast<const char*>(tensor->end) - static_cast<const char*>(highest);
    if (stride == 1 && floats == tensor->floats && room >= padded(count) * size) {
      return {tensor->address(at), row_stride, -1};
    }
    const bool repeats = stride == 0 && loop_;
    const int64_t length = repeats ? kPadding : count, pitch = row_stride ? padded(length) : 0;
    void* const copy = scratch_ + (k + 1) * kPiece;
    const Block block{tensor->address(at), tensor->floats, pitch ? rows : 1, row_stride, length};
    lanes_.copy_rows(block, stride, copy, pitch, floats);
    return {copy, pitch, repeats ? 0 : -1};
  }

  void add_rows(Fold fold, double* out) {
    const Level &rows = levels_[depth_ - 2], &row = levels_[depth_ - 1];
    const bool along_row = folded_ && row.axis == folded_;
    if (const Source& only = sources_[0]; !loop_ && along_row && only.stride == 1) {
      const Block block{only.tensor->address(only.offset), only.tensor->floats, rows.size,
                        only.row_stride, row.size};
      return lanes_.fold_rows(fold, block, out, rows.out_stride);
    }
    const int64_t together = std::max<int64_t>(1, kPiece / padded(row.size));
    for (int64_t r = 0; r < rows.size; r += together) {
      for (int64_t first = 0; first < row.size; first += kPiece) {
        // What a row stores past its end, the next one writes over.
        Results results{!folded_    ? Results::kStore
                        : along_row ? Results::kTotal
                                    : Results::kAdd,
                        out + r * rows.out_stride + (along_row ? 0 : first),
                        rows.out_stride,
                        std::min(together, rows.size - r),
                        std::min(kPiece, row.size - first),
                        apart_};
        if (run_) results.upcoming = take_upcoming(results.rows * results.length, scratch_);
        for (size_t k = 0; k < operands_.size(); ++k) {
          arguments_[k] = piece(k, r, results.rows, first, results.length);
        }
        run_&& fold == Fold::kSum ? run_(arguments_, results) : fold_piece(fold, results);
      }
    }
  }

  // What a loop cannot do by itself: extremes, and sums of an operand as it is.
  void fold_piece(Fold fold, const Results& results) {
    const auto [mode, out, out_stride, rows, length, apart, ahead] = results;
    if (run_) run_(arguments_, {Results::kStore, scratch_, padded(length), rows, length, 0, ahead});
    const auto* terms = run_ ? scratch_ : static_cast<const double*>(arguments_[0].data);
    const int64_t stride = run_ ? padded(length) : arguments_[0].row_stride;
    if (mode == Results::kTotal) {
      return lanes_.fold_rows(fold, {terms, false, rows, stride, length}, out, out_stride);
    }
    for (int64_t r = 0; r < rows; ++r) {
      lanes_.fold_into(fold, terms + r * stride, length, out + r * out_stride);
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
  int64_t cells_ = 1, apart_ = 0;
  Loop::Run run_ = nullptr;
  Source* sources_ = nullptr;
  Operand* arguments_ = nullptr;
  double* scratch_ = nullptr;
};

}  // namespace

void fetch_meanwhile(const void* first, int64_t bytes) {
  const auto start = reinterpret_cast<uintptr_t>(first);
  if (bytes > 0) upcoming.push_back({start, start + bytes});
}

void fetch_nothing() { upcoming.clear(); }

Tensor map(const Loop& loop, const Tensors& operands) {
  return Sweep(&loop, operands, nullptr).run(Fold::kSum, 1);
}

Tensor reduce(Fold fold, Axis axis, const Loop* loop, const Tensors& operands, int results) {
  return Sweep(loop, operands, axis).run(fold, results);
}

Tensor further_result(const Tensor& first, int number) {
  return first.with(first.dims, number * apart(first.dims));
}

}  // namespace mxm
