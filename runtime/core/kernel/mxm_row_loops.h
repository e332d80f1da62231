// The loops over rows that generated formulas are inlined into. A register holds some classes of
// one sample or, in a tile that lies `across`, one class of some samples.
#ifndef MXM_ROW_LOOPS_H_
#define MXM_ROW_LOOPS_H_

#include "mxm_access.h"

namespace mxm::MXM_ISA {

// What a loop is compiled for beside the general case, which costs build time.
enum class Pace {
  kCounting,  // Floats, as they are.
  kCheap,     // Whole registers of floats, since a test for either would show.
  kSlow,
};

// `kFetches`: it is the kernel's longest loop, during which the next rows come from memory.
template <class N, bool kAcross, bool kWholeFloats, bool kFetches>
struct RowIn {
  const Tile& tile;
  double* const* columns;
  int64_t sample, at;
  N positions;

  MXM_FN RowIn(const Tile& tile, const Frame& frame, int64_t sample, int64_t first)
      : tile(tile), columns(frame.columns), sample(sample), positions(Vec(double(first))) {
    const int64_t row = sample - tile.begin;
    at = kAcross ? first * (tile.end - tile.begin) + row : row * tile.classes + first;
    if (!kAcross) positions = positions + N(numbered<decltype(positions.v)>());
  }

  MXM_FN void next_classes() {
    at += kAcross ? tile.end - tile.begin : kWidthOf<N>;
    positions = positions + N(Vec(kAcross ? 1.0 : double(kWidthOf<N>)));
  }
  MXM_FN void next_samples() {
    sample += kAcross ? kWidthOf<N> : 1;
    at += kAcross ? kWidthOf<N> : tile.classes;
  }

  [[nodiscard]] MXM_FN N label() const { return of_sample(tile.label); }
  [[nodiscard]] MXM_FN N weight() const { return of_sample(tile.weight); }
  [[nodiscard]] MXM_FN N column(int k) const { return of_sample(columns[k]); }
  [[nodiscard]] MXM_FN Vec classes() const { return double(tile.classes); }
  [[nodiscard]] MXM_FN N position() const { return positions; }
  [[nodiscard]] MXM_FN N label_at() const { return input(tile.label_rows, tile.label_ahead); }
  [[nodiscard]] MXM_FN N pred_at() const { return input(tile.pred_rows, tile.pred_ahead); }
  [[nodiscard]] MXM_FN N label_rank() const { return read(tile.label_ranks); }
  [[nodiscard]] MXM_FN N pred_rank() const { return read(tile.pred_ranks); }

 private:
  MXM_FN N of_sample(const double* numbers) const {
    return kAcross ? fetch<N>(numbers + sample) : N(Vec(numbers[sample]));
  }

  MXM_FN N input(const Rows& rows, const char* ahead) const {
    const bool doubles = !kWholeFloats && rows.doubles;
    if (kFetches) __builtin_prefetch(ahead + at * (doubles ? 8 : 4), 0, 2);
    return kWholeFloats ? fetch<N>(static_cast<const float*>(rows.data) + at) : read(rows);
  }

  // Lanes past the end of a row hold the start of the next. Rows that lie across have padding.
  [[nodiscard]] MXM_FN N read(const Rows& rows) const {
    const int64_t left = (tile.end - tile.begin) * tile.classes - at;
    if (!kAcross && __builtin_expect(left < kLanes, 0)) return read_last(rows, at, left);
    if (rows.doubles) return fetch<N>(static_cast<const double*>(rows.data) + at);
    return fetch<N>(static_cast<const float*>(rows.data) + at);
  }
};

MXM_FN bool has_few_floats(const Tile& tile) {
  return !tile.label_rows.doubles && !tile.pred_rows.doubles && tile.classes < kNarrowLimit;
}

template <int kNumber, ColumnKind kKind>
struct Reduction {
  static constexpr int kColumn = kNumber;
  static constexpr bool kSum = kKind == ColumnKind::kSum, kMax = kKind == ColumnKind::kMax;
  static constexpr double kNothing = kSum ? 0.0 : kMax ? -kInf : kInf;

  template <class N>
  static MXM_FN N join(N x, N so_far) {
    return kSum ? so_far + x : kMax ? maximum(x, so_far) : minimum(x, so_far);
  }
  static MXM_FN double of_lanes(Vec x) { return kSum ? total(x) : kMax ? largest(x) : smallest(x); }
};

// Two results that take turns hide the latency of an addition.
template <class R, class N>
struct Reducing {
  N next, other;

  // Constructors are spelled out, as GCC compiles implicit ones for its default instruction set.
  MXM_FN Reducing() : next(Vec(R::kNothing)), other(next) {}

  MXM_FN void add(N x) {
    const N joined = R::join(x, next);
    next = other, other = joined;
  }
  MXM_FN void add(Product x) {
    const N joined = add_product(next.v, x.a.v, x.b.v);
    next = other, other = joined;
  }
  [[nodiscard]] MXM_FN N result() const { return R::join(next, other); }
};

template <class N, class... R>
struct Reductions : Reducing<R, N>... {
  MXM_FN Reductions() : Reducing<R, N>()... {}

  template <class F, class In>
  MXM_FN void add(const In& in, const double* p) {
    (Reducing<R, N>::add(F::template term<Vec>(Index<R::kColumn>(), in, p)), ...);
  }
  template <class F, class In>
  MXM_FN void add_inside(const In& in, const double* p) {
    const Mask inside = in.position() < in.classes();
    (Reducing<R, N>::add(
         where(inside, F::template term<Vec>(Index<R::kColumn>(), in, p), R::kNothing)),
     ...);
  }
  MXM_FN void add(const Reductions<Narrow, R...>& narrow) {
    (Reducing<R, N>::add(half(narrow.Reducing<R, Narrow>::result(), 0)), ...);
    (Reducing<R, N>::add(half(narrow.Reducing<R, Narrow>::result(), 1)), ...);
  }
};

template <class F, class N, bool kFetches, class... R>
MXM_FN void sweep_across(const Tile& tile, const Frame& frame, const double* p) {
  for (int64_t i = tile.begin; i < tile.end; i += kWidthOf<N>) {
    Reductions<N, R...> all;
    RowIn<N, true, kIsNarrow<N>, kFetches> in(tile, frame, i, 0);
    for (int64_t c = 0; c < tile.classes; ++c, in.next_classes()) all.template add<F>(in, p);
    (store(frame.columns[R::kColumn] + i, all.Reducing<R, N>::result()), ...);
  }
}

// As far as whole registers reach. Returns how far that is.
template <class F, bool kFetches, class N, class... R>
MXM_FN int64_t sweep_floats(const Tile& tile, const Frame& frame, const double* p, int64_t sample,
                            Reductions<N, R...>& all) {
  const int64_t whole = tile.classes / kWidthOf<N> * kWidthOf<N>;
  RowIn<N, false, true, false> in(tile, frame, sample, 0);
  const int64_t end = in.at + whole;
  // Once for each input, however often the formulas read it.
  const char* const label_ahead = tile.label_ahead ? tile.label_ahead : tile.pred_ahead;
  // Two at a time, so that each of a reduction's two results stays in its register.
  for (; in.at + kWidthOf<N> < end; in.next_classes()) {
    for (int64_t ahead = 0; kFetches && ahead < 8 * kWidthOf<N>; ahead += 64) {
      __builtin_prefetch(tile.pred_ahead + 4 * in.at + ahead, 0, 2);
      __builtin_prefetch(label_ahead + 4 * in.at + ahead, 0, 2);
    }
    all.template add<F>(in, p);
    in.next_classes();
    all.template add<F>(in, p);
  }
  if (in.at < end) all.template add<F>(in, p);
  return whole;
}

// Makes the columns `R` in one loop over each row. Floats and doubles give the same bits.
template <class F, Pace kPace, bool kFetches, class... R>
void sweep(const Tile& shared_tile, const Frame& shared_frame, double* /*first column*/) {
  const Tile tile = shared_tile;
  const Frame frame = shared_frame;
  const Params<F> p(frame);
  const bool floats = has_few_floats(tile);
  if constexpr (kPace == Pace::kCounting) {
    if (tile.across && floats)
      return sweep_across<F, Narrow, kFetches, R...>(tile, frame, p.values);
  }
  if (tile.across) return sweep_across<F, Vec, kFetches, R...>(tile, frame, p.values);
  for (int64_t i = tile.begin; i < tile.end; ++i) {
    Reductions<Vec, R...> all;
    int64_t done = tile.weight[i] > 0 ? 0 : tile.classes;
    if (floats && done == 0) {
      if constexpr (kPace == Pace::kCounting) {
        Reductions<Narrow, R...> narrow;
        done = sweep_floats<F, kFetches>(tile, frame, p.values, i, narrow);
        all.add(narrow);
      } else if constexpr (kPace == Pace::kCheap) {
        done = sweep_floats<F, kFetches>(tile, frame, p.values, i, all);
      }
    }
    RowIn<Vec, false, false, kFetches> in(tile, frame, i, done);
    for (; done < tile.classes; done += kLanes, in.next_classes()) {
      all.template add_inside<F>(in, p.values);
    }
    ((frame.columns[R::kColumn][i] = R::of_lanes(all.Reducing<R, Vec>::result())), ...);
  }
}

// Adds terms that keep the class axis. Those of lanes that do not count may be NaN.
template <class N, class Counts>
struct AddElements {
  N* sums;
  Counts counts;
  N weight;
  Bins bins;

  MXM_FN void sum(int k, N x) {
    if constexpr (!kIsNarrow<N>) x = x * weight;
    sums[k] = sums[k] + or_zero(counts, x);
  }
  MXM_FN void bin(int k, Vec cell, Vec x) { bins.add(k, cell, or_zero(counts, x * weight)); }
};

// Moves the sums of a strip into the cells of its classes.
template <class N, bool kAcross>
struct FlushElements {
  const N* sums;
  const Frame& frame;
  int64_t first, count;

  MXM_FN void bin(int /*slot*/, Vec /*cell*/, Vec /*amount*/) {}
  MXM_FN void sum(int k, N /*term*/) {
    double* cells = frame.cells + frame.offsets[k] + first;
    if constexpr (kAcross) {
      *cells += total(sums[k]);
    } else if constexpr (kIsNarrow<N>) {
      store(cells, load(cells) + half(sums[k], 0));
      store(cells + kLanes, load(cells + kLanes) + half(sums[k], 1));
    } else {
      add_first(cells, sums[k], count);
    }
  }
};

// A strip is a register's worth of classes, or one class if the rows lie across. Its sums stay in
// registers, and its histograms in the cache, while all samples go by. No sample is skipped, since
// what depends on parameters alone would then stay in the loop.
template <class F, class N, bool kAcross, bool kFetches>
MXM_FN void add_strips(const Tile& tile, const Frame& frame, const Params<F>& p) {
  Additions ring[Backlog::kLength];
  Backlog backlog(ring, frame.cells, nullptr);
  constexpr int64_t kStrip = kAcross ? 1 : kWidthOf<N>;
  constexpr bool kWhole = kIsNarrow<N> && !kAcross;
  for (int64_t done = 0; done < tile.classes; done += kStrip) {
    // The last whole register overlaps the one before it.
    const int64_t first = kWhole ? std::min(done, tile.classes - kStrip) : done;
    N sums[F::kSlots];
#pragma GCC unroll 16
    for (N& sum : sums) sum = Vec(0.0);
    using In = RowIn<N, kAcross, kIsNarrow<N>, kFetches>;
    const In start(tile, frame, tile.begin, first);
    for (In in = start; in.sample < tile.end; in.next_samples()) {
      auto counts = !decltype(in.weight() > in.weight()){};
      if (!kWhole) counts = in.weight() > Vec(0.0);
      if (!kAcross && F::kBinsElements) counts = counts && in.position() < in.classes();
      AddElements<N, decltype(counts)> out{sums, counts, in.weight(), {backlog, p.offsets}};
      F::template element<Vec>(in, p.values, out);
      out.bins.finish();
    }
    if constexpr (kWhole) {
#pragma GCC unroll 16
      for (N& sum : sums) sum = or_zero(start.position() >= N(Vec(double(done))), sum);
    }
    FlushElements<N, kAcross> flush{sums, frame, first, tile.classes - first};
    F::template element<Vec>(start, p.values, flush);
  }
  backlog.drain();
}

template <class F, Pace kPace, bool kFetches>
void add_elements(const Tile& shared_tile, Frame& shared_frame) {
  const Tile tile = shared_tile;
  const Frame frame = shared_frame;
  const Params<F> p(frame);
  if constexpr (kPace == Pace::kCounting) {
    if (has_few_floats(tile) && !tile.weighted) {
      if (tile.across) return add_strips<F, Narrow, true, kFetches>(tile, frame, p);
      const double* const end = tile.weight + tile.end;
      if (tile.classes >= kWidthOf<Narrow> && std::find(tile.weight + tile.begin, end, 0.0) == end)
        return add_strips<F, Narrow, false, kFetches>(tile, frame, p);
    }
  }
  tile.across ? add_strips<F, Vec, true, kFetches>(tile, frame, p)
              : add_strips<F, Vec, false, kFetches>(tile, frame, p);
}

}  // namespace mxm::MXM_ISA

#endif  // MXM_ROW_LOOPS_H_
