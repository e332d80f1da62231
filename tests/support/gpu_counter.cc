// A CUDA driver that counts launches, so that a test can tell whether a batch reached a GPU. It is
// linked to the driver that it stands before, where `dlsym` finds every other function.
#include <dlfcn.h>

#include <atomic>

namespace {
std::atomic<int> launches;
}

extern "C" {

void count_launches(int* count) { *count = launches; }

int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                   unsigned y, unsigned z, unsigned shared, void* stream, void** arguments,
                   void** extra) {
  static const auto launch =
      reinterpret_cast<decltype(&cuLaunchKernel)>(dlsym(RTLD_NEXT, "cuLaunchKernel"));
  ++launches;
  return launch(function, grid_x, grid_y, grid_z, x, y, z, shared, stream, arguments, extra);
}
}
