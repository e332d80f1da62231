// The end of an update. The last block gathers the batch's state, and either merges it into the
// accumulator or records why the batch is left out.

namespace mxm {

// The value to quote for a fault. It is rare, so one thread looks it up again.
template <class E>
MXM_CALL double first_outside(const E* row, Int64 count, Int64 stride, Domain domain, bool label) {
  double x = 0;
#pragma unroll 1
  for (Int64 i = 0; i < count; ++i) {
    x = load(row + i * stride);
    if (label ? !domain.holds(x) : domain.excludes(x)) break;
  }
  return x;
}

template <class F, class B>
MXM_FN double fault_value(const B& batch, Fault fault, Int64 row) {
  if (fault == kBadWeight) return batch.weight(row);
  const Int64 start = B::kForm == kPredRows ? batch.row_start(row) : row;
  if (fault == kBadLabel) {
    if (F::kLayout != kRows) return load(batch.label_at(row));
    return first_outside(batch.label_at(start), batch.classes, batch.inner, batch.label_domain(F()),
                         true);
  }
  if (B::kForm != kPredRows)
    return load(batch.pred_at(B::kForm >= kPredSecondColumn ? 2 * row + 1 : row));
  if (F::kNeeds & kNeedsScreen) {
    return first_outside(batch.pred_at(start), batch.classes, batch.inner, batch.pred_domain(F()),
                         false);
  }
  return load(batch.pred_at(start + Int64(load(batch.label_at(row))) * batch.inner));
}

// Keeps the first fault since the host last read the header.
template <class B>
MXM_FN void note_fault(double* header, const B& batch, Fault fault, double update, Int64 row,
                       double value) {
  if (header[kFaultKind] != kNoFault) return;
  header[kFaultKind] = fault, header[kFaultUpdate] = update;
  header[kFaultRow] = double(row), header[kFaultValue] = value;
  double* const about = header + kFaultBatch;
  about[0] = double(batch.classes), about[1] = double(batch.steps);
  about[2] = double(batch.one_hot_width), about[3] = B::kForm;
}

// Empties the staged cells, into the state if the batch was clean.
MXM_CALL void commit_bins(double* state, int size, bool clean, int first, int stride) {
  volatile double* const staged = state + size;
#pragma unroll 1
  for (int cell = first; cell < size; cell += stride) {
    const double x = staged[cell];
    if (x == 0) continue;
    if (clean) state[cell] += x;
    staged[cell] = 0;
  }
}

// One batch's slots without axes. It is the `in` and the `out` of `finish`.
template <class F>
struct Totals {
  double class_count, cells[F::kSlots + 1][6];
  MXM_FN double classes() const { return class_count; }
  MXM_FN double state(int slot, int field) const { return cells[slot][field]; }
  MXM_FN void sum(int slot, double x) { cells[slot][0] = x; }
  MXM_FN void finish(Flag<true>, const double* p) { F::template finish<double>(*this, p, *this); }
  MXM_FN void finish(Flag<false>, const double*) {}
};

// Run by all threads of the last block.
template <class B, class M>
MXM_FN void commit(const B& batch, M& member, bool one_hot) {
  typedef typename M::Formulas F;
  double *const header = member.accumulator, *const state = member.state();
  volatile Key* const first_fault = reinterpret_cast<Key*>(header + kFirstFault);
  const Key fault = *first_fault;  // Cleared below, after the barriers in `gather`.
  const bool clean = !fault && !one_hot;
  if (F::kHasBins && batch.phase == kScoreAndCommit) {
    commit_bins(state, member.size(), clean, threadIdx.x, kThreads);
  }

  const double samples = gather(kSum, member.parts());
  const double nans = gather(kSum, member.parts() + kMaxBlocks);
  const double* next = member.parts() + 2 * kMaxBlocks;
  Totals<F> totals = {double(batch.classes), {}};
  repeat(Index<F::kSlots>(), [&](auto slot) {
    constexpr int k = decltype(slot)::kValue;
    constexpr Kind kind = F::slot_kind(k);
    if (kind == kMoments)
      store_moments(gather_moments(next), totals.cells[k]), next += 6 * kMaxBlocks;
    if (kind < kMoments) totals.cells[k][0] = gather(kind, next), next += kMaxBlocks;
  });
  if (threadIdx.x != 0) return;

  // MXNet skips a launch when the operator that writes one of its inputs fails. The host
  // knows which update followed the last that ran.
  if (header[kLastUpdate] != member.previous_update) {
    note_fault(header, batch, kUpstream, header[kLastUpdate], 0, 0);
  }
  header[kLaunches] += 1, header[kLastUpdate] = member.update, header[kWasClean] = clean;
  *first_fault = 0;
  if (!clean) {
    header[kFaults] += 1;
    const Fault kind = one_hot ? kOneHot : fault_of(fault);
    const Int64 row = one_hot ? 0 : row_of(fault);
    note_fault(header, batch, kind, member.update, row,
               one_hot ? 0 : fault_value<F>(batch, kind, row));
  }
  if (!clean || samples == 0) return;

  totals.finish(Flag<F::kHasFinish>(), member.params);
  // The zeros of a new accumulator are not the start of a maximum or a minimum.
  const bool empty = state[0] == 0;
  state[0] += samples, state[1] += nans;
  repeat(Index<F::kSlots>(), [&](auto slot) {
    constexpr int k = decltype(slot)::kValue;
    constexpr Kind kind = F::slot_kind(k);
    double* const cell = state + member.offsets[k];
    const double* const x = totals.cells[k];
    if (kind == kMoments) {
      store_moments(Merge()(load_moments(cell), {x[0], x[1], x[2], x[3], x[4], x[5]}), cell);
    } else if (kind != kBinned) {
      *cell = empty ? *x : Combine{kind}(*cell, *x);
    }
  });
}

}  // namespace mxm
