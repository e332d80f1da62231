// The rows that an evaluation gives: one for each number of a metric's value, in each group.
#ifndef MXM_TABLE_H_
#define MXM_TABLE_H_

#include "mxm_definition.h"

namespace mxm {

class Table {
 public:
  struct Row {
    std::string metric;
    double group, samples, value;
    double low = kNaN, high = kNaN, undefined = 0;

    // From a value for each replicate. Those that are NaN are counted, and take no part.
    void set_interval(std::vector<double> values, double level);
  };

  // Adds a row like `first` for each number of `result`, which is as mxm_result gives it.
  void add(const Definition& definition, const Value& result, Row first);
  // As mxm_proceed gives it.
  [[nodiscard]] Value columns() const;

  std::vector<Row> rows;
};

}  // namespace mxm

#endif  // MXM_TABLE_H_
