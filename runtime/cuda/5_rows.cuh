// Reading rows. A team reads a row once for the built-in columns of all members and the generated
// ones of level 0. A column that needs another has a higher level, and finds the row in the cache.

namespace mxm {

enum Source { kGenerated, kArgmax, kRank, kPick, kScreen };

// What a kernel needs of a row. The low bits are `1 << Source`.
enum Need : unsigned {
  kNeedsArgmax = 1 << kArgmax, kNeedsRank = 1 << kRank, kNeedsPick = 1 << kPick,
  kNeedsScreen = 1 << kScreen, kNeedsElements = 32, kNeedsLabelRanks = 64, kNeedsPredRanks = 128,
  kNeedsWholeRow = kNeedsArgmax | kNeedsRank | kNeedsScreen
};

struct Column {
  Source source;
  Kind kind;
  int level;
  Key key;  // Equal keys give equal columns, except 0.
};

// Enough about the values of a row to check them against any domain.
template <class Number>
struct Extent {
  Number low, high;
  int nan, fraction;

  MXM_FN void clear() { low = Number(kInf), high = Number(-kInf), nan = fraction = 0; }
  MXM_FN Extent operator()(Extent a, Extent b) const {
    return {fmin(a.low, b.low), fmax(a.high, b.high), a.nan | b.nan, a.fraction | b.fraction};
  }
  MXM_FN void add(Number x) { *this = (*this)(*this, {x, x, x != x, floor(x) < x}); }
  MXM_FN bool leaves(Domain domain) const {
    const bool beyond = low <= high && (domain.excludes(low) || domain.excludes(high));
    return beyond || (domain.whole && fraction);
  }
};

template <class Number>
MXM_FN Extent<Number> from_below(Extent<Number> x, int distance) {
  const int flags = from_below(x.nan | x.fraction << 1, distance);
  return {from_below(x.low, distance), from_below(x.high, distance), flags & 1, flags >> 1};
}

// What a formula reads. `M` is the member that it belongs to.
template <class M>
struct In {
  const M& member;
  double class_count, label_value, pred_value, place, label_place, pred_place;

  MXM_FN double classes() const { return class_count; }
  MXM_FN double column(int k) const { return member.columns[k]; }
  MXM_FN double total(int k) const { return member.totals[k]; }
  MXM_FN double label() const { return label_value; }
  MXM_FN double pred() const { return pred_value; }
  MXM_FN double position() const { return place; }
  MXM_FN double label_at() const { return label_value; }
  MXM_FN double pred_at() const { return pred_value; }
  MXM_FN double label_rank() const { return label_place; }
  MXM_FN double pred_rank() const { return pred_place; }
};

template <class M>
MXM_FN In<M> in_for(const M& member, Int64 classes, double label = 0, double pred = 0) {
  typedef typename M::Formulas F;
  return {member, double(classes), F::label_domain().clamped(label),
          F::pred_domain().clamped(pred), 0, 0, 0};
}

template <class Number>
MXM_FN bool comes_before(Number x, int position, Number other, int other_position) {
  return x > other || (x == other && position < other_position);
}

// How many elements come before `x`. Counting stops at `limit`, beyond which no formula cares.
template <class E, class Number>
MXM_FN double rank_of(Number x, int position, const E* row, int count, Int64 stride, int limit) {
  int rank = 0;
#pragma unroll 1
  for (int i = 0; i < count && rank < limit; ++i) {
    rank += comes_before(load(row + i * stride), i, x, position);
  }
  return rank;
}

template <class M, class In, int k>
MXM_FN void add_term(Flag<true>, M& member, const In& in, Index<k> column) {
  typedef typename M::Formulas F;
  constexpr Kind kind = F::column(k).kind;
  member.columns[k] =
      Combine{kind}(F::template term<double>(column, in, member.params), member.columns[k]);
}
template <class M, class In, int k>
MXM_FN void add_term(Flag<false>, M&, const In&, Index<k>) {}

template <class M, class In>
MXM_FN void add_element(Flag<true>, M& member, const In& in) {
  M::Formulas::template element<double>(in, member.params, member);
}
template <class M, class In>
MXM_FN void add_element(Flag<false>, M&, const In&) {}

template <bool, class A, class B> struct Either { typedef A Type; };
template <class A, class B> struct Either<false, A, B> { typedef B Type; };

// One row in one thread of its team. All threads of the block run `read`, kept or not.
template <class B, class All, bool kLabelRows>
struct Row {
  typedef typename B::Pred Pred;
  typedef typename Either<kLabelRows, typename B::Label, Absent>::Type Label;
  typedef decltype(widen(Pred())) Score;
  typedef decltype(widen(Label())) Grade;
  static constexpr unsigned kNeeds = All::kNeeds;
  static constexpr int kSweeps = B::kForm != kPredRows ? 0
                                 : All::kLevels > 0    ? All::kLevels
                                                       : kLabelRows || (kNeeds & kNeedsWholeRow);

  const B& batch;
  All& members;
  const int lane, lanes, label_limit, pred_limit;
  const Int64 sample;
  bool kept;

  Span<Label, Pred, int> span;
  double label;
  Score picked;
  // After `read`, the team's first thread has these for the whole row.
  int rank;
  Best<Score> best;
  Extent<Score> preds;
  Extent<Grade> labels;

  MXM_FN void read() {
    if (!kLabelRows && kept) {
      label = load(batch.label_at(sample));
      kept = !batch.ignores(label);
    }
    const bool readable = kept && (kLabelRows || batch.class_indices().holds(label));
    const Int64 start = B::kForm == kPredIndices ? sample : batch.row_start(sample);
    span = {static_cast<const Label*>(batch.labels) + (kLabelRows ? start : 0),
            batch.pred_at(start), readable ? int(batch.classes) : 0, batch.inner, batch.inner};
    preds.clear(), labels.clear();
    best = {Score(-kInf), 0};
    if (B::kForm == kPredIndices) {
      if (readable) picked = load(span.preds);
      // Such metrics ask only whether the rank is 0.
      rank = picked != label, preds.nan = picked != picked;
    } else if (readable && (kNeeds & (kNeedsPick | kNeedsRank))) {
      picked = load(span.preds + Int64(label) * batch.inner);
    }
    set_columns(kPick, picked);
    repeat(Index<kSweeps>(), [&](auto level) { this->read_level(level); });
    if (kSweeps == 0) set_built_in_columns();
    add_elements(Flag<(kNeeds & kNeedsElements) != 0>());
  }

  // Calls `visit(member, column, whether it is the member's to compute, the members after it)`.
  template <int kLevel, class Visit>
  MXM_FN void each_generated(const Visit& visit) {
    members.each([&](auto& member, auto& rest) {
      this->template generated_of<kLevel>(member, rest, visit);
    });
  }
  template <int kLevel, class M, class Rest, class Visit>
  MXM_FN void generated_of(M& member, Rest& rest, const Visit& visit) {
    repeat(Index<M::Formulas::kColumns>(), [&](auto k) {
      constexpr Column column = M::Formulas::column(decltype(k)::kValue);
      constexpr bool due = column.source == kGenerated && column.level == kLevel;
      constexpr bool own = due && !Rest::computes(column.key);
      if (due) visit(member, k, Flag<own>(), rest);
    });
  }

  MXM_FN void set_columns(Source source, double value) {
    members.each([&](auto& member, auto&) { this->set_columns_of(member, source, value); });
  }
  template <class M>
  static MXM_FN void set_columns_of(M& member, Source source, double value) {
    if (source == kPick) value = M::Formulas::pred_domain().clamped(value);
    repeat(Index<M::Formulas::kColumns>(), [&](auto k) {
      constexpr Source its = M::Formulas::column(decltype(k)::kValue).source;
      if (its == source) member.columns[decltype(k)::kValue] = value;
    });
  }

  // Formulas that run along the row need a column in every thread.
  MXM_FN double spread(double x) const {
    return All::kLevels > 1 || (kNeeds & kNeedsElements) ? broadcast(x, lanes) : x;
  }

  MXM_FN void set_built_in_columns() {
    if (kNeeds & kNeedsRank) set_columns(kRank, spread(rank));
    if (kNeeds & kNeedsArgmax) {
      set_columns(kArgmax,
                  spread(B::kForm == kPredIndices ? double(picked) : double(best.position)));
    }
  }

  // Calls `visit(position, label, pred, in)`, where `in(member)` is what a formula reads there.
  template <bool kFormulas, class Visit>
  MXM_FN void sweep(const Visit& visit) const {
    // Comparisons alone cannot hide the wait for memory, so they keep more loads in flight.
    constexpr int kWidth = !kFormulas && sizeof(Pred) <= 2 ? 8 : sizeof(Pred) == 8 ? 2 : 4;
    span.template sweep<kWidth, kFormulas ? 1 : 4>(
        lane, lanes, [&](int at, Grade grade, Score score) {
          double label_rank = 0, pred_rank = 0;
          if (kNeeds & kNeedsLabelRanks) {
            label_rank = rank_of(grade, at, span.labels, span.count, batch.inner, label_limit);
          }
          if (kNeeds & kNeedsPredRanks) {
            pred_rank = rank_of(score, at, span.preds, span.count, batch.inner, pred_limit);
          }
          visit(at, grade, score, [&](const auto& member) {
            auto in = in_for(member, batch.classes, kLabelRows ? double(grade) : label, score);
            in.place = at, in.label_place = label_rank, in.pred_place = pred_rank;
            return in;
          });
        });
  }

  template <int kLevel>
  MXM_FN void read_level(Index<kLevel>) {
    each_generated<kLevel>(
        [&](auto& member, auto k, auto, auto&) { this->clear_column(member, k); });
    const int target = int(label);
    sweep<(All::kLevels > 0)>([&](int at, Grade grade, Score score, const auto& in) {
      if (kLevel == 0) this->look_at(at, grade, score, target);
      this->template each_generated<kLevel>(
          [&](auto& member, auto k, auto own, auto&) { add_term(own, member, in(member), k); });
    });
    if (kLevel == 0) reduce_built_in_columns();
    each_generated<kLevel>([&](auto& member, auto k, auto own, auto& rest) {
      this->end_column(own, member, k, rest);
    });
  }

  template <class M, int k>
  static MXM_FN void clear_column(M& member, Index<k>) {
    constexpr Kind kind = M::Formulas::column(k).kind;
    member.columns[k] = Combine{kind}.nothing();
  }
  template <class M, int k, class Rest>
  MXM_FN void end_column(Flag<true>, M& member, Index<k>, Rest&) const {
    constexpr Kind kind = M::Formulas::column(k).kind;
    member.columns[k] = spread(reduce(member.columns[k], lanes, Combine{kind}));
  }
  template <class M, int k, class Rest>
  MXM_FN void end_column(Flag<false>, M& member, Index<k>, Rest& rest) const {
    member.columns[k] = rest.template column<M::Formulas::column(k).key>();
  }

  MXM_FN void look_at(int at, Grade grade, Score score, int target) {
    if (kLabelRows) labels.add(grade);
    if (kNeeds & kNeedsScreen)
      preds.low = fmin(preds.low, score), preds.high = fmax(preds.high, score);
    preds.nan |= score != score;
    if (kNeeds & kNeedsRank) rank += comes_before(score, at, picked, target);
    if ((kNeeds & kNeedsArgmax) && comes_before(score, at, best.score, best.position))
      best = {score, at};
  }

  MXM_FN void reduce_built_in_columns() {
    if (kNeeds & kNeedsScreen) preds = reduce(preds, lanes, preds);
    else preds.nan = reduce(preds.nan, lanes, [](int a, int b) { return a | b; });
    if (kNeeds & kNeedsRank) rank = reduce(rank, lanes, [](int a, int b) { return a + b; });
    if (kNeeds & kNeedsArgmax) {
      best = reduce(best, lanes, [](Best<Score> a, Best<Score> b) {
        return comes_before(b.score, b.position, a.score, a.position) ? b : a;
      });
    }
    set_built_in_columns();
    if (!kLabelRows) return;
    labels = reduce(labels, lanes, labels);
    const bool constant = labels.nan ? labels.low > labels.high : labels.low == labels.high;
    const bool ignored = constant && batch.ignores(labels.nan ? kNaN : double(labels.low));
    if (batch.has_ignore_label && spread(ignored) != 0) kept = false, span.count = 0;
  }

  MXM_FN void add_elements(Flag<false>) {}
  MXM_FN void add_elements(Flag<true>) {
    sweep<true>([&](int at, Grade, Score, const auto& in) {
      members.each([&](auto& member, auto&) {
        member.position = at;
        add_element(Flag<(FormulasOf<decltype(member)>::kNeeds & kNeedsElements) != 0>(), member,
                    in(member));
      });
    });
  }

  // In the team's first thread: notes the row's faults, and whether the member read a NaN.
  template <class M>
  MXM_FN void check(M& member) const {
    typedef typename M::Formulas F;
    const bool infinite = labels.low == Grade(-kInf) || labels.high == Grade(kInf);
    const Domain grades = batch.label_domain(F());
    const bool bad_label = kLabelRows ? labels.nan || infinite || labels.leaves(grades)
                                      : !batch.class_indices().holds(label);
    bool bad_pred = (F::kNeeds & kNeedsPick) && batch.pred_domain(F()).excludes(picked);
    if (F::kNeeds & kNeedsScreen) bad_pred = preds.leaves(batch.pred_domain(F()));
    if (B::kForm == kPredIndices)
      bad_pred = picked == picked && !batch.class_indices().holds(picked);
    member.refuse(B::kWeighted && !is_weight(member.weight), sample, kBadWeight);
    member.refuse(bad_label, sample, kBadLabel);
    member.refuse(bad_pred, sample, kBadPred);
    member.saw_nan |= F::kNeeds & kNeedsWholeRow ? preds.nan != 0 : picked != picked;
  }
};

}  // namespace mxm
