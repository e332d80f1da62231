// The general kernel runs any formula: a team of threads takes one sample at a time. These are the
// arrays of that sample. An axis is a number, 0 for that of the samples, and a set of axes is a
// mask. Both are constants, so positions and sizes stay in registers.

namespace mxm {
namespace general {

constexpr int kMostAxes = 8;

MXM_FN constexpr unsigned mask_of() { return 0; }
template <class... Others>
MXM_FN constexpr unsigned mask_of(int axis, Others... others) {
  return 1U << axis | mask_of(others...);
}

// A number for each axis: a position, or a size.
struct At {
  int on[kMostAxes];

  MXM_FN At with(int axis, int number) const {
    At changed = *this;
    changed.on[axis] = number;
    return changed;
  }
};

template <unsigned kMask>
struct Shape {
  At size;

  MXM_FN int along(int axis) const { return kMask >> axis & 1 ? size.on[axis] : 1; }

  MXM_FN int count() const {
    int product = 1;
#pragma unroll
    for (int axis = 0; axis < kMostAxes; ++axis) product *= along(axis);
    return product;
  }

  // Entries count in row-major order.
  MXM_FN int number(const At& at) const {
    int flat = 0;
#pragma unroll
    for (int axis = 0; axis < kMostAxes; ++axis) {
      if (kMask >> axis & 1) flat = flat * size.on[axis] + at.on[axis];
    }
    return flat;
  }

  MXM_FN At entry(int flat) const {
    At at = {};
#pragma unroll
    for (int axis = kMostAxes - 1; axis >= 0; --axis) {
      if (!(kMask >> axis & 1)) continue;
      const bool is_first = kMask % (1U << axis) == 0;
      at.on[axis] = is_first ? flat : flat % size.on[axis];
      if (!is_first) flat /= size.on[axis];
    }
    return at;
  }

  template <int kAxis>
  MXM_FN Shape<kMask & ~(1U << kAxis)> without(Index<kAxis>) const {
    return {size};
  }

  template <int kAxis>
  MXM_FN Shape<kMask | 1U << kAxis> with(Index<kAxis>, int length) const {
    return {size.with(kAxis, length)};
  }
};

// The host has made sure that sizes along an axis agree.
template <unsigned kFirst, unsigned kSecond>
MXM_FN Shape<kFirst | kSecond> operator|(const Shape<kFirst>& first, const Shape<kSecond>& second) {
  At size = second.size;
#pragma unroll
  for (int axis = 0; axis < kMostAxes; ++axis) {
    if (kFirst >> axis & 1) size.on[axis] = first.size.on[axis];
  }
  return {size};
}

// An array has a `shape`, and gives an entry when it is called with a position. This one works
// the entry out each time, and so takes no memory.
template <unsigned kMask, class Formula>
struct Lazy {
  Shape<kMask> shape;
  Formula formula;

  MXM_FN double operator()(const At& at) const { return formula(at); }
};

// Without axes it is a number that each thread has, and otherwise it is in the team's memory.
template <unsigned kMask>
struct Stored {
  Shape<kMask> shape;
  double* cells;
  double only;

  MXM_FN double& cell(const At& at) const { return cells[shape.number(at)]; }
  MXM_FN double operator()(const At& at) const { return kMask ? cell(at) : only; }
};

template <unsigned kMask, class Formula>
MXM_FN Lazy<kMask, Formula> array(const Shape<kMask>& shape, Formula formula) {
  return {shape, formula};
}
template <class Formula>
MXM_FN Stored<0> array(const Shape<0>& shape, Formula formula) {
  return {shape, nullptr, formula(At{})};
}

MXM_FN Stored<0> single(double x) { return {{}, nullptr, x}; }

// Keys are in the order of their numbers, and above 0. Both zeros have one key, and NaN comes last.
constexpr Key kSignBit = Key(1) << 63, kKeyOfNan = ~Key(1);

MXM_FN Key key_of(double x) {
  Key bits = 0;
  memcpy(&bits, &x, sizeof bits);
  if ((bits & ~kSignBit) > Key(0x7ff) << 52) return kKeyOfNan;
  return bits > kSignBit ? ~bits : bits | kSignBit;
}

MXM_FN double number_of(Key key) {
  return __longlong_as_double(Int64(key & kSignBit ? key ^ kSignBit : ~key));
}

}  // namespace general
}  // namespace mxm
