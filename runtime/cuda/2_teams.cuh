// Reductions across threads. A team is `lanes` neighbouring threads, a power of two up to a whole
// block. Every thread of the block takes part in every reduction, so the order is always the same.

namespace mxm {

constexpr int kWarp = 32;
constexpr int kThreads = 256;

// One value for each warp.
__shared__ double exchange[kThreads / kWarp][6];

struct Moments {
  double weight, mean_x, mean_y, xx, yy, xy;
};

// The highest score so far. Ties go to the lowest position.
template <class Number>
struct Best {
  Number score;
  int position;
};

template <class Number>
MXM_FN bool comes_before(Number x, int position, Number other, int other_position) {
  return (x > other) | ((x == other) & (position < other_position));
}

template <class Number>
MXM_FN Number from_below(Number x, int distance) {
  return __shfl_down_sync(0xffffffffu, x, distance);
}
template <class Number>
MXM_FN Best<Number> from_below(Best<Number> x, int distance) {
  return {from_below(x.score, distance), from_below(x.position, distance)};
}
MXM_FN Moments from_below(Moments m, int distance) {
  return {from_below(m.weight, distance), from_below(m.mean_x, distance),
          from_below(m.mean_y, distance), from_below(m.xx, distance),
          from_below(m.yy, distance),     from_below(m.xy, distance)};
}

// For what all threads work out at the start. The compiler would otherwise save a register by
// repeating the conversion from a double inside each loop.
template <class Number>
MXM_FN Number held(Number x) { return __shfl_sync(0xffffffffu, x, 0); }

// The team's first thread gets the result.
template <class Value, class Combine>
MXM_FN Value reduce(Value x, int lanes, Combine combine) {
#pragma unroll 1
  for (int distance = 1; distance < lanes && distance < kWarp; distance *= 2) {
    x = combine(x, from_below(x, distance));
  }
  if (lanes > kWarp) {
    const int warp = threadIdx.x / kWarp;
    if (threadIdx.x % kWarp == 0) memcpy(exchange[warp], &x, sizeof x);
    __syncthreads();  // Every warp has written.
    if ((threadIdx.x & (lanes - 1)) == 0) {
#pragma unroll 1
      for (int i = 1; i < lanes / kWarp; ++i) {
        Value other;
        memcpy(&other, exchange[warp + i], sizeof other);
        x = combine(x, other);
      }
    }
    __syncthreads();  // Every team has read.
  }
  return x;
}

// The value of the team's first thread, for all of the team.
MXM_FN double broadcast(double x, int lanes) {
  if (lanes <= kWarp) return __shfl_sync(0xffffffffu, x, 0, lanes);
  double* const box = exchange[threadIdx.x / lanes];
  if ((threadIdx.x & (lanes - 1)) == 0) *box = x;
  __syncthreads();  // The first thread has written.
  x = *box;
  __syncthreads();  // All have read.
  return x;
}

// How a slot or a column combines its values. A binned slot has several cells.
enum Kind { kSum, kMax, kMin, kMoments, kBinned, kPerBatch };

struct Combine {
  Kind kind;
  MXM_FN double nothing() const { return kind == kMax ? -kInf : kind == kMin ? kInf : 0.0; }
  MXM_FN double operator()(double a, double b) const {
    return kind == kMax ? maximum(a, b) : kind == kMin ? minimum(a, b) : a + b;
  }
};

// Chan, Golub and LeVeque's update, which stays accurate for data far from zero.
struct Merge {
  MXM_FN Moments operator()(Moments a, Moments b) const {
    if (b.weight == 0) return a;
    const double weight = a.weight + b.weight, share = b.weight / weight, cross = a.weight * share;
    const double dx = b.mean_x - a.mean_x, dy = b.mean_y - a.mean_y;
    return {weight,
            a.mean_x + dx * share,
            a.mean_y + dy * share,
            a.xx + (b.xx + dx * cross * dx),
            a.yy + (b.yy + dy * cross * dy),
            a.xy + (b.xy + dx * cross * dy)};
  }
};

// Across the grid. Each block publishes its part of a number, and the last to finish gathers them.
// These run a few times a launch, so they are calls, which keeps the build short.

constexpr int kMaxBlocks = 1024;

MXM_CALL void publish(Kind kind, double x, double* parts) {
  x = reduce(x, kThreads, Combine{kind});
  if (threadIdx.x == 0) parts[blockIdx.x] = x;
}

MXM_CALL void publish_count(unsigned count, double* parts) {
  count = reduce(count, kThreads, [](unsigned a, unsigned b) { return a + b; });
  if (threadIdx.x == 0) parts[blockIdx.x] = count;
}

MXM_CALL double gather(Kind kind, const volatile double* parts) {
  const Combine combine{kind};
  double x = combine.nothing();
  for (int block = threadIdx.x; block < gridDim.x; block += kThreads) x = combine(x, parts[block]);
  return reduce(x, kThreads, combine);
}

MXM_FN void store_moments(Moments m, double* to) {
  to[0] = m.weight, to[1] = m.mean_x, to[2] = m.mean_y, to[3] = m.xx, to[4] = m.yy, to[5] = m.xy;
}

MXM_FN Moments load_moments(const volatile double* from) {
  return {from[0], from[1], from[2], from[3], from[4], from[5]};
}

MXM_CALL void publish_moments(Moments m, double* parts) {
  m = reduce(m, kThreads, Merge());
  if (threadIdx.x == 0) store_moments(m, parts + 6 * blockIdx.x);
}

MXM_CALL Moments gather_moments(const volatile double* parts) {
  Moments m = {};
#pragma unroll 1
  for (int block = threadIdx.x; block < gridDim.x; block += kThreads) {
    m = Merge()(m, load_moments(parts + 6 * block));
  }
  return reduce(m, kThreads, Merge());
}

// True in one block, which then sees all that the others wrote. It leaves `ticket` at 0.
MXM_FN bool is_last_block(unsigned* ticket) {
  __threadfence();
  __syncthreads();  // The whole block has written.
  const bool last = threadIdx.x == 0 && atomicInc(ticket, gridDim.x - 1) == gridDim.x - 1;
  __threadfence();
  return __syncthreads_or(last);
}

}  // namespace mxm
