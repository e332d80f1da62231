// An input as the runtime sees it: a shape, an element type, and where the elements are.
#ifndef MXM_ARRAY_H_
#define MXM_ARRAY_H_

#include "mxm_kernel.h"

#include <array>
#include <string_view>
#include <vector>

#include "mxmetrics.h"

namespace mxm {

// MXNet's device types.
enum DeviceType : int32_t { kCpu = 1, kGpu = 2 };

// As MXNet's Context lies in memory.
struct Device {
  DeviceType type;
  int32_t id;

  bool operator==(Device other) const { return type == other.type && id == other.id; }
  bool operator<(Device other) const { return type != other.type ? type < other.type : id < other.id; }
};

constexpr Device kHost{kCpu, 0};

struct Shape {
  int ndim = 0;
  int64_t dims[MXM_MAX_DIMS];

  int64_t size() const {
    int64_t product = 1;
    for (int i = 0; i < ndim; ++i) product *= dims[i];
    return product;
  }
};

struct Array {
  std::string_view name;  // Of the spec's input, or "weights".
  bool present = false;
  void* ndarray = nullptr;     // The caller's handle, valid until its call returns; or null.
  const void* data = nullptr;  // An NDArray's is known only while the engine runs us.
  int dtype = MXM_FLOAT32;
  bool sparse = false;
  Device device = kHost;
  void* stream = nullptr;  // That orders the work on `data`, if that is on a GPU.
  Shape shape;

  int64_t bytes() const;
  const void* element(int64_t at) const;
};

constexpr int kMostInputs = 32;

struct Batch {
  std::vector<Array> inputs;
  int64_t pad = 0;

  // One that is not `present` if there is none of that name.
  const Array& operator[](std::string_view name) const {
    static const Array& absent = *new Array;
    for (const Array& input : inputs) {
      if (input.name == name) return input;
    }
    return absent;
  }

  // To change it. Null if there is none of that name.
  Array* find(std::string_view name) {
    for (Array& input : inputs) {
      if (input.name == name) return &input;
    }
    return nullptr;
  }
};

enum PredForm {
  kPredValues,       // one value for each sample
  kPredRows,         // one value for each sample and class
  kPredIndices,      // one class index for each sample
  kPredSecondColumn,  // two values for each sample, of which the second counts
  kPredTwoLogits      // two values for each sample, whose `margin` counts
};

inline bool has_two_columns(PredForm form) { return form >= kPredSecondColumn; }

// The logit of class 1. Equal logits are even odds, also when they are infinite.
inline double margin(double first, double second) { return first == second ? 0 : second - first; }

// Of the class axis, then of the inputs' other axes but `sample`. 0 is unknown, or of no account.
using Sizes = std::array<int64_t, MXM_MAX_DIMS>;

// How a batch lines up. Rows are [samples / inner, classes, inner]. Where the spec has a step
// axis, each step counts as a sample here and `steps` consecutive ones make a sequence.
struct Geometry {
  int64_t samples;
  int64_t scored;   // The first `scored` samples; the rest is padding.
  int64_t classes;  // 0 without a class axis, or for indices without num_classes.
  int64_t inner;
  int64_t steps;
  int64_t weight_repeat;  // Consecutive samples that share a weight; 0 without weights.
  // Above 0: refuse the batch if each run of that many labels is one-hot and, for kPredValues,
  // each pair of predictions adds up to 1, within 0.01.
  int64_t one_hot_width;
  PredForm form;
  int64_t update;  // This update's number since the last reset, from 1.
  Sizes sizes;
  int64_t width;  // For a program: the elements that all inputs have for a sample, or a sequence.
  int64_t widest;  // And those of the largest array that it computes from one.
  int64_t entry_size;  // With `samplewise`: the samples in each leading entry. Else 0.
  // For rows of labels: whether single entries may be missing, and whether each has a weight.
  bool masked, entry_weights;

  // A leading entry's weight is that of its value in the mean, and not of its samples.
  bool weighs_entries() const { return entry_size && weight_repeat && weight_repeat % entry_size == 0; }
};

// 0 for a type that we cannot read.
inline int element_size(int dtype) {
  switch (dtype) {
    case MXM_FLOAT64: case MXM_INT64: return 8;
    case MXM_FLOAT32: case MXM_INT32: return 4;
    case MXM_FLOAT16: case MXM_BFLOAT16: case MXM_INT16: return 2;
    case MXM_UINT8: case MXM_INT8: case MXM_BOOL: return 1;
    default: return 0;
  }
}

inline int64_t Array::bytes() const { return present ? shape.size() * element_size(dtype) : 0; }

inline const void* Array::element(int64_t at) const {
  return static_cast<const char*>(data) + at * element_size(dtype);
}

}  // namespace mxm

#endif  // MXM_ARRAY_H_
