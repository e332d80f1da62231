// The results of a launch. They are an array of doubles that starts as zeros, and the host reads
// it later: a header, each block's first fault, the state of each group, and the kept numbers.

namespace mxm {
namespace general {

enum Result {
  kPassesRun,
  kLooksOneHot,
  kClassOutside,
  kNotAllClasses,
  kClassMoves,
  kRanOutOfRoom,
  kFirstFaults
};

// A survey decides whether predictions are classes. Moments take three passes, as on the CPU: for
// an origin among the values, for the means, and for the centred sums.
enum Pass { kSurvey, kFirstPass, kMeans, kSpreads };

// A kind of slot beside those of the other kernels.
constexpr Kind kKeep = Kind(kPerBatch + 1);

// What a thread has for one cell. Atomic operations are slow, so it waits for another cell to come.
struct Pending {
  Int64 cell;  // 0 for none.
  double amount;

  // A maximum is kept as its key and a minimum as that of its negative, so 0 is below all.
  MXM_FN void flush(Kind kind, double* results) const {
    if (cell == 0 || (kind == kSum && amount == 0)) return;
    if (kind == kSum) return void(atomicAdd(results + cell, amount));
    atomicMax(reinterpret_cast<Key*>(results + cell), key_of(kind == kMax ? amount : -amount));
  }

  MXM_FN void add(Kind kind, double* results, Int64 to, double x) {
    if (to == cell) return void(amount = Combine{kind}(amount, x));
    flush(kind, results);
    cell = to, amount = x;
  }
};

// The threads of a warp usually end on the same cell, and then make one operation of it.
MXM_CALL void flush_together(Pending own, Kind kind, double* results) {
  const Combine join{kind};
  const auto cell = Int64(broadcast(reduce(double(own.cell), kWarp, Combine{kMax}), kWarp));
  const double amount = reduce(own.cell == cell ? own.amount : join.nothing(), kWarp, join);
  if (own.cell != cell) own.flush(kind, results);
  if (threadIdx.x % kWarp == 0) Pending{cell, amount}.flush(kind, results);
}

// `order` is 1 + 64 * the row + the input's number, or that of the weights, -1, + 1. 0 is none.
struct Finding {
  Int64 order;
  double value;

  MXM_FN void note(Int64 row, int input, double x) {
    const Int64 own = 1 + 64 * row + input + 1;
    if (order == 0 || own < order) order = own, value = x;
  }

  MXM_FN void publish(double* results) const {
    if (!__syncthreads_or(order != 0)) return;
    const double own = order ? double(order) : kInf;
    const bool is_first = own == broadcast(reduce(own, kThreads, Combine{kMin}), kThreads);
    // Several entries of a row may be at fault, and any of them will do.
    double* const cells = results + kFirstFaults + 2 * Int64(blockIdx.x);
    if (is_first) cells[0] = own, cells[1] = value;
  }
};

}  // namespace general
}  // namespace mxm
