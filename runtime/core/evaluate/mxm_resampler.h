// The value of a metric on a bootstrap replicate, which says how often each unit was drawn. What a
// unit adds to the state is worked out once, so a replicate reads no input and runs no kernel.
#ifndef MXM_RESAMPLER_H_
#define MXM_RESAMPLER_H_

#include "mxm_drawn.h"
#include "mxm_scorer.h"

namespace mxm {

// Draws as many units as `counts` has places. It depends on nothing but its arguments.
void draw(uint64_t seed, uint64_t replicate, Counts& counts);

class Resampler {
 public:
  // `all` is the state of `units`, which must outlive it, as must `scorer`.
  Resampler(Scorer& scorer, const Units& units, const State& all);

  // Takes the terms of one more unit. False once it has them all.
  bool collect();
  // The numbers of all outputs, in a row. Several threads may call it.
  [[nodiscard]] std::vector<double> value(const Counts& counts) const;

 private:
  // What the units add to one cell, or to the cells of one `moments`.
  struct Terms {
    int64_t cell;
    SlotKind kind;
    std::vector<uint32_t> units;
    std::vector<double> amounts;

    void add_to(double* state, const uint8_t* counts) const;
  };

  void note(int64_t cell, SlotKind kind, const double* amounts);
  void note_slots(const StatePlan& plan, int64_t start, const double* cells, bool is_journaled);

  Scorer& scorer_;
  const Units& units_;
  const StatePlan& plan_;
  int64_t done_ = 0, rows_done_ = 0;
  std::vector<Terms> terms_;
  std::vector<int32_t> terms_of_;  // For each cell, its place among them, or -1.
  KeptPool kept_;
};

// Refuses a metric whose value has another shape in each replicate, as an exact curve does.
void check_fixed_shape(const Scorer& scorer, size_t numbers);

}  // namespace mxm

#endif  // MXM_RESAMPLER_H_
