// Copies a matrix so that its columns become rows.
#ifndef MXM_TRANSPOSE_H_
#define MXM_TRANSPOSE_H_

#include <cstdint>

namespace mxm {

// Its rows start `stride` cells apart.
struct Matrix {
  const void* data;
  int64_t rows, columns, stride, cell_bytes;
};

// The columns start `pitch` cells apart in `out`.
void transpose(const Matrix& matrix, void* out, int64_t pitch);

}  // namespace mxm

#endif  // MXM_TRANSPOSE_H_
