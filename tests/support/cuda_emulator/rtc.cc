// The mx.rtc functions that MXNet's CPU build lacks, on its real engine and NDArrays. Like the real
// ones, they check the arrays' types and device, and push with the constant arrays as reads.
// This library is linked to libmxnet, and shows the core cpu(7) as gpu(0), cpu(8) as gpu(1) and so on.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <atomic>
#include <thread>

#include "scheduler.h"

namespace {

constexpr int kFirstGpu = 7;
void* libmxnet = dlopen("libmxnet.so", RTLD_LAZY | RTLD_NOLOAD);

template <class... Argument>
int mx(const char* name, Argument... arguments) {
  return reinterpret_cast<int (*)(Argument...)>(dlsym(libmxnet, name))(arguments...);
}

int fail(const std::string& message) { return mx("NNAPISetLastError", message.c_str()), -1; }

std::atomic<bool> is_held;
void* first_on_host;  // Of the arrays that the core has asked about since then.

struct Function {
  const Kernel* kernel;
  std::vector<int> is_array, is_const, type;
};

struct Call {
  const Function* function;
  unsigned blocks, threads;
  std::vector<void*> words;  // Handles, and the bits of scalars.
};

void run(void*, void* parameter) {
  const Call& call = *static_cast<Call*>(parameter);
  std::vector<void*> values = call.words, addresses;
  std::vector<Range> readable;
  for (size_t i = 0; i < values.size(); ++i) {
    addresses.push_back(&values[i]);
    if (!call.function->is_array[i]) continue;
    int ndim;
    const int* shape;
    mx("MXNDArrayGetData", call.words[i], &values[i]);
    mx("MXNDArrayGetShapeEx", call.words[i], &ndim, &shape);
    uintptr_t size = "\4\10\2\1\4\1\10\1"[call.function->type[i]];
    for (int axis = 0; axis < ndim; ++axis) size *= shape[axis];
    readable.push_back({uintptr_t(values[i]), uintptr_t(values[i]) + size});
  }
  const auto problem =
      run_grid(*call.function->kernel, call.blocks, call.threads, addresses.data(), readable);
  if (!problem.empty()) std::fprintf(stderr, "%s\n", problem.c_str()), std::abort();
}

void release(void* parameter) {
  const Call* call = static_cast<Call*>(parameter);
  for (size_t i = 0; i < call->words.size(); ++i) {
    if (call->function->is_array[i]) mx("MXNDArrayFree", call->words[i]);
  }
  delete call;
}

}  // namespace

extern "C" {

extern int emulator_launches, emulator_rtc_card;

// Has the core, which is loaded from that path, find MXNet's functions here first. R can call it.
void emulator_attach(const char** core) {
  Dl_info own;
  dladdr(&libmxnet, &own);
  const auto attach = dlsym(dlopen(*core, RTLD_LAZY | RTLD_NOLOAD), "mxm_attach_mxnet");
  reinterpret_cast<int (*)(void*)>(attach)(dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD));
}
void emulator_count_launches(int* count) { *count = emulator_launches; }

// Keeps the workers of cpu(0) and gpu(0) busy, as a training step would.
void emulator_hold() {
  is_held = true, first_on_host = nullptr;
  void (*const wait)(void*, void*) = [](void*, void*) {
    while (is_held) std::this_thread::yield();
  };
  for (const int device : {0, kFirstGpu}) {
    const int context[] = {1, device};
    mx("MXEnginePushSyncND", wait, nullptr, nullptr, context, nullptr, 0, nullptr, 0, nullptr, 0, "hold");
  }
}

// Clears the labels behind the engine's back, as some iterators refill them, and ends the hold.
void emulator_refill(const int* bytes) {
  void* data;
  mx("MXNDArrayGetData", first_on_host, &data);
  std::memset(data, 0, *bytes);
  is_held = false;
}

int MXNDArrayGetContext(void* array, int* kind, int* number) {
  const int status = mx("MXNDArrayGetContext", array, kind, number);
  if (is_held && !first_on_host && *number < kFirstGpu) first_on_host = array;
  if (*number >= kFirstGpu) *kind = 2, *number -= kFirstGpu;
  return status;
}

int MXNDArrayCreateEx(const uint32_t* shape, uint32_t ndim, int kind, int number, int later,
                      int type, void** array) {
  if (kind == 2) kind = 1, number += kFirstGpu;
  return mx("MXNDArrayCreateEx", shape, ndim, kind, number, later, type, array);
}

int MXNDArrayGetData(void* array, void** data) {
  int kind, number;
  MXNDArrayGetContext(array, &kind, &number);
  return kind == 2 ? fail("the host cannot read a GPU's memory") : mx("MXNDArrayGetData", array, data);
}

int MXGetGPUMemoryInformation64(int, uint64_t*, uint64_t*) { return 0; }

int MXRtcCudaModuleCreate(const char* source, int, const char**, int, const char**,
                          const void** module) {
  std::sscanf(source, "#define MXM_CARD %d", &emulator_rtc_card);
  return (*module = build_kernel(source)) ? 0 : fail("the source does not compile");
}

int MXRtcCudaKernelCreate(const Kernel* module, const char*, int count, int* is_array,
                          int* is_const, int* type, void** kernel) {
  *kernel = new Function{
      module, {is_array, is_array + count}, {is_const, is_const + count}, {type, type + count}};
  return 0;
}

int MXRtcCudaKernelCall(const Function* function, int device, void** arguments, uint32_t blocks,
                        uint32_t, uint32_t, uint32_t threads, uint32_t, uint32_t, uint32_t) {
  ++emulator_launches;
  device += kFirstGpu;
  Call* call = new Call{function, blocks, threads, std::vector<void*>(function->type.size())};
  std::vector<void*> reads, writes;
  for (size_t i = 0; i < call->words.size(); ++i) {
    if (!function->is_array[i]) {
      if (function->type[i] != 1 && function->type[i] != 6) return fail("a scalar is not 8 bytes");
      std::memcpy(&call->words[i], arguments[i], 8);
      continue;
    }
    int type, kind, number;
    mx("MXNDArrayGetDType", arguments[i], &type);
    mx("MXNDArrayGetContext", arguments[i], &kind, &number);
    if (type != function->type[i] || number != device) return fail("an array does not fit");
    mx("MXShallowCopyNDArray", arguments[i], &call->words[i]);
    (function->is_const[i] ? reads : writes).push_back(call->words[i]);
  }
  const int context[] = {1, device};
  return mx("MXEnginePushSyncND", run, call, release, context, reads.data(), int(reads.size()),
            writes.data(), int(writes.size()), nullptr, 0, "mxm_update");
}
}
