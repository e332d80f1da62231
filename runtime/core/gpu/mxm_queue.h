// What launching a kernel takes, whichever library owns the GPU's memory and the order of its work.
#ifndef MXM_QUEUE_H_
#define MXM_QUEUE_H_

#include "mxm_program.h"

#include <memory>

#include "mxm_error.h"

namespace mxm::gpu {

// An array on a GPU: an NDArrayHandle or a device address. It may be dropped while work on it is
// still queued.
using Memory = std::shared_ptr<void>;

// The caller's own array, which is not ours to free.
inline Memory borrowed(const void* array) { return {Memory(), const_cast<void*>(array)}; }

inline Array doubles(int64_t count, Device device) {
  Array array;
  array.present = true, array.dtype = MXM_FLOAT64, array.device = device;
  array.shape = {1, {count}};
  return array;
}

union Argument {
  void* array;  // Null for an input that is absent.
  int64_t integer;
  double real;
};

// One queue on one GPU. Its functions throw an Error.
class Queue {
 public:
  virtual ~Queue() = default;

  // The program's function, which stays loaded for the life of the process. It can be launched on
  // any queue of the same class and GPU.
  virtual void* load(const Program& program) = 0;
  // The type that `place` gives an array of that one.
  virtual int placed_type(int dtype) const { return dtype; }
  // The input as a dense array on the GPU, copied only if it has to be.
  virtual Memory place(const Array& input) = 0;
  // The first is not cleared.
  virtual Memory room(int64_t doubles) = 0;
  virtual Memory zeros(int64_t doubles) = 0;
  virtual void launch(void* function, int blocks, std::vector<Argument>& arguments) = 0;
  // Whether a queued launch keeps its inputs' memory from being used again.
  virtual bool holds_inputs() const { return false; }
  // Something to wait for the launches so far; null unless it `holds_inputs`.
  virtual Memory marker(const Memory& /*state*/) { return nullptr; }
  // Waits for the launches that write to `memory`. The text says why some were skipped.
  virtual std::string wait(const Memory& memory) = 0;
  // Fills `cells` from the start of `memory`, after a `wait`.
  virtual void read(const Memory& memory, std::vector<double>& cells) = 0;
  // Gives back memory that it keeps for later, beyond a little. That may wait.
  virtual void trim() {}
};

// Thrown where a kernel cannot run, and trying again would not help.
struct Unusable {
  std::string why;
};

// The driver, NVRTC and MXNet all use these words.
inline bool is_out_of_memory(const Error& error) {
  return error.message.find("out of memory") != std::string::npos ||
         error.message.find("OUT_OF_MEMORY") != std::string::npos;
}

// Runs `step`, of which any failure but a lack of memory would only happen again.
template <class Step>
auto or_unusable(Step step) {
  try {
    return step();
  } catch (const Error& error) {
    if (is_out_of_memory(error)) throw;
    throw Unusable{error.message};
  }
}

// MXNet's engine, which orders launches against the operators on their arrays.
std::shared_ptr<Queue> engine_queue(int gpu);

// A stream of the GPU's primary context, which is the one that PyTorch and CuPy use. Null is the
// default stream.
std::shared_ptr<Queue> stream_queue(int gpu, void* stream);

// As in 86 for sm_86. It asks the driver.
int capability_of(int gpu);

// Makes an input host memory, which is then in the result. It waits.
std::vector<char> bring_to_host(Array& input);

}  // namespace mxm::gpu

#endif  // MXM_QUEUE_H_
