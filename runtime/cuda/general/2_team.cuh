// The threads that share a sample. All threads of a block make the same calls with the same
// sizes, whether their samples count or not, so any call may hold a barrier.

namespace mxm {
namespace general {

// The lines of an array along one axis, each in order.
template <unsigned kRest>
struct Sorted {
  // An entry without weight comes after all others, NaN included.
  static constexpr Key kLeftOut = ~Key(0);

  Shape<kRest> lines;
  int length;
  Key* keys;
  double* positions;

  MXM_FN Key key(const At& line, int place) const {
    return keys[lines.number(line) * length + place];
  }
  MXM_FN int position(const At& line, int place) const {
    return int(positions[lines.number(line) * length + place]);
  }
  // The number of the line's entries with a lower key.
  MXM_FN int below(const At& line, Key bound) const {
    int low = 0;
    for (int high = length; low < high;) {
      const int middle = (low + high) / 2;
      key(line, middle) < bound ? low = middle + 1 : high = middle;
    }
    return low;
  }
  MXM_FN int counted(const At& line) const { return below(line, kLeftOut); }
  MXM_FN bool has_nan(const At& line) const { return below(line, kKeyOfNan) < counted(line); }
};

struct Team {
  int lane, lanes;
  // What is free of its memory. schedule/samples.py says how much each operator may take.
  double* room;

  MXM_FN void meet() const {
    if (lanes > 1) __syncthreads();  // The team has written and read its arrays.
  }

  MXM_FN double* take(int count) { return (room += count) - count; }

  template <unsigned kMask>
  MXM_FN Stored<kMask> blank(const Shape<kMask>& shape) {
    return {shape, take(kMask ? shape.count() : 0), 0};
  }

  // Shares out the entries.
  template <unsigned kMask, class Visit>
  MXM_FN void each(const Shape<kMask>& shape, const Visit& visit) const {
    const int count = shape.count();
    for (int flat = lane; flat < count; flat += lanes) visit(shape.entry(flat));
  }

  template <unsigned kMask, class Formula>
  MXM_FN Stored<kMask> stored(const Shape<kMask>& shape, const Formula& formula) {
    Stored<kMask> out = blank(shape);
    if (!kMask) return out.only = formula(At{}), out;
    each(shape, [&](const At& at) { out.cell(at) = formula(at); });
    return meet(), out;
  }

  // Combines the terms of each line, from `nothing` on. One thread calls `done(line, result)`.
  template <int kAxis, unsigned kMask, class Value, class Term, class Join, class Done>
  MXM_FN void each_fold(Index<kAxis> axis, const Shape<kMask>& shape, Value nothing,
                        const Term& term, const Join& join, const Done& done) const {
    const auto rest = shape.without(axis);
    const int length = shape.along(kAxis), lines = rest.count();
    // Threads that share a line should be reading neighbours, unless there is nothing else to do.
    constexpr bool kIsLast = kMask >> kAxis <= 1;
    int share = lanes;
    while (share > 1 && lanes / share < lines && (!kIsLast || 4 * share > length)) share /= 2;
#pragma unroll 1
    for (int first = 0; first < lines; first += lanes / share) {
      const int line = first + lane / share, start = lane & (share - 1);
      const At at = rest.entry(line);
      Value x = nothing;
      for (int i = start; line < lines && i < length; i += share) {
        x = join(x, term(at.with(kAxis, i)));
      }
      x = reduce(x, share, join);
      if (start == 0 && line < lines) done(at, x);
    }
  }

  // The same as an array of `finish(result)`.
  template <int kAxis, unsigned kMask, class Value, class Term, class Join, class Finish>
  MXM_FN auto folded(Index<kAxis> axis, const Shape<kMask>& shape, Value nothing, const Term& term,
                     const Join& join, const Finish& finish) {
    constexpr bool kIsSingle = (kMask & ~(1U << kAxis)) == 0;
    auto out = blank(shape.without(axis));
    each_fold(axis, shape, nothing, term, join,
              [&](const At& at, Value x) { (kIsSingle ? out.only : out.cell(at)) = finish(x); });
    kIsSingle ? void(out.only = broadcast(out.only, lanes)) : meet();
    return out;
  }

  template <int kAxis, unsigned kMask, class Term>
  MXM_FN auto folded(Kind kind, Index<kAxis> axis, const Shape<kMask>& shape, const Term& term) {
    const Combine join{kind};
    return folded(axis, shape, join.nothing(), term, join, [](double x) { return x; });
  }

  template <unsigned kMask, class Test>
  MXM_FN bool any(const Shape<kMask>& shape, const Test& test) const {
    if (!kMask) return test(At{});
    bool found = false;
    each(shape, [&](const At& at) { found |= test(at); });
    return broadcast(any_of(found, lanes), lanes) != 0;
  }

  // By rising `key(at)`, with ties in the order of their positions.
  template <int kAxis, unsigned kMask, class KeyAt>
  MXM_FN auto sorted(Index<kAxis> axis, const Shape<kMask>& shape, const KeyAt& key) {
    const int length = shape.along(kAxis), count = shape.count();
    const Sorted<kMask & ~(1U << kAxis)> out = {shape.without(axis), length,
                                                reinterpret_cast<Key*>(take(count)), take(count)};
    each(shape, [&](const At& at) {
      const int place = kMask >> kAxis & 1 ? at.on[kAxis] : 0;
      out.keys[out.lines.number(at) * length + place] = key(at);
      out.positions[out.lines.number(at) * length + place] = place;
    });
    meet();
    // A bitonic network in which every pair rises, so that a line needs no padding.
    for (int width = 1; width < length; width *= 2) {
      for (int gap = width; gap > 0; gap /= 2) {
        exchange_pairs(out.keys, out.positions, count, length, gap == width ? 2 * gap - 1 : gap);
        meet();
      }
    }
    return out;
  }

  // With the sign -1 the highest comes first. NaN is last either way.
  template <int kAxis, class X, class Weight>
  MXM_FN auto sorted(Index<kAxis> axis, int sign, const X& x, const Weight& weight) {
    return sorted(axis, x.shape | weight.shape, [&](const At& at) {
      return weight(at) == 0 ? Sorted<0>::kLeftOut : key_of(sign < 0 ? -x(at) : x(at));
    });
  }

  MXM_FN void exchange_pairs(Key* keys, double* positions, int count, int length, int flip) const {
    for (int low = lane; low < count; low += lanes) {
      const int place = count == length ? low : low % length, other = place ^ flip;
      if (other < place || other >= length) continue;
      const int high = low + other - place;
      const Key first = keys[low], second = keys[high];
      if (first < second || (first == second && positions[low] < positions[high])) continue;
      const double position = positions[low];
      keys[low] = second, keys[high] = first;
      positions[low] = positions[high], positions[high] = position;
    }
  }
};

}  // namespace general
}  // namespace mxm
