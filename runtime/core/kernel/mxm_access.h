// What a generated formula reads (`in`) and writes (`out`) on the CPU.
#ifndef MXM_ACCESS_H_
#define MXM_ACCESS_H_

#include "mxm_vec.h"

namespace mxm {
namespace MXM_ISA {

template <int>
struct Index {};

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

// kLanes samples, straight from the caller's floats.
struct FloatIn {
  const float *labels, *preds;
  MXM_FN Vec label() const { return widen(labels); }
  MXM_FN Vec pred() const { return widen(preds); }
  MXM_FN Vec classes() const { return 0.0; }
};

// kLanes classes of one sample.
struct RowIn {
  const Tile& tile;
  const double* const* columns;
  int64_t sample, first;
  Vec positions;

  MXM_FN Vec label() const { return tile.label[sample]; }
  MXM_FN Vec column(int k) const { return columns[k][sample]; }
  MXM_FN Vec classes() const { return double(tile.classes); }
  MXM_FN Vec position() const { return positions; }
  MXM_FN Vec label_at() const { return read(tile.label_rows); }
  MXM_FN Vec pred_at() const { return read(tile.pred_rows); }
  MXM_FN Vec label_rank() const { return read(tile.label_ranks); }
  MXM_FN Vec pred_rank() const { return read(tile.pred_ranks); }

  MXM_FN Mask inside() const { return positions < classes(); }
  MXM_FN void advance() {
    first += kLanes;
    positions = positions + double(kLanes);
  }

  // Lanes past the end of the row hold the start of the next, which `inside` masks.
  MXM_FN Vec read(const Rows& rows) const {
    const int64_t at = (sample - tile.begin) * tile.classes + first;
    const int64_t left = (tile.end - tile.begin) * tile.classes - at;
    if (__builtin_expect(left < kLanes, 0)) return read_last(rows, at, left);
    if (rows.doubles) return load(static_cast<const double*>(rows.data) + at);
    return widen(static_cast<const float*>(rows.data) + at);
  }

  __attribute__((noinline, pure)) static Vec read_last(Rows rows, int64_t at, int64_t left) {
    Doubles x{};
    for (int64_t i = 0; i < left; ++i) {
      x[i] = rows.doubles ? static_cast<const double*>(rows.data)[at + i]
                          : static_cast<const float*>(rows.data)[at + i];
    }
    return x;
  }
};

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

MXM_FN void scatter(double* cells, Vec cell, Vec amount) {
  typedef int32_t Cells __attribute__((vector_size(kBytes / 2)));
  const Cells at = __builtin_convertvector(cell.v, Cells);
#pragma GCC unroll 8
  for (int i = 0; i < kLanes; ++i) cells[at[i]] += amount.v[i];
}

// The second adds samples. Masking, not multiplying by 0, keeps out the NaN of one left out.
template <bool kWeighted>
struct Add {
  Running* slots;
  Frame& frame;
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
  MXM_FN void max(int k, Vec x) { slots[k].total = maximum(kept(x, -kInf), slots[k].total); }
  MXM_FN void min(int k, Vec x) { slots[k].total = minimum(kept(x, kInf), slots[k].total); }

  MXM_FN void bin(int k, Vec cell, Vec x) {
    x = weighted(kept(x));
    if (!frame.journal) return scatter(frame.cells + frame.offsets[k], cell, x);
    for (int i = 0; i < kLanes; ++i)
      *frame.journal++ = {frame.offsets[k] + int64_t(cell.v[i]), x.v[i]};
  }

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

// Adds terms that keep the class axis.
struct AddAlongRow {
  Frame& frame;
  const RowIn& in;
  Vec weight;

  MXM_FN void bin(int k, Vec cell, Vec x) {
    scatter(frame.cells + frame.offsets[k], cell, or_zero(in.inside(), x * weight));
  }
  MXM_FN void sum(int k, Vec x) {
    if (in.first + kLanes > in.tile.classes)
      return bin(k, cell_index(in.positions, in.classes()), x);
    double* cells = frame.cells + frame.offsets[k] + in.first;
    store(cells, load(cells) + x * weight);
  }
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
