// The built-in columns: argmax, rank and pick along the class axis. Each gives NaN for a row in
// which it read one, and reads the input where it lies, in its own type.
#ifndef MXM_ROWS_H_
#define MXM_ROWS_H_

#include "mxm_convert.h"

namespace mxm {
namespace MXM_ISA {

// `count` samples, from sample `first`, of an array of shape [outer, classes, inner].
struct Span {
  int64_t first, count, classes, inner;
  const double *label, *weight;
  double* out;
  const char* ahead = nullptr;  // If the array is a copy: where the next one will come from.
};

template <class S>
struct Packed {
  using E = decltype(value_of(S()));
  using Pack = decltype(splat(E()));
  using Mask = decltype(Pack() < Pack());
  using Int = std::decay_t<decltype(Mask()[0])>;
  static constexpr int kWidth = kLanesOf<E>;
  // Far enough ahead, in elements, to cover the latency of memory.
  static constexpr int kAhead = 4096 / sizeof(S);

  static MXM_FN Mask lanes() { return numbered<Mask>(); }

  // ---- Along one contiguous row of at least kWidth classes. ----

  static int64_t count_equal(const S* row, int64_t count, E target) {
    Mask found{};
    int64_t j = 0, tail = 0;
    for (; j + kWidth <= count; j += kWidth) found -= load_pack(row + j) == target;
    for (; j < count; ++j) tail += value_of(row[j]) == target;
    return sum_lanes(found) + tail;
  }

  // Counting the scores above and below the label's needs no branch on the label. If they are all
  // the others, the row has no tie and no NaN, and the first count is the rank.
  static MXM_FN double rank_along(const S* row, int64_t classes, int64_t label, E target) {
    const Pack bar = splat(target);
    Mask above{}, below{}, more_above{}, more_below{};
    int64_t j = 0;
    for (; j + 2 * kWidth <= classes; j += 2 * kWidth) {
      __builtin_prefetch(row + j + kAhead);
      if (kBytes == 64) __builtin_prefetch(row + j + kAhead + kWidth);
      const Pack a = load_pack(row + j), b = load_pack(row + j + kWidth);
      above = counted(above, compare<kLess>(bar, a)), below = counted(below, compare<kLess>(a, bar));
      more_above = counted(more_above, compare<kLess>(bar, b));
      more_below = counted(more_below, compare<kLess>(b, bar));
    }
    above += more_above, below += more_below;
    if (j + kWidth <= classes) {
      above -= load_pack(row + j) > bar;
      below -= load_pack(row + j) < bar;
      j += kWidth;
    }
    if (j < classes) {
      const Pack last = load_pack(row + classes - kWidth);
      const Mask unseen = lanes() >= Int(kWidth - (classes - j));
      above -= (last > bar) & unseen;
      below -= (last < bar) & unseen;
    }
    const int64_t rank = sum_lanes(above), others = classes - 1 - rank - sum_lanes(below);
    if (__builtin_expect(others == 0, 1)) return double(rank);
    const int64_t before = count_equal(row, label, target);
    const int64_t after = count_equal(row + label + 1, classes - label - 1, target);
    return before + after == others ? double(rank + before) : kNaN;
  }

  // Each lane notes the first group of four registers that holds its maximum, and only the earliest
  // of the best is searched. No branch waits for the data, so short rows overlap one another.
  static MXM_FN double argmax_along(const S* row, int64_t classes) {
    // Registers overlap in a row that is shorter than a group, and so does the last group.
    const int64_t group = std::min<int64_t>(4 * kWidth, classes), last = classes - group;
    const int64_t d_at = group - kWidth, c_at = std::min<int64_t>(2 * kWidth, d_at);
    const int64_t b_at = std::min<int64_t>(kWidth, d_at);
    Pack best = splat(-E(kInf));
    Mask nan{}, groups{}, number{};
    for (int64_t j = 0; j < classes; j += group, number += 1) {
      const S* const from = row + std::min(j, last);
#pragma GCC unroll 4
      for (int k = 0; k < 4 * kWidth; k += 64 / sizeof(S)) __builtin_prefetch(from + k + kAhead);
      const Pack a = load_pack(from), b = load_pack(from + b_at);
      const Pack c = load_pack(from + c_at), d = load_pack(from + d_at);
      nan |= unordered(a, b) | unordered(c, d);
      const Pack top = max_pack(max_pack(a, b), max_pack(c, d));
      groups = (Mask)choose(compare<kLess>(best, top), (Pack)number, (Pack)groups);
      best = max_pack(top, best);
    }
    if (lane_bits(nan)) return kNaN;
    const Pack highest = splat(max_lanes(best));
    int64_t first = last;
    for (unsigned bits = lane_bits(best == highest); bits; bits &= bits - 1) {
      first = std::min<int64_t>(first, groups[__builtin_ctz(bits)] * group);
    }
    // The last bit is there in case someone overwrites the row meanwhile.
    uint64_t found = uint64_t{1} << (group - 1);
#pragma GCC unroll 4
    for (const int64_t at : {int64_t{0}, b_at, c_at, d_at}) {
      found |= uint64_t(lane_bits(load_pack(row + first + at) == highest)) << at;
    }
    return double(first + __builtin_ctzll(found));
  }

  // ---- Across samples, for few classes or a class axis that is not last. ----

  static MXM_FN Flags<E> is_below(Mask a, Mask b) {
#if MXM_AVX512
    if constexpr (sizeof(E) == 4) return {_mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b)};
    else return {_mm512_cmplt_epi64_mask((__m512i)a, (__m512i)b)};
#else
    return {a < b};
#endif
  }

  // One class of `count` samples that lie `stride` apart; at most kWidth are read.
  static MXM_FN Pack gather(const S* from, int64_t stride, int64_t count) {
    if (count >= kWidth && stride == 1) return load_pack(from);
    Pack x{};
    if (count >= kWidth) {
#pragma GCC unroll 16
      for (int i = 0; i < kWidth; ++i) x[i] = value_of(from[i * stride]);
    } else {
      for (int i = 0; i < count; ++i) x[i] = value_of(from[i * stride]);
    }
    return x;
  }

  // Class by class over a run of samples, so that memory is read in long pieces. On entry `out`
  // holds the labels' scores, if `kRank`.
  template <bool kRank>
  static void across(const S* x, int64_t count, int64_t classes, int64_t sample_stride,
                     int64_t class_stride, const double* label, double* out,
                     const char* ahead = nullptr) {
    constexpr int kPacks = kRun / kWidth;
    Pack bar[kPacks];
    Mask result[kPacks], target[kPacks];
    unsigned nan[kPacks];
    const int64_t packs = (count + kWidth - 1) / kWidth;
    for (int64_t k = 0; k < packs; ++k) {
      bar[k] = splat(-E(kInf));
      result[k] = Mask{}, nan[k] = 0;
    }
    Int numbers[kRun];
    if (kRank) {
      E scores[kRun];
      std::fill_n(scores + (packs - 1) * kWidth, kWidth, E());
      std::fill_n(numbers + (packs - 1) * kWidth, kWidth, Int());
      convert(out, 1, count, scores);
      convert(label, 1, count, numbers);
      std::memcpy(bar, scores, packs * kBytes);
      std::memcpy(target, numbers, packs * kBytes);
    }
    if (!ahead) ahead = reinterpret_cast<const char*>(x + count * sample_stride);
    // A few classes at a time keep the results in registers.
    constexpr int64_t kGroup = 8;
    for (int64_t first = 0; first < classes; first += kGroup) {
      for (int64_t k = 0; k < packs; ++k) {
        Pack best = bar[k];
        Mask found = result[k], position = Mask{} + Int(first);
        Flags<E> wrong{};
        int64_t at = first * class_stride + k * kWidth * sample_stride;
        for (int64_t c = std::min(kGroup, classes - first); c > 0; --c, at += class_stride, position += 1) {
          __builtin_prefetch(ahead + at * sizeof(S), 0, 2);
          const Pack score = gather(x + at, sample_stride, count - k * kWidth);
          wrong = wrong || compare<kUnequal>(score, score);
          if (kRank) {
            const Flags<E> wins = compare<kLess>(best, score) ||
                                  (compare<kEqual>(best, score) && is_below(position, target[k]));
            found = counted(found, wins);
          } else {
            found = (Mask)choose(compare<kLess>(best, score), (Pack)position, (Pack)found);
            best = max_pack(score, best);
          }
        }
        bar[k] = best, result[k] = found, nan[k] |= lane_bits(wrong.bits);
      }
    }
    for (int64_t k = 0; k < packs; ++k) store_bytes(numbers + k * kWidth, result[k]);
    convert(numbers, 1, count, out);
    for (int64_t k = 0; k < packs; ++k) {
      for (unsigned bits = nan[k]; bits; bits &= bits - 1)
        out[k * kWidth + __builtin_ctz(bits)] = kNaN;
    }
  }

  static constexpr int64_t kRun = 512;
};

template <class S>
void pick(const S* x, const Span& span) {
  int64_t outer = span.first / span.inner, at = span.first % span.inner;
  for (int64_t i = 0; i < span.count; ++i) {
    span.out[i] =
        double(value_of(x[(outer * span.classes + int64_t(span.label[i])) * span.inner + at]));
    if (++at == span.inner) at = 0, ++outer;
  }
}

template <bool kRank, class S>
void search(const S* x, const Span& span) {
  using P = Packed<S>;
  const int64_t classes = span.classes, inner = span.inner;
  // In a loop of their own, these scattered reads wait for memory all at once.
  if (kRank) pick(x, span);
  if (inner == 1 && classes >= P::kWidth) {
    const S* row = x + span.first * classes;
    for (int64_t i = 0; i < span.count; ++i, row += classes) {
      if (span.weight[i] == 0) span.out[i] = 0;
      else if (kRank)
        span.out[i] =
            P::rank_along(row, classes, int64_t(span.label[i]), typename P::E(span.out[i]));
      else span.out[i] = P::argmax_along(row, classes);
    }
    return;
  }
  for (int64_t i = 0, run; i < span.count; i += run) {
    const int64_t outer = (span.first + i) / inner, at = (span.first + i) % inner;
    run = std::min(span.count - i, inner == 1 ? P::kRun : std::min(P::kRun, inner - at));
    P::template across<kRank>(x + outer * classes * inner + at, run, classes,
                              inner == 1 ? classes : 1, inner, span.label + i, span.out + i,
                              span.ahead);
  }
}

}  // namespace MXM_ISA
}  // namespace mxm

#endif  // MXM_ROWS_H_
