// The operators that work along an axis, by their names in operators.py, which says what each
// computes. Arrays last as long as their sample, so the lazy results may refer to them.

namespace mxm {
namespace general {

struct Operators : Team {
  // The axis 0 is that of the samples. A schedule asks only for a maximum over those at hand.
  template <class X>
  MXM_FN Stored<0> max(Index<0>, const X& x) {
    return single(broadcast(reduce(x(At{}), kThreads, Combine{kMax}), kThreads));
  }

  template <int kAxis, class X>
  MXM_FN auto sum(Index<kAxis> axis, const X& x) {
    return folded(kSum, axis, x.shape, x);
  }
  template <int kAxis, class X>
  MXM_FN auto max(Index<kAxis> axis, const X& x) {
    return folded(kMax, axis, x.shape, x);
  }
  template <int kAxis, class X>
  MXM_FN auto min(Index<kAxis> axis, const X& x) {
    return folded(kMin, axis, x.shape, x);
  }

  template <int kAxis, class X>
  MXM_FN auto argmax(Index<kAxis> axis, const X& x) {
    const auto term = [&](const At& at) { return Best<Key>{key_of(x(at)), at.on[kAxis]}; };
    return folded(axis, x.shape, Best<Key>{}, term, Higher(), [](Best<Key> found) {
      return found.score == kKeyOfNan || found.score == 0 ? kNaN : found.position;
    });
  }

  template <int kAxis, class X, class Place>
  MXM_FN auto rank(Index<kAxis> axis, const X& x, const Place& index) {
    const auto own = pick(axis, x, index);
    return folded(kSum, axis, x.shape | index.shape, [&](const At& at) {
      const double other = x(at), level = own(at);
      if (other != other || level != level) return kNaN;
      return indicator(at.on[kAxis] < index(at) ? other >= level : other > level);
    });
  }

  // ---- Views. ----

  template <int kAxis, class X>
  static MXM_FN Stored<0> length(Index<kAxis>, const X& x) {
    return single(x.shape.along(kAxis));
  }

  template <int kAxis, class X, class Place>
  static MXM_FN auto pick(Index<kAxis> axis, const X& x, const Place& index) {
    return array(x.shape.without(axis) | index.shape, [&](const At& at) {
      const double place = index(at);
      const bool is_inside = place >= 0 && place < x.shape.along(kAxis) && floor(place) == place;
      return is_inside ? x(at.with(kAxis, int(place))) : kNaN;
    });
  }

  template <int kAxis, class X>
  static MXM_FN auto slice(Index<kAxis> axis, const X& x, Stored<0> start, Stored<0> stop,
                           Stored<0> step) {
    const double size = x.shape.along(kAxis);
    const double by = fabs(step.only) > 0 ? fmin(fmax(step.only, -size - 1), size + 1) : 1;
    const double low = by < 0 ? -1 : 0, high = size + low;
    const auto place = [&](double bound, double otherwise) {
      return bound != bound ? otherwise : fmin(fmax(bound < 0 ? bound + size : bound, low), high);
    };
    const double from = place(start.only, by < 0 ? high : low);
    const double count = fmax(0.0, ceil((place(stop.only, by < 0 ? low : high) - from) / by));
    return array(x.shape.with(axis, int(count)),
                 [&x, first = int(from), stride = int(by)](const At& at) {
                   return x(at.with(kAxis, first + at.on[kAxis] * stride));
                 });
  }

  template <int kAxis, class X>
  static MXM_FN auto flip(Index<kAxis> axis, const X& x) {
    return slice(axis, x, single(kNaN), single(kNaN), single(-1));
  }

  template <int kAxis, int kInner, class X>
  static MXM_FN auto flatten(Index<kAxis> axis, Index<kInner> other, const X& x) {
    const int inner = x.shape.along(kInner);
    return array(
        x.shape.without(other).with(axis, x.shape.along(kAxis) * inner), [&x, inner](const At& at) {
          return x(at.with(kAxis, at.on[kAxis] / inner).with(kInner, at.on[kAxis] % inner));
        });
  }

  template <int kAxis>
  static MXM_FN auto places(Index<kAxis> axis, Stored<0> count) {
    return array(Shape<0>().with(axis, whole(count)),
                 [](const At& at) { return double(at.on[kAxis]); });
  }

  // ---- Scans. ----

  template <int kAxis, class X>
  MXM_FN auto cumsum(Index<kAxis> axis, const X& x) {
    return scan(kSum, axis, x);
  }
  template <int kAxis, class X>
  MXM_FN auto cummax(Index<kAxis> axis, const X& x) {
    return scan(kMax, axis, x);
  }

  // ---- Orders. ----

  template <int kAxis, class X>
  MXM_FN auto order(Index<kAxis> axis, const X& x) {
    const auto rising = sorted(axis, 1, x, single(1));
    return array(x.shape.with(axis, rising.length),
                 [rising](const At& at) { return double(rising.position(at, at.on[kAxis])); });
  }

  template <int kAxis, class X>
  MXM_FN auto ranks(Index<kAxis> axis, const X& x) {
    const auto falling = sorted(axis, -1, x, single(1));
    const auto out = blank(x.shape.with(axis, falling.length));
    each(out.shape, [&](const At& at) {
      const bool has_nan = falling.key(at, falling.length - 1) == kKeyOfNan;
      out.cell(at.with(kAxis, falling.position(at, at.on[kAxis]))) = has_nan ? kNaN : at.on[kAxis];
    });
    return meet(), out;
  }

  template <int kAxis, class X, class Weight>
  MXM_FN auto average_ranks(Index<kAxis> axis, const X& x, const Weight& weight) {
    const auto falling = sorted(axis, -1, x, weight);
    const auto reached = weight_so_far(axis, falling, weight);
    return by_run(axis, falling, falling.lines, [&](const At& at, int first, int end) {
      const double before = first > 0 ? reached(at.with(kAxis, first - 1)) : 0;
      return before + (reached(at.with(kAxis, end - 1)) - before - 1) / 2;
    });
  }

  template <int kAxis, class Level, class X, class Weight>
  MXM_FN auto tie_means(Index<kAxis> axis, const Level& key, const X& x, const Weight& weight) {
    const auto falling = sorted(axis, -1, key, weight);
    return by_run(axis, falling, falling.lines | x.shape, [&](const At& line, int first, int end) {
      double total = 0, tied = 0;
      for (int place = first; place < end; ++place) {
        const At at = line.with(kAxis, falling.position(line, place));
        total += weight(at) * x(at), tied += weight(at);
      }
      return total / tied;
    });
  }

  template <int kAxis, class X, class Weight, class Level>
  MXM_FN auto quantile(Index<kAxis> axis, const X& x, const Weight& weight, const Level& level) {
    const auto rising = sorted(axis, 1, x, weight);
    const auto reached = weight_so_far(axis, rising, weight);
    const auto least = folded(kMin, axis, weight.shape,
                              [&](const At& at) { return weight(at) == 0 ? kInf : weight(at); });
    return stored(rising.lines | level.shape, [&](const At& at) {
      const int last = rising.counted(at) - 1;
      if (last < 0 || rising.has_nan(at) || !(level(at) >= 0 && level(at) <= 1)) return kNaN;
      // The mean over one unit of weight from `start` on, which spans at most two entries.
      const double unit = fmin(1.0, least(at));
      const double start = level(at) * (reached(at.with(kAxis, last)) - unit);
      int place = 0;
      for (int high = last; place < high;) {
        const int middle = (place + high) / 2;
        reached(at.with(kAxis, middle)) <= start ? place = middle + 1 : high = middle;
      }
      const double share = 1 - (reached(at.with(kAxis, place)) - start) / unit;
      const double low = number_of(rising.key(at, place));
      const double high = number_of(rising.key(at, place + (place < last)));
      if (share <= 0 || low == high) return low;
      return fabs(high - low) < kInf ? low + (high - low) * share
                                     : low * (1 - share) + high * share;
    });
  }

  // It visits every pair.
  template <int kAxis, class X, class Y, class Weight>
  MXM_FN auto concordance(Index<kAxis> axis, const X& x, const Y& y, const Weight& weight) {
    return folded(kSum, axis, x.shape | y.shape | weight.shape, [&](const At& at) {
      const double own_x = x(at), own_y = y(at);
      if (weight(at) == 0) return 0.0;
      if (own_x != own_x || own_y != own_y) return kNaN;
      double total = 0;
      for (int i = 0; i < at.on[kAxis]; ++i) {
        const At other = at.with(kAxis, i);
        const int sign_x = (own_x > x(other)) - (own_x < x(other));
        total += weight(other) * (sign_x * ((own_y > y(other)) - (own_y < y(other))));
      }
      return weight(at) * total;
    });
  }

  // A few places are found one after the other, and more by a sort.
  template <int kAxis, class X>
  MXM_FN auto best(Index<kAxis> axis, const X& x, Stored<0> wanted) {
    constexpr int kMostRounds = 32;
    const int count = whole(wanted) < x.shape.along(kAxis) ? whole(wanted) : x.shape.along(kAxis);
    const auto out = blank(x.shape.with(axis, count));
    if (count > kMostRounds) {
      const auto falling = sorted(axis, -1, x, single(1));
      each(out.shape, [&](const At& at) { out.cell(at) = falling.position(at, at.on[kAxis]); });
      return meet(), out;
    }
    const auto keys = reinterpret_cast<Key*>(take(x.shape.count()));
    each(x.shape, [&](const At& at) { keys[x.shape.number(at)] = ~key_of(-x(at)); });
    meet();
    for (int place = 0; place < count; ++place) {
      each_fold(
          axis, x.shape, Best<Key>{},
          [&](const At& at) { return Best<Key>{keys[x.shape.number(at)], at.on[kAxis]}; }, Higher(),
          [&](const At& at, Best<Key> found) {
            out.cell(at.with(kAxis, place)) = found.position;
            keys[x.shape.number(at.with(kAxis, found.position))] = 0;
          });
      meet();
    }
    return out;
  }

  // The cells of a diagonal of the table do not need each other. Three diagonals are kept.
  template <int kAxis, int kOther, class X, class Y>
  MXM_FN auto edit_distance(Index<kAxis> axis, Index<kOther> other, const X& x, const Y& y) {
    const auto lines = x.shape.without(axis) | y.shape.without(other);
    const int rows = x.shape.along(kAxis), columns = y.shape.along(kOther);
    const int width = lines.count() * (rows + 1);
    double* const diagonals = take(3 * width);
    for (int diagonal = 0; diagonal <= rows + columns; ++diagonal) {
      double* const own = diagonals + diagonal % 3 * Int64(width);
      const double* const last = diagonals + (diagonal + 2) % 3 * Int64(width);
      const double* const earlier = diagonals + (diagonal + 1) % 3 * Int64(width);
      for (int cell = lane; cell < width; cell += lanes) {
        const int i = cell % (rows + 1), j = diagonal - i;
        if (j < 0 || j > columns) continue;
        const At at = lines.entry(cell / (rows + 1));
        const double a = i ? x(at.with(kAxis, i - 1)) : 0, b = j ? y(at.with(kOther, j - 1)) : 0;
        // To skip a NaN costs nothing.
        double cost = diagonal ? kInf : 0;
        if (i) cost = last[cell - 1] + (a == a);
        if (j) cost = fmin(cost, last[cell] + (b == b));
        own[cell] = i && j ? fmin(cost, earlier[cell - 1] + (a != b)) : cost;
      }
      meet();
    }
    const double* const corner = diagonals + (rows + columns) % 3 * Int64(width) + rows;
    return stored(lines, [&](const At& at) { return corner[lines.number(at) * Int64(rows + 1)]; });
  }

 private:
  struct Higher {
    MXM_FN Best<Key> operator()(Best<Key> a, Best<Key> b) const {
      return b.score > a.score || (b.score == a.score && b.position < a.position) ? b : a;
    }
  };

  // Only a sample that is left out can make a count NaN.
  static MXM_FN int whole(Stored<0> count) { return count.only >= 1 ? int(count.only) : 1; }

  template <int kAxis, class X>
  MXM_FN auto scan(Kind kind, Index<kAxis> axis, const X& x) {
    const int length = x.shape.along(kAxis);
    const auto out = stored(x.shape.with(axis, length), x);
    each(x.shape.without(axis), [&](const At& line) {
      double running = Combine{kind}.nothing();
      for (int i = 0; i < length; ++i) {
        double& cell = out.cell(line.with(kAxis, i));
        cell = running = Combine{kind}(running, cell);
      }
    });
    return meet(), out;
  }

  // For each place of an order.
  template <int kAxis, class Order, class Weight>
  MXM_FN auto weight_so_far(Index<kAxis> axis, const Order& order, const Weight& weight) {
    return scan(kSum, axis, array(order.lines.with(axis, order.length), [&](const At& at) {
                  return weight(at.with(kAxis, order.position(at, at.on[kAxis])));
                }));
  }

  // Gives each entry `value(line, first, end)` of the places of its ties. It is NaN for an entry
  // without weight, and for all beside a NaN.
  template <int kAxis, class Order, unsigned kMask, class Value>
  MXM_FN auto by_run(Index<kAxis> axis, const Order& order, const Shape<kMask>& lines,
                     const Value& value) {
    const auto out = blank(lines.with(axis, order.length));
    each(out.shape, [&](const At& at) {
      const int first = at.on[kAxis];
      const Key key = order.key(at, first);
      if (first > 0 && order.key(at, first - 1) == key) return;
      int end = first + 1;
      while (end < order.length && order.key(at, end) == key) ++end;
      const bool is_plain = order.key(at, order.length - 1) < kKeyOfNan;
      const bool has_value = is_plain || (key < kKeyOfNan && !order.has_nan(at));
      const double x = has_value ? value(at, first, end) : kNaN;
      for (int place = first; place < end; ++place) {
        out.cell(at.with(kAxis, order.position(at, place))) = x;
      }
    });
    return meet(), out;
  }
};

}  // namespace general
}  // namespace mxm
