// An array with named axes, as formulas compute with it. It is a view, and never changes.
#ifndef MXM_TENSOR_H_
#define MXM_TENSOR_H_

#include "mxm_kernel.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "mxmetrics.h"

namespace mxm {

// Its name, in one list of them. So axes compare as that list orders them.
using Axis = const std::string*;

struct Dim {
  Axis axis;
  int64_t size, stride;
};

// By rising axis.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<Dim> dims) {
    for (const Dim& dim : dims) add(dim);
  }

  [[nodiscard]] const Dim* begin() const { return dims_.data(); }
  [[nodiscard]] const Dim* end() const { return dims_.data() + rank_; }
  Dim* begin() { return dims_.data(); }
  Dim* end() { return dims_.data() + rank_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int64_t size() const;
  // Of an axis that it lacks, size 1 and stride 0.
  [[nodiscard]] Dim operator[](Axis axis) const;
  [[nodiscard]] bool has(Axis axis) const;
  [[nodiscard]] Dims without(Axis axis) const;
  // Refuses another size for an axis that it has.
  void add(Dim dim);
  // The same sizes in row-major order, with `unit` between neighbours.
  [[nodiscard]] Dims packed(int64_t unit = 1) const;

 private:
  int rank_ = 0;
  std::array<Dim, MXM_MAX_DIMS> dims_;
};

// With small pages, a large array costs more in faults and TLB misses than in arithmetic.
void prefer_huge_pages(void* first, size_t bytes);
// It starts a cache line, and is not cleared.
std::shared_ptr<void> allocate(size_t bytes);

struct Tensor {
  Tensor() = default;
  explicit Tensor(double number);
  // Of new memory, which `cells` then fills.
  Tensor(const Dims& layout, int64_t count, bool of_floats = false);
  explicit Tensor(const Dims& shape) : Tensor(shape.packed(), shape.size()) {}
  // Of memory that outlives it.
  Tensor(const Dims& layout, const double* first, int64_t count)
      : dims(layout), data(first), end(first + count) {}
  // With 1 in every entry, and no memory for them.
  static Tensor ones(const Dims& shape);

  // Whether `ones` made it.
  [[nodiscard]] bool is_all_ones() const;
  [[nodiscard]] double* cells() const { return static_cast<double*>(const_cast<void*>(data)); }
  [[nodiscard]] double at(int64_t offset) const {
    return floats ? static_cast<const float*>(data)[offset] : cells()[offset];
  }
  [[nodiscard]] const void* address(int64_t offset) const {
    return static_cast<const char*>(data) + offset * (floats ? 4 : 8);
  }
  [[nodiscard]] Tensor with(const Dims& layout, int64_t offset = 0) const;
  // Whether its entries lie side by side, row-major.
  [[nodiscard]] bool is_packed() const;
  // Puts its entries at the end of `out`, row-major.
  void append_to(std::vector<double>& out) const;

  Dims dims;
  const void *data = nullptr, *end = nullptr;  // All between the two may be read.
  bool floats = false;
  std::shared_ptr<void> owner;
};

template <class... Others>
Dims joined(Dims all, const Others&... others) {
  for (const Dims& other : {Dims(), others...}) {
    for (const Dim& dim : other) all.add(dim);
  }
  return all;
}

// Calls `visit` with each layout's offset, for every entry of all their axes in row-major order.
template <size_t kCount, class Visit>
void each_entry(const std::array<Dims, kCount>& layouts, Visit visit) {
  using Offsets = std::array<int64_t, kCount>;
  Dims all;
  for (const Dims& layout : layouts) all = joined(all, layout);
  if (all.size() == 0) return;
  // From the innermost axis out.
  std::array<Offsets, MXM_MAX_DIMS + 1> strides{};
  std::array<int64_t, MXM_MAX_DIMS + 1> sizes{1}, position{};
  for (int d = 0; d < all.rank(); ++d) {
    const Dim& dim = all.end()[-1 - d];
    sizes[d] = dim.size;
    for (size_t k = 0; k < kCount; ++k) strides[d][k] = layouts[k][dim.axis].stride;
  }
  for (Offsets first{};;) {
    Offsets at = first;
    for (int64_t i = 0; i < sizes[0]; ++i) {
      visit(at);
      for (size_t k = 0; k < kCount; ++k) at[k] += strides[0][k];
    }
    int d = 1;
    for (; d < all.rank() && ++position[d] == sizes[d]; position[d++] = 0) {
      for (size_t k = 0; k < kCount; ++k) first[k] -= strides[d][k] * (sizes[d] - 1);
    }
    if (d >= all.rank()) return;
    for (size_t k = 0; k < kCount; ++k) first[k] += strides[d][k];
  }
}

}  // namespace mxm

#endif  // MXM_TENSOR_H_
