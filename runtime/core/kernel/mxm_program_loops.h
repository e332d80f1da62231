// The loop that a program's formulas on elements are inlined into. `F` is a struct of them.
#ifndef MXM_PROGRAM_LOOPS_H_
#define MXM_PROGRAM_LOOPS_H_

#include "mxm_vec.h"

namespace mxm::MXM_ISA {

constexpr bool has_bit(uint64_t bits, int k) { return k < 64 && (bits >> k & 1); }

// Goes along a row of each operand, `kStep` entries at a time.
template <class F, uint64_t kFloats, int64_t kStep>
class LoopIn {
 public:
  MXM_FN explicit LoopIn(const Operand* operands) : operands_(operands) {
#pragma GCC unroll 16
    for (int k = 0; k < F::kOperands; ++k) {
      steps_[k] = kStep * bytes(k) & operands[k].mask;
      if (has_bit(F::kScalars, k)) scalars_[k] = *static_cast<const double*>(operands[k].data);
    }
  }

  MXM_FN void start(int64_t row) {
#pragma GCC unroll 16
    for (int k = 0; k < F::kOperands; ++k) {
      const Operand& own = operands_[k];
      next_[k] = static_cast<const char*>(own.data) + row * own.row_stride * bytes(k);
    }
  }

  MXM_FN void advance() {
#pragma GCC unroll 16
    for (int k = 0; k < F::kOperands; ++k) next_[k] += steps_[k];
  }

  MXM_FN Vec operator()(int k) const {
    if (has_bit(F::kScalars, k)) return scalars_[k];
    if (has_bit(kFloats, k)) return widen(reinterpret_cast<const float*>(next_[k]) + lane);
    return load(reinterpret_cast<const double*>(next_[k]) + lane);
  }

  int64_t lane = 0;

 private:
  static constexpr int64_t bytes(int k) { return has_bit(kFloats, k) ? 4 : 8; }

  const Operand* operands_;
  const char* next_[F::kOperands];
  int64_t steps_[F::kOperands];
  double scalars_[F::kOperands];
};

// The first `count` lanes of each of `x` go to its cells from `out` on, or to its own of `sums`.
template <int kCount>
MXM_FN void put_results(const Results& to, Vec* x, int64_t count, double* out, Vec* sums) {
  if (__builtin_expect(count < kLanes, 0)) {
#pragma GCC unroll 8
    for (int r = 0; r < kCount; ++r) x[r] = or_zero(lane_numbers() < double(count), x[r]);
  }
  if (to.mode == Results::kTotal) {
#pragma GCC unroll 8
    for (int r = 0; r < kCount; ++r) sums[r] = sums[r] + x[r];
  } else if (kCount > 1 || to.mode == Results::kAdd) {
#pragma GCC unroll 8
    for (int r = 0; r < kCount; ++r) store(out + r * to.apart, load(out + r * to.apart) + x[r]);
  } else {
    store(out, x[0]);
  }
}

// Only where the overhead shows is a loop unrolled, or compiled for floats too: both cost build
// time.
template <class F>
constexpr int kPacksOf = F::kIsCheap && F::kResults == 1 && kLanes == 4 ? 2 : 1;
template <class F>
constexpr uint64_t kFloatsOf = F::kIsCheap && kLanes >= 4 ? F::kFloats : 0;

template <class F, uint64_t kFloats>
void run_loop(const Operand* __restrict operands, const Results& results) {
  constexpr int kPacks = kPacksOf<F>;
  constexpr int64_t kStep = int64_t{kPacks} * kLanes;
  const Results to = results;  // No store can alias a copy.
  auto [mode, first, row_stride, rows, length, apart, upcoming] = to;
  LoopIn<F, kFloats, kStep> in(operands);
  for (int64_t row = 0; row < rows; ++row, first += row_stride) {
    in.start(row);
    Vec sums[kPacks][F::kResults];
#pragma GCC unroll 8
    for (int r = 0; r < F::kResults; ++r) sums[0][r] = 0.0, sums[kPacks - 1][r] = 0.0;
    for (int64_t at = 0; at < length; at += kStep, in.advance()) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end of an array.
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);
      upcoming += kStep * kUpcomingBytes;
#pragma GCC unroll 2
      for (int j = 0; j < kPacks; ++j) {
        Vec x[F::kResults];
        in.lane = int64_t{j} * kLanes;
        F::terms(in, x);
        put_results<F::kResults>(to, x, length - at - in.lane, first + at + in.lane, sums[j]);
      }
    }
    if (mode != Results::kTotal) continue;
#pragma GCC unroll 8
    for (int r = 0; r < F::kResults; ++r) {
      first[r * apart] += total(kPacks == 1 ? sums[0][r] : sums[0][r] + sums[kPacks - 1][r]);
    }
  }
}

template <class F>
constexpr Loop kLoop{run_loop<F, 0>, run_loop<F, kFloatsOf<F>>, kFloatsOf<F>};

}  // namespace mxm::MXM_ISA

#endif  // MXM_PROGRAM_LOOPS_H_
