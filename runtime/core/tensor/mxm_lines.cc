#include "mxm_lines.h"

#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

namespace mxm {
namespace {

struct Keyed {
  uint64_t key;
  int64_t position;
};

struct Entries {
  explicit Entries(int64_t most) : memory(allocate(most * sizeof(Keyed))) {}

  [[nodiscard]] Keyed* begin() const { return static_cast<Keyed*>(memory.get()); }
  [[nodiscard]] Keyed* end() const { return begin() + size; }
  Keyed& operator[](int64_t i) const { return begin()[i]; }

  std::shared_ptr<void> memory;
  int64_t size = 0;
};

// Orders as the number does, with NaN last. What was a float32 keeps its zeros in the low bits.
uint64_t key_of(double x) {
  constexpr uint64_t kSign = uint64_t(1) << 63;
  uint64_t bits = 0;
  std::memcpy(&bits, &x, sizeof bits);
  return std::isnan(x) ? ~uint64_t(0) : bits & kSign ? kSign - (bits ^ kSign) : kSign + bits;
}

// Stable, by digits from the lowest. A digit in which all agree takes no pass.
void radix_sort(Entries& entries) {
  constexpr int kBits = 11, kBuckets = 1 << kBits;
  uint64_t differing = 0;
  for (const Keyed& entry : entries) differing |= entry.key ^ entries[0].key;
  Entries other(entries.size);
  for (; differing; entries.memory.swap(other.memory)) {
    const int shift = __builtin_ctzll(differing);
    differing &= ~(uint64_t(kBuckets - 1) << shift);
    std::array<int64_t, kBuckets> next{};
    for (const Keyed& entry : entries) ++next[entry.key >> shift & (kBuckets - 1)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});
    for (const Keyed& entry : entries) other[next[entry.key >> shift & (kBuckets - 1)]++] = entry;
  }
}

// By rising `sign` * x, and without the entries whose weight is 0.
Entries sorted(const Line& x, double sign, const Line* weight = nullptr) {
  Entries entries(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    if (!weight || (*weight)[i] != 0) entries[entries.size++] = {key_of(sign * x[i]), i};
  }
  if (entries.size > 1000) {
    radix_sort(entries);
  } else {
    std::sort(entries.begin(), entries.end(), [](const Keyed& a, const Keyed& b) {
      return a.key != b.key ? a.key < b.key : a.position < b.position;
    });
  }
  return entries;
}

bool has_nan(const Entries& entries) {
  return entries.size > 0 && entries[entries.size - 1].key == key_of(kNaN);
}

// Calls `visit` with the bounds of each run of equal keys.
template <class Visit>
void each_run(const Entries& entries, Visit visit) {
  const Keyed* const end = entries.end();
  for (const Keyed *first = entries.begin(), *last = first; first != end; first = last) {
    while (last != end && last->key == first->key) ++last;
    visit(first, last);
  }
}

double between(double low, double high, double share) {
  if (share <= 0 || low == high) return low;
  return std::isinf(high - low) ? low * (1 - share) + high * share : low + (high - low) * share;
}

// Bounds that nearly always have the entry of that level between them, and few others.
std::pair<double, double> bracket(const Line& x, double level) {
  if (x.size < 512) return {-kInf, kInf};
  const auto count = int64_t(std::pow(double(x.size), 0.6));
  // Four standard deviations.
  const auto margin = int64_t(2 * std::sqrt(double(count)));
  std::vector<double> some(count);
  // A large prime keeps clear of any period in the data.
  for (int64_t i = 0; i < count; ++i) some[i] = x[i * 2654435761 % x.size];
  const auto at = [&](int64_t k) {
    if (k < 0 || k >= count) return k < 0 ? -kInf : kInf;
    std::nth_element(some.begin(), some.begin() + k, some.end(),
                     [](double a, double b) { return key_of(a) < key_of(b); });
    return some[k];
  };
  const auto middle = int64_t(level * double(count));
  return {at(middle - margin), at(middle + margin)};
}

// Selects instead of sorting.
double plain_quantile(const Line& x, double level, std::pair<double, double> bounds) {
  const double position = level * double(x.size - 1);
  const Tensor memory(Dims(), x.size);
  double *const near = memory.cells(), *end = near;
  int64_t below = 0, nans = 0;
  for (int64_t i = 0; i < x.size; ++i) {
    const double entry = *end = x[i];
    below += entry < bounds.first;
    nans += entry != entry;
    end += int(entry >= bounds.first) & int(entry <= bounds.second);
  }
  if (nans) return kNaN;
  const int64_t low = int64_t(position) - below, high = int64_t(std::ceil(position)) - below;
  if (low < 0 || high >= end - near) return plain_quantile(x, level, {-kInf, kInf});
  std::nth_element(near, near + low, end);
  return between(near[low], *std::min_element(near + high, end), position - std::floor(position));
}

}  // namespace

void order(const Line& x, double* out) {
  for (const Keyed& entry : sorted(x, 1)) *out++ = double(entry.position);
}

void ranks(const Line& x, double* out) {
  const Entries entries = sorted(x, -1);
  for (int64_t i = 0; i < x.size; ++i)
    out[entries[i].position] = has_nan(entries) ? kNaN : double(i);
}

void average_ranks(const Line& x, const Line& weight, double* out) {
  const Entries entries = sorted(x, -1, &weight);
  std::fill_n(out, x.size, kNaN);
  if (has_nan(entries)) return;
  double before = 0;
  each_run(entries, [&](const Keyed* first, const Keyed* last) {
    double tied = 0;
    for (const Keyed* each = first; each != last; ++each) tied += weight[each->position];
    for (; first != last; ++first) out[first->position] = before + (tied - 1) / 2;
    before += tied;
  });
}

void tie_means(const Line& key, const Line& x, const Line& weight, double* out) {
  const Entries entries = sorted(key, -1, &weight);
  std::fill_n(out, key.size, kNaN);
  if (has_nan(entries)) return;
  each_run(entries, [&](const Keyed* first, const Keyed* last) {
    double total = 0, tied = 0;
    for (const Keyed* each = first; each != last; ++each) {
      total += weight[each->position] * x[each->position];
      tied += weight[each->position];
    }
    for (; first != last; ++first) out[first->position] = total / tied;
  });
}

double rank(const Line& x, double index) {
  if (!(index >= 0 && index < double(x.size))) return kNaN;
  const double own = x[int64_t(index)];
  int64_t before = 0, nans = 0;
  for (int64_t i = 0; i < x.size; ++i) {
    before += double(i) < index ? x[i] >= own : x[i] > own;
    nans += std::isnan(x[i]);
  }
  return nans ? kNaN : double(before);
}

double quantile(const Line& x, const Line& weight, double level) {
  if (!(level >= 0 && level <= 1) || x.size == 0) return kNaN;
  if (weight.stride == 0 && weight[0] == 1) return plain_quantile(x, level, bracket(x, level));
  const Entries entries = sorted(x, 1, &weight);
  if (entries.size == 0 || has_nan(entries)) return kNaN;
  double total = 0, unit = 1;
  for (const Keyed& entry : entries) {
    total += weight[entry.position];
    unit = std::min(unit, weight[entry.position]);
  }
  // The mean over one unit of weight from `start` on, which spans at most two entries.
  const double start = level * (total - unit);
  double reached = 0;
  for (int64_t i = 0; i + 1 < entries.size; ++i) {
    reached += weight[entries[i].position];
    if (reached <= start) continue;
    return between(x[entries[i].position], x[entries[i + 1].position],
                   1 - (reached - start) / unit);
  }
  return x[entries[entries.size - 1].position];
}

// Takes the entries by rising x, and keeps the weight so far by the rank of y in a Fenwick tree.
double concordance(const Line& x, const Line& y, const Line& weight) {
  Entries entries = sorted(y, 1, &weight);
  if (has_nan(entries)) return kNaN;
  std::vector<int64_t> y_ranks(y.size);
  int64_t distinct = 0;
  each_run(entries, [&](const Keyed* first, const Keyed* last) {
    for (++distinct; first != last; ++first) y_ranks[first->position] = distinct;
  });
  entries = sorted(x, 1, &weight);
  if (has_nan(entries)) return kNaN;
  std::vector<double> tree(distinct + 1), at_rank(distinct + 1);
  double seen = 0, result = 0;
  each_run(entries, [&](const Keyed* first, const Keyed* last) {
    for (const Keyed* each = first; each != last; ++each) {
      const int64_t own = y_ranks[each->position];
      double below = 0;
      for (int64_t k = own - 1; k > 0; k -= k & -k) below += tree[k];
      result += weight[each->position] * (below - (seen - below - at_rank[own]));
    }
    for (; first != last; ++first) {
      const double amount = weight[first->position];
      const int64_t own = y_ranks[first->position];
      for (int64_t k = own; k <= distinct; k += k & -k) tree[k] += amount;
      at_rank[own] += amount, seen += amount;
    }
  });
  return result;
}

double edit_distance(const Line& x, const Line& y) {
  std::vector<double> tokens;
  tokens.reserve(y.size);
  for (int64_t j = 0; j < y.size; ++j) {
    if (!std::isnan(y[j])) tokens.push_back(y[j]);
  }
  std::vector<int64_t> row(tokens.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (int64_t i = 0; i < x.size; ++i) {
    const double token = x[i];
    if (std::isnan(token)) continue;
    int64_t diagonal = row[0]++, left = row[0];
    for (size_t j = 1; j < row.size(); ++j) {
      left = std::min(std::min(diagonal + (token != tokens[j - 1]), row[j] + 1), left + 1);
      diagonal = std::exchange(row[j], left);
    }
  }
  return double(row.back());
}

}  // namespace mxm
