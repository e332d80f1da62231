// Brings entries to their places, by falling key and then by rising position.
#ifndef MXM_PLACES_H_
#define MXM_PLACES_H_

#include <array>
#include <utility>

#include "mxm_selection.h"
// After all library headers: from here on, code is for one instruction set.
#include "mxm_flags.h"

namespace mxm::MXM_ISA {

#if MXM_AVX2 && !MXM_AVX512
// For each set of eight lanes, their numbers, four bits each.
constexpr auto kLanesInSet = [] {
  std::array<uint32_t, 256> table{};
  for (unsigned set = 0; set < 256; ++set) {
    for (int lane = 7; lane >= 0; --lane) {
      if (set >> lane & 1) table[set] = table[set] << 4 | lane;
    }
  }
  return table;
}();
#endif

// Stores the lanes of `set` next to each other, and anything in the rest of a register's room.
// Returns how many there are.
template <class Pack, class T>
MXM_FN int store_lanes(T* to, Pack x, unsigned set) {
#if MXM_AVX512
  store_bytes(to, sizeof(T) == 4 ? _mm512_maskz_compress_epi32(set, (__m512i)x)
                                 : _mm512_maskz_compress_epi64(set, (__m512i)x));
  return __builtin_popcount(set);
#elif MXM_AVX2
  unsigned halves = set;
  if (sizeof(T) == 8) {
    halves = (halves | halves << 2) & 0x33;
    halves = ((halves | halves << 1) & 0x55) * 3;
  }
  const __m256i lanes = _mm256_srlv_epi32(_mm256_set1_epi32(int(kLanesInSet[halves])),
                                          _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
  store_bytes(to, _mm256_permutevar8x32_epi32((__m256i)x, lanes));
  return __builtin_popcount(set);
#else
  int count = 0;
#pragma GCC unroll 4
  for (int i = 0; i < kLanesOf<T>; ++i) to[count] = x[i], count += int(set >> i & 1);
  return count;
#endif
}

// For keys of type E. Positions are integers of the same size, so that one mask moves both.
template <class E>
struct Places {
  using Pack = PackOf<E>;
  using Ints = decltype(Pack() < Pack());
  using Int = LaneOf<Ints>;
  static constexpr int64_t kWidth = kLanesOf<E>;
  static constexpr unsigned kAll = (1U << kWidth) - 1;

  // Both arrays have a register's room after their end.
  struct Entries {
    E* keys;
    Int* positions;
    MXM_FN Entries operator+(int64_t skipped) const {
      return {keys + skipped, positions + skipped};
    }
  };

  // ---- One row. ----

  // Up to here, counting beats splitting.
  static constexpr int64_t kFew = std::max<int64_t>(16, 3 * kWidth);

  // Of a register of entries from `first`: how many earlier ones are as high, and later ones
  // higher.
  static MXM_FN Ints places_from(const E* keys, int64_t count, int64_t first) {
    const Pack own = load_pack(keys + first);
    Ints before{}, after{}, lane = numbered<Ints>();
    int64_t j = 0;
    for (; j < first; j += 2) {
      before = counted(before, own <= keys[j]), after = counted(after, own <= keys[j + 1]);
    }
    for (const int64_t end = std::min(first + kWidth, count); j < end; ++j, lane -= 1) {
      after = counted(after, own < keys[j]);
      before = counted(before, (own == keys[j]) & (lane > 0));
    }
    for (; j + 1 < count; j += 2) {
      before = counted(before, own < keys[j]), after = counted(after, own < keys[j + 1]);
    }
    return before + (j < count ? counted(after, own < keys[j]) : after);
  }

  static MXM_FN Ints counted(Ints count, Ints holds) {
    return MXM_AVX512 ? (holds ? count + 1 : count) : count - holds;
  }

  static void sort_few(Entries x, int64_t count) {
    Int places[kFew], positions[kFew];
    E keys[kFew];
    for (int64_t first = 0; first < count; first += kWidth) {
      store_bytes(keys + first, load_pack(x.keys + first));
      store_bytes(positions + first, load_bytes<Ints>(x.positions + first));
      store_bytes(places + first, places_from(x.keys, count, first));
    }
    for (int64_t i = 0; i < count; ++i) {
      x.keys[places[i]] = keys[i], x.positions[places[i]] = positions[i];
    }
  }

  // Moves those above `pivot`, and with `ties` those equal to it, before the others. Both parts
  // keep their order. Returns the size of the first.
  static int64_t split(Entries x, int64_t count, E pivot, bool ties, Entries spare) {
    const Pack next_keys = load_pack(x.keys + count);
    const Ints next_positions = load_bytes<Ints>(x.positions + count);
    int64_t high = 0, low = 0;
    for (int64_t i = 0; i < count; i += kWidth) {
      const Pack keys = load_pack(x.keys + i);
      const Ints positions = load_bytes<Ints>(x.positions + i);
      const unsigned inside = count - i < kWidth ? (1U << (count - i)) - 1 : kAll;
      const unsigned up = (ties ? lane_bits(keys >= pivot) : lane_bits(keys > pivot)) & inside;
      store_lanes(x.keys + high, keys, up);
      store_lanes(spare.keys + low, keys, up ^ inside);
      high += store_lanes(x.positions + high, positions, up);
      low += store_lanes(spare.positions + low, positions, up ^ inside);
    }
    for (int64_t i = 0; i < low; i += kWidth) {
      store_bytes(x.keys + high + i, load_pack(spare.keys + i));
      store_bytes(x.positions + high + i, load_bytes<Ints>(spare.positions + i));
    }
    store_bytes(x.keys + count, next_keys), store_bytes(x.positions + count, next_positions);
    return high;
  }

  static MXM_FN E median(E a, E b, E c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
  }

  // A quicksort that settles only the places from `first` to `end`, and leaves every other entry on
  // the right side of them. After too many uneven splits it takes the true median, so no input is
  // quadratic.
  static void settle(Entries x, int64_t count, int64_t first, int64_t end, Entries spare,
                     int uneven = 0) {
    while (first < count && end > 0 && count > 1) {
      if (count <= kFew) return sort_few(x, count);
      const int64_t step = count / 9;
      const auto third = [&](int64_t k) {
        const E* some = x.keys + step / 2 + 3 * k * step;
        return median(some[0], some[step], some[2 * step]);
      };
      E pivot = median(third(0), third(1), third(2));
      if (uneven > 4) {
        std::copy_n(x.keys, count, spare.keys);
        std::nth_element(spare.keys, spare.keys + count / 2, spare.keys + count);
        pivot = spare.keys[count / 2];
      }
      int64_t high = split(x, count, pivot, false, spare), done = high;
      // Entries that equal the pivot may be many, and are in order once they are together.
      if (high <= count / 8 && high < end) {
        done += std::max<int64_t>(1, split(x + high, count - high, pivot, true, spare));
      }
      uneven += std::max(high, count - done) > count - count / 8;
      settle(x, high, first, end, spare, uneven);
      x = x + done, count -= done, first -= done, end -= done;
    }
  }

  // ---- A register of rows. ----

  template <int kHalf, size_t... kLane>
  static MXM_FN Pack zip(Pack a, Pack b, std::index_sequence<kLane...> /*lanes*/) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, (kHalf * kWidth + kLane) / 2 + kLane % 2 * kWidth...);
#else
    return __builtin_shuffle(a, b, Ints{(kHalf * kWidth + kLane) / 2 + kLane % 2 * kWidth...});
#endif
  }

  static MXM_FN void transpose(Pack (&x)[kWidth]) {
#pragma GCC unroll 4
    for (int64_t round = 1; round < kWidth; round *= 2) {
      Pack y[kWidth];
#pragma GCC unroll 8
      for (int64_t i = 0; i < kWidth / 2; ++i) {
        y[2 * i] = zip<0>(x[i], x[i + kWidth / 2], std::make_index_sequence<kWidth>());
        y[2 * i + 1] = zip<1>(x[i], x[i + kWidth / 2], std::make_index_sequence<kWidth>());
      }
#pragma GCC unroll 16
      for (int64_t i = 0; i < kWidth; ++i) x[i] = y[i];
    }
  }

  // Entries that sink through the places together, which saves loading and storing those.
  static constexpr int64_t kSinking = 4;

  // An insertion sort in each lane, which keeps `count` places and takes no branch on the data.
  // `columns` has room up to a multiple of kSinking. As many bytes are fetched from each of
  // `ahead`.
  static void insert(Pack* columns, int64_t length, int64_t count, Pack* keys, Ints* positions,
                     std::array<const char*, 2> ahead) {
    // An empty place is NaN, which everything displaces.
    for (int64_t place = 0; place < count; ++place) {
      keys[place] = splat(E(kNaN)), positions[place] = Ints{};
    }
    for (int64_t c = length; c % kSinking; ++c) columns[c] = splat(-E(kInf));
    for (int64_t c = 0; c < length; c += kSinking) {
#pragma GCC unroll 4
      for (int64_t at = 0; at < kSinking * kBytes; at += 64) {
        __builtin_prefetch(ahead[0] + c * kBytes + at, 0, 2);
        __builtin_prefetch(ahead[1] + c * kBytes + at, 0, 2);
      }
      Pack own[kSinking], key[kSinking];
      Ints position[kSinking];
#pragma GCC unroll 4
      for (int64_t i = 0; i < kSinking; ++i) {
        own[i] = key[i] = columns[c + i], position[i] = Ints{} + Int(std::min(c + i, length - 1));
      }
      for (int64_t place = 0, end = std::min(count, c + kSinking); place < end; ++place) {
        Pack held = keys[place];
        Ints holder = positions[place];
#pragma GCC unroll 4
        for (int64_t i = 0; i < kSinking; ++i) {
          // Testing the newcomer, not what it has displaced, keeps ties in order.
          const Ints stays = own[i] <= held;
#if MXM_AVX512
          const Pack sinking = stays ? key[i] : held;
          const Ints sinker = stays ? position[i] : holder;
          held = stays ? held : key[i], holder = stays ? holder : position[i];
          key[i] = sinking, position[i] = sinker;
#else
          // Without mask registers, choosing is slow.
          const Pack sinking = min_pack(key[i], held);
          const Ints change = ~stays & (holder ^ position[i]);
          held = max_pack(held, key[i]), key[i] = sinking;
          holder ^= change, position[i] ^= change;
#endif
        }
        keys[place] = held, positions[place] = holder;
      }
    }
  }
};

}  // namespace mxm::MXM_ISA

#endif  // MXM_PLACES_H_
