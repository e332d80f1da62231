// What a generated formula reads (`in`) and writes (`out`) on the CPU.
#ifndef MXM_ACCESS_H_
#define MXM_ACCESS_H_

#include "mxm_bins.h"
#include "mxm_narrow.h"

namespace mxm {
namespace MXM_ISA {

template <int>
struct Index {};

// The term of a sum, which can be added in the instruction that multiplies it.
struct Product {
  Vec a, b;
  MXM_FN operator Vec() const { return a * b; }
};
MXM_FN Product product(Vec a, Vec b) { return {a, b}; }
MXM_FN Product product(Vec x) { return {x, x}; }
MXM_FN Product where(Mask m, Product x, double /*zero*/) { return {or_zero(m, x.a), or_zero(m, x.b)}; }

// The term of a count. Without weights, nothing has to be added to know its sum.
struct One {
  MXM_FN operator Vec() const { return 1.0; }
};
MXM_FN One one() { return {}; }

// A private copy, which no store can alias, lets the compiler hoist what depends on it alone.
template <class F>
struct Params {
  double values[F::kParams + 1], offsets[F::kSlots + 1];
  MXM_FN explicit Params(const Frame& frame) {
    for (int i = 0; i < F::kParams; ++i) values[i] = frame.params[i];
    if constexpr (F::kBinned || F::kBinsElements) {
      for (int k = 0; k < F::kSlots; ++k) offsets[k] = double(frame.offsets[k]);
    }
  }
};

// kLanes samples of a tile. For sequences, the columns are their totals.
struct SampleIn {
  const Tile& tile;
  const double* const* columns;
  int64_t at;
  MXM_FN Vec label() const { return load(tile.label + at); }
  MXM_FN Vec pred() const { return load(tile.pred + at); }
  MXM_FN Vec column(int k) const { return load(columns[k] + at); }
  MXM_FN Vec total(int k) const { return column(k); }
  MXM_FN Vec classes() const { return double(tile.classes); }
};

// A register of samples, straight from the caller's floats.
template <class N>
struct FloatIn {
  const float *labels, *preds;
  MXM_FN N label() const { return fetch<N>(labels); }
  MXM_FN N pred() const { return fetch<N>(preds); }
  MXM_FN Vec classes() const { return 0.0; }
};

// Fewer than kLanes entries, where the rows end.
__attribute__((noinline, pure)) inline Vec read_last(Rows rows, int64_t at, int64_t left) {
  Doubles x{};
  for (int64_t i = 0; i < left; ++i) {
    x[i] = rows.doubles ? static_cast<const double*>(rows.data)[at + i]
                        : static_cast<const float*>(rows.data)[at + i];
  }
  return x;
}

__attribute__((noinline)) inline void add_few(double* cells, Vec x, int64_t count) {
  for (int64_t i = 0; i < count; ++i) cells[i] += x.v[i];
}

MXM_FN void add_first(double* cells, Vec x, int64_t count) {
  count >= kLanes ? store(cells, load(cells) + x) : add_few(cells, x, count);
}

// One batch's state.
struct StateIn {
  const Frame& frame;
  int64_t class_count;
  MXM_FN Vec state(int slot, int field) const { return frame.cells[frame.offsets[slot] + field]; }
  MXM_FN Vec classes() const { return double(class_count); }
};

// A slot's running sums. The compiler keeps those that are used in registers and drops the rest.
// Moments are summed around a pivot, a sample of the tile, so data far from zero loses no digits.
struct Running {
  Vec total, pivot_x, pivot_y, x, y, xx, yy, xy;
};

// A formula runs against three `out`s in turn. The first sets the running sums up.
struct Start {
  Running* slots;
  int pivot_lane;
  MXM_FN void sum(int k, Vec) { slots[k].total = 0.0; }
  MXM_FN void max(int k, Vec) { slots[k].total = -kInf; }
  MXM_FN void min(int k, Vec) { slots[k].total = kInf; }
  MXM_FN void bin(int, Vec, Vec) {}
  MXM_FN void moments(int k, Vec x, Vec y) {
    slots[k] = {0.0, x.v[pivot_lane], y.v[pivot_lane], 0.0, 0.0, 0.0, 0.0, 0.0};
  }
};

// The second adds samples. Masking, not multiplying by 0, keeps out the NaN of one left out.
template <bool kWeighted>
struct Add {
  Running* slots;
  Bins bins;
  Vec weight;

  MXM_FN Vec kept(Vec x) const { return kWeighted ? or_zero(weight > 0.0, x) : x; }
  MXM_FN Vec kept(Vec x, Vec otherwise) const {
    return kWeighted ? where(weight > 0.0, x, otherwise) : x;
  }
  MXM_FN Vec weighted(Vec x) const { return kWeighted ? x * weight : x; }

  // Widening floats keeps AMD's adders busy, so a plain sum goes to the multipliers: same bits.
  MXM_FN void sum(int k, Vec x) {
    Vec& total = slots[k].total;
    total = kWeighted ? total + kept(x) * weight : Vec(add_product(total.v, x.v, splat(1.0)));
  }
  MXM_FN void sum(int k, One x) {
    if (kWeighted) sum(k, Vec(x));
  }
  MXM_FN void sum(int k, Product x) {
    if (kWeighted) return sum(k, Vec(x));
    slots[k].total = add_product(slots[k].total.v, x.a.v, x.b.v);
  }
  MXM_FN void max(int k, Vec x) { slots[k].total = maximum(kept(x, -kInf), slots[k].total); }
  MXM_FN void min(int k, Vec x) { slots[k].total = minimum(kept(x, kInf), slots[k].total); }

  MXM_FN void bin(int k, Vec cell, Vec x) { bins.add(k, cell, weighted(kept(x))); }

  MXM_FN void moments(int k, Vec x, Vec y) {
    Running& m = slots[k];
    const Vec dx = kept(x - m.pivot_x), dy = kept(y - m.pivot_y);
    const Vec wx = weighted(dx), wy = weighted(dy);
    if (kWeighted) m.total = m.total + weight;
    m.x = add_product(m.x.v, wx.v, splat(1.0));
    m.y = add_product(m.y.v, wy.v, splat(1.0));
    m.xx = add_product(m.xx.v, wx.v, dx.v);
    m.yy = add_product(m.yy.v, wy.v, dy.v);
    m.xy = add_product(m.xy.v, wx.v, dy.v);
  }
};

// The third moves the running sums into the state.
struct Flush {
  const Running* slots;
  Frame& frame;
  double unweighted;  // How many samples were added without a weight.

  MXM_FN double& cell(int k) { return frame.cells[frame.offsets[k]]; }
  MXM_FN void sum(int k, Vec) { cell(k) += total(slots[k].total); }
  MXM_FN void sum(int k, One) { cell(k) += total(slots[k].total) + unweighted; }
  MXM_FN void max(int k, Vec) { cell(k) = larger(cell(k), largest(slots[k].total)); }
  MXM_FN void min(int k, Vec) { cell(k) = smaller(cell(k), smallest(slots[k].total)); }
  MXM_FN void bin(int, Vec, Vec) {}
  MXM_FN void moments(int k, Vec, Vec) {
    const Running& m = slots[k];
    const double weight = total(m.total) + unweighted, x = total(m.x), y = total(m.y);
    const double dx = x / weight, dy = y / weight;
    const double tile[] = {weight,
                           m.pivot_x.v[0] + dx,
                           m.pivot_y.v[0] + dy,
                           larger(total(m.xx) - x * dx, 0),
                           larger(total(m.yy) - y * dy, 0),
                           total(m.xy) - x * dy};
    merge_moments(&cell(k), tile);
  }
};

// For a formula that only counts.
struct Count {
  Narrow* slots;
  MXM_FN void sum(int k, Narrow x) { slots[k] = slots[k] + x; }
  MXM_FN void sum(int k, One x) { sum(k, Narrow(Vec(x))); }
};

struct StoreTerms {
  double* terms;
  int64_t stride;
  MXM_FN void sum(int k, Vec x) { store(terms + k * stride, x); }
};

struct StoreBatch {
  Frame& frame;
  MXM_FN void sum(int k, Vec x) { frame.cells[frame.offsets[k]] = x.v[0]; }
};

}  // namespace MXM_ISA
}  // namespace mxm

#endif  // MXM_ACCESS_H_
