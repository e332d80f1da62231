// Launches on another library's stream, through the CUDA driver.
#include "mxm_queue.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "mxm_error.h"
#include "mxm_mxnet.h"
#include "mxm_nvrtc.h"

namespace mxm::gpu {
namespace {

// Values of the driver's enumerations.
constexpr int kMajor = 75, kMinor = 76, kEventWithoutTiming = 2, kFunctionNotFound = 500;
constexpr int kMemoryType = 2;
// No library's pool can use what a queue keeps after a wait.
constexpr size_t kMostSpareBytes = 32 << 20;
// This handle stands for another stream in each thread.
constexpr uintptr_t kPerThreadStream = 2;

void* driver() {
  static void* const library = [] {
    const char* given = std::getenv("MXMETRICS_CUDA_DRIVER");
    void* opened = dlopen(given ? given : "libcuda.so.1", RTLD_NOW);
    if (!opened) fail(MXM_FAILED, "the CUDA driver does not load: ", dlerror());
    return opened;
  }();
  return library;
}

// To look a name up each time would take as long as the rest of an update. `name` is a literal.
void* function_named(const char* name) {
  thread_local std::array<std::pair<const char*, void*>, 61> recent{};
  auto& known = recent[reinterpret_cast<uintptr_t>(name) % recent.size()];
  if (known.first != name) known = {name, dlsym(driver(), name)};
  return known.second;
}

// These two are only for a driver that has loaded, or may throw because it does not.
template <class... Argument>
int attempt(const char* name, Argument... arguments) {
  const auto function = reinterpret_cast<int (*)(Argument...)>(function_named(name));
  return function ? function(arguments...) : kFunctionNotFound;
}

template <class... Argument>
void call(const char* name, Argument... arguments) {
  const int status = attempt(name, arguments...);
  if (status == 0) return;
  const char* said = nullptr;
  attempt("cuGetErrorString", status, &said);
  fail(MXM_FAILED, "CUDA error ", status, " in ", name, ": ", said ? said : "unknown");
}

// A GPU's primary context, which is never released.
struct Card {
  int device = 0;
  void* context = nullptr;
};

const Card& card_of(int gpu) {
  static std::mutex mutex;
  static auto& cards = *new std::map<int, Card>;
  const std::lock_guard<std::mutex> lock(mutex);
  Card& card = cards[gpu];
  if (!card.context) {
    call("cuInit", 0);
    call("cuDeviceGet", &card.device, gpu);
    call("cuDevicePrimaryCtxRetain", &card.context, card.device);
  }
  return card;
}

// The thread may have another GPU's context, or none.
class Current {
 public:
  explicit Current(const Card& card) { call("cuCtxPushCurrent_v2", card.context); }
  ~Current() { attempt("cuCtxPopCurrent_v2", &popped_); }  // NOLINT(bugprone-exception-escape)

 private:
  void* popped_ = nullptr;
};

// The stream's owner may destroy it between updates, so only an update uses it. Waits use an event.
class StreamQueue : public Queue, public std::enable_shared_from_this<StreamQueue> {
 public:
  StreamQueue(int gpu, void* stream) : card_(card_of(gpu)), gpu_(gpu), stream_(stream) {
    const Current current(card_);
    call("cuEventCreate", &launched_, kEventWithoutTiming);
  }

  ~StreamQueue() override {  // NOLINT(bugprone-exception-escape)
    void* popped = nullptr;
    if (attempt("cuCtxPushCurrent_v2", card_.context) != 0) return;
    free_spares(0);
    attempt("cuEventDestroy_v2", launched_);
    attempt("cuCtxPopCurrent_v2", &popped);
  }

  void* load(const Program& program) override {
    int version = 0;
    call("cuDriverGetVersion", &version);
    const int capability = capability_of(gpu_);
    const std::string image = compile(program.source(capability), capability, version / 1000);
    void *module = nullptr, *function = nullptr;
    const Current current(card_);
    call("cuModuleLoadData", &module, image.c_str());
    call("cuModuleGetFunction", &function, module, kEntry);
    return function;
  }

  Memory place(const Array& input) override {
    // Nothing would order a launch against the work on another stream.
    const bool is_ours = input.device == Device{kGpu, gpu_} && input.stream == stream_;
    if (is_ours && !input.ndarray) return borrowed(input.data);
    const Current current(card_);
    // The driver has taken a copy of ordinary memory by the time it returns, but not of pinned.
    int type = 0;
    const bool is_ordinary = !input.ndarray && input.device.type == kCpu &&
                             attempt("cuPointerGetAttribute", &type, kMemoryType, input.data) != 0;
    Array array = input;
    const std::vector<char> copy = is_ordinary ? std::vector<char>() : bring_to_host(array);
    Memory memory = allocate(array.bytes());
    call("cuMemcpyHtoDAsync_v2", memory.get(), array.data, size_t(array.bytes()), stream_);
    return memory;
  }

  Memory room(int64_t doubles) override { return allocate(doubles * sizeof(double)); }

  Memory zeros(int64_t doubles) override {
    const Current current(card_);
    Memory memory = room(doubles);
    call("cuMemsetD8Async", memory.get(), static_cast<unsigned char>(0), doubles * sizeof(double),
         stream_);
    return memory;
  }

  void launch(void* function, int blocks, std::vector<Argument>& arguments) override {
    std::vector<void*> addresses(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) addresses[i] = &arguments[i];
    const Current current(card_);
    call("cuLaunchKernel", function, blocks, 1, 1, kThreads, 1, 1, 0, stream_, addresses.data(),
         nullptr);
    call("cuEventRecord", launched_, stream_);
  }

  std::string wait(const Memory& /*memory*/) override {
    const Current current(card_);
    call("cuEventSynchronize", launched_);
    return "";
  }

  void read(const Memory& memory, std::vector<double>& cells) override {
    const Current current(card_);
    call("cuMemcpyDtoH_v2", cells.data(), memory.get(), cells.size() * sizeof(double));
  }

  void trim() override {
    const Current current(card_);
    const std::lock_guard<std::mutex> lock(mutex_);
    free_spares(kMostSpareBytes);
  }

 private:
  // The largest go first.
  void free_spares(size_t kept) {
    auto first = spare_.begin();
    for (; first != spare_.end() && first->first <= kept; ++first) kept -= first->first;
    if (first != spare_.end()) attempt("cuEventSynchronize", launched_);
    for (; first != spare_.end(); first = spare_.erase(first))
      attempt("cuMemFree_v2", first->second);
  }

  // Allocating and freeing wait for the GPU, so memory is used again, in the stream's order.
  Memory allocate(size_t bytes) {
    // Few sizes, so that batches of many shapes do not each leave a block behind.
    size_t size = 512;
    while (size < bytes) size += size < 2 << 20 ? size : size / 4;
    std::unique_lock<std::mutex> lock(mutex_);
    auto block = spare_.extract(spare_.count(size) ? spare_.find(size) : add_block(size));
    lock.unlock();
    // The node goes back as it is, so that dropping the memory needs none.
    const auto held = std::make_shared<Lent>(shared_from_this(), std::move(block));
    return {held, held->block.mapped()};
  }

  using Blocks = std::multimap<size_t, void*>;

  Blocks::iterator add_block(size_t size) {
    void* address = nullptr;
    const Current current(card_);
    if (attempt("cuMemAlloc_v2", &address, size) != 0) {
      free_spares(0);
      call("cuMemAlloc_v2", &address, size);
    }
    return spare_.emplace(size, address);
  }

  struct Lent {
    Lent(std::shared_ptr<StreamQueue> owner, Blocks::node_type taken)
        : queue(std::move(owner)), block(std::move(taken)) {}
    ~Lent() {
      const std::lock_guard<std::mutex> lock(queue->mutex_);
      queue->spare_.insert(std::move(block));
    }
    std::shared_ptr<StreamQueue> queue;
    Blocks::node_type block;
  };

  const Card& card_;
  int gpu_;
  void *stream_, *launched_ = nullptr;
  std::mutex mutex_;
  Blocks spare_;
};

}  // namespace

std::shared_ptr<Queue> stream_queue(int gpu, void* stream) {
  static std::mutex mutex;
  using Key = std::tuple<int, void*, int64_t>;
  static auto& queues = *new std::map<Key, std::weak_ptr<Queue>>;
  // Not its id, which a later thread may get again.
  static std::atomic<int64_t> threads{0};
  thread_local const int64_t thread = ++threads;
  const Key key{gpu, stream, reinterpret_cast<uintptr_t>(stream) == kPerThreadStream ? thread : 0};
  const std::lock_guard<std::mutex> lock(mutex);
  std::shared_ptr<Queue> queue = queues[key].lock();
  if (queue) return queue;
  for (auto each = queues.begin(); each != queues.end();) {
    each = each->second.expired() ? queues.erase(each) : std::next(each);
  }
  queues[key] = queue = std::make_shared<StreamQueue>(gpu, stream);
  return queue;
}

int capability_of(int gpu) {
  int major = 0, minor = 0;
  call("cuDeviceGetAttribute", &major, kMajor, card_of(gpu).device);
  call("cuDeviceGetAttribute", &minor, kMinor, card_of(gpu).device);
  return 10 * major + minor;
}

std::vector<char> bring_to_host(Array& input) {
  std::vector<char> bytes(input.bytes());
  if (input.ndarray) {
    const mxnet::Handle copy = mxnet::copy_to(input, kHost);
    mxnet::call("MXNDArraySyncCopyToCPU", copy.get(), bytes.data(), size_t(input.shape.size()));
  } else if (input.device.type == kGpu) {
    const Current current(card_of(input.device.id));
    call("cuMemcpyDtoHAsync_v2", bytes.data(), input.data, bytes.size(), input.stream);
    call("cuStreamSynchronize", input.stream);
  } else {
    std::memcpy(bytes.data(), input.data, bytes.size());
  }
  input.ndarray = nullptr, input.data = bytes.data(), input.device = kHost, input.sparse = false;
  return bytes;
}

}  // namespace mxm::gpu
