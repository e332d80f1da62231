// Ranking a row. A team sorts positions in shared memory: those of a short row, the few that can
// have the first places of a long one, or else one tile of it after another. All threads of the
// block take part, and wait for the team with the most to do.

namespace mxm {

// The positions that a team has room for, for each of its threads.
constexpr int kPlaces = 16;
__shared__ int shared_places[kPlaces * kThreads];
__shared__ int shared_found[kThreads];

MXM_FN int most_in_block(int x) {
  x = reduce(x, kThreads, [](int a, int b) { return a > b ? a : b; });
  return int(broadcast(x, kThreads));
}

MXM_FN int power_of_two(int least) {
  int size = 1;
  while (size < least) size *= 2;
  return size;
}

// A team's room. Place j belongs to the thread j % lanes, and so has that thread's bank.
struct Places {
  int lane, lanes;

  MXM_FN int size() const { return kPlaces * lanes; }
  // A tile has a quarter each for its order, its counts and the ranks of two inputs.
  MXM_FN int tile() const { return size() / 4; }
  MXM_FN int& operator[](int j) const {
    const int own = j & (lanes - 1);
    return shared_places[(j - own) * (kThreads / lanes) + (threadIdx.x - lane) + own];
  }
  MXM_FN bool can_select(int wanted, int length) const {
    return length <= size() || wanted <= size() / 2;
  }
};

template <class E>
class Ranking {
 public:
  // Rows are `length` long. `count` is that, or 0 for a row that is left out.
  MXM_FN Ranking(Places places, const E* row, Int64 stride, int count, int length)
      : places_(places), row_(row), stride_(stride), count_(count), length_(length) {}

  // Puts the positions of the best `wanted` entries in the first places, in order.
  MXM_FN void select(int wanted) const {
    const int lane = places_.lane, lanes = places_.lanes, room = places_.size();
    const int groups = power_of_two(2 * wanted > lanes ? 2 * wanted : lanes);
    if (length_ <= room && length_ <= 2 * groups) return sort_from(0, power_of_two(length_));

    // The best of each group give a bar that few entries pass, in whatever order they come.
    for (int group = lane; group < groups; group += lanes) {
      Entry best = entry(kNone);
      each(group, groups, [&](Entry x) { best = precedes(x, best) ? x : best; });
      places_[group] = best.position;
    }
    sort(groups);
    int& found = shared_found[threadIdx.x - lane];
    // If too many pass, those that had room raise the bar.
    for (int most = room + 1; most > room;) {
      const Entry bar = entry(places_[wanted - 1]);
      if (lane == 0) found = 0;
      __syncthreads();  // All know the bar.
      each(lane, lanes, [&](Entry x) {
        const int place = precedes(bar, x) ? room : atomicAdd(&found, 1);
        if (place < room) places_[place] = x.position;
      });
      __syncthreads();  // All that pass are listed.
      const int listed = found;
      most = most_in_block(listed);
      const int size = power_of_two(most < room ? most : room);
      for (int j = listed + lane; j < size; j += lanes) places_[j] = kNone;
      sort(size);
    }
  }

  // Puts the rank of the entry `first + j` in the place `to + j`, for a tile of them.
  MXM_FN void rank_tile(int first, int to) const {
    const int lane = places_.lane, lanes = places_.lanes, tile = places_.tile();
    for (int j = lane; j < tile; j += lanes) places_[tile + j] = 0;
    sort_from(first, tile);
    // Each entry of the row is counted at the best of the tile that it comes before.
    each(lane, lanes, [&](Entry x) {
      int j = 0;
#pragma unroll 1
      for (int step = tile / 2; step > 0; step /= 2) {
        if (!precedes(x, entry(places_[j + step - 1]))) j += step;
      }
      if (precedes(x, entry(places_[j]))) atomicAdd(&places_[tile + j], 1);
    });
    __syncthreads();  // The whole row is counted.
    for (int j = lane, rank = 0, summed = 0; j < tile && places_[j] != kNone; j += lanes) {
      while (summed <= j) rank += places_[tile + summed++];
      places_[to + places_[j] - first] = rank;
    }
    __syncthreads();  // The tile has its ranks.
  }

 private:
  typedef decltype(widen(E())) Score;
  typedef Best<Score> Entry;
  // The position of no entry, which comes after all.
  static constexpr int kNone = 0x7fffffff;

  static MXM_FN bool precedes(Entry a, Entry b) {
    return comes_before(a.score, a.position, b.score, b.position);
  }

  // A NaN, which spoils the value anyway, counts as the lowest score, so that the order is total.
  MXM_FN Entry entry(int at) const {
    const auto lowest = Score(-kInf);
    if (at >= count_) return {lowest, kNone};
    return {fmax(load(row_ + at * stride_), lowest), at};
  }

  // Visits every `step`th entry, with several loads in flight.
  template <class Visit>
  MXM_FN void each(int first, int step, const Visit& visit) const {
    constexpr int kDepth = 8;
#pragma unroll 1
    for (; first < count_; first += kDepth * step) {
      Entry entries[kDepth];
#pragma unroll
      for (int d = 0; d < kDepth; ++d) entries[d] = entry(first + d * step);
#pragma unroll
      for (int d = 0; d < kDepth; ++d) {
        if (entries[d].position != kNone) visit(entries[d]);
      }
    }
  }

  MXM_FN void sort_from(int first, int size) const {
    for (int j = places_.lane; j < size; j += places_.lanes) {
      places_[j] = first + j < count_ ? first + j : kNone;
    }
    sort(size);
  }

  // Batcher's bitonic network, on a power of two of places.
  MXM_FN void sort(int size) const {
    __syncthreads();  // The places are filled.
    for (int run = 2; run <= size; run *= 2) {
      for (int gap = run / 2; gap > 0; gap /= 2) {
#pragma unroll 1
        for (int pair = places_.lane; pair < size / 2; pair += places_.lanes) {
          const int j = 2 * pair - (pair & (gap - 1));
          const int a = places_[j], b = places_[j + gap];
          if (precedes(entry(b), entry(a)) == ((j & run) == 0)) {
            places_[j] = b, places_[j + gap] = a;
          }
        }
        __syncthreads();  // The step is complete.
      }
    }
  }

  Places places_;
  const E* row_;
  Int64 stride_;
  int count_, length_;
};

}  // namespace mxm
