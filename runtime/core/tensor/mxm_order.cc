// An entry is sorted as one word: the leading bits of its key, then its position. All of a float32
// fits. Of doubles, the few that tie in those bits are sorted again by the rest. A long line is
// first dealt into buckets that fit the cache, which threads then sort.
#include "mxm_order.h"

#include <cstring>
#include <numeric>
#include <utility>

#include "mxm_error.h"
#include "mxm_threads.h"

namespace mxm {
namespace {

using Word = uint64_t;

constexpr Word kSign = Word{1} << 63, kInfinity = Word{0x7ff} << 52;
constexpr Word kNaNKey = Word{0xfff8} << 48, kLeftOutKey = Word{0xfffc} << 48;
constexpr int kDigitBits = 11;
constexpr int64_t kFewWords = 24, kBlock = 512;
// With more buckets, the lines of memory that are being written no longer stay in the first cache.
constexpr int64_t kBucketWords = 1 << 13, kMostBuckets = 512, kMostChunks = 64;

int width_of(Word x) { return x ? 64 - __builtin_clzll(x) : 0; }

void insertion_sort(Word* words, int64_t count) {
  for (int64_t i = 1; i < count; ++i) {
    const Word own = words[i];
    int64_t to = i;
    for (; to > 0 && words[to - 1] > own; --to) words[to] = words[to - 1];
    words[to] = own;
  }
}

// Stable, by the `bits` of `(word >> shift) - base`, in two digits.
__attribute__((noinline)) void radix_sort(Word* words, Word* spare, int64_t count, int shift,
                                          Word base, int bits) {
  const int further = shift + bits / 2;
  const Word mask = (Word{1} << bits / 2) - 1, digits = Word{1} << (bits + 1) / 2;
  std::array<uint32_t, 1 << kDigitBits> low, high;
  std::fill_n(low.begin(), digits, 0), std::fill_n(high.begin(), digits, 0);
  base <<= shift;
  for (int64_t i = 0; i < count; ++i) {
    const Word own = words[i] - base;
    ++low[own >> shift & mask], ++high[own >> further];
  }
  for (uint32_t digit = 0, lows = 0, highs = 0; digit < digits; ++digit) {
    lows += std::exchange(low[digit], lows);
    highs += std::exchange(high[digit], highs);
  }
  for (int64_t i = 0; i < count; ++i) {
    const Word own = words[i] - base;
    spare[low[own >> shift & mask]++] = own;
  }
  for (int64_t i = 0; i < count; ++i) words[high[spare[i] >> further]++] = spare[i] + base;
}

// Calls `visit` with each run of words that agree from bit `shift` up, and its length.
template <class Visit>
void each_tie(Word* words, int64_t count, int shift, Visit visit) {
  for (int64_t first = 0, last = 0; first < count; first = last) {
    const Word own = words[first] >> shift;
    for (++last; last < count && words[last] >> shift == own;) ++last;
    visit(words + first, last - first);
  }
}

// The bits below `first_bit` must be in order already.
void sort_words(Word* words, Word* spare, int64_t count, int first_bit) {
  if (count <= kFewWords) return insertion_sort(words, count);
  Word least = words[0], most = least, differing = 0;
  for (int64_t i = 1; i < count; ++i) {
    least = std::min(least, words[i]), most = std::max(most, words[i]);
    differing |= words[i] ^ words[0];
  }
  if (differing >> first_bit == 0) return;
  first_bit += __builtin_ctzll(differing >> first_bit);
  // Enough leading bits to tell most words apart. Those that they do not get another round.
  const int wanted = std::min(width_of(count) + 5, 2 * kDigitBits) & ~1;
  int shift = std::max(first_bit, width_of(most - least) - wanted);
  const auto span = [&] { return width_of((most >> shift) - (least >> shift)); };
  shift += span() > wanted;
  radix_sort(words, spare, count, shift, least >> shift, span());
  if (shift == first_bit) return;
  each_tie(words, count, shift, [&](Word* tied, int64_t length) {
    if (length > 1) sort_words(tied, spare, length, first_bit);
  });
}

// Finds the bucket of a key in a table of equal cells, which a sample of the keys fills.
class Buckets {
 public:
  static constexpr int64_t kSamples = 8;  // For each bucket.

  explicit Buckets(std::vector<Word> sample) {
    std::sort(sample.begin(), sample.end());
    // Outliers would widen the cells.
    least_ = sample[kSamples];
    const Word span = sample[sample.size() - kSamples] - least_;
    shift_ = std::max(0, width_of(span) - 16);
    cells_.resize((span >> shift_) + 3);
    least_ -= Word{1} << shift_;  // One more cell on each side takes all other keys.
    Word before = 0;
    for (size_t i = kSamples; i < sample.size(); i += kSamples) {
      // A crowded cell, as of a frequent value, gets a bucket to itself.
      const Word own = cell_of(sample[i]);
      cells_[own + (own == std::exchange(before, own))] = 1;
    }
    std::partial_sum(cells_.begin(), cells_.end(), cells_.begin());
  }

  [[nodiscard]] int64_t count() const { return cells_.back() + 1; }
  // A copy of its fields, which a loop that stores words can keep in registers.
  [[nodiscard]] auto finder() const {
    return [cells = cells_.data(), last = cells_.size() - 1, least = least_,
            shift = shift_](Word key) {
      return cells[std::min<Word>((std::max(key, least) - least) >> shift, last)];
    };
  }

 private:
  [[nodiscard]] Word cell_of(Word key) const { return (key - least_) >> shift_; }

  Word least_;
  int shift_;
  std::vector<uint16_t> cells_;
};

class Sort {
 public:
  Sort(const Line& x, Direction direction, const Line* weight)
      : x_(x),
        weight_(weight),
        flip_(direction == Direction::kFalling ? kSign : 0),
        position_bits_(width_of(x.size)),
        positions_((Word{1} << position_bits_) - 1) {}

  // Numbers the runs of a line that is in order, as a bootstrap replicate's is. False if it is not.
  bool as_it_is(Word* words) const {
    constexpr int64_t kStep = 64;
    Word before = key_at(0), run = 0;
    for (int64_t first = 0; first < x_.size; first += kStep) {
      const int64_t last = std::min(first + kStep, x_.size);
      read_keys(first, last - first, words + first);
      for (int64_t i = first; i < last; ++i) {
        if (words[i] < before) return false;
        run += words[i] != before, before = words[i];
        words[i] = run << 32 | i;
      }
    }
    return true;
  }

  void at_once(Word* words) const {
    const Word all = read_keys(0, x_.size, words), leading = ~positions_;
    for (int64_t i = 0; i < x_.size; ++i) words[i] = (words[i] & leading) | i;
    finish(words, x_.size, all);
  }

  void in_buckets(Word* words) const {
    const Buckets buckets(sample(std::min(x_.size / kBucketWords, kMostBuckets)));
    const int64_t count = buckets.count();
    const int64_t chunks = std::min(x_.size / kTaskEntries, kMostChunks);
    const auto each_key = [&](int64_t chunk, auto visit) {
      std::array<Word, kBlock> keys;
      Word all = 0;
      const int64_t end = x_.size * (chunk + 1) / chunks;
      for (int64_t first = x_.size * chunk / chunks; first < end; first += kBlock) {
        const int64_t length = std::min(kBlock, end - first);
        all |= read_keys(first, length, keys.data());
        for (int64_t i = 0; i < length; ++i) visit(keys[i], first + i);
      }
      return all;
    };
    // For each chunk and bucket: how many words it has, and then where the next one goes.
    std::vector<uint32_t> next(chunks * count);
    std::vector<Word> seen(chunks);
    each_task(chunks, [&](int64_t chunk) {
      seen[chunk] = each_key(chunk, [own = &next[chunk * count], bucket_of = buckets.finder()](
                                        Word key, int64_t) { ++own[bucket_of(key)]; });
    });
    std::vector<uint32_t> starts(count + 1), runs(count + 1);
    for (int64_t b = 0; b < count; ++b) {
      uint32_t& end = starts[b + 1] = starts[b];
      for (int64_t chunk = 0; chunk < chunks; ++chunk)
        end += std::exchange(next[chunk * count + b], end);
    }
    each_task(chunks, [&](int64_t chunk) {
      each_key(chunk, [own = &next[chunk * count], bucket_of = buckets.finder(), words,
                       leading = ~positions_](Word key, int64_t position) {
        Word* const to = words + own[bucket_of(key)]++;
        *to = (key & leading) | position;
        __builtin_prefetch(to + 8, 1);  // The processor follows only a few streams by itself.
      });
    });
    const Word all = std::accumulate(seen.begin(), seen.end(), Word{0}, std::bit_or<>());
    each_task(count, [&](int64_t b) {
      runs[b + 1] = finish(words + starts[b], starts[b + 1] - starts[b], all);
    });
    std::partial_sum(runs.begin(), runs.end(), runs.begin());
    each_task(count, [&](int64_t b) {
      const Word earlier = Word{runs[b]} << 32;
      std::for_each(words + starts[b], words + starts[b + 1], [=](Word& own) { own += earlier; });
    });
  }

 private:
  // Orders as the number does. What was a float32 keeps its zeros in the low bits.
  static Word key_of(double x, Word flip) {
    Word bits = 0;
    std::memcpy(&bits, &x, sizeof bits);
    const Word size = bits & ~kSign, negative = -((bits ^ flip) >> 63);
    return size > kInfinity ? kNaNKey : ((size ^ negative) - negative) ^ kSign;
  }

  [[nodiscard]] Word key_at(int64_t i) const {
    return weight_ && (*weight_)[i] == 0 ? kLeftOutKey : key_of(x_[i], flip_);
  }

  // Returns the bits that any of them has.
  Word read_keys(int64_t first, int64_t count, Word* keys) const {
    Word all = 0;
    x_.typed([&, flip = flip_](auto x) {
      for (int64_t i = 0; i < count; ++i) all |= keys[i] = key_of(x(first + i), flip);
    });
    for (int64_t i = 0; weight_ && i < count; ++i) {
      keys[i] = (*weight_)[first + i] == 0 ? kLeftOutKey : keys[i];
    }
    return all;
  }

  [[nodiscard]] std::vector<Word> sample(int64_t buckets) const {
    std::vector<Word> keys(buckets * Buckets::kSamples);
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = key_at(scattered(int64_t(i), x_.size));
    return keys;
  }

  // Turns sorted words into places, with runs numbered from `run`. Returns the next number.
  Word number(Word* words, int64_t count, Word run) const {
    const Word positions = positions_;
    Word before = words[0];
    for (int64_t i = 0; i < count; ++i) {
      run += (words[i] ^ before) > positions;
      before = words[i];
      words[i] = run << 32 | (before & positions);
    }
    return run + 1;
  }

  // Sorts words and numbers their runs, whose count it returns. `all` is as from `read_keys`.
  Word finish(Word* words, int64_t count, Word all) const {
    if (count == 0) return 0;
    Room<Word> spare(count);
    sort_words(words, spare.data(), count, position_bits_);
    if ((all & positions_) == 0) return number(words, count, 0);
    Word runs = 0;
    each_tie(words, count, position_bits_, [&](Word* tied, int64_t length) {
      for (int64_t i = 0; length > 1 && i < length; ++i) {
        const Word position = tied[i] & positions_;
        tied[i] = key_at(int64_t(position)) << (64 - position_bits_) | position;
      }
      if (length > 1) sort_words(tied, spare.data(), length, position_bits_);
      runs = number(tied, length, runs);
    });
    return runs;
  }

  const Line& x_;
  const Line* weight_;
  Word flip_;
  int position_bits_;
  Word positions_;  // The mask of those bits.
};

}  // namespace

Order sorted(const Line& x, Direction direction, uint64_t* room, const Line* weight) {
  if (x.size >> 32) refuse("its formula sorts ", x.size, " entries, and the most is 4294967295");
  if (weight && x.size && weight->stride == 0 && (*weight)[0] != 0) weight = nullptr;
  const Sort sort(x, direction, weight);
  if (x.size < kBlock || !sort.as_it_is(room)) {
    x.size < 2 * kTaskEntries ? sort.at_once(room) : sort.in_buckets(room);
  }
  Order order{room, x.size};
  while (weight && order.size && (*weight)[order.position(order.size - 1)] == 0) --order.size;
  return order;
}

}  // namespace mxm
