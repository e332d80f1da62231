// The sort behind every operator that needs a line in order.
#ifndef MXM_ORDER_H_
#define MXM_ORDER_H_

#include "mxm_tensor.h"

namespace mxm {

// The entries of a tensor along one axis.
struct Line {
  const Tensor* tensor;
  int64_t first, size, stride;

  double operator[](int64_t i) const { return tensor->at(first + i * stride); }

  // Calls `read` with a function like [], which need not ask for the type at each entry.
  template <class Read>
  void typed(Read read) const {
    const auto of = [step = stride](auto* own) { return [=](int64_t i) { return own[i * step]; }; };
    const void* const data = tensor->address(first);
    tensor->floats ? read(of(static_cast<const float*>(data)))
                   : read(of(static_cast<const double*>(data)));
  }
};

// The position of the i-th entry of a sample. A large prime keeps clear of any period in the data.
inline int64_t scattered(int64_t i, int64_t size) { return i * 2654435761 % size; }

// Room for some numbers, which is not cleared. A few need no allocation.
template <class Number>
class Room {
 public:
  explicit Room(int64_t count) : many_(count > kFew ? allocate(count * sizeof(Number)) : nullptr) {}
  Number* data() { return many_ ? static_cast<Number*>(many_.get()) : few_.data(); }

 private:
  static constexpr int64_t kFew = 256;
  std::shared_ptr<void> many_;
  std::array<Number, kFew> few_;
};

// For each place in a sorted line, where its entry came from and the number of its run of equals.
struct Order {
  const uint64_t* places;
  int64_t size;

  [[nodiscard]] int64_t position(int64_t place) const { return uint32_t(places[place]); }
  [[nodiscard]] int64_t run(int64_t place) const { return int64_t(places[place] >> 32); }
  [[nodiscard]] int64_t runs() const { return size ? run(size - 1) + 1 : 0; }
  // The first place of that run, or `size` if there is none.
  [[nodiscard]] int64_t start_of(int64_t run) const {
    return std::lower_bound(places, places + size, uint64_t(run) << 32) - places;
  }
};

enum class Direction { kRising, kFalling };

// Ties keep their order, -0 ties with 0, and all NaN are one last run. Entries whose `weight` is 0
// are left out. `room` has a number for each entry. Refuses a line of 2^32 entries or more.
Order sorted(const Line& x, Direction direction, uint64_t* room, const Line* weight = nullptr);

}  // namespace mxm

#endif  // MXM_ORDER_H_
