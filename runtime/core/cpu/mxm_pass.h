// One sweep over a batch, for all the metrics that read it in the same way.
#ifndef MXM_PASS_H_
#define MXM_PASS_H_

#include "mxm_array.h"
#include "mxm_definition.h"

namespace mxm {

// Samples that are turned into doubles at a time: a few arrays of them fit the first-level cache.
constexpr int64_t kTile = 512;
// Rows of up to this many classes are worked on across samples. Since nothing else decides it, the
// order of an array's axes does not change a bit.
constexpr int64_t kMostAcross = 32;

struct Pass {
  struct Member {
    const Definition* definition;
    const StatePlan* plan;
    int first_column;  // Where its entries of `column_numbers` start.
  };

  // A column that at least one member needs, and the first that does.
  struct Shared {
    Column column;
    int member, number;
  };

  const Batch* batch;
  const Array *label, *pred, *weight;
  Geometry geometry;
  std::vector<Member> members;
  std::vector<Shared> columns;
  std::vector<int> column_numbers;  // For each member's columns, their place in `columns`.
};

// These add the samples from `begin` to `end` to one cleared Partial for each member.
namespace portable {
void scan(const Pass& pass, int64_t begin, int64_t end, Partial* partials);
// Whether the batch is to be refused as `one_hot_width` says.
bool looks_one_hot(const Pass& pass);
}
namespace avx2 {
void scan(const Pass& pass, int64_t begin, int64_t end, Partial* partials);
}
namespace avx512 {
void scan(const Pass& pass, int64_t begin, int64_t end, Partial* partials);
}
inline auto chosen_scan() { return std::array{portable::scan, avx2::scan, avx512::scan}[isa()]; }

}  // namespace mxm

#endif  // MXM_PASS_H_
