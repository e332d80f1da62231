// What a library of generated kernels and the runtime know of each other. They may be built apart,
// so a change to any struct here raises kKernelAbi.
#ifndef MXM_KERNEL_H_
#define MXM_KERNEL_H_

// A fused multiply-add rounds differently, and Python's and R's builds must agree to the bit.
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(__FP_FAST_FMA) || defined(MXM_WANT_AVX512)
#pragma GCC optimize("fp-contract=off")
#endif

#include <cstdint>
#include <limits>

#define MXM_EXPORT extern "C" __attribute__((visibility("default")))
#define MXM_FN inline __attribute__((always_inline))
#define MXM_COLD __attribute__((cold, noinline))

#if defined(__x86_64__)
#define MXM_HAS_AVX2 1
#else
#define MXM_HAS_AVX2 0
#endif

namespace mxm {

constexpr int kKernelAbi = 2;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// The arrays of a tile can be read and written up to the next multiple of this.
constexpr int64_t kPadding = 16;

enum Isa { kPortable, kAvx2, kAvx512, kIsaCount };

enum class Layout { kValues, kClasses, kRows, kSequences, kAxes };
enum class SlotKind { kSum, kMax, kMin, kMoments, kPerBatch, kKeep };
enum class ColumnKind { kArgmax, kRank, kPick, kScreen, kSum, kMax, kMin };

struct Domain {
  double low, high;
  bool low_open, whole;
  const char* text;
};

struct Slot {
  SlotKind kind;
  bool per_class;
  bool scattered;  // Each sample adds to one cell.
};

struct Column {
  ColumnKind kind;
  uint64_t key;  // Equal keys give equal columns, except 0.
};

struct Kernel {
  Layout layout;
  bool has_label;
  Domain label, pred;
  const Slot* slots;
  int slot_count;
  const Column* columns;
  int column_count;
  int checked_column;  // Its values must lie in `pred`; -1 for none.
  int total_count;
  bool reads_rows, label_ranks, pred_ranks;
};

// Contiguous rows of floats or doubles.
struct Rows {
  const void* data;
  bool doubles;
};

// A few hundred samples, as doubles. Those that are left out, and the padding, have weight 0.
struct Tile {
  int64_t count, classes;
  const double *label, *pred, *weight;
  // The rows of the samples from `begin` to `end`, few enough to stay in the cache.
  int64_t begin, end;
  Rows label_rows, pred_rows, label_ranks, pred_ranks;
  // Whether those lie class by class, so that a register holds one class of several samples.
  bool across;
  bool weighted;  // If not, every weight is 0 or 1.
  // Where the next rows are in memory.
  const char *label_ahead, *pred_ahead;
};

struct Entry {
  int64_t cell;
  double amount;
};

// One kernel's arguments and results.
struct Frame {
  const double* params;
  double* const* columns;
  const int64_t* offsets;  // of each slot in `cells`
  double* cells;
  Entry* journal;  // If set, scattered slots append here: cheaper than clearing a large state.
};

// Neighbouring columns that have the same function are made by one call of it.
using RowReduction = void (*)(const Tile&, const Frame&, double* out);

struct KernelCode {
  void (*add_samples)(const Tile&, Frame&);
  // Unweighted floats, a multiple of kPadding. False, with nothing added, if one needs a look.
  bool (*add_floats)(const float* label, const float* pred, int64_t count, Frame&);
  const RowReduction* reductions;
  void (*add_elements)(const Tile&, Frame&);
  void (*step_terms)(const Tile&, const Frame&, double* terms, int64_t stride);
  void (*finish_batch)(Frame&, int64_t classes);
};

// Entry i of row r is at `data[r * row_stride + (i & mask)]`: with a mask of 0, a register's worth
// of one number serves for the whole row.
struct Operand {
  const void* data;
  int64_t row_stride, mask;
};

constexpr int64_t kUpcomingBytes = 8;

// Where a loop's results go. Each is stored in its own cell, added to that, or added to its row's.
struct Results {
  enum Mode { kStore, kAdd, kTotal } mode;
  double* data;
  int64_t row_stride, rows, length;
  int64_t apart = 0;  // From the cells of one of its formulas to those of the next.
  // Memory to fetch on the way, kUpcomingBytes for each entry. It need not exist.
  uintptr_t upcoming = 0;
};

// Formulas on elements, for a metric whose layout has no loops of its own. In each row, it reads
// and writes up to the next multiple of kPadding.
struct Loop {
  using Run = void (*)(const Operand* operands, const Results& results);
  Run on_doubles;
  Run on_floats = nullptr;  // Takes the operands that have their bit in `floats` as floats.
  uint64_t floats = 0;
};

// Cells are weight, mean x, mean y, and the centred sums xx, yy and xy (Chan, Golub and LeVeque).
inline void merge_moments(double* into, const double* from) {
  if (from[0] == 0) return;
  const double weight = into[0] + from[0], share = from[0] / weight, cross = into[0] * share;
  const double dx = from[1] - into[1], dy = from[2] - into[2];
  into[0] = weight;
  into[1] += dx * share;
  into[2] += dy * share;
  into[3] += from[3] + dx * cross * dx;
  into[4] += from[4] + dy * cross * dy;
  into[5] += from[5] + dx * cross * dy;
}

// Unlike std::max and std::min, these keep a NaN.
inline double larger(double a, double b) { return a > b || a != a ? a : b; }
inline double smaller(double a, double b) { return a < b || a != a ? a : b; }

// The same kernel for a GPU, which the core compiles at first use.
struct CudaKernel {
  const char *name, *source;
  bool whole_rows, has_bins;
  int parts;  // The numbers that each block publishes.
  int param_count;
};

}  // namespace mxm

// Each package's library exports `const mxm_kernels* mxm_kernels_<package>()`.
struct mxm_kernels {
  int abi_version;
  const char* fingerprint;
  const mxm::Kernel* kernels;
  const mxm::KernelCode* code[mxm::kIsaCount];
  const mxm::CudaKernel* cuda;  // Null: a batch on a GPU is copied to the host.
  const mxm::Loop* loops[mxm::kIsaCount];
  const bool* reads_across;  // Whether each kernel's code takes `Tile::across`. Null if none does.
};

#endif  // MXM_KERNEL_H_
