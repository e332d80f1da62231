// A batch, and how its arrays are read.

namespace mxm {

enum Layout { kValues, kClasses, kRows, kSequences };
// mxm_pred_form in mxmetrics.h.
enum Form { kPredValues, kPredRows, kPredIndices, kPredSecondColumn, kPredTwoLogits };
// One block commits a small state sooner than a second launch would, but not a large one.
enum Phase { kScoreAndCommit, kScore, kCommitBins };

// The first arguments of a launch. mxm_geometry in mxmetrics.h describes most of them.
struct Arguments {
  const void *labels, *preds, *weights;
  Int64 phase, scored, classes, inner, steps, weight_repeat, one_hot_width;
  // The threads that read one row, and those that share the steps of one sequence.
  Int64 lanes, crew;
  Int64 has_ignore_label;
  double ignore_label;
};

template <int> struct Word { typedef uint4 Type; };
template <> struct Word<8> { typedef uint2 Type; };
template <> struct Word<4> { typedef unsigned Type; };
template <> struct Word<2> { typedef unsigned short Type; };
template <> struct Word<1> { typedef unsigned char Type; };

// Neighbouring elements that one thread reads with loads of up to 16 bytes.
template <class E, int kWidth>
struct Pack {
  typedef typename Word<sizeof(E) * kWidth>::Type Unit;
  E at[kWidth];

  // How many elements lie between `from` and the next address that a pack may start at.
  static MXM_FN int gap(const E* from) {
    return int((0 - reinterpret_cast<Key>(from)) % sizeof(Unit) / sizeof(E));
  }

  MXM_FN void load(const E* from) {
    Unit units[sizeof at / sizeof(Unit)];
#pragma unroll
    for (int i = 0; i < int(sizeof at / sizeof(Unit)); ++i) {
      units[i] = __ldg(reinterpret_cast<const Unit*>(from) + i);
    }
    memcpy(at, units, sizeof at);
  }
};

template <int kWidth>
struct Pack<Absent, kWidth> {
  Absent at[kWidth];
  static MXM_FN int gap(const Absent*) { return 0; }
  MXM_FN void load(const Absent*) {}
};

template <class E>
MXM_FN E load_as_is(const E* from) {
  Pack<E, 1> pack = {};
  pack.load(from);
  return pack.at[0];
}
template <class E>
MXM_FN auto load(const E* from) { return widen(load_as_is(from)); }

// Labels and predictions side by side: a row, or all of a batch that has no class axis.
template <class Label, class Pred, class Int>
struct Span {
  const Label* labels;
  const Pred* preds;
  Int count;
  Int64 label_stride, pred_stride;

  // Has `lanes` threads call `quick(position, label, pred)` once for each element, in no fixed
  // order. Neighbouring threads read neighbouring packs, kDepth each before the first is used.
  // What lies outside the aligned packs is read one element at a time. After those few a thread
  // calls `settle()`, and then `slow`, with the same arguments, wherever `quick` gave false.
  template <int kWidth, int kDepth, class... Visit>
  MXM_FN void sweep(Int lane, Int lanes, const Visit&... visits) const {
    const Int head = Pack<Pred, kWidth>::gap(preds);
    const bool aligned = pred_stride == 1 && Pack<Label, kWidth>::gap(labels + head) == 0;
    const Int packs = aligned && head < count ? (count - head) / kWidth : 0, body = packs * kWidth;
    run<kWidth, kDepth>(packs, lane, lanes, 1, 1, [=](Int i) { return head + i * kWidth; },
                        visits...);
    run<1, 2 * kDepth>(count - body, lane, lanes, label_stride, pred_stride,
                       [=](Int i) { return i < head ? i : i + body; }, visits...);
  }

  template <int kWidth, int kDepth, class Place, class Quick, class Settle, class Slow>
  MXM_FN void run(Int packs, Int lane, Int lanes, Int64 label_step, Int64 pred_step,
                  const Place& place, const Quick& quick, const Settle& settle,
                  const Slow& slow) const {
    static_assert(kWidth * kDepth <= 32, "each element has a bit");
#pragma unroll 1
    for (Int first = lane; first < packs; first += kDepth * lanes) {
      Pack<Label, kWidth> label[kDepth] = {};
      Pack<Pred, kWidth> pred[kDepth] = {};
#pragma unroll
      for (int d = 0; d < kDepth; ++d) {
        if (first + d * lanes >= packs) continue;
        label[d].load(labels + place(first + d * lanes) * label_step);
        pred[d].load(preds + place(first + d * lanes) * pred_step);
      }
      unsigned left = 0;
#pragma unroll
      for (int d = 0; d < kDepth; ++d) {
        if (first + d * lanes >= packs) continue;
#pragma unroll
        for (int i = 0; i < kWidth; ++i) {
          if (!quick(place(first + d * lanes) + i, label[d].at[i], pred[d].at[i])) {
            left |= 1u << (d * kWidth + i);
          }
        }
      }
      settle();
#pragma unroll 1
      for (; left != 0; left &= left - 1) {
        const int bit = __ffs(left) - 1;
        const Int at = place(first + bit / kWidth * lanes) + bit % kWidth;
        slow(at, load_as_is(labels + at * label_step), load_as_is(preds + at * pred_step));
      }
    }
  }
};

// The arguments, with what is known when the kernel is built.
template <int kLabelType, int kPredType, int kWeightType, int kPredForm>
struct Batch : Arguments {
  typedef typename Element<kLabelType>::Type Label;
  typedef typename Element<kPredType>::Type Pred;
  typedef typename Element<kWeightType>::Type Weight;
  static constexpr bool kLabelled = kLabelType >= 0, kWeighted = kWeightType >= 0;
  static constexpr Form kForm = Form(kPredForm);
  // Whether formulas can read floats. The difference of two logits is none.
  static constexpr bool kFloatLabels = sizeof(narrow(Label())) == sizeof(float);
  static constexpr bool kFloatWeights = sizeof(widen(Weight())) == sizeof(float);
  static constexpr bool kFloatPreds =
      kForm == kPredValues ? sizeof(narrow(Pred())) == sizeof(float)
                           : kForm != kPredTwoLogits && sizeof(widen(Pred())) == sizeof(float);

  float ignored_float;  // NaN if no float is ignored.
  int ignores_nan;

  MXM_FN explicit Batch(const Arguments& arguments) : Arguments(arguments) {
    const bool is_float = has_ignore_label && float(ignore_label) == ignore_label;
    ignored_float = held(float(is_float ? ignore_label : kNaN));
    ignores_nan = held(int(has_ignore_label && ignore_label != ignore_label));
  }

  MXM_FN const Label* label_at(Int64 i) const { return static_cast<const Label*>(labels) + i; }
  MXM_FN const Pred* pred_at(Int64 i) const { return static_cast<const Pred*>(preds) + i; }

  MXM_FN decltype(widen(Weight())) weight(Int64 sample) const {
    if (!kWeighted) return 1;
    const Int64 at = weight_repeat == 1 ? sample : sample / weight_repeat;
    return load(static_cast<const Weight*>(weights) + at);
  }

  MXM_FN bool ignores(double label) const {
    if (!kLabelled || !has_ignore_label) return false;
    return label == ignore_label || (label != label && ignores_nan);
  }
  MXM_FN bool ignores(float label) const {
    return kLabelled && (label == ignored_float) | ((label != label) & (ignores_nan != 0));
  }

  // Where the sample's row starts. Its elements are `inner` apart.
  MXM_FN Int64 row_start(Int64 sample) const {
    return inner == 1 ? sample * classes : sample / inner * inner * (classes - 1) + sample;
  }

  template <class F>
  MXM_FN Domain label_domain(F) const { return F::label_domain().widened(step_of(label_at(0))); }
  template <class F>
  MXM_FN Domain pred_domain(F) const { return F::pred_domain().widened(step_of(pred_at(0))); }
  MXM_FN Domain class_indices() const {
    return {0, classes > 0 ? double(classes - 1) : kInf, false, true};
  }
};

template <class Number>
MXM_FN bool is_weight(Number x) { return x >= 0 && x < Number(kInf); }

// Whether every run of `width` labels is one-hot and, given `pairs` of predictions, each adds up to
// 1. Each warp takes a run, and the block stops at the first that is not, nearly always an early
// one.
template <class Label, class Pred>
MXM_CALL bool all_one_hot(const Label* labels, const Pred* pairs, Int64 count, Int64 width) {
  for (Int64 first = 0; first < count; first += width * (kThreads / kWarp)) {
    const Int64 start = first + width * (threadIdx.x / kWarp);
    double ones = 0;
#pragma unroll 1
    for (Int64 i = threadIdx.x % kWarp; start < count && i < width; i += kWarp) {
      const double x = load(labels + start + i);
      ones += x == 0 || x == 1 ? x : 2;
    }
    if (pairs && start < count) {
      if (!(fabs(double(load(pairs + start)) + load(pairs + start + 1) - 1) < 0.01)) ones = 2;
    }
    ones = reduce(ones, kWarp, Combine{kSum});
    if (__syncthreads_or(threadIdx.x % kWarp == 0 && start < count && ones != 1)) return false;
  }
  return true;
}

}  // namespace mxm
