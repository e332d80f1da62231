// Whole arrays in host memory: reading them, and telling their rows apart by value.
#ifndef MXM_COLUMNS_H_
#define MXM_COLUMNS_H_

#include <algorithm>

#include "mxm_array.h"
#include "mxm_lanes.h"

namespace mxm {

using RowList = std::vector<int64_t>;

// Refuses an input that is anywhere else.
Batch host_batch(const mxm_input* inputs, int64_t count);

double number_at(const Array& array, int64_t at);

// Calls `visit` with the position and the value of each element, until that returns false.
template <class Visit>
void each_number(const Array& array, Visit visit) {
  std::array<double, 512> piece;
  for (int64_t first = 0, size = array.shape.size(); first < size; first += piece.size()) {
    const int64_t count = std::min<int64_t>(piece.size(), size - first);
    lanes().read(array.element(first), array.dtype, 1, count, piece.data(), false);
    for (int64_t i = 0; i < count; ++i) {
      if (!visit(first + i, piece[i])) return;
    }
  }
}

// Those of its `rows` rows that hold a NaN.
RowList rows_with_nan(const Array& array, int64_t rows);

// Copies `count` rows of `bytes` bytes each.
void gather_rows(const void* from, int64_t bytes, const int64_t* rows, int64_t count, void* to);

// Sorts `rows` into those that are equal in every column. Each list keeps the order of its rows,
// and the lists come in the order of their first ones.
std::vector<RowList> equal_rows(const std::vector<Array>& columns, const RowList& rows);

}  // namespace mxm

#endif  // MXM_COLUMNS_H_
