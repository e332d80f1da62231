// Finds the best entries of rows without ranking the others.
#ifndef MXM_SELECT_H_
#define MXM_SELECT_H_

#include "mxm_places.h"
#include "mxm_convert.h"

namespace mxm::MXM_ISA {

class RowSelector final : public Selector {
 public:
  // Call it before rows at the same address may have changed.
  void forget() { known_.rows = 0; }

  Selection select(const Wanted& wanted) override {
    const bool is_known = known_.rows == wanted.rows && known_.keys.data == wanted.keys.data &&
                          !known_.counts && known_.ordered && known_.count >= wanted.count;
    if (is_known) return found_;
    if (wanted.length > INT32_MAX) throw std::bad_alloc();
    known_ = wanted;
    const int64_t pitch = (wanted.rows + kPadding - 1) / kPadding * kPadding;
    const bool is_short = wanted.length <= kShortRow;
    const int64_t size = (is_short ? pitch : wanted.rows) * wanted.count + kPadding;
    out_ = positions_.get<int32_t>(size);
    std::fill_n(out_, size, 0);
    found_ = {out_, is_short ? 1 : wanted.count, is_short ? pitch : 1, false};
    if (wanted.keys.doubles) {
      select_rows(static_cast<const double*>(wanted.keys.data));
    } else {
      select_rows(static_cast<const float*>(wanted.keys.data));
    }
    return found_;
  }

  [[nodiscard]] double mean_at(Rows keys, Rows values, int64_t length,
                               double level) const override {
    Vec sum = 0.0, count = 0.0;
    for (int64_t i = 0; i < length; i += kLanes) {
      const int64_t left = length - i;
      const Mask tied = read(keys, i, left) == level && lane_numbers() < double(left);
      sum = sum + or_zero(tied, read(values, i, left)), count = count + indicator(tied);
    }
    return total(sum) / total(count);
  }

  // The rank of every entry.
  void rank(const Rows& keys, int64_t rows, int64_t length, double* out) {
    // Counting needs no way back from places to entries, and so wins for longer.
    if (length > kPadding && length <= kCounted * (keys.doubles ? kLanes : kLanesOf<float>)) {
      return keys.doubles ? count_ranks(static_cast<const double*>(keys.data), rows, length, out)
                          : count_ranks(static_cast<const float*>(keys.data), rows, length, out);
    }
    const Selection all = select({keys, rows, length, length});
    if (all.has_nan) std::fill_n(out, rows * length, 0.0);
    for (int64_t row = 0; row < rows; ++row, out += length) {
      for (int64_t place = 0; place < length; ++place) out[all.at(row, place)] = double(place);
    }
  }

 private:
  // The most places, and the most steps for a row, with which insertion beats taking rows singly.
  static constexpr int64_t kInsertedPlaces = 64, kInsertions = 3000;
  // The most registers whose maxima are taken together.
  static constexpr int64_t kDepth = 16;
  // The most registers in a row whose ranks are counted.
  static constexpr int64_t kCounted = 32;

  template <class E>
  void count_ranks(const E* keys, int64_t rows, int64_t length, double* out) {
    using P = Places<E>;
    const auto row = entries<E>(entries_, length);
    for (const E* end = keys + rows * length; keys < end; keys += length, out += length) {
      std::copy_n(keys, length, row.keys);
      for (int64_t first = 0; first < length; first += P::kWidth) {
        store_bytes(row.positions + first, P::places_from(row.keys, length, first));
      }
      convert(row.positions, 1, length, out);
    }
  }

  template <class E>
  void select_rows(const E* keys) {
    const int64_t length = known_.length, count = known_.count;
    if (length <= kShortRow && count <= kInsertedPlaces &&
        (length - count / 2) * count <= kInsertions * kLanesOf<E> / kPadding) {
      for (int64_t row = 0; row < known_.rows; row += kLanesOf<E>) select_across(keys, row);
      return;
    }
    for (int64_t row = 0; row < known_.rows; ++row) {
      const int64_t own = known_.counts ? int64_t(known_.counts[row]) : count;
      if (own > 0) select_along(keys + row * length, own, out_ + row * found_.row_stride);
    }
  }

  // The start of a register, and 0 in the other lanes.
  template <class E>
  __attribute__((noinline)) static auto load_some(const E* from, int64_t count) {
    auto pack = splat(E());
    std::memcpy(&pack, from, count * sizeof(E));
    return pack;
  }

  static MXM_FN Vec read(Rows row, int64_t at, int64_t left) {
    const auto* doubles = static_cast<const double*>(row.data);
    const auto* floats = static_cast<const float*>(row.data);
    if (left >= kLanes) return row.doubles ? load(doubles + at) : Vec(widen(floats + at));
    if (row.doubles) return load_some(doubles + at, left);
    const Floats last = load_some(floats + at, left);
    return widen(reinterpret_cast<const float*>(&last));
  }

  // A register of short rows, from row `first`.
  template <class E>
  void select_across(const E* keys, int64_t first) {
    using P = Places<E>;
    constexpr int64_t kWidth = P::kWidth;
    const int64_t length = known_.length, size = known_.rows * length;
    typename P::Pack columns[kShortRow], best[kInsertedPlaces];
    typename P::Ints positions[kInsertedPlaces], nan{};
    for (int64_t c = 0; c < length; c += kWidth) {
      typename P::Pack square[kWidth];
      int64_t at = first * length + c;
      if (at + (kWidth - 1) * length + kWidth <= size) {
#pragma GCC unroll 16
        for (int64_t i = 0; i < kWidth; ++i) square[i] = load_pack(keys + at + i * length);
      } else {
        for (int64_t i = 0; i < kWidth; ++i, at += length) {
          square[i] = at + kWidth <= size ? load_pack(keys + at)
                      : at < size         ? load_some(keys + at, size - at)
                                          : splat(E());
        }
      }
      P::transpose(square);
#pragma GCC unroll 8
      for (int64_t i = 0; i < kWidth; i += 2) {
        columns[c + i] = square[i], columns[c + i + 1] = square[i + 1];
        nan |= unordered(square[i], square[i + 1]);
      }
    }
    found_.has_nan |= lane_bits(nan) != 0;
    int64_t count = known_.count;
    if (const double* counts = known_.counts) {
      count = int64_t(
          *std::max_element(counts + first, counts + std::min(first + kWidth, known_.rows)));
    }
    const auto next = [&](const char* rows) {
      return (rows ? rows : reinterpret_cast<const char*>(keys)) + first * length * sizeof(E);
    };
    P::insert(columns, length, count, best, positions,
              {next(known_.label_ahead), next(known_.pred_ahead)});
    typedef int32_t Narrow __attribute__((vector_size(kWidth * sizeof(int32_t))));
    for (int64_t place = 0; place < count; ++place) {
      const Narrow narrow = __builtin_convertvector(positions[place], Narrow);
      std::memcpy(out_ + place * found_.place_stride + first, &narrow, sizeof narrow);
    }
  }

  template <class E>
  static typename Places<E>::Entries entries(Buffer& buffer, int64_t count) {
    using P = Places<E>;
    const int64_t room = (count / P::kWidth + 2) * P::kWidth;
    E* keys = buffer.get<E>(2 * room);
    return {keys, reinterpret_cast<typename P::Int*>(keys + room)};
  }

  template <class E>
  void select_along(const E* row, int64_t count, int32_t* out) {
    using P = Places<E>;
    const int64_t length = known_.length, packs = length / P::kWidth;
    // With three groups or more for each place, few groups hold two of the best.
    const int64_t depth = std::min(kDepth, packs / ((3 * count - 1) / P::kWidth + 1));
    typename P::Entries x{};
    const int64_t size = depth > 1 ? shortlist(row, count, depth, x) : copy(row, x);
    if (size < count) {
      found_.has_nan = true;
      return;
    }
    P::settle(x, size, known_.ordered ? 0 : count - 1, count, entries<E>(spare_, size));
    for (int64_t place = 0, stride = found_.place_stride; place < count; ++place) {
      out[place * stride] = int32_t(x.positions[place]);
    }
  }

  // This and `shortlist` give the number of entries in `x`, or 0 if the row has a NaN.
  template <class E>
  int64_t copy(const E* row, typename Places<E>::Entries& x) {
    using P = Places<E>;
    const int64_t length = known_.length;
    x = entries<E>(entries_, length);
    typename P::Ints nan{};
    for (int64_t i = 0; i < length; i += P::kWidth) {
      const int64_t at = std::max<int64_t>(0, std::min(i, length - P::kWidth));
      const auto keys = length < P::kWidth ? load_some(row, length) : load_pack(row + at);
      nan |= unordered(keys, keys);
      store_bytes(x.keys + at, keys);
      store_bytes(x.positions + at, numbered<typename P::Ints>() + typename P::Int(at));
    }
    return lane_bits(nan) ? 0 : length;
  }

  // A group is one lane of `depth` registers in a row. Of the groups' maxima, the one in place
  // `count` is a bar that the best entries reach and that fewer than `count` groups exceed, in
  // whatever order the row is.
  template <class E>
  int64_t shortlist(const E* row, int64_t count, int64_t depth, typename Places<E>::Entries& x) {
    using P = Places<E>;
    constexpr int64_t kWidth = P::kWidth;
    const int64_t length = known_.length, whole = length / kWidth * kWidth, span = depth * kWidth;
    const int64_t groups = (whole + span - 1) / span * kWidth;
    const int64_t most = count * (depth + 1) + 2 * kWidth;
    x = entries<E>(entries_, std::max(groups, most + span));
    E* maxima = maxima_.get<E>(groups);
    const auto last = load_pack(row + length - kWidth);
    auto nan = unordered(last, last);
    for (int64_t first = 0, g = 0; first < whole; first += span, g += kWidth) {
      const int64_t end = std::min(first + span, whole) - kWidth;
      auto even = load_pack(row + end), odd = load_pack(row + std::max(first, end - kWidth));
      nan |= unordered(even, odd);
      for (int64_t i = first; i < end - kWidth; i += 2 * kWidth) {
        __builtin_prefetch(row + i + 1024);
        const auto a = load_pack(row + i), b = load_pack(row + i + kWidth);
        nan |= unordered(a, b);
        even = max_pack(a, even), odd = max_pack(b, odd);
      }
      store_bytes(maxima + g, max_pack(even, odd));
      store_bytes(x.keys + g, max_pack(even, odd));
    }
    if (lane_bits(nan)) return 0;
    P::settle(x, groups, count - 1, count, entries<E>(spare_, groups));
    const E bar = x.keys[count - 1];

    int64_t size = 0;
    // Once enough have reached the bar, a later entry has to exceed it.
    const auto passing = [&](typename P::Pack keys) {
      return size < count ? lane_bits(keys >= bar) : lane_bits(keys > bar);
    };
    const auto take = [&](int64_t at, unsigned among) {
      const auto positions = numbered<typename P::Ints>() + typename P::Int(at);
      size += store_lanes(x.positions + size, positions, passing(load_pack(row + at)) & among);
    };
    // Only a row that someone overwrites meanwhile reaches `most`.
    for (int64_t first = 0, g = 0; first < whole && size < most; first += span, g += kWidth) {
      if (!passing(load_pack(maxima + g))) continue;
      for (int64_t i = first, end = std::min(first + span, whole); i < end; i += kWidth) {
        take(i, P::kAll);
      }
    }
    take(length - kWidth, P::kAll << (kWidth - (length - whole)));
    for (int64_t i = 0; i < size; ++i) x.keys[i] = std::max(bar, row[x.positions[i]]);
    return size;
  }

  Wanted known_{};
  Selection found_{};
  int32_t* out_ = nullptr;
  Buffer positions_, entries_, spare_, maxima_;
};

}  // namespace mxm::MXM_ISA

#endif  // MXM_SELECT_H_
