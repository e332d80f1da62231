#include "mxm_mxnet.h"

#include <dlfcn.h>

#include <atomic>
#include <mutex>
#include <new>

#include "mxm_error.h"

namespace mxm {
namespace mxnet {
namespace {

// Stands for an mxnet::NDArray returned by value. The destructor makes every C++ ABI return it
// through a pointer to the caller's storage, so its size does not matter.
struct Returned {
  ~Returned() {}
  void* first;
};

struct Api {
  const char* (*last_error)();
  int (*shape)(void*, int*, const int**);
  int (*dtype)(void*, int*);
  int (*context)(void*, int*, int*);
  int (*storage_type)(void*, int*);
  int (*data)(void*, void**);
  int (*detach)(void*, void**);
  int (*create_none)(void**);
  int (*create)(const uint32_t*, uint32_t, int, int, int, int, void**);
  int (*find_operator)(const char*, void**);
  int (*invoke)(void*, int, void**, int*, void***, int, const char**, const char**);
  int (*set_recording)(int, int*);
  int (*free)(void*);
  int (*wait)(void*);
  int (*push)(void (*)(void*, void*), void*, void (*)(void*), const void*, void**, int, void**, int,
              const void*, int, const char*);
  // Two C++ members, absent from builds without MKLDNN.
  bool (*chunk_is_mkldnn)(const void* chunk);
  Returned (*reordered)(const void* ndarray);
};

Api api;
void* source = nullptr;
std::atomic<bool> attached{false};

// Values of MXNet's enumerations.
constexpr int kDenseStorage = 0, kNormalFunction = 0, kAsyncFunction = 4;

template <class Function>
bool has(void* library, const char* name, Function& out) {
  out = reinterpret_cast<Function>(dlsym(library ? library : RTLD_DEFAULT, name));
  return out != nullptr;
}

template <class Function>
void need(void* library, const char* name, Function& out) {
  if (!has(library, name, out)) {
    throw Error{MXM_FAILED, text("MXNet is not loaded, or is too old to have ") + name};
  }
}

}  // namespace

void check(int status) {
  if (status != 0) throw Error{MXM_FAILED, api.last_error()};
}

void* find(const char* name) {
  if (!attached) attach(nullptr);
  void* function;
  need(source, name, function);
  return function;
}

void attach(void* library) {
  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  if (attached && !library) return;
  need(library, "MXGetLastError", api.last_error);
  need(library, "MXNDArrayGetShape", api.shape);
  need(library, "MXNDArrayGetDType", api.dtype);
  need(library, "MXNDArrayGetContext", api.context);
  need(library, "MXNDArrayGetStorageType", api.storage_type);
  need(library, "MXNDArrayGetData", api.data);
  need(library, "MXNDArrayDetach", api.detach);
  need(library, "MXNDArrayCreateNone", api.create_none);
  need(library, "MXNDArrayCreateEx", api.create);
  need(library, "NNGetOpHandle", api.find_operator);
  need(library, "MXImperativeInvoke", api.invoke);
  need(library, "MXAutogradSetIsRecording", api.set_recording);
  need(library, "MXNDArrayFree", api.free);
  need(library, "MXNDArrayWaitToRead", api.wait);
  need(library, "MXEnginePushSyncND", api.push);
  if (has(library, "_ZNK5mxnet7NDArray5Chunk8IsMKLDNNEv", api.chunk_is_mkldnn)) {
    need(library, "_ZNK5mxnet7NDArray15Reorder2DefaultEv", api.reordered);
  }
  source = library;
  attached = true;
}

void describe(void* ndarray, Array& out) {
  if (!attached) attach(nullptr);
  int ndim, storage, device_type;
  const int* dims;
  check(api.dtype(ndarray, &out.dtype));
  check(api.storage_type(ndarray, &storage));
  check(api.context(ndarray, &device_type, &out.device.id));
  // MXNDArrayGetShapeEx would take longer. This fails for a shape that is unknown.
  if (out.dtype < 0 || api.shape(ndarray, &ndim, &dims)) refuse("an NDArray has no data, or no shape yet");
  if (ndim > MXM_MAX_DIMS) refuse_dimensions(out.name, ndim);
  out.present = true;
  out.ndarray = ndarray;
  out.sparse = storage != kDenseStorage;
  out.shape.ndim = ndim;
  for (int i = 0; i < ndim; ++i) out.shape.dims[i] = dims[i];
  // Pinned and shared memory are plain host memory to us.
  out.device.type = device_type == kGpu ? kGpu : kCpu;
}

void Free::operator()(void* ndarray) const { api.free(ndarray); }

Handle retain(void* ndarray) {
  void* copy;
  check(api.detach(ndarray, &copy));
  return Handle(copy);
}

Handle copy_to(const Array& array, Device device) {
  std::vector<uint32_t> dims(array.shape.dims, array.shape.dims + array.shape.ndim);
  if (dims.empty()) dims = {1};
  void *source = array.ndarray, *target, *copier;
  check(api.find_operator("_copyto", &copier));
  check(api.create(dims.data(), dims.size(), device.type, device.id, 1, array.dtype, &target));
  Handle copy(target);
  void** outputs = &target;
  int count = 1, recording;
  check(api.set_recording(0, &recording));
  const int status = api.invoke(copier, 1, &source, &count, &outputs, 0, nullptr, nullptr);
  api.set_recording(recording, &recording);
  check(status);
  return copy;
}

const void* elements(void* ndarray, Handle& scratch) {
  // On an MKLDNN layout MXNDArrayGetData would queue a write behind our own read, and deadlock.
  // Instead we take a reordered copy, as MXNet's own operators do. An NDArray's first member points
  // to its chunk, and an empty one owns nothing, so the copy can be constructed over it.
  if (api.chunk_is_mkldnn && api.chunk_is_mkldnn(*static_cast<void**>(ndarray))) {
    void* copy;
    check(api.create_none(&copy));
    scratch.reset(copy);
    new (copy) Returned(api.reordered(ndarray));
    ndarray = copy;
  }
  void* data;
  check(api.data(ndarray, &data));
  return data;
}

std::string wait(void* ndarray) { return api.wait(ndarray) == 0 ? "" : api.last_error(); }

void push(void (*run)(void*, void*), void (*release)(void*), void* argument, void** inputs,
          int count, int device, bool here_if_ready) {
  const Device context{kCpu, device};
  const int property = here_if_ready ? kAsyncFunction : kNormalFunction;
  // A priority keeps the function out of `mx.engine.bulk`, which would hold it back while we wait.
  check(api.push(run, argument, release, &context, inputs, count, nullptr, 0, &property, 1,
                 "mxmetrics"));
}

}  // namespace mxnet
}  // namespace mxm
