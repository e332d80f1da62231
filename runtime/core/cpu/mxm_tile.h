// A few samples of a batch as tensors: read, checked, and without those that are left out.
#ifndef MXM_TILE_H_
#define MXM_TILE_H_

#include "mxm_definition.h"

namespace mxm {

class TensorTile {
 public:
  // It has no samples yet, but every input has its shape.
  TensorTile(const Definition& definition, const Geometry& geometry);

  // Samples are counted as the spec does, so a sequence is one.
  Fault read(const Batch& batch, int64_t first, int64_t count);

  // Lays the arrays out with their short last axes first, so that a loop's rows are long.
  void turn_short_axes();

  std::vector<Tensor> inputs;  // In the description's order. A missing entry is NaN.
  Tensor weight, present, entry_weight;
  int64_t samples = 0, nans = 0;

 private:
  [[nodiscard]] Dims shape_of(const Description::Input& input) const;
  [[nodiscard]] Tensor load(const Description::Input& input, const Array& array,
                            int64_t first) const;
  void load_weights(const Array& array, int64_t first);
  void mark_missing(size_t k, double ignored);
  Fault weigh_entries(const Array& array, int64_t first);
  Fault check(size_t k);
  Fault check_entries(size_t k, const Tensor& x, const Domain& domain);
  void compact();

  const Description& info_;
  const Options& options_;
  const Geometry& g_;
  Axis sample_;
  // For each sample, once there is one such: whether it is left out, and whether it has a NaN.
  std::vector<char> left_out_, has_nan_;
  std::vector<Tensor> screened_;  // The inputs as they are checked, with a valid value if missing.
};

}  // namespace mxm

#endif  // MXM_TILE_H_
