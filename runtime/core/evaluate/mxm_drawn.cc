#include "mxm_drawn.h"

#include <utility>

#include "mxm_columns.h"
#include "mxm_order.h"

namespace mxm {
namespace {

// The slot by which the value first sorts the samples, if it does so by one.
std::pair<std::string, Direction> sort_key(const Value& entry) {
  const std::vector<Value>& nodes = entry["nodes"].items;
  for (const Value& node : nodes) {
    const std::string& op = node.items[0].text;
    bool rises = op == "order" || op == "quantile" || op == "concordance";
    const bool falls = op == "runs" || op == "average_ranks" || op == "tie_means";
    if (!(rises || falls) || !node.items[1].is_text("sample")) continue;
    const Value* source = &nodes[size_t(node.items[2].number)];
    for (; source->items[0].is_text("negative"); rises = !rises) {
      source = &nodes[size_t(source->items[1].number)];
    }
    if (!source->items[0].is_text("state")) continue;
    return {source->items[1].text, rises ? Direction::kRising : Direction::kFalling};
  }
  return {};
}

template <class Number>
void keep_rows(std::vector<Number>& all, const RowList& rows) {
  std::vector<Number> taken(all.size());
  const size_t bytes = all.size() / rows.size() * sizeof(Number);
  if (bytes) gather_rows(all.data(), bytes, rows.data(), int64_t(rows.size()), taken.data());
  all = std::move(taken);
}

}  // namespace

void KeptPool::add(const Kept& kept, int64_t first, int64_t units) {
  int64_t count = 0;
  for (const auto& part : kept) {
    count += part->count;
    for (size_t k = 0; k < slots_.size(); ++k) {
      for (int64_t i = 0; i < part->slots[k].size(); ++i) slots_[k].push_back(part->slots[k][i]);
    }
    for (int64_t i = 0; weight_width_ && i < part->count; ++i) {
      put_weights(*part, i, weight_width_, std::back_inserter(weights_));
    }
  }
  for (int64_t unit = first; unit < first + units; ++unit) {
    owners_.insert(owners_.end(), count / units, uint32_t(unit));
  }
}

void KeptPool::sort() {
  // The value of a metric that refuses weights depends on the order of the samples.
  if (std::exchange(is_sorted_, true) || owners_.empty() || entry_.has("refuses_weights")) return;
  // Once it has freed so large a block, glibc keeps that much memory at hand. Otherwise it gives
  // back each replicate's arrays, and a third of the time goes to page faults.
  allocate(std::min<size_t>(64 * owners_.size() * plan_.kept_width, 1 << 24));
  const auto [slot, direction] = sort_key(entry_);
  const std::vector<std::string>& names = entry_["slots"].keys;
  const auto k = std::find(names.begin(), names.end(), slot) - names.begin();
  if (slot.empty() || plan_.kept_widths[k] != 1) return;
  const auto count = int64_t(owners_.size());
  const Tensor keys(Dims(), slots_[k].data(), count);
  std::vector<uint64_t> room(count);
  const Order order = sorted({&keys, 0, count, 1}, direction, room.data());
  RowList rows(count);
  for (int64_t place = 0; place < count; ++place) rows[place] = order.position(place);
  for (std::vector<double>& own : slots_) keep_rows(own, rows);
  keep_rows(weights_, rows), keep_rows(owners_, rows);
}

void KeptPool::draw_into(State& state, const Counts& counts) const {
  // A count serves as a weight, unless there are others: a quantile takes a fraction for a copy.
  // And the groups of `multioutput` have counted every copy.
  const bool copies = weight_width_ || plan_.group || entry_.has("refuses_weights");
  const auto size = int64_t(owners_.size());
  const auto drawn = std::make_shared<Samples>();
  drawn->slots.resize(slots_.size());
  for (size_t k = 0; k < slots_.size(); ++k) drawn->slots[k].reserve(size * plan_.kept_widths[k]);
  drawn->weights.reserve(size * (copies ? weight_width_ : 1));
  // A block stays in the first cache. Each sample is written before it is known to be drawn, as no
  // branch could predict that.
  constexpr int64_t kBlock = 512, kUsual = 4;
  std::array<int64_t, kBlock + UINT8_MAX> rows;
  std::array<double, kBlock + UINT8_MAX> times;
  std::vector<double> taken(kBlock);
  const uint8_t* const count_of = counts.data();
  const uint32_t* const owners = owners_.data();
  for (int64_t i = 0, count = 0; i < size; drawn->count += std::exchange(count, 0)) {
    for (; !copies && i < size && count < kBlock; ++i) {
      const int own = count_of[owners[i]];
      rows[count] = i, times[count] = own, count += own > 0;
    }
    for (; copies && i < size && count < kBlock; count += count_of[owners[i++]]) {
      std::fill_n(&rows[count], kUsual, i);
      if (count_of[owners[i]] > kUsual) std::fill_n(&rows[count], count_of[owners[i]], i);
    }
    const auto take = [&](const std::vector<double>& from, int64_t width) {
      taken.resize(std::max<size_t>(taken.size(), count * width));
      if (width) gather_rows(from.data(), width * 8, rows.data(), count, taken.data());
      return taken.data();
    };
    for (size_t k = 0; k < slots_.size(); ++k) {
      const int64_t width = plan_.kept_widths[k];
      drawn->slots[k].append(take(slots_[k], width), count * width);
    }
    const double* weights = copies ? take(weights_, weight_width_) : times.data();
    drawn->weights.insert(drawn->weights.end(), weights,
                          weights + count * (copies ? weight_width_ : 1));
  }
  state.cells[kSamples] = double(drawn->count);
  if (drawn->count) state.kept = {drawn};
}

}  // namespace mxm
