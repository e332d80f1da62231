// Compiled kernels on disk, in the folder `cuda` of the cache that `load` uses.
#ifndef MXM_CACHE_H_
#define MXM_CACHE_H_

#include <functional>
#include <string>

namespace mxm::gpu {

// What `build` gave for that key, in any process. A file that is damaged or cannot be written only
// costs another build.
std::string cached(const std::string& key, const std::function<std::string()>& build);

}  // namespace mxm::gpu

#endif  // MXM_CACHE_H_
