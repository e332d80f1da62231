// The general kernel's loop over the samples, and how they fill the slots. `F` is a generated
// struct, whose `sample` declares the inputs, has them checked, and writes.

namespace mxm {
namespace general {

template <class K, class F>
struct Sample : Reader<K, F> {
  typedef Reader<K, F> Base;
  using Base::counts;
  using Base::each;
  using Base::facts;
  using Base::fault;
  using Base::lane;
  using Base::lanes;
  using Base::results;
  using Base::room;
  using Base::sample;
  using Base::saw_nan;

  static constexpr int kFirstSlot = Base::kFirstInput + K::kInputs * kInputFacts;

  int pass;
  Int64 group;  // Where the state of the sample's group starts.
  double weight;
  Pending pending[F::kSlots + 1][3];  // The last is for the samples and the NaN.

  // `cell` is the place of each entry in the slot.
  template <int k, class Cell, class X>
  MXM_FN void write(Index<k>, const Cell& cell, const X& x) {
    constexpr Kind kind = F::slot_kind(k);
    if (!counts || pass != kFirstPass) return;
    const Int64 start = group + facts[kFirstSlot + 2 * k];
    each(cell.shape | x.shape,
         [&](const At& at) { pending[k][0].add(kind, results, start + Int64(cell(at)), x(at)); });
  }

  template <int k, class Cell, class X>
  MXM_FN void keep(Index<k>, const Cell& cell, const X& x) {
    const Int64 width = facts[kFirstSlot + 2 * k + 1];
    double* const kept = results + facts[kFirstSlot + 2 * k] + sample * width;
    if (counts) each(cell.shape | x.shape, [&](const At& at) { kept[Int64(cell(at))] = x(at); });
  }

  // After each sample's own weight, if the entries have weights too.
  template <class Weights>
  MXM_FN void keep_weights(const Weights& weights) {
    if (!K::kEntryWeights || !counts) return;
    double* const kept =
        results + facts[kKeptWeights] + facts[kScored] + sample * weights.shape.count();
    each(weights.shape, [&](const At& at) { kept[weights.shape.number(at)] = weights(at); });
  }

  template <int k, class Cell, class X, class Y, class Weight>
  MXM_FN void moments(Index<k>, const Cell& cell, const X& x, const Y& y, const Weight& amount) {
    if (!counts) return;
    const Int64 start = group + facts[kFirstSlot + 2 * k], apart = facts[kOrigins];
    each(cell.shape | x.shape | y.shape | amount.shape, [&](const At& at) {
      const double w = amount(at);
      const Int64 own = start + 6 * Int64(cell(at));
      const auto add = [&](Kind kind, Int64 first, double a, double b, double c) {
        pending[k][0].add(kind, results, first, a);
        pending[k][1].add(kind, results, first + 1, b);
        pending[k][2].add(kind, results, first + 2, c);
      };
      if (w == 0) return;
      if (pass == kFirstPass) return add(kMax, own + apart, w, x(at), y(at));
      const Key* const origins = reinterpret_cast<const Key*>(results + own + apart);
      double mean_x = number_of(origins[1]), mean_y = number_of(origins[2]);
      if (pass == kMeans) return add(kSum, own, w, w * (x(at) - mean_x), w * (y(at) - mean_y));
      mean_x += results[own + 1] / results[own], mean_y += results[own + 2] / results[own];
      const double dx = x(at) - mean_x, dy = y(at) - mean_y;
      add(kSum, own + 3, w * dx * dx, w * dy * dy, w * dx * dy);
    });
  }

  MXM_FN void score() {
    const Int64 scored = facts[kScored], columns = facts[kColumns];
    const int teams = kThreads / lanes, team = int(threadIdx.x) / lanes;
    // With whole rows of columns to a block, a thread stays in its group.
    const int active = columns <= teams ? teams - teams % int(columns) : teams;
    const Int64 share =
        (scored + Int64(gridDim.x) * active - 1) / (Int64(gridDim.x) * active) * active;
    const Int64 begin = blockIdx.x * share, end = begin + share < scored ? begin + share : scored;
    double* const memory = room + (Int64(blockIdx.x) * teams + team) * facts[kRoom];
#pragma unroll 1
    for (Int64 first = begin; first < end; first += active) {
      counts = team < active && first + team < end;
      sample = counts ? first + team : first, room = memory;
      score_sample(columns);
      if (room - memory > facts[kRoom]) results[kRanOutOfRoom] = 1;
      if (room != memory) this->meet();
    }
    repeat(Index<F::kSlots + 1>(), [&](auto slot) {
      constexpr int k = decltype(slot)::kValue;
      constexpr Kind kind = F::slot_kind(k);
      constexpr int kCount = kind == kMoments ? 3 : k == F::kSlots ? 2 : kind < kMoments;
      repeat(Index<kCount>(), [&](auto part) {
        const Kind own = kind != kMoments ? kind : pass == kFirstPass ? kMax : kSum;
        flush_together(pending[k][decltype(part)::kValue], own, results);
      });
    });
    fault.publish(results);
  }

 private:
  MXM_FN void score_sample(Int64 columns) {
    const Int64 entry_size = facts[kEntrySize];
    const Int64 number =
        (entry_size ? sample / entry_size * columns : 0) + (columns > 1 ? sample % columns : 0);
    group = facts[kFirstGroup] + number * facts[kGroupSize];
    double given = 1;
    if (K::type(-1) >= 0 && !K::kEntryWeights) {
      const Int64 repeat = facts[kWeightRepeat];
      given = this->input_of(repeat == 1 ? sample : sample / repeat, Index<-1>(), {}).stored(At{});
    }
    // An entry's weight is that of its value in the mean, which the host takes.
    const bool is_entrys = K::type(-1) >= 0 && facts[kWeighsEntries] != 0;
    weight = is_entrys ? 1 : given, counts &= given != 0, saw_nan = false;
    F::sample(*this, this->table + Base::kFirstParam);
    saw_nan = any_of(saw_nan, lanes);
    if (!counts || lane != 0 || pass != kFirstPass) return;
    if (!is_weight(weight)) fault.note(sample * facts[kSteps], -1, weight);
    pending[F::kSlots][0].add(kSum, results, group, 1);
    if (saw_nan) pending[F::kSlots][1].add(kSum, results, group + 1, 1);
    if (is_entrys) results[group + facts[kGroupSize] - 1] = given;
    if (const Int64 kept = facts[kKeptWeights]) results[kept + sample] = weight;
  }
};

// `arrays` has the weights, then the inputs.
template <class K, class F>
MXM_FN void update(const void* const* arrays, const Int64* facts, const void* table, double* room,
                   double* results, Int64 pass) {
  Sample<K, F> in = {};
  in.arrays = arrays, in.facts = facts, in.table = static_cast<const double*>(table);
  in.room = room, in.results = results, in.pass = int(pass);
  in.lanes = int(in.facts[kLanes]), in.lane = int(threadIdx.x) & (in.lanes - 1);
  if (blockIdx.x == 0 && threadIdx.x == 0) results[kPassesRun] += 1;
  if (K::is_mapped(F::kHasLabel) && pass == kSurvey) return in.survey();
  in.score();
  if (K::kForm == kPredRows || blockIdx.x != 0 || in.facts[kOneHotWidth] == 0) return;
  if (in.looks_one_hot()) results[kLooksOneHot] = 1;
}

}  // namespace general
}  // namespace mxm
