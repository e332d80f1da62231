// The functions of libcuda that the core calls. A module's image is its source. Work is done as it
// is queued, so only the waits are counted.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "scheduler.h"

namespace {

constexpr int kFailed = 999;
thread_local std::string problem;
thread_local int contexts;
std::mutex allocating;
std::map<uintptr_t, uintptr_t> allocations;
std::string last_image;

int outcome(std::string found = "") {
  problem = contexts ? std::move(found) : "no current context";
  return problem.empty() ? 0 : kFailed;
}

}  // namespace

extern "C" {

int emulator_kilobytes;  // That the core has allocated.
int emulator_rtc_card;  // What the source that mx.rtc last got was for.
int emulator_launches, emulator_waits, emulator_events, emulator_blocks;
int emulator_capability = 86, emulator_most_blocks = 1 << 30, emulator_is_full;
void *emulator_last_stream, *emulator_pinned;
const void* emulator_last_upload;

const char* emulator_last_image() { return last_image.c_str(); }

// The memory of an array, which replaces any that began at the same address.
void emulator_allocation(uintptr_t begin, uintptr_t size) {
  const std::lock_guard<std::mutex> lock(allocating);
  allocations[begin] = begin + size;
}

int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int* version) { return *version = 11080, 0; }
int cuDeviceGet(int* device, int number) { return *device = number, 0; }
int cuDeviceGetAttribute(int* value, int which, int) {
  return *value = which == 75 ? emulator_capability / 10 : emulator_capability % 10, 0;
}
int cuDevicePrimaryCtxRetain(void** context, int) { return *context = &allocations, 0; }
int cuCtxPushCurrent_v2(void* context) { return ++contexts, context == &allocations ? 0 : kFailed; }
int cuCtxPopCurrent_v2(void**) { return --contexts, 0; }
int cuGetErrorString(int, const char** text) { return *text = problem.c_str(), 0; }

int cuEventCreate(void** event, unsigned) { return ++emulator_events, *event = event, outcome(); }
int cuEventDestroy_v2(void*) { return --emulator_events, outcome(); }
int cuEventRecord(void*, void*) { return outcome(); }
int cuEventSynchronize(void*) { return ++emulator_waits, outcome(); }
int cuStreamSynchronize(void*) { return ++emulator_waits, outcome(); }

int cuMemAlloc_v2(void** address, size_t size) {
  if (emulator_is_full) return outcome("out of memory");
  emulator_kilobytes += size >> 10;
  *address = std::memset(std::malloc(size), 0x7f, size);
  return emulator_allocation(uintptr_t(*address), size), outcome();
}
int cuMemFree_v2(void* address) {
  const std::lock_guard<std::mutex> lock(allocating);
  emulator_kilobytes -= (allocations[uintptr_t(address)] - uintptr_t(address)) >> 10;
  return ++emulator_waits, std::free(address), outcome();
}
// It fails for ordinary host memory.
int cuPointerGetAttribute(void*, int, void* address) { return address == emulator_pinned ? 0 : 1; }
int cuMemsetD8Async(void* to, unsigned char byte, size_t size, void*) {
  return std::memset(to, byte, size), outcome();
}
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t size, void*) {
  return std::memcpy(to, emulator_last_upload = from, size), outcome();
}
int cuMemcpyDtoH_v2(void* to, const void* from, size_t size) {
  return ++emulator_waits, std::memcpy(to, from, size), outcome();
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t size, void*) {
  return cuMemcpyDtoH_v2(to, from, size);
}

int cuModuleLoadData(const void** module, const char* image) {
  last_image = image;
  if (last_image.find("__global__") == last_image.npos) return outcome("this is NVRTC's code");
  return *module = new std::string(image), outcome();
}

int cuModuleGetFunction(void** function, void* module, const char* name) {
  *function = module;
  return outcome(std::string(name) == "mxm_update" ? "" : "no such function");
}

// It builds the source anew, so that a test can spoil a kernel that has passed its trial.
int cuLaunchKernel(const std::string* source, int blocks, unsigned, unsigned, unsigned threads,
                   unsigned, unsigned, unsigned, void* stream, void** addresses, void**) {
  const Kernel* kernel = build_kernel(*source);
  if (!kernel) std::abort();
  std::vector<Range> readable;
  const std::lock_guard<std::mutex> lock(allocating);
  ++emulator_launches;
  emulator_last_stream = stream, emulator_blocks = blocks;
  for (int input = 0; input < kernel->parameters; ++input) {
    const auto found = allocations.find(*static_cast<uintptr_t*>(addresses[input]));
    if (found != allocations.end()) readable.push_back(*found);
  }
  blocks = std::min(blocks, emulator_most_blocks);
  return outcome(run_grid(*kernel, blocks, threads, addresses, readable));
}
}
