// The state and the value of a metric that scores groups of samples apart: each column for
// `multioutput`, each leading entry for `samplewise`. A group has the metric's usual state and
// value. cpu/mxm_parts.h decides which samples are in it.
#ifndef MXM_GROUPS_H_
#define MXM_GROUPS_H_

#include "mxm_definition.h"

namespace mxm {

// Turns the metric's usual plan into one for its groups.
void lay_out_groups(const Definition& definition, StatePlan& plan);

// Makes a batch's result of those of its parts, which come by rising entry.
class Collector {
 public:
  // `out` has been cleared for `plan`.
  Collector(const Definition& definition, const StatePlan& plan, const Geometry& geometry,
            Partial& out);

  void add(const Place& place, const Partial& scored);
  // Call it after the last part.
  void flush();

 private:
  const Definition& definition_;
  const StatePlan& plan_;
  const bool single_rows_;
  const int64_t columns_;
  Partial& out_;
  // The states of a few entries from `first_` on, whose values are then worked out together.
  std::unique_ptr<StatePlan> block_plan_;
  Partial block_;
  std::vector<double> weights_;
  int64_t first_ = 0;
};

// As Formulas::value, but with NaN wherever samples are lacking or a prediction was NaN.
std::vector<Value> grouped_value(const Definition& definition, const StatePlan& plan,
                                 const State& state);
void warn_of_entries(const Definition& definition, const State& state, const std::string& name);

// Whether a state from outside has as many kept samples for each group as that group counts.
bool adds_up(const StatePlan& plan, const State& state);

}  // namespace mxm

#endif  // MXM_GROUPS_H_
