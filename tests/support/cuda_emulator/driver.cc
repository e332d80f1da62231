// The functions of libcuda that the launcher calls. A module's image is the path of its library.
#include <map>

#include "scheduler.h"

namespace {

constexpr int kFailed = 999;
thread_local std::string problem;
thread_local int contexts;
std::map<uintptr_t, uintptr_t> allocations;

int outcome(std::string found) {
  problem = contexts ? std::move(found) : "no current context";
  return problem.empty() ? 0 : kFailed;
}

}  // namespace

extern "C" {

int emulator_launches;
void* emulator_last_stream;

// The memory of an array, which replaces any that began at the same address.
void emulator_allocation(uintptr_t begin, uintptr_t size) { allocations[begin] = begin + size; }

int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int* version) { return *version = 11080, 0; }
int cuDeviceGet(int* device, int number) { return *device = number, 0; }
int cuDeviceGetAttribute(int* value, int which, int) { return *value = which == 75 ? 8 : 6, 0; }
int cuDevicePrimaryCtxRetain(void** context, int) { return *context = &allocations, 0; }
int cuCtxPushCurrent_v2(void* context) { return ++contexts, context == &allocations ? 0 : kFailed; }
int cuCtxPopCurrent_v2(void**) { return --contexts, 0; }
int cuGetErrorString(int, const char** text) { return *text = problem.c_str(), 0; }

int cuModuleLoadData(const void** module, const char* image) {
  *module = load_kernel(image);
  return outcome(*module ? "" : "not a module");
}

int cuModuleGetFunction(void** function, void* module, const char* name) {
  *function = module;
  return outcome(std::string(name) == "mxm_update" ? "" : "no such function");
}

int cuLaunchKernel(const Kernel* kernel, unsigned blocks, unsigned, unsigned, unsigned threads,
                   unsigned, unsigned, unsigned, void* stream, void** addresses, void**) {
  ++emulator_launches;
  emulator_last_stream = stream;
  std::vector<Range> readable;
  for (int input = 0; input < 3; ++input) {
    const auto found = allocations.find(*static_cast<uintptr_t*>(addresses[input]));
    if (found != allocations.end()) readable.push_back(*found);
  }
  return outcome(run_grid(*kernel, blocks, threads, addresses, readable));
}
}
