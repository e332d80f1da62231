// The metrics of a launch: what each adds up, and how that reaches its accumulator.
//
// An accumulator is an array of doubles that starts as zeros: a header, the state of all clean
// batches, as many cells to stage one batch's bins in, and kMaxBlocks parts of each other number.

namespace mxm {

// The host reads the header up to kFaultBatch + 3. A launch leaves the last two cells at 0.
enum Header {
  kLaunches, kLastUpdate, kFaults, kFaultKind, kFaultUpdate, kFaultRow, kFaultValue,
  kFaultBatch,  // The classes, steps, one_hot_width and form of that batch.
  kWasClean = 13, kTicket, kFirstFault, kHeader
};

// mxm_fault in mxmetrics.h.
enum Fault { kNoFault, kBadLabel, kBadPred, kBadWeight, kOneHot, kUpstream };

// The largest key is that of the first row and, in it, of the weight before the label before the
// prediction. 0 is no fault.
MXM_FN Key fault_key(Int64 row, Fault fault) { return ~Key(4 * row + (fault % kBadWeight)); }
MXM_FN Int64 row_of(Key key) { return Int64(~key / 4); }
MXM_FN Fault fault_of(Key key) { return ~key % 4 == 0 ? kBadWeight : Fault(~key % 4); }

// A block adds to a small state's bins here first, in up to one copy for each thread of a warp.
constexpr int kSharedCells = 2048;
__shared__ double shared_bins[kSharedCells];

// What a formula reads when only the number of classes is known.
struct ClassesIn {
  Int64 count;
  MXM_FN double classes() const { return double(count); }
};

// One metric in one thread. `F` is its struct of formulas. It is also the formulas' `out`.
template <class F, bool kWeighted>
struct Member {
  typedef F Formulas;

  double* accumulator;
  const double* params;
  double update, previous_update;
  int offsets[F::kSlots + 1];  // Where each slot starts in the state, and the state's size.
  int shared_start, copies;    // No copies: straight to the staged cells.

  // Of the sample at hand.
  double weight, columns[F::kColumns + 1], totals[F::kTotals + 1];
  int position;
  bool saw_nan;

  // Of all this thread's samples. The compiler drops the cells that a slot does not use.
  double running[F::kSlots + 1][7];
  unsigned samples, nans;
  Key fault;

  MXM_FN int size() const { return offsets[F::kSlots]; }
  MXM_FN double* state() const { return accumulator + kHeader; }
  MXM_FN double* staged() const { return state() + size(); }
  MXM_FN double* parts() const { return staged() + size(); }

  // `numbers` holds this update's number, that of the accumulator's last, and the parameters.
  MXM_FN void start(double* memory, const double* numbers, Int64 classes) {
    accumulator = memory, update = numbers[0], previous_update = numbers[1], params = numbers + 2;
    samples = nans = 0, fault = 0;
    offsets[0] = 2;
    repeat(Index<F::kSlots>(), [&](auto slot) {
      constexpr int k = decltype(slot)::kValue;
      offsets[k + 1] =
          offsets[k] + int(F::template cells<double>(slot, ClassesIn{classes}, params));
      repeat(Index<7>(), [&](auto cell) { running[k][decltype(cell)::kValue] = 0; });
      running[k][0] = Combine{F::slot_kind(k)}.nothing();
    });
  }

  MXM_FN void open_bins(int first, int capacity) {
    shared_start = first;
    for (copies = kWarp; copies > 0 && size() > capacity / copies;) copies /= 2;
    for (int i = threadIdx.x; i < size() * copies; i += kThreads) shared_bins[first + i] = 0;
  }

  MXM_FN void close_bins() {
    for (int cell = threadIdx.x; copies > 0 && cell < size(); cell += kThreads) {
      double total = 0;
#pragma unroll 1
      for (int i = 0; i < copies; ++i) {
        // Each thread starts at another copy, and so in another bank.
        total += shared_bins[shared_start + cell * copies + ((cell + i) & (copies - 1))];
      }
      if (total != 0) atomicAdd(staged() + cell, total);
    }
  }

  MXM_FN void refuse(bool found, Int64 row, Fault kind) {
    if (found && fault_key(row, kind) > fault) fault = fault_key(row, kind);
  }

  MXM_FN double weighted(double x) const { return kWeighted ? x * weight : x; }

  MXM_FN void sum(int k, double x) {
    if (F::slot_kind(k) == kBinned) return add_to_cell(offsets[k] + position, x);
    running[k][0] += weighted(x);
  }
  MXM_FN void max(int k, double x) { running[k][0] = maximum(x, running[k][0]); }
  MXM_FN void min(int k, double x) { running[k][0] = minimum(x, running[k][0]); }
  MXM_FN void bin(int k, double cell, double x) { add_to_cell(offsets[k] + int(cell), x); }

  MXM_FN void add_to_cell(int cell, double x) {
    if (x == 0) return;
    if (copies > 0) {
      atomicAdd(&shared_bins[shared_start + cell * copies + (threadIdx.x & (copies - 1))],
                weighted(x));
    } else {
      atomicAdd(staged() + cell, weighted(x));
    }
  }

  // Without weights, a thread sums around its first sample, which needs no division. A first
  // sample of little weight could lie anywhere, so weighted samples are merged one by one.
  MXM_FN void moments(int k, double x, double y) {
    double* const m = running[k];
    if (kWeighted) return store_moments(Merge()(thread_moments(k), {weight, x, y, 0, 0, 0}), m);
    if (samples == 0) m[1] = x, m[2] = y;
    const double dx = x - m[1], dy = y - m[2];
    m[0] += dx, m[6] += dy, m[3] += dx * dx, m[4] += dy * dy, m[5] += dx * dy;
  }

  MXM_FN Moments thread_moments(int k) const {
    const double* const m = running[k];
    if (kWeighted || samples == 0) return {m[0], m[1], m[2], m[3], m[4], m[5]};
    const double dx = m[0] / samples, dy = m[6] / samples;
    return {double(samples), m[1] + dx, m[2] + dy, maximum(m[3] - m[0] * dx, 0),
            maximum(m[4] - m[6] * dy, 0), m[5] - m[0] * dy};
  }

  template <class In>
  MXM_FN void add_sample(const In& in) {
    F::template sample<double>(in, params, *this);
    samples += 1, nans += saw_nan;
  }

  MXM_FN void publish_parts() {
    if (F::kHasBins) close_bins();
    if (fault) atomicMax(reinterpret_cast<Key*>(accumulator + kFirstFault), fault);
    publish(kSum, samples, parts());
    publish(kSum, nans, parts() + kMaxBlocks);
    double* next = parts() + 2 * kMaxBlocks;
    repeat(Index<F::kSlots>(), [&](auto slot) {
      constexpr int k = decltype(slot)::kValue;
      constexpr Kind kind = F::slot_kind(k);
      if (kind == kMoments) publish_moments(thread_moments(k), next), next += 6 * kMaxBlocks;
      if (kind < kMoments) publish(kind, running[k][0], next), next += kMaxBlocks;
    });
  }
};

// The members of a launch, as a list.
template <bool kWeighted, class... F>
struct Members {
  static constexpr int kWithBins = 0, kLevels = 0;
  static constexpr unsigned kNeeds = 0;
  static MXM_FN constexpr bool computes(Key) { return false; }
  MXM_FN void start(double* const*, const double*, Int64) {}
  template <class Visit> MXM_FN void each(const Visit&) {}
  template <Key kKey> MXM_FN double column() const { return 0; }
};

template <bool kWeighted, class F, class... Others>
struct Members<kWeighted, F, Others...> {
  typedef Members<kWeighted, Others...> Rest;
  static constexpr int kWithBins = F::kHasBins + Rest::kWithBins;
  static constexpr int kLevels = F::kLevels > Rest::kLevels ? F::kLevels : Rest::kLevels;
  static constexpr unsigned kNeeds = F::kNeeds | Rest::kNeeds;

  Member<F, kWeighted> first;
  Rest rest;

  static MXM_FN constexpr int find(Key key) {
    for (int k = 0; k < F::kColumns; ++k) {
      if (key != 0 && F::column(k).key == key) return k;
    }
    return F::kColumns;
  }
  static MXM_FN constexpr bool computes(Key key) {
    return find(key) < F::kColumns || Rest::computes(key);
  }

  // Of members with equal columns, the last computes it.
  template <Key kKey>
  MXM_FN double column() const {
    constexpr int k = find(kKey);
    constexpr bool later = Rest::computes(kKey);
    return later ? rest.template column<kKey>() : first.columns[k];
  }

  MXM_FN void start(double* const* accumulators, const double* numbers, Int64 classes) {
    first.start(accumulators[0], numbers, classes);
    rest.start(accumulators + 1, numbers + 2 + F::kParams, classes);
  }

  // Calls `visit(member, the members after it)`, from the last to the first.
  template <class Visit>
  MXM_FN void each(const Visit& visit) {
    rest.each(visit);
    visit(first, rest);
  }
};

// The type that a reference refers to, for the arguments of generic lambdas.
template <class T> struct Referent;
template <class T> struct Referent<T&> { typedef T Type; };
template <class Reference>
using FormulasOf = typename Referent<Reference>::Type::Formulas;

}  // namespace mxm
