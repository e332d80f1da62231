// Finds what only the data reveals. The usual, clean case takes a vector loop; only when that
// notices something does a scalar loop work out what and where.
#ifndef MXM_CHECKS_H_
#define MXM_CHECKS_H_

#include "mxm_convert.h"

namespace mxm {
namespace MXM_ISA {

// False for NaN.
MXM_FN Mask inside(Vec x, const Domain& domain) {
  const Mask bounded = (domain.low_open ? x > domain.low : x >= domain.low) && x <= domain.high;
  return domain.whole ? bounded && floor(x) == x : bounded;
}

MXM_FN bool inside(double x, const Domain& domain) { return any(inside(Vec(x), domain)); }

// `classes` is 0 if unknown.
inline Domain class_indices(int64_t classes) {
  return {0, classes ? double(classes - 1) : DBL_MAX, false, true, ""};
}

constexpr Domain kWeights{0, DBL_MAX, false, false, ""};

struct Ignore {
  bool on;
  double label;

  MXM_FN Mask matches(Vec x) const { return label == label ? x == label : x != x; }
  MXM_FN bool matches(double x) const { return any(matches(Vec(x))); }
};

// Zeroes the weights of ignored samples and the labels of all that are left out, which makes every
// label safe as an index. `fault.row` counts from the start of the arrays.
inline Fault screen_labels(double* label, double* weight, int64_t count, bool weighted,
                           const Ignore ignore, const Domain domain, double& kept) {
  Mask wrong{};
  Vec counted = 0.0;
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec l = load(label + i), w = load(weight + i);
    Mask keep = w != 0.0, right = inside(l, domain);
    if (ignore.on) keep = keep && !ignore.matches(l);
    if (weighted) right = right && inside(w, kWeights);
    wrong = wrong || (keep && !right);
    counted = counted + indicator(keep);
    store(label + i, or_zero(keep, l));
    store(weight + i, or_zero(keep, w));
  }
  kept = total(counted);
  for (int64_t i = 0; any(wrong) && i < count; ++i) {
    if (weight[i] == 0) continue;
    if (!inside(weight[i], kWeights)) return {kBadWeight, i, weight[i]};
    if (!inside(label[i], domain)) return {kBadLabel, i, label[i]};
  }
  return {};
}

// Checks a column of predictions, in which NaN is no fault.
inline Fault screen_column(const double* column, const double* weight, int64_t count,
                           const Domain domain) {
  if (domain.low == -kInf && domain.high == kInf) return {};
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec x = load(column + i);
    const unsigned wrong = lane_bits((load(weight + i) > 0.0 && x == x && !inside(x, domain)).bits);
    if (wrong) return {kBadPred, i + __builtin_ctz(wrong), column[i + __builtin_ctz(wrong)]};
  }
  return {};
}

// The samples that are NaN in any of the columns.
inline double count_nans(const double* const* columns, int column_count, const double* weight,
                         int64_t count) {
  Vec counted = 0.0;
  for (int64_t i = 0; i < count; i += kLanes) {
    Mask nan{};
    for (int k = 0; k < column_count; ++k)
      nan = nan || load(columns[k] + i) != load(columns[k] + i);
    counted = counted + indicator(nan && load(weight + i) > 0.0);
  }
  return total(counted);
}

enum class Range { kWhole, kBounded, kUnbounded };

// For at least a register of values. With `kRange` known, the loop has no branch but its own.
template <Range kRange, class E>
MXM_FN bool all_interior(const E* x, int64_t count, const Domain& domain) {
  constexpr int64_t kWidth = kLanesOf<E>;
  const Interior<E> interior(
      {domain.low, domain.high, domain.low_open, kRange == Range::kWhole, ""}, false);
  Flags<E> clean = interior.has(load_pack(x + count - kWidth));
  int64_t i = 0;
  for (; i + 4 * kWidth <= count; i += 4 * kWidth) {
    // For a program, this is the pass that brings a batch from memory.
#pragma GCC unroll 4
    for (int k = 0; k < 4 * kBytes; k += 64) __builtin_prefetch(x + i + (4096 + k) / sizeof(E));
    const auto a = load_pack(x + i), b = load_pack(x + i + kWidth);
    const auto c = load_pack(x + i + 2 * kWidth), d = load_pack(x + i + 3 * kWidth);
    // A sum keeps a NaN or an infinity. One that overflows only costs a closer look.
    clean = clean && (kRange == Range::kUnbounded
                          ? interior.has((a + b) + (c + d))
                          : interior.has(a, interior.has(b)) && interior.has(c, interior.has(d)));
  }
  for (; i < count - kWidth; i += kWidth) clean = clean && interior.has(load_pack(x + i));
  return !any(!clean);
}

// True only if every value is in the domain, but sometimes false even then.
template <class E>
bool surely_inside(const E* x, int64_t count, const Domain& domain) {
  if (count < kLanesOf<E>) return false;
  if (domain.whole) return all_interior<Range::kWhole>(x, count, domain);
  return domain.low <= -DBL_MAX && domain.high >= DBL_MAX
             ? all_interior<Range::kUnbounded>(x, count, domain)
             : all_interior<Range::kBounded>(x, count, domain);
}

// And finite.
template <class E>
bool surely_clean(const E* x, int64_t count, const Domain& domain) {
  return surely_inside(x, count, finite(domain));
}

// A value of the row that is outside the domain, else a NaN, else its first.
template <class E>
double worst_of(const E* row, int64_t classes, int64_t stride, const Domain& domain) {
  double worst = row[0];
  if (stride == 1 && surely_inside(row, classes, domain)) return worst;
  for (int64_t c = 0; c < classes; ++c, row += stride) {
    if (*row != *row) worst = kNaN;
    else if (!inside(double(*row), domain)) return *row;
  }
  return worst;
}

// How far apart the samples of a tile's rows are, and their classes.
struct Strides {
  int64_t count, samples, classes;
  explicit Strides(const Tile& tile)
      : count(tile.end - tile.begin), samples(tile.across ? 1 : tile.classes), classes(tile.across ? count : 1) {}
};

// The worst value of each row. True if none is wrong.
template <class E>
bool screen_rows(const E* rows, const Tile& tile, const Domain& domain, double* out) {
  const Strides apart(tile);
  if (surely_inside(rows, apart.count * tile.classes, domain)) {
    convert(rows, apart.samples, apart.count, out);
    return true;
  }
  for (int64_t i = 0; i < apart.count; ++i, rows += apart.samples)
    out[i] = worst_of(rows, tile.classes, apart.classes, domain);
  return false;
}

// Zeroes the weights of the rows of labels that hold nothing but the ignored label.
template <class E>
void ignore_rows(const E* rows, const Tile& tile, const Ignore ignore, double* weight) {
  const Strides apart(tile);
  for (int64_t i = 0; i < apart.count; ++i, rows += apart.samples) {
    int64_t c = 0;
    while (c < tile.classes && ignore.matches(double(rows[c * apart.classes]))) ++c;
    if (c == tile.classes) weight[i] = 0;
  }
}

}  // namespace MXM_ISA
}  // namespace mxm

#endif  // MXM_CHECKS_H_
