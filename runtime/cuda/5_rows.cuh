// Reading rows. A team reads a row once for the built-in columns of all members and the generated
// ones of level 0. A column that needs another has a higher level, and finds the row in the cache.

namespace mxm {

enum Source { kGenerated, kArgmax, kRank, kPick, kScreen };

// What a kernel needs of a row. The low bits are `1 << Source`.
enum Need : unsigned {
  kNeedsArgmax = 1 << kArgmax, kNeedsRank = 1 << kRank, kNeedsPick = 1 << kPick,
  kNeedsScreen = 1 << kScreen, kNeedsElements = 32, kNeedsLabelRanks = 64, kNeedsPredRanks = 128,
  kNeedsRankedElements = 256, kNeedsBounds = 512,
  kNeedsWholeRow = kNeedsArgmax | kNeedsRank | kNeedsScreen
};

// Which entries a generated column visits: all of them; the first places by one input; all, with
// their ranks by both; or none, as it is the rough sum of exponentials.
enum Route { kSwept, kByLabel, kByPred, kByBoth, kExponentials };

struct Column {
  Source source;
  Kind kind;
  int level;
  Key key;  // Equal keys give equal columns, except 0.
  Route route;
  Floats floats;
  Care care;
};

// The generated columns of one level that visit the same entries.
template <int kLevel, Route kRoute>
struct Due {
  MXM_FN constexpr bool operator()(Column column) const {
    return column.source == kGenerated && column.level == kLevel && column.route == kRoute;
  }
};

// Enough about the values of a row to check them against any domain.
template <class Number>
struct Extent {
  Number low, high;
  bool nan, fraction;

  MXM_FN void clear() { low = Number(kInf), high = Number(-kInf), nan = fraction = false; }
  MXM_FN Extent operator()(Extent a, Extent b) const {
    return {fmin(a.low, b.low), fmax(a.high, b.high), a.nan || b.nan, a.fraction || b.fraction};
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
  return {from_below(x.low, distance), from_below(x.high, distance), (flags & 1) != 0, flags > 1};
}

// What a formula reads, as doubles or as Twofolds. `M` is the member that it belongs to.
template <class M, class T>
struct In {
  typedef T Number;
  const M& member;
  T class_count, label_value, pred_value, place, label_place, pred_place;

  MXM_FN T classes() const { return class_count; }
  MXM_FN const T* params() const { return member.params_like(T()); }
  MXM_FN T column(int k) const { return member.column_like(T(), k); }
  MXM_FN T total(int k) const { return T(member.totals[k]); }
  MXM_FN T label() const { return label_value; }
  MXM_FN T pred() const { return pred_value; }
  MXM_FN T position() const { return place; }
  MXM_FN T label_at() const { return label_value; }
  MXM_FN T pred_at() const { return pred_value; }
  MXM_FN T label_rank() const { return label_place; }
  MXM_FN T pred_rank() const { return pred_place; }
};

template <class M, class Label, class Pred>
MXM_FN In<M, double> in_for(const M& member, Int64 classes, Label label, Pred pred, int at = 0,
                            int label_rank = 0, int pred_rank = 0) {
  typedef typename M::Formulas F;
  return {member, double(classes), F::label_domain().clamped(label), F::pred_domain().clamped(pred),
          double(at), double(label_rank), double(pred_rank)};
}

// For up to kMostWhole classes.
template <class M>
MXM_FN In<M, Twofold> floats_for(const M& member, Int64 classes, float label, float pred,
                                 int at = 0) {
  typedef typename M::Formulas F;
  return {member, Twofold(float(int(classes))), Twofold(F::label_domain().clamped(label)),
          Twofold(F::pred_domain().clamped(pred)), Twofold(float(at)), Twofold(), Twofold()};
}

// The generated column k of a member, in one thread. Unless `kOwn`, a later member computes it.
template <class M, int k, bool kOwn>
struct Reduction {
  typedef typename M::Formulas F;
  static constexpr Kind kKind = F::column(k).kind;
  static constexpr Care kCare = F::column(k).care;
  static constexpr bool kDrafts = kOwn && M::kReadsFloats && takes_floats(F::column(k).floats);
  M& member;

  template <class In>
  MXM_FN auto term(Flag<true>, const In& in) const {
    return F::template term<typename In::Number>(Index<k>(), in, in.params());
  }
  template <class In>
  MXM_FN auto term(Flag<false>, const In&) const { return typename In::Number(); }

  MXM_FN void clear() const {
    member.columns[k] = Combine{kKind}.nothing(), member.column_tallies[k].clear(kKind);
  }
  MXM_FN void include(double x) const {
    if (kOwn) member.columns[k] = Combine{kKind}(x, member.columns[k]);
  }

  // These four are as a Member's.
  template <class In>
  MXM_FN void add(const In& in) const { include(term(Flag<kOwn>(), in)); }
  template <class In>
  MXM_FN bool propose(const In& in) const {
    member.column_terms[k] = term(Flag<kDrafts>(), in);
    return !kDrafts || member.column_tallies[k].takes(kKind, kCare, member.column_terms[k]);
  }
  template <class In>
  MXM_FN void accept(const In& wide) const {
    if (kDrafts) member.column_tallies[k].add(kKind, kCare, member.column_terms[k]);
    else add(wide);
  }
  MXM_FN void settle() const {
    if (kDrafts) member.column_tallies[k].settle(kKind, kCare, member.columns[k]);
  }

  // How many of the first places count.
  template <class In>
  MXM_FN double places(const In& in) const {
    return F::template places<double>(Index<k>(), in, member.params);
  }

  // Gives it the value of the whole row. `across` combines the threads' parts.
  template <class Rest, class Across>
  MXM_FN void end(const Rest& rest, const Across& across) const {
    double& column = member.columns[k];
    if (kDrafts) member.column_tallies[k].close(kKind, kCare, column);
    column = kOwn ? across(column, Combine{kKind}) : rest.template column<F::column(k).key>();
    member.split_columns[k] = Twofold(column);
  }
};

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
  const int lane, lanes;
  const Int64 sample;
  bool kept;

  Span<Label, Pred, int> span;
  decltype(widen(typename B::Label())) label;
  Score picked;
  // After `read`, the team's first thread has these for the whole row.
  int rank;
  Best<Score> best;
  Extent<Score> preds;
  Extent<Grade> labels;
  Extent<decltype(narrow(Label()))> narrow_labels;  // Those that `labels` has yet to see.
  Exponentials exponentials;

  MXM_FN void read() {
    if (!kLabelRows && kept) {
      label = load(batch.label_at(sample));
      kept = !batch.ignores(label);
    }
    const bool readable = kept && (kLabelRows || batch.class_indices().holds(label));
    const Int64 start = B::kForm == kPredIndices ? sample : batch.row_start(sample);
    span = {static_cast<const Label*>(batch.labels) + (kLabelRows ? start : 0),
            batch.pred_at(start), readable ? int(batch.classes) : 0, batch.inner, batch.inner};
    preds.clear(), labels.clear(), narrow_labels.clear(), exponentials.clear();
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

  // Calls `visit(reduction, the members after its own)` for the columns that `Test` picks.
  template <class Test, class Visit>
  MXM_FN void each_column(Test, const Visit& visit) const {
    members.each([&](auto& member, auto& rest) { columns_of<Test>(member, rest, visit); });
  }
  template <class Test, class M, class Rest, class Visit>
  static MXM_FN void columns_of(M& member, Rest& rest, const Visit& visit) {
    repeat(Index<M::Formulas::kColumns>(), [&](auto k) {
      constexpr Column column = M::Formulas::column(decltype(k)::kValue);
      constexpr bool due = Test()(column), own = due && !Rest::computes(column.key);
      if (due) visit(Reduction<M, decltype(k)::kValue, own>{member}, rest);
    });
  }

  template <class Number>
  MXM_FN void set_columns(Source source, Number value) {
    members.each([&](auto& member, auto&) { this->set_columns_of(member, source, value); });
  }
  template <class M, class Number>
  static MXM_FN void set_columns_of(M& member, Source source, Number value) {
    if (source == kPick) value = M::Formulas::pred_domain().clamped(value);
    repeat(Index<M::Formulas::kColumns>(), [&](auto column) {
      constexpr int k = decltype(column)::kValue;
      constexpr Source its = M::Formulas::column(k).source;
      if (its == source) member.columns[k] = value, member.split_columns[k] = Twofold(float(value));
    });
  }

  // Formulas that run along the row need a column in every thread.
  template <class Number>
  MXM_FN Number spread(Number x) const {
    return All::kLevels > 1 || (kNeeds & kNeedsElements) ? Number(broadcast(x, lanes)) : x;
  }

  MXM_FN void set_built_in_columns() {
    if (kNeeds & kNeedsRank) set_columns(kRank, spread(rank));
    if (!(kNeeds & kNeedsArgmax)) return;
    if (B::kForm == kPredIndices) set_columns(kArgmax, spread(picked));
    else set_columns(kArgmax, spread(best.position));
  }

  // What a member's formulas read at one entry.
  template <class M>
  MXM_FN In<M, double> wide_in(const M& member, int at, Label grade, Pred score, int label_rank = 0,
                               int pred_rank = 0) const {
    return in_for(member, batch.classes, kLabelRows ? widen(grade) : label, widen(score), at,
                  label_rank, pred_rank);
  }
  template <class M>
  MXM_FN In<M, Twofold> float_in(const M& member, int at, Label grade, Pred score) const {
    return floats_for(member, batch.classes, kLabelRows ? float(narrow(grade)) : float(label),
                      float(widen(score)), at);
  }

  // Comparisons alone cannot hide the wait for memory, so they keep more loads in flight.
  template <bool kFormulas, class... Visit>
  MXM_FN void sweep(const Visit&... visits) const {
    constexpr int kWidth = !kFormulas && sizeof(Pred) <= 2 ? 8 : sizeof(Pred) == 8 ? 2 : 4;
    span.template sweep<kWidth, kFormulas || kLabelRows ? 2 : 4>(lane, lanes, visits...);
  }

  // Whether floats hold the entry, its position and the number of classes.
  MXM_FN bool has_floats(Label grade) const {
    return fits(grade) && (All::kLevels + (kNeeds & kNeedsElements) == 0 ||
                           batch.classes <= kMostWhole);
  }

  // Whether it is more than the highest or the lowest of something that needs no arithmetic.
  struct IsCostly {
    MXM_FN constexpr bool operator()(Column column) const {
      return column.source == kGenerated && column.route == kSwept &&
             (column.floats != kExactly || sizeof(Score) != sizeof(float));
    }
  };
  struct IsExponentials {
    MXM_FN constexpr bool operator()(Column column) const { return column.route == kExponentials; }
  };
  template <int kLevel>
  struct OfLevel {
    MXM_FN constexpr bool operator()(Column column) const {
      return column.source == kGenerated && column.level == kLevel;
    }
  };

  template <int kLevel>
  MXM_FN void read_level(Index<kLevel> level) {
    each_column(OfLevel<kLevel>(), [&](auto column, auto&) { column.clear(); });
    sweep_level(Flag<kLevel == 0 || All::has_column(Due<kLevel, kSwept>())>(), level);
    if (kLevel == 0) reduce_built_in_columns();
    add_exponentials(Flag<All::has_column(Due<kLevel, kExponentials>())>(), level);
    add_ranked(Flag<All::has_column(Due<kLevel, kByLabel>())>(), Due<kLevel, kByLabel>());
    add_ranked(Flag<All::has_column(Due<kLevel, kByPred>())>(), Due<kLevel, kByPred>());
    add_ranked(Flag<All::has_column(Due<kLevel, kByBoth>())>(), Due<kLevel, kByBoth>());
    each_column(OfLevel<kLevel>(), [&](auto column, auto& rest) {
      column.end(rest, [&](double x, Combine combine) {
        return this->spread(reduce(x, lanes, combine));
      });
    });
  }

  template <int kLevel>
  MXM_FN void sweep_level(Flag<false>, Index<kLevel>) {}
  template <int kLevel>
  MXM_FN void sweep_level(Flag<true>, Index<kLevel>) {
    const Due<kLevel, kSwept> due = {};
    const int target = int(label);
    const auto quick = [&](int at, Label grade, Pred score) {
      bool good = this->has_floats(grade);
      this->each_column(due, [&](auto column, auto&) {
        good &= column.propose(this->float_in(column.member, at, grade, score));
      });
      if (!good) return false;
      if (kLevel == 0) this->look_at(at, narrow(grade), narrow_labels, widen(score), target);
      this->each_column(due, [&](auto column, auto&) {
        column.accept(this->wide_in(column.member, at, grade, score));
      });
      return true;
    };
    const auto settle = [&] {
      this->each_column(due, [](auto column, auto&) { column.settle(); });
    };
    const auto slow = [&](int at, Label grade, Pred score) {
      if (kLevel == 0) this->look_at(at, widen(grade), labels, widen(score), target);
      this->add_terms(due, at, grade, score);
    };
    sweep<All::has_column(IsCostly())>(quick, settle, slow);
  }

  template <class Test>
  MXM_FN void add_terms(Test due, int at, Label grade, Pred score, int label_rank = 0,
                        int pred_rank = 0) const {
    each_column(due, [&](auto column, auto&) {
      column.add(this->wide_in(column.member, at, grade, score, label_rank, pred_rank));
    });
  }

  template <class Number>
  MXM_FN void look_at(int at, Number grade, Extent<Number>& grades, Score score, int target) {
    if (kLabelRows) grades.add(grade);
    if (kNeeds & kNeedsBounds) preds.low = fmin(preds.low, score);
    if (kNeeds & kNeedsBounds) preds.high = fmax(preds.high, score);
    preds.nan = preds.nan || score != score;
    if (kNeeds & kNeedsRank) rank += comes_before(score, at, picked, target);
    if ((kNeeds & kNeedsArgmax) && comes_before(score, at, best.score, best.position))
      best = {score, at};
    if (kRoughSum) exponentials.add(float(score));
  }
  static constexpr bool kRoughSum =
      sizeof(Score) == sizeof(float) && All::has_column(IsExponentials());

  template <int kLevel>
  MXM_FN void add_exponentials(Flag<false>, Index<kLevel>) {}
  template <int kLevel>
  MXM_FN void add_exponentials(Flag<true>, Index<kLevel>) {
    const Due<kLevel, kExponentials> due = {};
    double top = 0;
    each_column(due, [&](auto column, auto&) {
      top = column.member.columns[decltype(column)::F::kTopColumn];
    });
    if (kRoughSum && fabs(top) <= Exponentials::kLargest) {
      const double part = exponentials.part(float(top));
      return each_column(due, [&](auto column, auto&) { column.include(part); });
    }
    const auto add = [&](int at, Label grade, Pred score) {
      return this->add_terms(due, at, grade, score), true;
    };
    // For floats this is rare, so it is kept short.
    span.template sweep<kRoughSum ? 1 : 2, kRoughSum ? 1 : 2>(lane, lanes, add, [] {}, add);
  }

  template <class E>
  MXM_FN Ranking<E> ranking(const E* row) const {
    return {{lane, lanes}, row, batch.inner, span.count, int(batch.classes)};
  }
  MXM_FN Label label_at(int at) const { return load_as_is(span.labels + at * batch.inner); }
  MXM_FN Pred pred_at(int at) const { return load_as_is(span.preds + at * batch.inner); }

  template <class Test>
  MXM_FN void add_ranked(Flag<false>, Test) {}
  template <int kLevel, Route kRoute>
  MXM_FN void add_ranked(Flag<true>, Due<kLevel, kRoute> due) {
    const auto add = [&](int at, int label_rank, int pred_rank) {
      this->add_terms(due, at, this->label_at(at), this->pred_at(at), label_rank, pred_rank);
    };
    if (kRoute == kByBoth) return each_ranked<kRoute>(add);
    double most = 1;
    each_column(due, [&](auto column, auto&) {
      most = maximum(most, column.places(this->wide_in(column.member, 0, Label(), Pred())));
    });
    const int own = int(fmin(most, double(span.count))), wanted = most_in_block(own);
    const Places places = {lane, lanes};
    if (!places.can_select(wanted, int(batch.classes))) return each_ranked<kRoute>(add);
    if (wanted == 0) return;
    if (kRoute == kByLabel) ranking(span.labels).select(wanted);
    else ranking(span.preds).select(wanted);
#pragma unroll 1
    for (int j = lane; j < own; j += lanes) add(places[j], j, j);
  }

  // Calls `visit(position, its rank by label, its rank by prediction)` for all entries.
  template <Route kRoute, class Visit>
  MXM_FN void each_ranked(const Visit& visit) const {
    const Places places = {lane, lanes};
    const int tile = places.tile();
#pragma unroll 1
    for (int first = 0; first < batch.classes; first += tile) {
      if (kRoute != kByPred && (kNeeds & kNeedsLabelRanks))
        ranking(span.labels).rank_tile(first, 2 * tile);
      if (kRoute != kByLabel && (kNeeds & kNeedsPredRanks))
        ranking(span.preds).rank_tile(first, 3 * tile);
#pragma unroll 1
      for (int j = lane; j < tile && first + j < span.count; j += lanes) {
        visit(first + j, places[2 * tile + j], places[3 * tile + j]);
      }
    }
  }

  MXM_FN void reduce_built_in_columns() {
    if (kNeeds & kNeedsBounds) preds = reduce(preds, lanes, preds);
    else preds.nan = reduce(int(preds.nan), lanes, [](int a, int b) { return a | b; });
    if (kNeeds & kNeedsRank) rank = reduce(rank, lanes, [](int a, int b) { return a + b; });
    if (kNeeds & kNeedsArgmax) {
      best = reduce(best, lanes, [](Best<Score> a, Best<Score> b) {
        return comes_before(b.score, b.position, a.score, a.position) ? b : a;
      });
    }
    set_built_in_columns();
    if (!kLabelRows) return;
    const auto& seen = narrow_labels;
    labels = reduce(labels(labels, {seen.low, seen.high, seen.nan, seen.fraction}), lanes, labels);
    const bool constant = labels.nan ? labels.low > labels.high : labels.low == labels.high;
    const bool ignored = constant && batch.ignores(labels.nan ? Grade(kNaN) : labels.low);
    if (batch.has_ignore_label && spread(int(ignored)) != 0) kept = false, span.count = 0;
  }

  MXM_FN void add_elements(Flag<false>) {}
  MXM_FN void add_elements(Flag<true>) {
    const Index<kElement> stage = {};
    const auto slow = [&](int at, Label grade, Pred score, int label_rank = 0, int pred_rank = 0) {
      members.each([&](auto& member, auto&) {
        member.position = at;
        member.add(stage, this->wide_in(member, at, grade, score, label_rank, pred_rank));
      });
    };
    if (kNeeds & kNeedsRankedElements) {
      return each_ranked<kByBoth>([&](int at, int label_rank, int pred_rank) {
        slow(at, this->label_at(at), this->pred_at(at), label_rank, pred_rank);
      });
    }
    const auto quick = [&](int at, Label grade, Pred score) {
      bool good = this->has_floats(grade);
      members.each([&](auto& member, auto&) {
        member.position = at;
        good &= member.propose(stage, this->float_in(member, at, grade, score));
      });
      if (!good) return false;
      members.each([&](auto& member, auto&) {
        member.accept(stage, this->wide_in(member, at, grade, score));
      });
      return true;
    };
    sweep<true>(quick, [] {}, slow);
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
