// Scores any choice of rows for one metric and one model, with the loops that an update runs.
#ifndef MXM_SCORER_H_
#define MXM_SCORER_H_

#include "mxm_columns.h"
#include "mxm_prepare.h"
#include "mxm_score.h"

namespace mxm {

// What is resampled as a whole: rows or, if there are `lengths`, queries.
struct Units {
  RowList rows;                  // Those of one query follow one another.
  std::vector<int64_t> lengths;  // They rise, so that equally long queries make a batch.

  [[nodiscard]] int64_t count() const { return int64_t((lengths.empty() ? rows : lengths).size()); }
};

class Scorer {
 public:
  // With `has_queries`, each input has one number for each row.
  Scorer(const Definition& given, const Batch& all, bool has_queries);

  // The most rows that the inputs can be cut into. 1 if their first dimension is not the samples'.
  [[nodiscard]] int64_t most_rows() const;
  void cut_into(int64_t rows) { rows_ = rows; }

  // The state of all rows, without a copy of them. These two refuse bad data.
  State whole();
  State state_of(const Units& units, bool is_first_look);
  // What `count` units add to a state: rows, or queries of `length` rows. It lasts until the
  // thread scores anything else.
  Partial& part(const int64_t* rows, int64_t count, int64_t length, bool is_large);

  // Sets the per_batch slots, as if the state were of a single batch.
  void finish(State& state) const;
  // As mxm_result.
  Value result(State state, const Value& name);

  [[nodiscard]] const Definition& definition() const { return claims_[0].accumulator->definition; }
  [[nodiscard]] const StatePlan& plan() const { return *claims_[0].ticket.plan; }
  // The samples that a row has, unless some are left out.
  [[nodiscard]] int64_t row_size() const { return geometry_.samples / geometry_.steps / rows_; }

 private:
  void spell_out_first_class();
  void line_up(int64_t count, int64_t length);
  void gather(const int64_t* rows, int64_t count, int64_t length);
  void plan_for(Geometry& geometry);
  void check(Fault fault, const int64_t* rows, int64_t length) const;

  const Definition given_;
  Batch all_, chosen_;
  std::vector<double> both_classes_;
  // `classes` is applied once, as what it makes of a prediction depends on the others.
  std::unique_ptr<Prepared> prepared_;
  Geometry geometry_{};  // Of all rows, if there are no queries.
  int64_t rows_ = 1, length_ = -1, count_ = 0;
  bool looks_for_one_hot_ = false;
  std::vector<std::vector<char>> buffers_;
  std::vector<Claim> claims_;
};

}  // namespace mxm

#endif  // MXM_SCORER_H_
