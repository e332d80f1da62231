// All that a formula reads of one sample, and the checks of it. The rules are those of mxm_tile.cc.

namespace mxm {
namespace general {

template <class K, class F>
struct Reader : Operators {
  static constexpr int kPred = F::kHasLabel;
  static constexpr int kFirstInput = kFacts + F::kAxes + kInputFacts;
  static constexpr int kFirstParam = 1 + K::kInputs;

  const void* const* arrays;
  const Int64* facts;
  const double* table;
  double* results;

  Int64 sample;
  bool counts, saw_nan;
  Finding fault;

  MXM_FN double size(int axis) const { return double(facts[kFacts + axis]); }
  MXM_FN double classes() const { return double(facts[kClassCount]); }
  MXM_FN double ignored() const { return __ldg(table); }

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

  // ---- The batch as a whole. ----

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

 protected:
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
};

}  // namespace general
}  // namespace mxm
