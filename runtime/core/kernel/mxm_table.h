// The number type of values: a small two-dimensional array that broadcasts. Rows are the class
// axis and columns a declared one. It runs once for each `get`, so it is built to compile quickly.
#ifndef MXM_TABLE_H_
#define MXM_TABLE_H_

#include "mxm_kernel.h"

#include <algorithm>
#include <cmath>
#include <vector>

#define MXM_TABLE_FN __attribute__((noinline)) inline

namespace mxm {
namespace table {

enum Dimension { kRows, kCols };

struct Table {
  int64_t rows, cols;
  std::vector<double> cells;

  MXM_TABLE_FN Table(int64_t r, int64_t c, double fill) : rows(r), cols(c), cells(r * c, fill) {}
  MXM_TABLE_FN explicit Table(double x) : Table(1, 1, x) {}
  MXM_TABLE_FN Table(const double* data, const Table& r, const Table& c)
      : rows(int64_t(r.cells[0])), cols(int64_t(c.cells[0])), cells(data, data + rows * cols) {}
  Table(const Table&) = default;
  Table(Table&&) = default;
  MXM_TABLE_FN ~Table() {}

  int64_t index(int64_t r, int64_t c) const {
    return (rows > 1 ? r * cols : 0) + (cols > 1 ? c : 0);
  }
  double at(int64_t r, int64_t c) const { return cells[index(r, c)]; }
  double& at(int64_t r, int64_t c) { return cells[index(r, c)]; }
};

inline double scalar(const Table& x) { return x.cells[0]; }
inline bool holds(const Table& x) { return scalar(x) != 0; }

template <class Function, class... Tables>
Table map(Function function, const Tables&... args) {
  Table out(std::max({args.rows...}), std::max({args.cols...}), 0);
  for (int64_t r = 0; r < out.rows; ++r) {
    for (int64_t c = 0; c < out.cols; ++c) out.at(r, c) = function(args.at(r, c)...);
  }
  return out;
}

#define MXM_UNARY(name, formula) \
  MXM_TABLE_FN Table name(const Table& a) { return map([](double x) { return formula; }, a); }
#define MXM_BINARY(name, formula)                            \
  MXM_TABLE_FN Table name(const Table& a, const Table& b) {  \
    return map([](double x, double y) { return formula; }, a, b); \
  }

MXM_UNARY(operator-, -x)
MXM_UNARY(operator!, x == 0)
MXM_UNARY(indicator, x)
MXM_UNARY(abs, std::fabs(x))
MXM_UNARY(square, x * x)
MXM_UNARY(sqrt, std::sqrt(x))
MXM_UNARY(exp, std::exp(x))
MXM_UNARY(log, std::log(x))
MXM_UNARY(log1p, std::log1p(x))
MXM_UNARY(floor, std::floor(x))
MXM_BINARY(operator+, x + y)
MXM_BINARY(operator-, x - y)
MXM_BINARY(operator*, x * y)
MXM_BINARY(operator/, x / y)
MXM_BINARY(operator<, x < y)
MXM_BINARY(operator<=, x <= y)
MXM_BINARY(operator>, x > y)
MXM_BINARY(operator>=, x >= y)
MXM_BINARY(operator==, x == y)
MXM_BINARY(operator!=, x != y)
MXM_BINARY(operator&&, x != 0 && y != 0)
MXM_BINARY(operator||, x != 0 || y != 0)
MXM_BINARY(power, std::pow(x, y))
MXM_BINARY(maximum, larger(x, y))
MXM_BINARY(minimum, smaller(x, y))

MXM_TABLE_FN Table where(const Table& condition, const Table& a, const Table& b) {
  return map([](double m, double x, double y) { return m != 0 ? x : y; }, condition, a, b);
}

template <class Function>
Table reduce(const Table& x, Dimension along, double nothing, Function combine) {
  Table out(along == kRows ? 1 : x.rows, along == kCols ? 1 : x.cols, nothing);
  for (int64_t r = 0; r < x.rows; ++r) {
    for (int64_t c = 0; c < x.cols; ++c) out.at(r, c) = combine(out.at(r, c), x.at(r, c));
  }
  return out;
}

MXM_TABLE_FN Table sum(const Table& x, Dimension along) {
  return reduce(x, along, 0, [](double a, double b) { return a + b; });
}
MXM_TABLE_FN Table max(const Table& x, Dimension along) { return reduce(x, along, -kInf, larger); }
MXM_TABLE_FN Table min(const Table& x, Dimension along) { return reduce(x, along, kInf, smaller); }

MXM_TABLE_FN Table cumsum(const Table& x, Dimension along) {
  Table out = x;
  const int64_t down = along == kRows, across = along == kCols;
  for (int64_t r = down; r < x.rows; ++r) {
    for (int64_t c = across; c < x.cols; ++c) out.at(r, c) += out.at(r - down, c - across);
  }
  return out;
}

MXM_TABLE_FN Table flip(const Table& x, Dimension along) {
  Table out = x;
  for (int64_t r = 0; r < x.rows; ++r) {
    for (int64_t c = 0; c < x.cols; ++c) {
      out.at(r, c) = along == kRows ? x.at(x.rows - 1 - r, c) : x.at(r, x.cols - 1 - c);
    }
  }
  return out;
}

MXM_TABLE_FN Table arange(const Table& size, Dimension along) {
  const auto count = int64_t(scalar(size));
  Table out(along == kRows ? count : 1, along == kCols ? count : 1, 0);
  for (int64_t i = 0; i < count; ++i) out.cells[i] = double(i);
  return out;
}

struct Reader {
  const Reading& reading;

  MXM_TABLE_FN Table classes() const { return Table(double(reading.classes)); }

  MXM_TABLE_FN Table state(int slot, int field) const {
    return Table(reading.cells + reading.offsets[slot] + field, Table(double(reading.rows[slot])),
                 Table(double(reading.cols[slot])));
  }

  MXM_TABLE_FN void emit(const char* name, int ndim, const Table& x) const {
    const int64_t first = ndim == 2 ? x.rows : x.rows * x.cols;
    reading.emit(reading.sink, {name, x.cells.data(), ndim, {first, ndim == 2 ? x.cols : 1}});
  }
};

}  // namespace table
}  // namespace mxm

#endif  // MXM_TABLE_H_
