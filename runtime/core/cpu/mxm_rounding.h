// What follows from the precision of an input's type.
#ifndef MXM_ROUNDING_H_
#define MXM_ROUNDING_H_

#include "mxm_definition.h"

namespace mxm {

// What an array of that mxm_dtype holds once it is given `x`, if it is one of floats.
double as_stored(double x, int dtype);

// A batch whose probabilities that are one rounding step outside 0 to 1 have become 0 or 1.
class Clamped {
 public:
  // Whether that is all that `fault` found.
  static bool mends(const Fault& fault, const Definition& definition, const Batch& batch,
                    const Geometry& geometry);

  Clamped(const Definition& definition, const Batch& given, const Geometry& geometry);

  Batch batch;

 private:
  std::vector<Tensor> copies_;
};

}  // namespace mxm

#endif  // MXM_ROUNDING_H_
