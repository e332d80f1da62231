#include "mxm_transpose.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

namespace mxm {
namespace {

// Rows that are taken at a time, so that each cache line of the result is written at once.
constexpr int64_t kBand = 16;

template <int64_t kBytes>
using Bytes = std::integral_constant<int64_t, kBytes>;

// The rows from `first` on. `Size` is a constant where cells are single numbers.
template <class Size>
void by_cells(const Matrix matrix, int64_t first, Size bytes, char* out, int64_t pitch) {
  const auto* const from = static_cast<const char*>(matrix.data);
  for (; first < matrix.rows; first += kBand) {
    const int64_t end = std::min(first + kBand, matrix.rows);
    for (int64_t column = 0; column < matrix.columns; ++column) {
      for (int64_t row = first; row < end; ++row) {
        std::memcpy(out + (column * pitch + row) * bytes,
                    from + (row * matrix.stride + column) * bytes, bytes);
      }
    }
  }
}

// Every processor has registers of this size.
using Four = uint32_t __attribute__((vector_size(16)));

// Each compiler has its own name for it.
template <uint32_t... kLanes>
Four shuffle(Four a, Four b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, kLanes...);
#else
  return __builtin_shuffle(a, b, Four{kLanes...});
#endif
}

Four load(const uint32_t* from) {
  Four cells;
  std::memcpy(&cells, from, sizeof cells);
  return cells;
}

void store(uint32_t* to, Four cells) { std::memcpy(to, &cells, sizeof cells); }

// The first `kColumns` of a band. It reads four cells from the start of each row.
template <int kColumns>
inline void turn_band(const uint32_t* from, int64_t stride, uint32_t* to, int64_t pitch) {
#pragma GCC unroll 4
  for (int64_t row = 0; row < kBand; row += 4, from += 4 * stride, to += 4) {
    const Four a = load(from), b = load(from + stride);
    const Four c = load(from + 2 * stride), d = load(from + 3 * stride);
    const Four ab = shuffle<0, 4, 1, 5>(a, b), ab_end = shuffle<2, 6, 3, 7>(a, b);
    const Four cd = shuffle<0, 4, 1, 5>(c, d), cd_end = shuffle<2, 6, 3, 7>(c, d);
    store(to, shuffle<0, 1, 4, 5>(ab, cd));
    if (kColumns > 1) store(to + pitch, shuffle<2, 3, 6, 7>(ab, cd));
    if (kColumns > 2) store(to + 2 * pitch, shuffle<0, 1, 4, 5>(ab_end, cd_end));
    if (kColumns > 3) store(to + 3 * pitch, shuffle<2, 3, 6, 7>(ab_end, cd_end));
  }
}

// For cells of four bytes. Returns how many rows it has done.
int64_t by_registers(const Matrix matrix, uint32_t* out, int64_t pitch) {
  const int64_t stride = matrix.stride, whole = matrix.columns / 4 * 4;
  const int64_t beyond = -matrix.columns & 3;
  int64_t row = 0;
  for (; (matrix.rows - row - kBand) * stride >= beyond; row += kBand) {
    const uint32_t* from = static_cast<const uint32_t*>(matrix.data) + row * stride;
    uint32_t* to = out + row;
    // The processor does not foresee rows that have gaps between them.
    const int64_t next = stride > matrix.columns ? std::min(2 * kBand, matrix.rows - row) : 0;
    for (int64_t ahead = kBand; ahead < next; ++ahead) {
      for (int64_t at = 0; at < matrix.columns; at += 16) {
        __builtin_prefetch(from + ahead * stride + at);
      }
    }
    for (const uint32_t* end = from + whole; from < end; from += 4, to += 4 * pitch) {
      turn_band<4>(from, stride, to, pitch);
    }
    if (beyond == 1) turn_band<3>(from, stride, to, pitch);
    if (beyond == 2) turn_band<2>(from, stride, to, pitch);
    if (beyond == 3) turn_band<1>(from, stride, to, pitch);
  }
  return row;
}

}  // namespace

void transpose(const Matrix& matrix, void* out, int64_t pitch) {
  auto* const to = static_cast<char*>(out);
  switch (matrix.cell_bytes) {
    case 1:
      return by_cells(matrix, 0, Bytes<1>(), to, pitch);
    case 2:
      return by_cells(matrix, 0, Bytes<2>(), to, pitch);
    case 4:
      return by_cells(matrix, by_registers(matrix, static_cast<uint32_t*>(out), pitch), Bytes<4>(),
                      to, pitch);
    case 8:
      return by_cells(matrix, 0, Bytes<8>(), to, pitch);
    default:
      return by_cells(matrix, 0, matrix.cell_bytes, to, pitch);
  }
}

}  // namespace mxm
