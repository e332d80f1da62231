// How kernels and programs ask the core for the best entries of rows.
#ifndef MXM_SELECTION_H_
#define MXM_SELECTION_H_

#include "mxm_kernel.h"

namespace mxm {

// Rows up to this length are worked on side by side, each in a lane of a register.
constexpr int64_t kShortRow = 256;

// The first `count` places of each row, by falling key. Ties go to the lowest index.
struct Wanted {
  Rows keys;
  int64_t rows, length, count;
  const double* counts = nullptr;  // If set, each row needs only so many.
  bool ordered = true;             // If not, the right entries may come in any order.
  // If set, where the next rows are, to be fetched meanwhile.
  const char *label_ahead = nullptr, *pred_ahead = nullptr;
};

// Which entry has each place. Short rows are neighbours, and go on to a multiple of kPadding; of
// others, the places are neighbours, and may be read that far past the last. Every position lies
// in the row, but means nothing if it was not wanted, or the row has a NaN.
struct Selection {
  const int32_t* positions;
  int64_t row_stride, place_stride;
  bool has_nan;

  [[nodiscard]] const int32_t* address(int64_t row, int64_t place) const {
    return positions + row * row_stride + place * place_stride;
  }
  [[nodiscard]] int64_t at(int64_t row, int64_t place) const { return *address(row, place); }
};

class Selector {
 public:
  // It holds until the next call.
  virtual Selection select(const Wanted& wanted) = 0;
  // The mean of `values` over the entries of one row whose key is `level`.
  [[nodiscard]] virtual double mean_at(Rows keys, Rows values, int64_t length,
                                       double level) const = 0;

 protected:
  ~Selector() = default;
};

// In the core: this thread's, with nothing remembered.
namespace portable {
Selector& selector();
}
namespace avx2 {
Selector& selector();
}
namespace avx512 {
Selector& selector();
}

// The tile that the core gives a RowReduction. Its selectors serve one input each, and remember
// their answer, so that the members of a composite share it.
struct SelectingTile : Tile {
  Selector *by_label, *by_pred;
};

}  // namespace mxm

#endif  // MXM_SELECTION_H_
