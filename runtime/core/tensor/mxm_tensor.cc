#include "mxm_tensor.h"

#include <sys/mman.h>

#include "mxm_error.h"

namespace mxm {

int64_t Dims::size() const {
  int64_t product = 1;
  for (const Dim& dim : *this) {
    if (__builtin_mul_overflow(product, dim.size, &product) || product >> 56)
      throw std::bad_alloc();
  }
  return product;
}

Dim Dims::operator[](Axis axis) const {
  for (const Dim& dim : *this) {
    if (dim.axis == axis) return dim;
  }
  return {axis, 1, 0};
}

bool Dims::has(Axis axis) const {
  return std::any_of(begin(), end(), [&](const Dim& dim) { return dim.axis == axis; });
}

Dims Dims::without(Axis axis) const {
  Dims rest;
  for (const Dim& dim : *this) {
    if (dim.axis != axis) rest.dims_[rest.rank_++] = dim;
  }
  return rest;
}

void Dims::add(Dim dim) {
  Dim* at = std::find_if(begin(), end(), [&](const Dim& own) { return own.axis >= dim.axis; });
  if (at != end() && at->axis == dim.axis) {
    if (at->size == dim.size) return;
    refuse("along the axis ", *dim.axis, ", its formula pairs ", at->size, " entries with ",
           dim.size);
  }
  if (rank_ == MXM_MAX_DIMS) refuse_dimensions("an array of its formula", rank_ + 1);
  std::copy_backward(at, end(), end() + 1);
  *at = dim;
  ++rank_;
}

Dims Dims::packed(int64_t unit) const {
  Dims layout = *this;
  for (int d = rank_ - 1; d >= 0; unit *= dims_[d--].size) layout.dims_[d].stride = unit;
  return layout;
}

void prefer_huge_pages([[maybe_unused]] void* first, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kPage = 2 << 20;
  if (std::align(kPage, kPage, first, bytes)) madvise(first, bytes / kPage * kPage, MADV_HUGEPAGE);
#endif
}

std::shared_ptr<void> allocate(size_t bytes) {
  constexpr size_t kLine = 64;
  size_t room = bytes + kLine;
  void* first = operator new(room);
  const std::shared_ptr<void> memory(first, [](void* own) { operator delete(own); });
  std::shared_ptr<void> aligned(memory, std::align(kLine, bytes, first, room));
  prefer_huge_pages(first, room);
  return aligned;
}

Tensor::Tensor(double number) : Tensor(Dims(), 1) { *cells() = number; }

Tensor::Tensor(const Dims& layout, int64_t count, bool of_floats)
    : dims(layout), floats(of_floats) {
  owner = allocate((count + kPadding) * (floats ? 4 : 8));
  data = owner.get();
  end = address(count + kPadding);
  // A loop computes with the padding too, and stray bits may be subnormal, which is slow.
  std::fill(static_cast<char*>(const_cast<void*>(address(count))),
            static_cast<char*>(const_cast<void*>(end)), 0);
}

constexpr double kOne = 1;

Tensor Tensor::ones(const Dims& shape) { return {shape.packed(0), &kOne, 1}; }

bool Tensor::is_all_ones() const { return data == &kOne; }

Tensor Tensor::with(const Dims& layout, int64_t offset) const {
  Tensor view = *this;
  view.dims = layout;
  view.data = address(offset);
  return view;
}

bool Tensor::is_packed() const {
  const auto same = [](const Dim& a, const Dim& b) { return a.size == 1 || a.stride == b.stride; };
  return std::equal(dims.begin(), dims.end(), dims.packed().begin(), same);
}

void Tensor::append_to(std::vector<double>& out) const {
  if (is_packed()) {
    const auto extend = [&](const auto* first) {
      out.insert(out.end(), first, first + dims.size());
    };
    return floats ? extend(static_cast<const float*>(data)) : extend(cells());
  }
  const size_t before = out.size();
  out.resize(before + dims.size());
  double* next = out.data() + before;
  each_entry<1>({dims}, [&](auto offsets) { *next++ = at(offsets[0]); });
}

}  // namespace mxm
