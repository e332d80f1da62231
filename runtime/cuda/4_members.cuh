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

enum Stage { kSample, kElement };

// One metric in one thread. `F` is its struct of formulas, and `B` a Batch. It is also the `out` of
// the formulas in float64.
template <class F, class B>
struct Member {
  typedef F Formulas;
  static constexpr bool kWeighted = B::kWeighted;
  // A class index is read once for its row, in any type.
  static constexpr bool kReadsFloats =
      B::kFloatPreds && (B::kFloatLabels || F::kLayout == kClasses || F::kLayout == kSequences);
  static MXM_FN constexpr bool drafts(Stage stage) {
    return kReadsFloats && B::kFloatWeights &&
           (stage == kSample ? takes_floats(F::kSampleFloats) : takes_floats(F::kElementFloats));
  }
  // Shared bins then hold integers, which have an atomic addition of their own.
  static constexpr bool kCountsInBins = F::kBinsCounts && !kWeighted;

  double* accumulator;
  const double* params;
  Twofold split_params[F::kParams + 1];
  double update, previous_update;
  int offsets[F::kSlots + 1];  // Where each slot starts in the state, and the state's size.
  int shared_start, copies;    // No copies: straight to the staged cells.

  // Of the sample at hand.
  double weight, columns[F::kColumns + 1], totals[F::kTotals + 1];
  float float_weight;
  Tally column_tallies[F::kColumns + 1];
  Twofold split_columns[F::kColumns + 1], column_terms[F::kColumns + 1];
  Draft<F::kSlots> draft;
  int position;
  bool saw_nan;

  // Of all this thread's samples. The compiler drops the cells that a slot does not use.
  double running[F::kSlots + 1][7];
  Tally tallies[F::kSlots + 1];
  unsigned samples, nans;
  Key fault;

  MXM_FN int size() const { return offsets[F::kSlots]; }
  MXM_FN double* state() const { return accumulator + kHeader; }
  MXM_FN double* staged() const { return state() + size(); }
  MXM_FN double* parts() const { return staged() + size(); }

  MXM_FN const double* params_like(double) const { return params; }
  MXM_FN const Twofold* params_like(Twofold) const { return split_params; }
  MXM_FN double column_like(double, int k) const { return columns[k]; }
  MXM_FN Twofold column_like(Twofold, int k) const { return split_columns[k]; }

  // `numbers` holds this update's number, that of the accumulator's last, and the parameters.
  MXM_FN void start(double* memory, const double* numbers, Int64 classes) {
    accumulator = memory, update = numbers[0], previous_update = numbers[1], params = numbers + 2;
    samples = nans = 0, fault = 0;
    repeat(Index<kReadsFloats ? F::kParams : 0>(), [&](auto k) {
      const Twofold x(params[decltype(k)::kValue]);
      split_params[decltype(k)::kValue] = {held(x.high), held(x.low), held(x.error)};
    });
    offsets[0] = 2;
    repeat(Index<F::kSlots>(), [&](auto slot) {
      constexpr int k = decltype(slot)::kValue;
      offsets[k + 1] =
          offsets[k] + int(F::template cells<double>(slot, ClassesIn{classes}, params));
      repeat(Index<7>(), [&](auto cell) { running[k][decltype(cell)::kValue] = 0; });
      running[k][0] = Combine{F::slot_kind(k)}.nothing();
      tallies[k].clear(F::slot_kind(k));
    });
  }

  MXM_FN double* shared_sums() const { return shared_bins + shared_start; }
  MXM_FN unsigned* shared_counts() const { return reinterpret_cast<unsigned*>(shared_sums()); }

  MXM_FN void open_bins(int first, int capacity) {
    shared_start = first;
    if (kCountsInBins) capacity *= 2;
    for (copies = kWarp; copies > 0 && size() > capacity / copies;) copies /= 2;
    for (int i = threadIdx.x; i < size() * copies; i += kThreads) {
      if (kCountsInBins) shared_counts()[i] = 0;
      else shared_sums()[i] = 0;
    }
  }

  MXM_FN void close_bins() {
    if (kCountsInBins) stage_bins(shared_counts());
    else stage_bins(shared_sums());
  }
  template <class Number>
  MXM_FN void stage_bins(const Number* bins) {
    for (int cell = threadIdx.x; copies > 0 && cell < size(); cell += kThreads) {
      Number total = 0;
#pragma unroll 1
      for (int i = 0; i < copies; ++i) {
        // Each thread starts at another copy, and so in another bank.
        total += bins[cell * copies + ((cell + i) & (copies - 1))];
      }
      if (total != 0) atomicAdd(staged() + cell, double(total));
    }
  }

  template <class Number>
  MXM_FN void set_weight(Number x) { weight = x, float_weight = float(x); }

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
    if (x != 0) add_weighted_to_cell(cell, weighted(x));
  }
  MXM_FN void add_weighted_to_cell(int cell, double x) {
    const int copy = cell * copies + (threadIdx.x & (copies - 1));
    if (copies == 0) atomicAdd(staged() + cell, kCountsInBins ? 1.0 : x);
    else if (kCountsInBins) atomicAdd(shared_counts() + copy, 1u);
    else atomicAdd(shared_sums() + copy, x);
  }

  // Without weights, a thread sums around its first sample, which needs no division. A first
  // sample of little weight could lie anywhere, so weighted samples are merged one by one.
  MXM_FN void moments(int k, double x, double y) {
    double* const m = running[k];
    if (kWeighted) return store_moments(Merge()(thread_moments(k), {weight, x, y, 0, 0, 0}), m);
    if (samples == 0) m[1] = x, m[2] = y;
    const double dx = x - m[1], dy = y - m[2];
    m[0] += dx, m[6] += dy;
    m[3] = fma(dx, dx, m[3]), m[4] = fma(dy, dy, m[4]), m[5] = fma(dx, dy, m[5]);
  }

  MXM_FN Moments thread_moments(int k) const {
    const double* const m = running[k];
    if (kWeighted || samples == 0) return {m[0], m[1], m[2], m[3], m[4], m[5]};
    const double dx = m[0] / samples, dy = m[6] / samples;
    return {double(samples), m[1] + dx, m[2] + dy, maximum(m[3] - m[0] * dx, 0),
            maximum(m[4] - m[6] * dy, 0), m[5] - m[0] * dy};
  }

  template <class In, class Out>
  MXM_FN void run(Index<kSample>, const In& in, Out& out) const {
    F::template sample<typename In::Number>(in, in.params(), out);
  }
  template <class In, class Out>
  MXM_FN void run(Index<kElement>, const In& in, Out& out) const {
    run_element(Flag<F::kHasElements>(), in, out);
  }
  template <class In, class Out>
  MXM_FN void run_element(Flag<true>, const In& in, Out& out) const {
    F::template element<typename In::Number>(in, in.params(), out);
  }
  template <class In, class Out>
  MXM_FN void run_element(Flag<false>, const In&, Out&) const {}

  // In float64.
  template <int kStage, class In>
  MXM_FN void add(Index<kStage> stage, const In& in) {
    run(stage, in, *this);
    if (kStage == kSample) samples += 1, nans += saw_nan;
  }

  // The same in two steps, on floats if this member can. False if it has to `add` after all.
  template <int kStage, class In>
  MXM_FN bool propose(Index<kStage> stage, const In& in) {
    return propose(Flag<drafts(Stage(kStage))>(), stage, in);
  }
  template <int kStage, class In>
  MXM_FN void accept(Index<kStage> stage, const In& wide) {
    if (!drafts(Stage(kStage))) return add(stage, wide);
    each_slot([&](int k, Kind kind, Care care) {
      if (!draft.has[k]) return;
      const Twofold x = draft.terms[k];
      if (kind != kBinned) return tallies[k].add(kind, care, x);
      const int cell = offsets[k] + int(draft.cells[k].high);
      if (x.high == 0) return;
      add_weighted_to_cell(cell, weighted(F::slot_care(k) == kCounted ? 1 : x.wide()));
    });
    if (kStage == kSample) samples += 1, nans += saw_nan;
  }
  MXM_FN void settle() {
    each_tally([&](int k, Kind kind, Care care) { tallies[k].settle(kind, care, running[k][0]); });
  }

  template <int kStage, class In>
  MXM_FN bool propose(Flag<false>, Index<kStage>, const In&) { return true; }
  template <int kStage, class In>
  MXM_FN bool propose(Flag<true>, Index<kStage> stage, const In& in) {
    each_slot([&](int k, Kind, Care) {
      draft.has[k] = false, draft.cells[k] = Twofold(kStage == kElement ? float(position) : 0);
    });
    run(stage, in, draft);
    bool good = true;
    each_slot([&](int k, Kind kind, Care care) {
      if (!draft.has[k]) return;
      Twofold& x = draft.terms[k];
      if (kind == kBinned) {
        good &= draft.cells[k].is_float() & Tally().takes(kSum, F::slot_care(k), x);
        return;
      }
      if (kWeighted && kind == kSum) {
        const bool is_count = F::slot_care(k) == kCounted;
        x = is_count ? Twofold(x.high * float_weight, 0, x.error) : x * Twofold(float_weight);
      }
      good &= tallies[k].takes(kind, care, x);
    });
    return good;
  }

  // Calls `visit(slot, its kind, the care that its weighted terms need)`.
  template <class Visit>
  static MXM_FN void each_slot(const Visit& visit) {
    repeat(Index<F::kSlots>(), [&](auto slot) {
      constexpr int k = decltype(slot)::kValue;
      constexpr Kind kind = F::slot_kind(k);
      constexpr Care care = kWeighted && F::slot_care(k) == kCounted ? kFine : F::slot_care(k);
      visit(k, kind, care);
    });
  }
  template <class Visit>
  static MXM_FN void each_tally(const Visit& visit) {
    each_slot([&](int k, Kind kind, Care care) {
      if (drafts(kSample) && kind < kMoments) visit(k, kind, care);
    });
  }

  MXM_FN void publish_parts() {
    each_tally([&](int k, Kind kind, Care care) { tallies[k].close(kind, care, running[k][0]); });
    if (F::kHasBins) close_bins();
    if (fault) atomicMax(reinterpret_cast<Key*>(accumulator + kFirstFault), fault);
    publish_count(samples, parts());
    publish_count(nans, parts() + kMaxBlocks);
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
template <class B, class... F>
struct Members {
  static constexpr int kWithBins = 0, kLevels = 0;
  static constexpr unsigned kNeeds = 0;
  static MXM_FN constexpr bool computes(Key) { return false; }
  template <class Test> static MXM_FN constexpr bool has_column(Test) { return false; }
  MXM_FN void start(double* const*, const double*, Int64) {}
  template <class Visit> MXM_FN void each(const Visit&) {}
  template <Key kKey> MXM_FN double column() const { return 0; }
};

template <class B, class F, class... Others>
struct Members<B, F, Others...> {
  typedef Members<B, Others...> Rest;
  static constexpr int kWithBins = F::kHasBins + Rest::kWithBins;
  static constexpr int kLevels = F::kLevels > Rest::kLevels ? F::kLevels : Rest::kLevels;
  static constexpr unsigned kNeeds = F::kNeeds | Rest::kNeeds;

  Member<F, B> first;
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

  template <class Test>
  static MXM_FN constexpr bool has_column(Test test) {
    for (int k = 0; k < F::kColumns; ++k) {
      if (test(F::column(k))) return true;
    }
    return Rest::has_column(test);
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
