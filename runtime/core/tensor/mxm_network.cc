#include "mxm_network.h"

#include "mxm_lanes.h"
#include "mxm_transpose.h"

namespace mxm {
namespace {

// A network has n log²n steps, and its lines should stay in the cache.
constexpr int64_t kLongestLine = 1024;

// Batcher's merge exchange.
std::vector<Exchange> network_for(int64_t length) {
  std::vector<Exchange> network;
  int64_t top = 1;
  while (2 * top < length) top *= 2;
  for (int64_t bit = top; bit > 0; bit /= 2) {
    for (int64_t q = top, gap = bit, side = 0; q >= bit; gap = q - bit, q /= 2, side = bit) {
      for (int64_t i = 0; i + gap < length; ++i) {
        if ((i & bit) == side)
          network.push_back({int32_t(i * kPadding), int32_t((i + gap) * kPadding)});
      }
    }
  }
  return network;
}

}  // namespace

bool fits_a_network(const Tensor& x, Axis axis) {
  const int64_t length = x.dims[axis].size;
  return length > 1 && length <= kLongestLine;
}

Tensor sorted_by_network(const Tensor& x, Axis axis) {
  const Dim line = x.dims[axis];
  const Dims rest = x.dims.without(axis);
  // A pitch that is a power of two would crowd all entries into the same sets of the cache.
  const int64_t pitch = ((rest.size() + kPadding - 1) / kPadding | 1) * kPadding;
  Tensor out(joined(rest.packed(), Dims{{axis, line.size, pitch}}), line.size * pitch);
  if (rest.size() == 0) return out;
  const std::vector<Exchange> network = network_for(line.size);
  std::array<int64_t, kPadding> firsts{};
  double* next = out.cells();
  // The lines are sorted side by side, in their own type.
  struct alignas(64) Row {
    std::array<double, kPadding> room;
  };
  std::vector<Row> rows(line.size);
  const auto sort = [&](const auto* from) {
    auto* const cells = reinterpret_cast<std::decay_t<decltype(*from)>*>(rows.data());
    const auto is_gap = [&](int64_t a, int64_t b) { return b != a + line.size; };
    if (line.stride == 1 &&
        std::adjacent_find(firsts.begin(), firsts.end(), is_gap) == firsts.end()) {
      transpose({from + firsts[0], kPadding, line.size, line.size, sizeof *from}, cells, kPadding);
    } else {
      for (int64_t i = 0; i < line.size * kPadding; ++i) {
        cells[i] = from[firsts[i % kPadding] + i / kPadding * line.stride];
      }
    }
    lanes().sort_columns(cells, x.floats, line.size, network.data(), int64_t(network.size()));
    lanes().copy_rows({cells, x.floats, line.size, kPadding, kPadding}, 1, next, pitch, false);
    next += kPadding;
  };
  // The last group fills up with earlier lines.
  int64_t seen = 0;
  each_entry<1>({rest}, [&, count = rest.size()](auto at) {
    firsts[seen++ % kPadding] = at[0];
    if (seen % kPadding != 0 && seen < count) return;
    x.floats ? sort(static_cast<const float*>(x.data)) : sort(x.cells());
  });
  return out;
}

}  // namespace mxm
