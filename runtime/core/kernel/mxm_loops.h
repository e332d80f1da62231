// The loops that generated formulas are inlined into. `F` is a struct of formulas.
#ifndef MXM_LOOPS_H_
#define MXM_LOOPS_H_

#include "mxm_exponentials.h"

namespace mxm {
namespace MXM_ISA {

template <class F, bool kWeighted, class In>
MXM_FN void add_register(const In& in, const Params<F>& p, Running* slots, Backlog& backlog, Vec weight) {
  Add<kWeighted> add{slots, {backlog, p.offsets}, weight};
  F::template sample<Vec>(in, p.values, add);
  add.bins.finish();
}

template <class F>
void add_samples(const Tile& shared_tile, Frame& shared_frame) {
  const Tile tile = shared_tile;
  Frame frame = shared_frame;
  const Params<F> p(frame);
  // The heaviest sample is never far from the mean, measured in the tile's own spread.
  int64_t pivot = 0;
  if (F::kMoments) pivot = std::max_element(tile.weight, tile.weight + tile.count) - tile.weight;
  const SampleIn first{tile, frame.columns, pivot / kLanes * kLanes};

  Additions ring[Backlog::kLength];
  Backlog backlog(ring, frame.cells, frame.journal);
  Running slots[F::kSlots + 1];
  Start start{slots, int(pivot % kLanes)};
  F::template sample<Vec>(first, p.values, start);
  for (int64_t i = 0; i < tile.count; i += kLanes) {
    add_register<F, true>(SampleIn{tile, frame.columns, i}, p, slots, backlog, load(tile.weight + i));
  }
  Flush flush{slots, frame, 0};
  F::template sample<Vec>(first, p.values, flush);
  shared_frame.journal = backlog.drain();
}

template <class Inputs>
MXM_FN Flags<float> is_clean(const float* label, const float* pred) {
  constexpr Domain kLabel = Inputs::kLabel, kPred = Inputs::kPred;
  if constexpr (std::max(kLabel.low, kPred.low) == -kInf && std::min(kLabel.high, kPred.high) == kInf &&
                !kLabel.whole && !kPred.whole) {
    // Both are finite. The multipliers have the time, where comparisons would wait for the adders.
    return compare<kEqual>(load_pack(label) * 0.0F, load_pack(pred) * 0.0F);
  }
  const Flags<float> fine = Interior<float>(finite(Inputs::kLabel)).has(load_pack(label));
  return Interior<float>(Inputs::kPred).has(load_pack(pred), fine);
}

// Far enough ahead, in floats, to cover the latency of memory.
constexpr int kPrefetch = 512;

template <class F, class Inputs>
bool add_floats(const float* label, const float* pred, int64_t count, Frame& shared_frame) {
  Frame frame = shared_frame;
  const Params<F> p(frame);
  Flags<float> clean = !Flags<float>{};
  if (F::kBinned) {  // Bins cannot be taken back, so look first.
    for (int64_t i = 0; i < count; i += 2 * kLanes)
      clean = clean && is_clean<Inputs>(label + i, pred + i);
    if (any(!clean)) return false;
  }
  Additions ring[Backlog::kLength];
  Backlog backlog(ring, frame.cells, frame.journal);
  // Two sets of sums hide the latency of an addition.
  Running even[F::kSlots + 1], odd[F::kSlots + 1];
  const FloatIn<Vec> first{label, pred};
  Start start_even{even, 0}, start_odd{odd, 0};
  F::template sample<Vec>(first, p.values, start_even);
  F::template sample<Vec>(first, p.values, start_odd);
  for (int64_t i = 0; i < count; i += 2 * kLanes) {
    __builtin_prefetch(label + i + kPrefetch);
    __builtin_prefetch(pred + i + kPrefetch);
    if (!F::kBinned && !F::kMoments) clean = clean && is_clean<Inputs>(label + i, pred + i);
    add_register<F, false>(FloatIn<Vec>{label + i, pred + i}, p, even, backlog, 1.0);
    add_register<F, false>(FloatIn<Vec>{label + i + kLanes, pred + i + kLanes}, p, odd, backlog, 1.0);
    // Moments leave no register for `clean`. Any earlier, this would keep invariants in the loop.
    if (!F::kBinned && F::kMoments && any(!is_clean<Inputs>(label + i, pred + i))) return false;
  }
  if (any(!clean)) return false;
  Flush flush_even{even, frame, double(count / 2)}, flush_odd{odd, frame, double(count / 2)};
  F::template sample<Vec>(first, p.values, flush_even);
  F::template sample<Vec>(first, p.values, flush_odd);
  shared_frame.journal = backlog.drain();
  return true;
}

// In place of `add_floats`, if every slot counts.
template <class F, class Inputs>
bool count_floats(const float* label, const float* pred, int64_t count, Frame& frame) {
  const Params<F> p(frame);
  Flags<float> clean = !Flags<float>{};
  Narrow slots[F::kSlots] = {};
  Count out{slots};
  for (int64_t i = 0; i < count; i += 2 * kLanes) {
    __builtin_prefetch(label + i + kPrefetch);
    __builtin_prefetch(pred + i + kPrefetch);
    clean = clean && is_clean<Inputs>(label + i, pred + i);
    F::template sample<Vec>(FloatIn<Narrow>{label + i, pred + i}, p.values, out);
  }
  if (any(!clean)) return false;
#pragma GCC unroll 16
  for (int k = 0; k < F::kSlots; ++k) frame.cells[frame.offsets[k]] += total(slots[k]);
  return true;
}

template <class F>
void step_terms(const Tile& tile, const Frame& frame, double* terms, int64_t stride) {
  const Params<F> p(frame);
  for (int64_t i = 0; i < tile.count; i += kLanes) {
    StoreTerms out{terms + i, stride};
    F::template step<Vec>(SampleIn{tile, frame.columns, i}, p.values, out);
  }
}

template <class F>
void finish_batch(Frame& frame, int64_t classes) {
  StoreBatch out{frame};
  F::template finish<Vec>(StateIn{frame, classes}, frame.params, out);
}

}  // namespace MXM_ISA
}  // namespace mxm

#endif  // MXM_LOOPS_H_
