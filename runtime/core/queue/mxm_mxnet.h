// The part of MXNet that the runtime uses. It is found at run time, so we build without MXNet.
#ifndef MXM_MXNET_H_
#define MXM_MXNET_H_

#include "mxm_array.h"

#include <memory>
#include <string>

namespace mxm {
namespace mxnet {

// A library that is given takes the place of an earlier one.
void attach(void* library);

// For the rest of the C API, by name. Both throw.
void* find(const char* name);
void check(int status);
template <class... Argument>
void call(const char* name, Argument... arguments) {
  check(reinterpret_cast<int (*)(Argument...)>(find(name))(arguments...));
}

// Fills in all but `data`. Does not wait.
void describe(void* ndarray, Array& out);

struct Free {
  void operator()(void* ndarray) const;
};
using Handle = std::unique_ptr<void, Free>;

// Keeps an array's memory alive, which a push does not, but not its autograd graph.
Handle retain(void* ndarray);

// Queues a dense copy on `device`, which autograd does not record.
Handle copy_to(const Array& array, Device device);

// The elements in C order, for a function that the engine is running with `ndarray` as an input.
// An array in an MKLDNN layout is copied into `scratch`.
const void* elements(void* ndarray, Handle& scratch);

// Waits for the array. Returns the error of the operator that should have written it, or "".
std::string wait(void* ndarray);

// Queues `run` behind the writers of `inputs`, on a worker of cpu(`device`). With `here_if_ready`
// it runs on this thread when there are none. `release` is always called, but `run` is skipped if
// an input's operator failed or the engine is shutting down.
void push(void (*run)(void* context, void* argument), void (*release)(void* argument),
          void* argument, void** inputs, int count, int device, bool here_if_ready);

}  // namespace mxnet
}  // namespace mxm

#endif  // MXM_MXNET_H_
