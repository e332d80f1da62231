// The number type of values: a two-dimensional array that broadcasts. Rows are the class axis and
// columns a declared one.
#ifndef MXM_TABLE_H_
#define MXM_TABLE_H_

#include <functional>
#include <string>
#include <vector>

#include "mxm_kernel.h"

namespace mxm {

struct Table {
  Table() = default;
  Table(int64_t r, int64_t c, double fill) : rows(r), cols(c), cells(r * c, fill) {}
  Table(int64_t r, int64_t c, const double* data) : rows(r), cols(c), cells(data, data + r * c) {}
  explicit Table(double x) : Table(1, 1, x) {}

  int64_t index(int64_t r, int64_t c) const {
    return (rows > 1 ? r * cols : 0) + (cols > 1 ? c : 0);
  }
  double at(int64_t r, int64_t c) const { return cells[index(r, c)]; }
  double& at(int64_t r, int64_t c) { return cells[index(r, c)]; }

  int64_t rows = 0, cols = 0;
  std::vector<double> cells;
};

// `down` says whether one that works along an axis works along the class axis.
using TableOperator = std::function<Table(const Table* const* arguments, bool down)>;

// By its name in the IR. Refuses one that it does not know.
const TableOperator& table_operator(const std::string& name);

}  // namespace mxm

#endif  // MXM_TABLE_H_
