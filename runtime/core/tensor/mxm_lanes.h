// The loops over contiguous numbers that the core has for each instruction set.
#ifndef MXM_LANES_H_
#define MXM_LANES_H_

#include "mxm_kernel.h"

namespace mxm {

enum class Fold { kSum, kMax, kMin };

constexpr double identity(Fold fold) {
  return fold == Fold::kSum ? 0 : fold == Fold::kMax ? -kInf : kInf;
}

inline double combine(Fold fold, double a, double b) {
  return fold == Fold::kSum ? a + b : fold == Fold::kMax ? larger(a, b) : smaller(a, b);
}

// `count` rows of `length` floats or doubles, which start `stride` entries apart.
struct Block {
  const void* data;
  bool floats;
  int64_t count, stride, length;
};

// Copies of some numbers, in their own type, that differ where one is missing.
struct Marked {
  void* with_nan;
  void* with_filler;
  void* there;  // 0 in those places, and 1 in all others.
};

// A step of a sorting network: the offsets of two entries, of which the first gets the smaller.
struct Exchange {
  int32_t low, high;
};

struct Lanes {
  // Combines each row with its entry of `out`.
  void (*fold_rows)(Fold, const Block&, double* out, int64_t out_stride);
  // Combines each of `count` entries with its own of `out`.
  void (*fold_into)(Fold, const double* x, int64_t count, double* out);
  // Of rows whose entries lie `stride` apart.
  void (*argmax)(const Block&, int64_t stride, double* out);
  // Converts entries of an mxm_dtype to floats or doubles.
  void (*read)(const void* data, int dtype, int64_t stride, int64_t count, void* out, bool floats);
  // Copies rows whose entries lie `stride` apart to rows that start `pitch` apart.
  void (*copy_rows)(const Block&, int64_t stride, void* out, int64_t pitch, bool floats);
  // Those that equal `ignored`, or are NaN as it is, are missing. Returns whether any is.
  bool (*mark)(const void* data, bool floats, int64_t count, double ignored, double filler, Marked);
  // True only if all are finite and in the domain, but sometimes false even then.
  bool (*clean)(const void* data, bool floats, int64_t count, const Domain&);
  // Sorts the columns of `length` rows of kPadding floats or doubles, with NaN last.
  void (*sort_columns)(void* cells, bool floats, int64_t length, const Exchange*, int64_t count);
};

namespace portable {
extern const Lanes kLoops;
}
namespace avx2 {
extern const Lanes kLoops;
}
namespace avx512 {
extern const Lanes kLoops;
}

constexpr const char* kIsaNames[] = {"portable", "avx2", "avx512"};

// The widest that this processor has, or a narrower one that MXMETRICS_ISA names.
Isa isa();

inline const Lanes& lanes() {
  static constexpr const Lanes* kEach[] = {&portable::kLoops, &avx2::kLoops, &avx512::kLoops};
  return *kEach[isa()];
}

}  // namespace mxm

#endif  // MXM_LANES_H_
