// One update of all members: the loops over the samples. Any number of blocks up to kMaxBlocks
// gives a right answer.

namespace mxm {

// Without a class axis, the whole grid sweeps the batch as one span.
template <class B, class All>
MXM_FN void score(Index<kValues>, const B& batch, All& members) {
  constexpr bool kSecond = B::kForm >= kPredSecondColumn;
  const Span<typename B::Label, typename B::Pred, Int64> span = {
      batch.label_at(0), batch.pred_at(kSecond), batch.scored, 1, kSecond ? 2 : 1};
  const Int64 lane = blockIdx.x * kThreads + threadIdx.x, lanes = gridDim.x * kThreads;
  const Index<kSample> stage = {};
  const auto margin = [&](Int64 sample, auto pred) {
    typedef typename Either<B::kForm == kPredTwoLogits, double, decltype(pred)>::Type Number;
    if (B::kForm != kPredTwoLogits) return Number(pred);
    const Number rival = Number(load(batch.pred_at(2 * sample)));
    return pred == rival ? 0 : pred - rival;
  };

  // Takes samples with nothing to report, and checks them on floats.
  const auto quick = [&](Int64 sample, typename B::Label given, typename B::Pred predicted) {
    const auto weight = batch.weight(sample);
    const auto label = narrow(given);
    const auto pred = margin(sample, narrow(predicted));
    bool good = fits(given) & fits(predicted);
    if (good & ((weight == 0) | batch.ignores(label))) return true;
    good &= is_weight(weight) & (pred == pred);
    members.each([&](auto& member, auto&) {
      typedef FormulasOf<decltype(member)> F;
      if (B::kLabelled) good &= batch.label_domain(F()).holds(label);
      good &= !batch.pred_domain(F()).excludes(pred);
      member.set_weight(weight), member.saw_nan = false;
      good &= member.propose(stage, floats_for(member, batch.classes, float(label), float(pred)));
    });
    if (!good) return false;
    members.each([&](auto& member, auto&) {
      member.accept(stage, in_for(member, batch.classes, label, pred));
    });
    return true;
  };
  const auto settle = [&] { members.each([](auto& member, auto&) { member.settle(); }); };
  const auto slow = [&](Int64 sample, typename B::Label given, typename B::Pred predicted) {
    const double weight = batch.weight(sample), label = widen(given);
    const double pred = margin(sample, widen(predicted));
    if (weight == 0 || batch.ignores(label)) return;
    members.each([&](auto& member, auto&) {
      typedef FormulasOf<decltype(member)> F;
      member.refuse(B::kWeighted && !is_weight(weight), sample, kBadWeight);
      member.refuse(B::kLabelled && !batch.label_domain(F()).holds(label), sample, kBadLabel);
      member.refuse(batch.pred_domain(F()).excludes(pred), sample, kBadPred);
      member.weight = weight, member.saw_nan = pred != pred;
      member.add(stage, in_for(member, batch.classes, label, pred));
    });
  };
  span.template sweep<4, 2>(lane, lanes, quick, settle, slow);
}

// The `out` of `step`.
struct AddTotals {
  double* totals;
  MXM_FN void sum(int k, double x) const { totals[k] += x; }
};

template <class M, class In>
MXM_FN void add_step(Flag<true>, M& member, const In& in) {
  AddTotals out{member.totals};
  M::Formulas::template step<double>(in, member.params, out);
}
template <class M, class In>
MXM_FN void add_step(Flag<false>, M&, const In&) {}

MXM_FN bool any_of(bool x, int lanes) {
  return reduce(int(x), lanes, [](int a, int b) { return a | b; }) != 0;
}

// With a class axis, a crew takes a sequence and each of its teams a step. A sample without steps
// is a sequence of one, and its crew is one team.
template <int kLayout, class B, class All>
MXM_FN void score(Index<kLayout>, const B& batch, All& members) {
  constexpr bool kSteps = kLayout == kSequences;
  int lanes = int(batch.lanes);
  // A team that ranks its row needs room for it.
  while ((All::kNeeds & (kNeedsLabelRanks | kNeedsPredRanks)) && lanes < kThreads &&
         lanes * kPlaces < batch.classes) {
    lanes *= 2;
  }
  const int crew = kSteps && batch.crew > lanes ? int(batch.crew) : lanes;
  const int lane = threadIdx.x & (lanes - 1), team = (threadIdx.x & (crew - 1)) / lanes;
  const int crews = kThreads / crew, own_crew = threadIdx.x / crew, teams = crew / lanes;
  const Int64 steps = kSteps ? batch.steps : 1, count = batch.scored / steps;

  // Both loops turn as often in every thread of a block, because they hold reductions.
#pragma unroll 1
  for (Int64 first = Int64(blockIdx.x) * crews; first < count; first += gridDim.x * crews) {
    const Int64 sequence = first + own_crew;
    const auto weight = sequence < count ? batch.weight(sequence * steps) : 0;
    members.each([&](auto& member, auto&) {
      member.set_weight(weight), member.saw_nan = false;
      repeat(Index<FormulasOf<decltype(member)>::kTotals>(),
             [&](auto k) { member.totals[decltype(k)::kValue] = 0; });
    });
    bool kept = false;
    decltype(widen(typename B::Label())) label = 0;
#pragma unroll 1
    for (Int64 done = 0; done < steps; done += kSteps ? teams : 1) {
      const Int64 step = kSteps ? done + team : 0;
      Row<B, All, kLayout == kRows> row = {batch, members, lane, lanes, sequence * steps + step,
                                           weight != 0 && step < steps};
      row.read();
      if (lane != 0 || !row.kept) continue;
      kept = true, label = row.label;
      members.each([&](auto& member, auto&) {
        row.check(member);
        add_step(Flag<(FormulasOf<decltype(member)>::kTotals > 0)>(), member,
                 in_for(member, batch.classes, label, 0.0));
      });
    }
    if (kSteps) {
      kept = any_of(kept, crew) && team == 0 && lane == 0;
      members.each([&](auto& member, auto&) {
        member.saw_nan = any_of(member.saw_nan, crew);
        repeat(Index<FormulasOf<decltype(member)>::kTotals>(), [&](auto k) {
          double& total = member.totals[decltype(k)::kValue];
          total = reduce(total, crew, Combine{kSum});
        });
      });
    }
    if (!kept) continue;
    const Index<kSample> stage = {};
    const bool has_floats = batch.classes <= kMostWhole && label <= kMostWhole;
    members.each([&](auto& member, auto&) {
      const auto wide = in_for(member, batch.classes, label, 0.0);
      if (!member.drafts(kSample) || !has_floats ||
          !member.propose(stage, floats_for(member, batch.classes, float(label), 0))) {
        return member.add(stage, wide);
      }
      member.accept(stage, wide), member.settle();
    });
  }
}

// `B` is a Batch. The kernels have the same layout.
template <class B, class First, class... Others>
MXM_FN void update(const Arguments& arguments, double* const* accumulators, const double* numbers) {
  typedef Members<B, First, Others...> All;
  const B batch(arguments);
  All members;
  members.start(accumulators, numbers, batch.classes);

  if (All::kWithBins > 0) {
    if (batch.phase == kCommitBins) {
      return members.each([&](auto& member, auto&) {
        if (!FormulasOf<decltype(member)>::kHasBins) return;
        commit_bins(member.state(), member.size(), member.accumulator[kWasClean] != 0,
                    blockIdx.x * kThreads + threadIdx.x, gridDim.x * kThreads);
      });
    }
    constexpr int kShare = kSharedCells / (All::kWithBins > 0 ? All::kWithBins : 1);
    int opened = 0;
    members.each([&](auto& member, auto&) {
      if (FormulasOf<decltype(member)>::kHasBins) member.open_bins(kShare * opened++, kShare);
    });
    __syncthreads();  // The shared bins are empty.
  }
  score(Index<First::kLayout>(), batch, members);
  if (All::kWithBins > 0) __syncthreads();  // The shared bins are complete.

  members.each([&](auto& member, auto&) { member.publish_parts(); });
  if (!is_last_block(reinterpret_cast<unsigned*>(accumulators[0] + kTicket))) return;
  const auto pairs = B::kForm == kPredValues ? batch.pred_at(0) : nullptr;
  const bool one_hot = B::kForm != kPredRows && batch.one_hot_width > 0 &&
                       all_one_hot(batch.label_at(0), pairs, batch.scored, batch.one_hot_width);
  members.each([&](auto& member, auto&) { commit(batch, member, one_hot); });
}

}  // namespace mxm
