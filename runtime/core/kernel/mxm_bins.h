// Adds to histograms, a register of cells and amounts at a time.
#ifndef MXM_BINS_H_
#define MXM_BINS_H_

#include "mxm_vec.h"

namespace mxm::MXM_ISA {

struct Additions {
  using Cells = int32_t __attribute__((vector_size(kBytes / 2)));
  Doubles amounts;
  Cells at;
};

// Each register is added a few steps after it was computed. Otherwise its many small additions wait
// for the formula, and fill the window in which the processor looks for other work.
class Backlog {
 public:
  static constexpr unsigned kLength = 8;

  // `ring` stands apart so that the rest stays in registers. With a journal, it takes them instead.
  MXM_FN Backlog(Additions* ring, double* cells, Entry* journal)
      : ring_(ring), cells_(cells), journal_(journal) {}

  MXM_FN void push(Vec cells, Vec amounts) {
    Additions& oldest = ring_[count_ % kLength];
    if (__builtin_expect(count_++ >= kLength, 1)) {
      journal_ = settle(oldest, cells_, journal_);
    }
    oldest = {amounts.v, __builtin_convertvector(cells.v, Additions::Cells)};
  }

  // Whether no lane has an amount in both. After one clash, slot k is not tried again, as the
  // outcome would follow no pattern.
  MXM_FN bool can_join(int k, Vec a, Vec b) {
    const uint64_t bit = uint64_t{1} << (k % 64);
    if (clashed_ & bit) return false;
    if (!any(a != 0.0 && b != 0.0)) return true;
    clashed_ |= bit;
    return false;
  }

  // Returns the journal's new end.
  MXM_FN Entry* drain() { return count_ ? drain(ring_, count_, cells_, journal_) : journal_; }

 private:
  static MXM_FN Entry* settle(const Additions& next, double* cells, Entry* journal) {
    if (__builtin_expect(journal != nullptr, 0)) {
#pragma GCC unroll 1
      for (int i = 0; i < kLanes; ++i) journal[i] = {next.at[i], next.amounts[i]};
      return journal + kLanes;
    }
#pragma GCC unroll 8
    for (int i = 0; i < kLanes; ++i) cells[next.at[i]] += next.amounts[i];
    return nullptr;
  }

  __attribute__((noinline)) static Entry* drain(const Additions* ring, unsigned count,
                                                double* cells, Entry* journal) {
    for (unsigned k = count - std::min(count, kLength); k < count; ++k) {
      journal = settle(ring[k % kLength], cells, journal);
    }
    return journal;
  }

  Additions* ring_;
  double* cells_;
  Entry* journal_;
  unsigned count_ = 0;
  uint64_t clashed_ = 0;
};

// The histograms that one register of samples goes to. Where no lane adds to two in a row, as with
// one for the positives and one for the negatives, a single addition for each lane serves both.
struct Bins {
  Backlog& backlog;
  const double* offsets;
  Vec cells = 0.0, amounts = 0.0;
  bool waiting = false;

  MXM_FN void add(int k, Vec cell, Vec x) {
    cell = cell + offsets[k];
    if (waiting && backlog.can_join(k, x, amounts)) {
      cells = where(x != 0.0, cell, cells), amounts = amounts + x;
    } else {
      finish();
      cells = cell, amounts = x, waiting = true;
    }
  }

  MXM_FN void finish() const {
    if (waiting) backlog.push(cells, amounts);
  }
};

}  // namespace mxm::MXM_ISA

#endif  // MXM_BINS_H_
