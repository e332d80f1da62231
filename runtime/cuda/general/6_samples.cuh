// The general kernel's loop over the samples, and all that a formula reads and writes. `F` is a
// generated struct, whose `sample` declares the inputs, has them checked, and fills the slots.

namespace mxm {
namespace general {

template <class K, class F>
struct Sample : Operators {
  static constexpr int kPred = F::kHasLabel;
  static constexpr int kFirstInput = kFacts + F::kAxes + kInputFacts;
  static constexpr int kFirstSlot = kFirstInput + K::kInputs * kInputFacts;
  static constexpr int kFirstParam = 1 + K::kInputs;

  const void* const* arrays;
  const Int64* facts;
  const double* table;
  double* results;
  int pass;

  Int64 sample, group;  // The second is where its group's state starts.
  double weight;
  bool counts, saw_nan;

  Pending pending[F::kSlots + 1][3];  // The last is for the samples and the NaN.
  Finding fault;

  MXM_FN double size(int axis) const { return double(facts[kFacts + axis]); }
  MXM_FN double classes() const { return double(facts[kClassCount]); }
  MXM_FN double ignored() const { return __ldg(table); }

  // ---- Reading. ----

  template <int kAxis>
  MXM_FN auto arange(Index<kAxis> axis) const {
    return places(axis, single(size(kAxis)));
  }

  template <int... kAxis>
  MXM_FN auto param(double start, Index<kAxis>... axes) const {
    const auto shape = shape_of(axes...);
    return array(shape, [shape, cells = table + kFirstParam + int(start)](const At& at) {
      const int order[] = {kAxis...};
      int flat = 0;
#pragma unroll
      for (const int axis : order) flat = flat * shape.along(axis) + at.on[axis];
      return __ldg(cells + flat);
    });
  }

  // The axes are in the order of its memory.
  template <int k, int... kAxis>
  MXM_FN auto input(Index<k> number, Declared declared, Index<kAxis>... axes) const {
    return input_of(sample, number, declared, axes...);
  }

  // Of each entry of the label, and 0 for one that is missing. A sample without any is left out.
  template <class Label, int... kAxis>
  MXM_FN auto entry_weights(const Label& label, Index<kAxis>... axes) {
    const auto given = input_of(K::kEntryWeights ? sample : 0, Index<-1>(), {}, axes...);
    const auto weights = array(label.shape, [&label, given](const At& at) {
      return label.is_missing(at) ? 0 : K::kEntryWeights ? given.stored(at) : 1;
    });
    if (K::is_marked(0))
      counts &= any(label.shape, [&](const At& at) { return !label.has_mark(at); });
    if (!K::kEntryWeights) return weights;
    counts &= any(label.shape, [&](const At& at) { return weights(at) != 0; });
    each(label.shape, [&](const At& at) {
      if (counts && !is_weight(weights(at))) fault.note(sample, -1, weights(at));
    });
    return weights;
  }

  template <class Weights>
  static MXM_FN auto present(const Weights& weights) {
    return array(weights.shape, [&](const At& at) { return indicator(weights(at) != 0); });
  }

  template <class Present, class Label>
  static MXM_FN auto where_present(const Present& present, const Label& label) {
    return array(label.shape, [&](const At& at) { return present(at) != 0 ? label(at) : kNaN; });
  }

  // The argmax of predictions that may already be class indices.
  template <int kAxis, class X>
  MXM_FN auto predicted_class(Index<kAxis> axis, const X& x) {
    const auto found = argmax(axis, x);
    return array(found.shape, [&x, found](const At& at) {
      return K::kForm == kPredIndices ? x(at.with(kAxis, 0)) : found(at);
    });
  }

  // ---- Checking. `is_read` is 0 where all labels that an entry goes with are missing. ----

  template <class X, class Read>
  MXM_FN void check(const X& x, const Read& is_read) {
    each(x.shape, [&](const At& at) {
      if (is_read(at) != 0) this->check_entry(x, at);
    });
  }

  template <class X, class Read, int kAxis, class Label>
  MXM_FN void check(const X& x, const Read& is_read, Index<kAxis> axis, const Label& label) {
    each(x.shape.without(axis) | label.shape, [&](const At& at) {
      const double place = label(at);
      if (is_read(at) == 0 || !(place >= 0 && place < x.shape.along(kAxis))) return;
      this->check_entry(x, at.with(kAxis, int(place)));
    });
  }

  // ---- Writing. `cell` is the place of each entry in the slot. ----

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

  // ---- The loops. ----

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
      if (room != memory) meet();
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

  // As Prepared::map_decisions, over all the predictions.
  MXM_FN void survey() const {
    const Int64 count = facts[kFirstInput + kPred * kInputFacts + kElements];
    for (Int64 i = blockIdx.x * kThreads + threadIdx.x; i < count;
         i += Int64(gridDim.x) * kThreads) {
      const auto pred = input_of(i, Index<kPred>(), {});
      const double x = pred.stored(At{}), position = position_of(x, pred.classes);
      if (position >= 0 && !(x >= 0 && x <= 1)) results[kClassOutside] = 1;
      if (position < 0 && results[kNotAllClasses] == 0) results[kNotAllClasses] = 1;
      if (position != x && results[kClassMoves] == 0) results[kClassMoves] = 1;
    }
  }

  // As looks_one_hot. One block runs it, and nearly always stops at once.
  MXM_FN bool looks_one_hot() const {
    const Int64 width = facts[kOneHotWidth], count = facts[kScored] * facts[kSteps];
    for (Int64 first = 0; first < count; first += width * kThreads) {
      const Int64 start = first + width * threadIdx.x;
      double ones = start < count ? 0 : 1;
#pragma unroll 1
      for (Int64 i = 0; start < count && i < width; ++i) {
        const double x = input_of(start + i, Index<0>(), {}).mapped(At{});
        ones += x == 0 || x == 1 ? x : 2;
      }
      const auto pred = [&](Int64 i) { return input_of(i, Index<kPred>(), {}).mapped(At{}); };
      const bool has_pair = K::kForm == kPredValues && start < count;
      if (has_pair && !(fabs(pred(start) + pred(start + 1) - 1) < 0.01)) ones = 2;
      if (__syncthreads_or(ones != 1)) return false;
    }
    return true;
  }

 private:
  MXM_FN Shape<0> shape_of() const { return {}; }
  template <int kAxis, int... kOthers>
  MXM_FN Shape<mask_of(kAxis, kOthers...)> shape_of(Index<kAxis> axis,
                                                    Index<kOthers>... others) const {
    return shape_of(others...).with(axis, int(facts[kFacts + kAxis]));
  }

  template <int k, int... kAxis>
  MXM_FN auto input_of(Int64 row, Index<k>, Declared declared, Index<kAxis>... axes) const {
    constexpr bool kIsPred = k == kPred, kIndices = kIsPred && K::kForm == kPredIndices;
    typedef Input<K, k, kIsPred, mask_of(kAxis...)> Own;
    const int row_of_facts = kFirstInput + k * kInputFacts;
    const Int64* const own = facts + row_of_facts;
    Own x = {shape_of(axes...)};
    if (kIndices) x.shape.size.on[F::kClassAxis] = 1;
    x.declared = declared, x.mark = K::is_marked(k) ? __ldg(table + 1 + k) : 0;
    if (declared.is_index || kIndices) {
      x.declared.domain = {0, classes() > 0 ? classes() - 1 : kInf, false, true};
    } else if (kIsPred && K::kForm == kPredSecondColumn) {
      x.declared.domain = {0, 1 + kLeastStep, false, false};
    }
    x.marks_entries = K::is_marked(k) && facts[kMarksEntries] != 0;
    x.reading = Reading(own[kReading]), x.classes = table + own[kClassTable];
    if (x.reading == kAsDecisions && results[kClassOutside] == 0) x.reading = kAsIs;

    const bool is_apart = sizeof...(kAxis) > 0 && own[kIsApart] != 0;
    const Arrangement place = {own[kElements],    facts[kClassCount],  is_apart ? facts[kInner] : 1,
                               own[kTurnedSteps], own[kTurnedSamples], Own::kTwoColumns};
    const Int64 start = row * x.shape.count(), first = place(start);
    x.first = static_cast<const typename Own::E*>(arrays[k + 1]) + first;
    const int order[] = {0, kAxis...};
    Int64 unit = 1;
#pragma unroll
    for (int d = sizeof...(kAxis); d > 0; --d) {
      x.strides[order[d]] = place(start + unit) - first;
      unit *= x.shape.along(order[d]);
    }
    return x;
  }

  template <class X>
  MXM_FN void check_entry(const X& x, const At& at) {
    if (!counts || x.is_missing(at)) return;
    const double entry = x(at);
    const Declared& own = x.declared;
    saw_nan |= own.is_predicted && entry != entry;
    const bool may_be_infinite = own.is_predicted && !own.domain.whole;
    if (may_be_infinite || entry != entry ? own.is_predicted && !own.domain.excludes(entry)
                                          : own.domain.holds(entry)) {
      return;
    }
    const Int64 row = sample * facts[kSteps] + (F::kStepAxis ? at.on[F::kStepAxis] : 0);
    fault.note(row, X::kNumber, K::is_mapped(X::kNumber) ? x.stored(at) : entry);
  }

  MXM_FN void score_sample(Int64 columns) {
    const Int64 entry_size = facts[kEntrySize];
    const Int64 number =
        (entry_size ? sample / entry_size * columns : 0) + (columns > 1 ? sample % columns : 0);
    group = facts[kFirstGroup] + number * facts[kGroupSize];
    double given = 1;
    if (K::type(-1) >= 0 && !K::kEntryWeights) {
      const Int64 repeat = facts[kWeightRepeat];
      given = input_of(repeat == 1 ? sample : sample / repeat, Index<-1>(), {}).stored(At{});
    }
    // An entry's weight is that of its value in the mean, which the host takes.
    const bool is_entrys = K::type(-1) >= 0 && facts[kWeighsEntries] != 0;
    weight = is_entrys ? 1 : given, counts &= given != 0, saw_nan = false;
    F::sample(*this, table + kFirstParam);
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
