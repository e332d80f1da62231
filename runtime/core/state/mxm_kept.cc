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

std::shared_ptr<const Samples> both(const Samples& first, const Samples& second) {
  const auto all = std::make_shared<Samples>();
  all->slots.resize(first.slots.size());
  for (size_t k = 0; k < first.slots.size(); ++k) {
    all->slots[k].reserve(first.slots[k].size() + second.slots[k].size());
    for (const Samples* part : {&first, &second}) {
      extend(all->slots[k], part->slots[k].data(), part->slots[k].size());
    }
  }
  for (const Samples* part : {&first, &second}) {
    all->count += part->count;
    extend(all->weights, part->weights.data(), part->weights.size());
    if (!first.weights.empty() || !second.weights.empty()) all->weights.resize(all->count, 1);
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

Tensor weights_of(const Kept& kept, Dim samples) {
  const auto is_plain = [](const auto& part) { return part->weights.empty(); };
  if (std::all_of(kept.begin(), kept.end(), is_plain)) return Tensor::ones({samples});
  Tensor all(Dims{samples});
  double* next = all.cells();
  for (const auto& part : kept) {
    next = is_plain(part) ? std::fill_n(next, part->count, 1)
                          : std::copy(part->weights.begin(), part->weights.end(), next);
  }
  return all;
}

void append_rows(const Kept& kept, const std::vector<int64_t>& widths, std::vector<double>& out) {
  size_t size = out.size();
  for (const auto& part : kept) size += part->count + numbers_in(*part);
  out.reserve(size);
  for (const auto& part : kept) {
    for (int64_t i = 0; i < part->count; ++i) {
      out.push_back(part->weights.empty() ? 1 : part->weights[i]);
      for (size_t k = 0; k < widths.size(); ++k) {
        extend(out, part->slots[k].data() + i * widths[k], widths[k]);
      }
    }
  }
}

Kept from_rows(const double* rows, int64_t count, const std::vector<int64_t>& widths) {
  if (count == 0) return {};
  const auto part = std::make_shared<Samples>();
  part->count = count;
  for (const int64_t width : widths) part->slots.emplace_back().reserve(count * width);
  std::vector<double> weights(count);
  for (double& weight : weights) {
    weight = *rows++;
    for (size_t k = 0; k < widths.size(); rows += widths[k++])
      extend(part->slots[k], rows, widths[k]);
  }
  if (std::count(weights.begin(), weights.end(), 1) < count) part->weights = std::move(weights);
  return {part};
}

}  // namespace mxm
