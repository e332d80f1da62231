#include "mxm_lines.h"

#include <atomic>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "mxm_threads.h"

namespace mxm {
namespace {

// An Order in memory of its own.
struct Sorted : Order {
  Sorted(const Line& x, Direction direction, const Line* weight = nullptr) : Order{}, room(x.size) {
    Order::operator=(sorted(x, direction, room.data(), weight));
    has_nan = size > 0 && std::isnan(x[position(size - 1)]);
  }

  Room<uint64_t> room;
  bool has_nan;
};

// On threads, and in no order.
template <class Visit>
void each_place(const Order& order, Visit visit) {
  each_range(order.size, kTaskEntries, [&](int64_t first, int64_t last) {
    for (int64_t place = first; place < last; ++place) visit(place);
  });
}

// Calls `task` with ranges of places that cut no run.
template <class Task>
void each_range_of_runs(const Order& order, Task task) {
  const auto start = [&](int64_t place) {
    return place == 0 || place == order.size ? place : order.start_of(order.run(place - 1) + 1);
  };
  each_range(order.size, kTaskEntries, [&](int64_t first, int64_t last) {
    if (first = start(first), last = start(last); first < last) task(first, last);
  });
}

// Adds up the `amount` at each position, run by run and in the order of the positions.
template <class Amount>
void add_runs(const Order& order, Amount amount, double* out) {
  each_range_of_runs(order, [&](int64_t first, int64_t last) {
    // Read first: a loop that does nothing else has many reads under way at once.
    constexpr int64_t kBlock = 256;
    std::array<double, kBlock> amounts;
    for (int64_t cleared = order.run(first); first < last; first += kBlock) {
      const int64_t count = std::min(kBlock, last - first);
      for (int64_t i = 0; i < count; ++i) amounts[i] = amount(order.position(first + i));
      const int64_t reached = order.run(first + count - 1) + 1;
      std::fill(out + std::exchange(cleared, reached), out + reached, 0);
      for (int64_t i = 0; i < count; ++i) out[order.run(first + i)] += amounts[i];
    }
  });
}

// A bit for each entry, if all are 0 or 1. Unlike a long line, those fit the cache.
std::vector<uint64_t> as_bits(const Line& x) {
  constexpr uint64_t kOne = uint64_t{0x3ff} << 52;
  std::vector<uint64_t> bits(x.size / 64 + 1);
  std::atomic<bool> has_other{false};
  each_range(x.size, kTaskEntries, [&](int64_t first, int64_t last) {
    x.typed([&](auto entry) {
      for (; first < last && !has_other; first += 64) {
        uint64_t ones = 0, others = 0;
        for (int64_t i = std::min(first + 64, last); i-- > first;) {
          const double own = entry(i);
          uint64_t pattern = 0;
          std::memcpy(&pattern, &own, sizeof own);
          const uint64_t bit = pattern >> 52 & 1;
          ones += ones + bit, others |= pattern ^ (-bit & kOne);
        }
        bits[first / 64] = ones;
        if (others) has_other = true;
      }
    });
  });
  if (has_other) bits.clear();
  return bits;
}

// Calls `visit` with the bounds of each run.
template <class Visit>
void each_run(const Order& order, Visit visit) {
  for (int64_t first = 0, last = 0; first < order.size; first = last) {
    while (last < order.size && order.run(last) == order.run(first)) ++last;
    visit(first, last);
  }
}

// Gives each entry the value of its run. One that was left out gets NaN, as do all beside a NaN.
void spread(const Sorted& order, const double* values, int64_t size, double* out) {
  if (order.has_nan || order.size < size) std::fill_n(out, size, kNaN);
  if (order.has_nan) return;
  each_place(order, [&](int64_t place) { out[order.position(place)] = values[order.run(place)]; });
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
  for (int64_t i = 0; i < count; ++i) some[i] = std::fmin(x[scattered(i, x.size)], kInf);
  const auto at = [&](int64_t k) {
    if (k < 0 || k >= count) return k < 0 ? -kInf : kInf;
    std::nth_element(some.begin(), some.begin() + k, some.end());
    return some[k];
  };
  const auto middle = int64_t(level * double(count));
  return {at(middle - margin), at(middle + margin)};
}

// Selects instead of sorting.
double plain_quantile(const Line& x, double level, std::pair<double, double> bounds) {
  struct Found {
    int64_t below = 0, nans = 0;
    std::vector<double> near;
  };
  std::vector<Found> found((x.size - 1) / kTaskEntries + 1);
  each_range(x.size, kTaskEntries, [&](int64_t first, int64_t last) {
    Room<double> near(last - first);
    double* end = near.data();
    int64_t below = 0, nans = 0;
    x.typed([&, low = bounds.first, high = bounds.second](auto entry) {
      for (int64_t i = first; i < last; ++i) {
        const double own = *end = entry(i);
        below += own < low, nans += own != own;
        end += int(own >= low) & int(own <= high);
      }
    });
    found[first / kTaskEntries] = {below, nans, {near.data(), end}};
  });
  auto& [below, nans, near] = found[0];
  for (size_t k = 1; k < found.size(); ++k) {
    below += found[k].below, nans += found[k].nans;
    near.insert(near.end(), found[k].near.begin(), found[k].near.end());
  }
  if (nans) return kNaN;
  const double position = level * double(x.size - 1);
  const int64_t low = int64_t(position) - below, high = int64_t(std::ceil(position)) - below;
  if (low < 0 || high >= int64_t(near.size())) return plain_quantile(x, level, {-kInf, kInf});
  std::nth_element(near.begin(), near.begin() + low, near.end());
  return between(near[low], *std::min_element(near.begin() + high, near.end()),
                 position - std::floor(position));
}

}  // namespace

void order(const Line& x, double* out) {
  const Sorted order(x, Direction::kRising);
  each_place(order, [&](int64_t place) { out[place] = double(order.position(place)); });
}

void ranks(const Line& x, double* out) {
  const Sorted order(x, Direction::kFalling);
  each_place(order, [&](int64_t place) {
    out[order.position(place)] = order.has_nan ? kNaN : double(place);
  });
}

void average_ranks(const Line& x, const Line& weight, double* out) {
  const Sorted order(x, Direction::kFalling, &weight);
  Room<double> room(order.runs());
  double* const values = room.data();
  run_sums(weight, order, values);
  double before = 0;
  for (int64_t run = 0, count = order.runs(); run < count; ++run) {
    before += std::exchange(values[run], before + (values[run] - 1) / 2);
  }
  spread(order, values, x.size, out);
}

void tie_means(const Line& key, const Line& x, const Line& weight, double* out) {
  const Sorted order(key, Direction::kFalling, &weight);
  Room<double> room(order.runs());
  double *const totals = room.data(), *const tied = out;
  add_runs(order, [&](int64_t i) { return weight[i] * x[i]; }, totals);
  run_sums(weight, order, tied);
  std::transform(totals, totals + order.runs(), tied, totals, std::divides<>());
  spread(order, totals, key.size, out);
}

void runs(const Line& key, double* out) {
  sorted(key, Direction::kFalling, reinterpret_cast<uint64_t*>(out));
}

Order order_in(const Line& runs) {
  return {static_cast<const uint64_t*>(runs.tensor->address(runs.first)), runs.size};
}

void run_sums(const Line& x, const Order& order, double* out) {
  const auto bits = x.size < kTaskEntries || x.stride == 0 ? std::vector<uint64_t>() : as_bits(x);
  if (bits.empty()) return x.typed([&](auto entry) { add_runs(order, entry, out); });
  each_range_of_runs(order, [&, bit = bits.data()](int64_t first, int64_t last) {
    constexpr int64_t kAhead = 48;
    const Order own = order;
    for (int64_t count = 0, before = -1; first < last; ++first) {
      __builtin_prefetch(bit + (own.position(std::min(first + kAhead, last - 1)) >> 6));
      const int64_t run = own.run(first), position = own.position(first);
      count &= -int64_t(run == std::exchange(before, run));
      count += int64_t(bit[position >> 6] >> (position & 63) & 1);
      out[run] = double(count);
    }
  });
}

void run_keys(const Line& key, const Order& order, double* out) {
  each_range_of_runs(order, [&](int64_t first, int64_t last) {
    for (; first < last; ++first) out[order.run(first)] = key[order.position(first)];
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

void quantiles(const Line& x, const Line& weight, const Line& levels, double* out) {
  const auto each_level = [&](auto quantile) {
    for (int64_t k = 0; k < levels.size; ++k) {
      out[k] = levels[k] >= 0 && levels[k] <= 1 ? quantile(levels[k]) : kNaN;
    }
  };
  std::fill_n(out, levels.size, kNaN);
  if (x.size == 0) return;
  // A sort costs about as much as this many selections.
  constexpr int64_t kMostSelections = 6;
  const bool is_plain = weight.stride == 0 && weight[0] == 1;
  if (is_plain && levels.size <= kMostSelections) {
    return each_level([&](double level) { return plain_quantile(x, level, bracket(x, level)); });
  }
  const Sorted order(x, Direction::kRising, &weight);
  if (order.size == 0 || order.has_nan) return;
  const auto from = [&](int64_t place, double share) {
    return between(x[order.position(place)], x[order.position(std::min(place + 1, order.size - 1))],
                   share);
  };
  if (is_plain) {
    return each_level([&](double level) {
      const double position = level * double(x.size - 1);
      return from(int64_t(position), position - std::floor(position));
    });
  }
  Room<double> room(order.size);
  double *const reached = room.data(), *const last = reached + order.size - 1;
  each_place(order, [&](int64_t place) { reached[place] = weight[order.position(place)]; });
  const double unit = std::min(1.0, *std::min_element(reached, last + 1));
  std::partial_sum(reached, last + 1, reached);
  each_level([&](double level) {
    // The mean over one unit of weight from `start` on, which spans at most two entries.
    const double start = level * (*last - unit);
    const double* const own = std::upper_bound(reached, last, start);
    return from(own - reached, 1 - (*own - start) / unit);
  });
}

// Takes the entries by rising x, and keeps the weight so far by the rank of y in a Fenwick tree.
double concordance(const Line& x, const Line& y, const Line& weight) {
  std::vector<uint32_t> y_ranks(y.size);
  int64_t distinct = 0;
  {
    const Sorted by_y(y, Direction::kRising, &weight);
    if (by_y.has_nan) return kNaN;
    each_place(by_y, [&](int64_t place) { y_ranks[by_y.position(place)] = by_y.run(place) + 1; });
    distinct = by_y.runs();
  }
  const Sorted order(x, Direction::kRising, &weight);
  if (order.has_nan) return kNaN;
  std::vector<double> tree(distinct + 1), at_rank(distinct + 1);
  double seen = 0, result = 0;
  each_run(order, [&](int64_t first, int64_t last) {
    for (int64_t place = first; place < last; ++place) {
      const int64_t position = order.position(place), own = y_ranks[position];
      double below = 0;
      for (int64_t k = own - 1; k > 0; k -= k & -k) below += tree[k];
      result += weight[position] * (below - (seen - below - at_rank[own]));
    }
    for (; first < last; ++first) {
      const double amount = weight[order.position(first)];
      const int64_t own = y_ranks[order.position(first)];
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
