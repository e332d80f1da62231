// An input as the runtime sees it: a shape, an element type, and where the elements are.
#ifndef MXM_ARRAY_H_
#define MXM_ARRAY_H_

#include "mxm_kernel.h"

namespace mxm {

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
  bool present = false;
  void* ndarray = nullptr;     // The caller's handle, valid until its call returns; or null.
  const void* data = nullptr;  // An NDArray's is known only while the engine runs us.
  int dtype = MXM_FLOAT32;
  bool sparse = false;
  mxm_device device{MXM_CPU, 0};
  Shape shape;

  int64_t bytes() const;
};

struct Batch {
  Array label, pred, weight;
  int64_t pad = 0;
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

}  // namespace mxm

#endif  // MXM_ARRAY_H_
