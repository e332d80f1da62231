// Runs the program of a metric that its layout's own loops cannot run, on one tile of samples after
// another. A tile is small enough for all that is computed from it to stay in the cache.
#ifndef MXM_TILES_H_
#define MXM_TILES_H_

#include <functional>

#include "mxm_pass.h"

namespace mxm {

// Refuses sizes that its formulas cannot combine, by running them on no samples.
// Returns the geometry's `widest`.
int64_t rehearse(const Definition& definition, const Geometry& geometry);

// As `scan`, for a pass with one member.
void scan_tiles(const Pass& pass, int64_t begin, int64_t end, Partial* partial);

// The same for many short ranges: what does not depend on the samples is worked out once.
using Scanner = std::function<void(int64_t begin, int64_t end, Partial* partial)>;
Scanner tile_scanner(const Pass& pass);

}  // namespace mxm

#endif  // MXM_TILES_H_
