// What the host says about a batch, and how the inputs of one sample are read where they lie.

namespace mxm {
namespace general {

// The facts of a launch, as mxm_general.cc lists them: these, the size of each axis, a row for the
// weights and for each input, and the start and the kept width of each slot. They are arguments, so
// they cost neither loads nor registers. Other numbers are in a table: `ignore_label`, the mark of
// a missing entry in each input, the parameters, and what `classes` makes of values.
enum Fact {
  kScored,
  kSteps,
  kInner,
  kClassCount,
  kWeightRepeat,
  kEntrySize,
  kColumns,
  kWeighsEntries,
  kOneHotWidth,
  kLanes,
  kRoom,
  kMarksEntries,
  kFirstGroup,
  kGroupSize,
  kOrigins,
  kKeptWeights,
  kFacts
};
enum InputFact {
  kElements,
  kIsApart,      // Its classes lie kInner apart.
  kTurnedSteps,  // Above 0 if so many steps come before kTurnedSamples samples.
  kTurnedSamples,
  kReading,
  kClassTable,  // Its start in the table: its length, the position of NaN, the values, their
                // positions.
  kInputFacts
};
// As in mxm_prepare.h.
enum Reading { kAsIs, kAsClasses, kAsLabels, kAsDecisions };

// What a build knows of the batch. The masks have a bit for each input, and the type of the
// weights comes before those of the inputs.
template <int kPredForm, int kEntryWeighted, int kMappedMask, int kMarkedMask, int... kTypes>
struct Known {
  static constexpr Form kForm = Form(kPredForm);
  static constexpr bool kEntryWeights = kEntryWeighted;
  static constexpr int kInputs = sizeof...(kTypes) - 1;

  static MXM_FN constexpr bool is_mapped(int k) { return k >= 0 && kMappedMask >> k & 1; }
  static MXM_FN constexpr bool is_marked(int k) { return k >= 0 && kMarkedMask >> k & 1; }
  static MXM_FN constexpr int type(int k) {
    const int all[] = {kTypes...};
    return all[k + 1];
  }
};

// What the spec says of an input.
struct Declared {
  Domain domain;
  bool is_index, is_predicted;
};

constexpr double kNoClass = -1, kStray = -2;

MXM_CALL double position_of(double x, const double* classes) {
  const int count = int(classes[0]);
  if (x != x) return classes[1];
  int at = 0;
  for (int left = count; left > 1; left -= left / 2) {
    at += classes[2 + at + left / 2] <= x ? left / 2 : 0;
  }
  return classes[2 + at] == x ? classes[2 + count + at] : kStray;
}

// From where an element would be with the samples first and the classes last, to where it is.
struct Arrangement {
  Int64 elements, classes, inner, steps, samples;
  bool is_second;

  MXM_FN Int64 operator()(Int64 at) const {
    if (inner > 1) {
      const Int64 row = at / classes;
      at = (row / inner * classes + at % classes) * inner + row % inner;
    }
    if (is_second) at = 2 * at + 1;
    if (steps == 0) return at;
    const Int64 each = elements / (steps * samples), cell = at / each;
    return (cell % steps * samples + cell / steps) * each + at % each;
  }
};

// One sample of input `k`, which is -1 for the weights.
template <class K, int k, bool kIsPred, unsigned kMask>
struct Input {
  typedef typename Element<K::type(k)>::Type E;
  static constexpr int kNumber = k;
  static constexpr bool kTwoColumns = kIsPred && K::kForm >= kPredSecondColumn;

  Shape<kMask> shape;
  const E* first;
  Int64 strides[kMostAxes];
  Declared declared;
  Reading reading;
  const double* classes;
  double mark;
  bool marks_entries;

  MXM_FN double stored(const At& at) const {
    const E* element = first;
#pragma unroll
    for (int axis = 0; axis < kMostAxes; ++axis) {
      if (kMask >> axis & 1) element += at.on[axis] * strides[axis];
    }
    const double x = load(element);
    if (!kTwoColumns || K::kForm != kPredTwoLogits) return x;
    const double rival = load(element - 1);
    return x == rival ? 0 : x - rival;
  }

  MXM_FN double mapped(const At& at) const {
    const double x = stored(at);
    if (!K::is_mapped(k) || reading == kAsIs) return x;
    const double position = position_of(x, classes);
    if (position >= 0 || (position == kNoClass && reading == kAsLabels)) return position;
    return reading == kAsDecisions || (kIsPred && x != x) ? x : kStray;
  }

  MXM_FN bool has_mark(const At& at) const {
    if (!K::is_marked(k)) return false;
    const double x = mapped(at);
    return x == mark || (x != x && mark != mark);
  }
  MXM_FN bool is_missing(const At& at) const { return marks_entries && has_mark(at); }

  MXM_FN double operator()(const At& at) const {
    if (is_missing(at)) return kNaN;
    const double x = mapped(at);
    const Domain& domain = declared.domain;
    return domain.widened(step_of(first)).excludes(x) ? x : domain.clamped(x);
  }
};

}  // namespace general
}  // namespace mxm
