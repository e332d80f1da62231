// The loops of a column that needs only the first places of a row. `S` is a struct with
//
// - `count(in, p)`, how many places matter, a whole number;
// - `table(in, p, tabled)`, what depends on the place alone;
// - `term(in, p, tabled)`, what is reduced.
#ifndef MXM_SELECTED_H_
#define MXM_SELECTED_H_

#include "mxm_selection.h"
// From here on, code is for one instruction set.
#include "mxm_loops.h"

namespace mxm::MXM_ISA {

enum class By { kLabel, kPred, kPosition };

typedef int32_t Positions __attribute__((vector_size(kLanes * sizeof(int32_t))));

template <class E>
MXM_FN Vec gather(const E* from, Positions at) {
#if MXM_AVX512
  if constexpr (sizeof(E) == 8) {
    return _mm512_mask_i32gather_pd(Doubles{}, 0xff, (__m256i)at, from, 8);
  } else {
    return _mm512_maskz_cvtps_pd(0xff, _mm256_i32gather_ps(from, (__m256i)at, 4));
  }
#else
  Doubles x;
#pragma GCC unroll 4
  for (int i = 0; i < kLanes; ++i) x[i] = from[at[i]];
  return x;
#endif
}

// One place of kLanes samples if `kAcross`, and otherwise kLanes places of one sample.
template <bool kAcross>
struct PlaceIn {
  const Tile& tile;
  const double* const* columns;
  int64_t sample;
  Vec places;
  Positions positions, starts;  // In a row, and of that row after the row of `sample`.

  [[nodiscard]] MXM_FN Vec own(const double* x) const {
    return kAcross ? load(x + sample) : Vec(x[sample]);
  }
  [[nodiscard]] MXM_FN Vec read(const Rows& rows) const {
    const int64_t first = (sample - tile.begin) * tile.classes;
    return rows.doubles ? gather(static_cast<const double*>(rows.data) + first, starts + positions)
                        : gather(static_cast<const float*>(rows.data) + first, starts + positions);
  }

  [[nodiscard]] MXM_FN Vec label() const { return own(tile.label); }
  [[nodiscard]] MXM_FN Vec column(int k) const { return own(columns[k]); }
  [[nodiscard]] MXM_FN Vec classes() const { return double(tile.classes); }
  [[nodiscard]] MXM_FN Vec place() const { return places; }
  [[nodiscard]] MXM_FN Vec position() const { return __builtin_convertvector(positions, Doubles); }
  [[nodiscard]] MXM_FN Vec label_at() const { return read(tile.label_rows); }
  [[nodiscard]] MXM_FN Vec pred_at() const { return read(tile.pred_rows); }
  [[nodiscard]] MXM_FN Vec label_rank() const { return read(tile.label_ranks); }
  [[nodiscard]] MXM_FN Vec pred_rank() const { return read(tile.pred_ranks); }
};

template <class S>
class SelectedRows {
 public:
  MXM_FN SelectedRows(const SelectingTile& tile, const Frame& frame)
      : tile_(tile), columns_(frame.columns), p_(frame) {}

  MXM_FN void reduce(double* __restrict out) {
    // The results take the place of the counts.
    Vec most = 0.0;
    for (int64_t i = tile_.begin; i < tile_.end; i += kLanes) {
      const Mask counts = lane_numbers() < double(tile_.end - i) && load(tile_.weight + i) > 0.0;
      const Vec wanted = S::template count<Vec>(in<true>(i), p_.values);
      const Vec count = or_zero(counts, min_pack(wanted.v, splat(double(tile_.classes))));
      store(out + i, count);
      most = max_pack(most.v, count.v);
    }
    most_ = int64_t(largest(most));
    if (S::kBy != By::kPosition && most_ > 0) {
      const bool by_label = S::kBy == By::kLabel;
      Wanted wanted{by_label ? tile_.label_rows : tile_.pred_rows, tile_.end - tile_.begin,
                    tile_.classes, most_};
      wanted.counts = S::kHasOneCount ? nullptr : out + tile_.begin;
      wanted.ordered = S::kIsOrdered;
      wanted.label_ahead = tile_.label_ahead, wanted.pred_ahead = tile_.pred_ahead;
      selection_ = (by_label ? tile_.by_label : tile_.by_pred)->select(wanted);
    }
    tile_.classes <= kShortRow ? across(out) : along(out);
  }

 private:
  static constexpr bool kSum = S::kKind == ColumnKind::kSum, kMax = S::kKind == ColumnKind::kMax;
  static constexpr double kNothing = kSum ? 0.0 : kMax ? -kInf : kInf;

  template <bool kAcross>
  [[nodiscard]] MXM_FN PlaceIn<kAcross> in(int64_t sample) const {
    return {tile_, columns_, sample, lane_numbers(), Positions{}, Positions{}};
  }

  template <class In>
  MXM_FN Vec add(Vec result, In& in, int64_t place, const Vec* tabled, Vec count) const {
    if (S::kBy != By::kPosition) {
      std::memcpy(&in.positions, selection_.address(in.sample - tile_.begin, place),
                  sizeof in.positions);
    }
    const Vec x = where(in.places < count, S::template term<Vec>(in, p_.values, tabled), kNothing);
    return kSum ? result + x : kMax ? maximum(x, result) : minimum(x, result);
  }

  MXM_FN void across(double* __restrict out) const {
    Vec tabled[S::kTabled + 1];
    double table[S::kTabled + 1][kShortRow];
    if constexpr (S::kTabled > 0) {
      auto places = in<false>(tile_.begin);
      for (int64_t first = 0; first < most_; first += kLanes) {
        places.places = lane_numbers() + double(first);
        S::template table<Vec>(places, p_.values, tabled);
        for (int k = 0; k < S::kTabled; ++k) store(table[k] + first, tabled[k]);
      }
    }
    for (int64_t i = tile_.begin; i < tile_.end; i += kLanes) {
      auto rows = in<true>(i);
      const Vec row = min_pack(lane_numbers().v, splat(double(tile_.end - 1 - i)));
      rows.starts = __builtin_convertvector((row * rows.classes()).v, Positions);
      rows.places = 0.0;
      const Vec count = load(out + i);
      const int64_t end = S::kHasOneCount ? most_ : int64_t(max_lanes(count.v));
      Vec result = kNothing;
      for (int64_t place = 0; place < end; ++place, rows.places = rows.places + 1.0) {
        for (int k = 0; k < S::kTabled; ++k) tabled[k] = table[k][place];
        result = add(result, rows, place, tabled, count);
      }
      store(out + i, result);
    }
  }

  MXM_FN void along(double* __restrict out) const {
    Vec tabled[S::kTabled + 1];
    for (int64_t i = tile_.begin; i < tile_.end; ++i) {
      auto row = in<false>(i);
      Vec result = kNothing;
      for (int64_t first = 0, count = int64_t(out[i]); first < count; first += kLanes) {
        row.places = lane_numbers() + double(first);
        if constexpr (S::kTabled > 0) S::template table<Vec>(row, p_.values, tabled);
        result = add(result, row, first, tabled, out[i]);
      }
      out[i] = kSum ? total(result) : kMax ? largest(result) : smallest(result);
    }
  }

  const SelectingTile tile_;
  const double* const* const columns_;
  const Params<typename S::Formulas> p_;
  int64_t most_ = 0;
  Selection selection_{};
};

template <class S>
void reduce_selected(const Tile& tile, const Frame& frame, double* out) {
  SelectedRows<S>(static_cast<const SelectingTile&>(tile), frame).reduce(out);
}

}  // namespace mxm::MXM_ISA

#endif  // MXM_SELECTED_H_
