#include "mxm_kept.h"

namespace mxm {
namespace {

// Parts with fewer numbers together become one, so that tiny batches cost little more than theirs.
constexpr size_t kSmall = 1024;

size_t numbers_in(const Samples& part) {
  size_t total = 0;
  for (const std::vector<double>& slot : part.slots) total += slot.size();
  return total;
}

void extend(std::vector<double>& to, const double* from, size_t count) {
  to.insert(to.end(), from, from + count);
}

int64_t weights_in(const Samples& part) {
  return part.weights.empty() ? 0 : int64_t(part.weights.size()) / part.count;
}

std::shared_ptr<const Samples> both(const Samples& first, const Samples& second) {
  const auto all = std::make_shared<Samples>();
  all->slots.resize(first.slots.size());
  for (size_t k = 0; k < first.slots.size(); ++k) {
    all->slots[k].reserve(first.slots[k].size() + second.slots[k].size());
    for (const Samples* part : {&first, &second}) {
      extend(all->slots[k], part->slots[k].data(), part->slots[k].size());
    }
  }
  const int64_t width = std::max(weights_in(first), weights_in(second));
  for (const Samples* part : {&first, &second}) {
    all->count += part->count;
    for (int64_t i = 0; width && i < part->count; ++i)
      put_weights(*part, i, width, std::back_inserter(all->weights));
  }
  return all;
}

}  // namespace

void append(Kept& kept, const Kept& more) {
  if (more.size() == 1 && !kept.empty() &&
      numbers_in(*kept.back()) + numbers_in(*more[0]) <= kSmall) {
    kept.back() = both(*kept.back(), *more[0]);
  } else {
    kept.insert(kept.end(), more.begin(), more.end());
  }
}

Tensor column_of(const Kept& kept, int slot, const Dims& shape) {
  if (kept.size() == 1) return {shape.packed(), kept[0]->slots[slot].data(), shape.size()};
  Tensor all(shape);
  double* next = all.cells();
  for (const auto& part : kept)
    next = std::copy(part->slots[slot].begin(), part->slots[slot].end(), next);
  return all;
}

int64_t weights_in(const Kept& kept) {
  int64_t most = 0;
  for (const auto& part : kept) most = std::max(most, weights_in(*part));
  return most;
}

Tensor weights_of(const Kept& kept, const Dims& shape) {
  if (weights_in(kept) == 0) return Tensor::ones(shape);
  Tensor all(shape);
  const int64_t width = all.dims.begin()->stride;
  double* next = all.cells();
  for (const auto& part : kept) {
    for (int64_t i = 0; i < part->count; ++i) next = put_weights(*part, i, width, next);
  }
  return all;
}

void append_rows(const Kept& kept, int64_t weights, const std::vector<int64_t>& widths,
                 std::vector<double>& out) {
  size_t size = out.size();
  for (const auto& part : kept) size += part->count * weights + numbers_in(*part);
  out.reserve(size);
  for (const auto& part : kept) {
    for (int64_t i = 0; i < part->count; ++i) {
      put_weights(*part, i, weights, std::back_inserter(out));
      for (size_t k = 0; k < widths.size(); ++k) {
        extend(out, part->slots[k].data() + i * widths[k], widths[k]);
      }
    }
  }
}

Kept from_rows(const double* rows, int64_t count, int64_t weights,
               const std::vector<int64_t>& widths) {
  if (count == 0) return {};
  const auto part = std::make_shared<Samples>();
  part->count = count;
  for (const int64_t width : widths) part->slots.emplace_back().reserve(count * width);
  std::vector<double> all;
  all.reserve(count * weights);
  for (int64_t i = 0; i < count; ++i) {
    extend(all, rows, weights);
    rows += weights;
    for (size_t k = 0; k < widths.size(); rows += widths[k++])
      extend(part->slots[k], rows, widths[k]);
  }
  if (std::count(all.begin(), all.end(), 1) < count * weights) part->weights = std::move(all);
  return {part};
}

}  // namespace mxm
