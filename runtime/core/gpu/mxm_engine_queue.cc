// Launches on MXNet's engine, through the C interface of mx.rtc.
#include "mxm_queue.h"

#include <cstring>
#include <map>
#include <mutex>

#include "mxm_error.h"
#include "mxm_mxnet.h"
#include "mxm_nvrtc.h"

namespace mxm::gpu {
namespace {

using mxnet::call;

// MXNet takes PTX, which the driver translates. Adding doubles atomically needs 6.0.
constexpr const char* kTarget = "--gpu-architecture=compute_60";

struct Function {
  void* kernel = nullptr;
  std::vector<int> is_array, is_const, type;
};

// Keeps our operators out of autograd's record.
class Unrecorded {
 public:
  Unrecorded() { call("MXAutogradSetIsRecording", 0, &before_); }
  ~Unrecorded() { set_(before_, &before_); }

 private:
  int (*set_)(int,
              int*) = reinterpret_cast<decltype(set_)>(mxnet::find("MXAutogradSetIsRecording"));
  int before_ = 0;
};

// A dense array like `like`, with nothing in it yet.
Memory create(const Array& like) {
  std::vector<uint32_t> dims(like.shape.dims, like.shape.dims + like.shape.ndim);
  if (dims.empty()) dims = {1};
  void* created = nullptr;
  call("MXNDArrayCreateEx", dims.data(), uint32_t(dims.size()), int(like.device.type),
       like.device.id, 1, like.dtype, &created);
  return mxnet::Handle(created);
}

// Has an operator with one input, or none, fill a new array like `like`.
Memory invoke(const char* name, void* input, const Array& like, std::vector<const char*> keys,
              std::vector<const char*> values) {
  Memory result = create(like);
  void *op = nullptr, *output = result.get(), **outputs = &output;
  int count = 1;
  const Unrecorded unrecorded;
  call("NNGetOpHandle", name, &op);
  call("MXImperativeInvoke", op, int(input != nullptr), &input, &count, &outputs, int(keys.size()),
       keys.data(), values.data());
  return result;
}

Memory first_cells(const Memory& memory, size_t count) {
  void* view = nullptr;
  const Unrecorded unrecorded;
  call("MXNDArraySlice", memory.get(), uint32_t{0}, uint32_t(count), &view);
  return mxnet::Handle(view);
}

void* host_elements(const Memory& fresh) {
  mxnet::Handle unused;
  return const_cast<void*>(mxnet::elements(fresh.get(), unused));
}

// Some iterators refill their labels behind the engine's back, so a host NDArray is read at once.
// False if an operator has yet to write it, which makes it safe.
bool copy_if_ready(const Array& input, void* target) {
  struct Copy {
    const Array& input;
    void* target;
    bool done;
  } copy{input, target, false};
  thread_local Copy* being_pushed = nullptr;
  const auto run = [](void*, void* pushed) noexcept {
    if (being_pushed != pushed) return;
    Copy& own = *being_pushed;
    try {
      mxnet::Handle scratch;
      std::memcpy(own.target, mxnet::elements(own.input.ndarray, scratch), own.input.bytes());
      own.done = true;
    } catch (...) {
      own.done = false;
    }
  };
  void* handle = input.ndarray;
  being_pushed = &copy;
  mxnet::push(run, [](void*) {}, &copy, &handle, 1, 0, true);
  being_pushed = nullptr;
  return copy.done;
}

// From one of the types that `placed_type` replaces.
void widen(const Array& input, float* out) {
  for (int64_t i = 0, size = input.shape.size(); i < size; ++i) {
    if (input.dtype == MXM_BOOL) out[i] = static_cast<const uint8_t*>(input.data)[i];
    if (input.dtype == MXM_INT16) out[i] = static_cast<const int16_t*>(input.data)[i];
    if (input.dtype != MXM_BFLOAT16) continue;
    const uint32_t bits = uint32_t{static_cast<const uint16_t*>(input.data)[i]} << 16;
    std::memcpy(out + i, &bits, sizeof bits);
  }
}

class EngineQueue : public Queue {
 public:
  explicit EngineQueue(int gpu) : device_{kGpu, gpu} {}

  void* load(const Program& program) override {
    // A module loads into the calling thread's CUDA context, and this gives the thread one.
    uint64_t bytes = 0;
    call("MXGetGPUMemoryInformation64", device_.id, &bytes, &bytes);
    std::vector<const char*> options(kOptions.begin(), kOptions.end());
    options.push_back(kTarget);
    void* module = nullptr;
    const KeptLocale locale;
    call("MXRtcCudaModuleCreate", program.source(capability_of(device_.id)).c_str(),
         int(options.size()), options.data(), 0, nullptr, &module);
    auto made = std::make_unique<Function>();
    for (const Parameter& each : program.parameters()) {
      made->is_array.push_back(each.kind != Parameter::kScalar && each.dtype != kAbsent);
      made->is_const.push_back(each.kind != Parameter::kState);
      made->type.push_back(each.dtype == kAbsent ? MXM_INT64 : each.dtype);
    }
    call("MXRtcCudaKernelCreate", module, kEntry, int(made->type.size()), made->is_array.data(),
         made->is_const.data(), made->type.data(), &made->kernel);
    return made.release();
  }

  // MXNet copies and launches the others on any device.
  int placed_type(int dtype) const override {
    return dtype == MXM_BOOL || dtype == MXM_INT16 || dtype == MXM_BFLOAT16 ? MXM_FLOAT32 : dtype;
  }

  Memory place(const Array& input) override {
    Array array = input;
    Memory held = borrowed(array.ndarray);
    const auto become = [&](Memory next) { array.ndarray = (held = std::move(next)).get(); };
    array.dtype = placed_type(input.dtype);
    if (!input.ndarray) {
      Array host = input;
      const auto kept = input.device.type == kGpu ? bring_to_host(host) : std::vector<char>();
      array.device = kHost;
      become(create(array));
      if (array.dtype == host.dtype) {
        std::memcpy(host_elements(held), host.data, host.bytes());
      } else {
        widen(host, static_cast<float*>(host_elements(held)));
      }
    } else if (input.sparse) {
      become(mxnet::copy_to(input, input.device));
    } else if (input.device.type == kCpu && input.name != "pred") {
      Memory copy = create(input);
      if (copy_if_ready(input, host_elements(copy))) become(std::move(copy));
    }
    if (input.ndarray && array.dtype != input.dtype) {
      become(invoke("Cast", array.ndarray, array, {"dtype"}, {"float32"}));
    }
    if (!(array.device == device_)) become(mxnet::copy_to(array, device_));
    return held;
  }

  Memory room(int64_t count) override { return create(doubles(count, device_)); }

  Memory zeros(int64_t count) override {
    const std::string shape = "(" + text(count) + ",)";
    return invoke("_zeros", nullptr, doubles(count, device_), {"shape", "dtype"},
                  {shape.c_str(), "float64"});
  }

  void launch(void* function, int blocks, std::vector<Argument>& arguments) override {
    const Function& own = *static_cast<Function*>(function);
    std::vector<void*> addresses(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      addresses[i] = own.is_array[i] ? arguments[i].array : &arguments[i];
    }
    call("MXRtcCudaKernelCall", own.kernel, device_.id, addresses.data(), blocks, 1, 1, kThreads, 1,
         1, 0);
  }

  bool holds_inputs() const override { return true; }

  Memory marker(const Memory& state) override {
    const Memory view = first_cells(state, 1);
    Array first = doubles(1, device_);
    first.ndarray = view.get();
    return mxnet::copy_to(first, kHost);
  }

  // MXNet raises a failure once, and the memory then holds what it did before.
  std::string wait(const Memory& memory) override { return mxnet::wait(memory.get()); }

  void read(const Memory& memory, std::vector<double>& cells) override {
    const Memory view = first_cells(memory, cells.size());
    call("MXNDArraySyncCopyToCPU", view.get(), cells.data(), cells.size());
  }

 private:
  Device device_;
};

}  // namespace

std::shared_ptr<Queue> engine_queue(int gpu) {
  static std::mutex mutex;
  static auto& queues = *new std::map<int, std::shared_ptr<Queue>>;
  const std::lock_guard<std::mutex> lock(mutex);
  std::shared_ptr<Queue>& queue = queues[gpu];
  if (!queue) queue = std::make_shared<EngineQueue>(gpu);
  return queue;
}

}  // namespace mxm::gpu
