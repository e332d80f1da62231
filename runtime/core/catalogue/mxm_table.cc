#include "mxm_table.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <type_traits>

#include "mxm_error.h"

namespace mxm {
namespace {

template <class Visit>
void each_cell(const Table& table, Visit visit) {
  for (int64_t r = 0; r < table.rows; ++r) {
    for (int64_t c = 0; c < table.cols; ++c) visit(r, c);
  }
}

template <class Function, class... Tables>
Table map(Function function, const Tables&... args) {
  Table out(std::max({args.rows...}), std::max({args.cols...}), 0.0);
  double* next = out.cells.data();
  each_cell(out, [&](int64_t r, int64_t c) { *next++ = function(args.at(r, c)...); });
  return out;
}

template <class Function>
TableOperator each(Function function) {
  return [function](const Table* const* args, bool) {
    if constexpr (std::is_invocable_v<Function, double>) {
      return map(function, *args[0]);
    } else if constexpr (std::is_invocable_v<Function, double, double>) {
      return map(function, *args[0], *args[1]);
    } else {
      return map(function, *args[0], *args[1], *args[2]);
    }
  };
}

template <class Function>
TableOperator reduction(double nothing, Function combine) {
  return [=](const Table* const* args, bool down) {
    const Table& x = *args[0];
    Table out(down ? 1 : x.rows, down ? x.cols : 1, nothing);
    each_cell(x, [&](int64_t r, int64_t c) { out.at(r, c) = combine(out.at(r, c), x.at(r, c)); });
    return out;
  };
}

Table cumsum(const Table* const* args, bool down) {
  Table out = *args[0];
  each_cell(out, [&](int64_t r, int64_t c) {
    if (down ? r : c) out.at(r, c) += out.at(r - down, c - !down);
  });
  return out;
}

Table flip(const Table* const* args, bool down) {
  const Table& x = *args[0];
  Table out(x.rows, x.cols, 0.0);
  each_cell(x, [&](int64_t r, int64_t c) {
    out.at(r, c) = down ? x.at(x.rows - 1 - r, c) : x.at(r, x.cols - 1 - c);
  });
  return out;
}

}  // namespace

const TableOperator& table_operator(const std::string& name) {
  // Never freed, as a metric may be read while the process exits.
  static const auto& operators = *new std::map<std::string, TableOperator>{
      {"negative", each([](double x) { return -x; })},
      {"abs", each([](double x) { return std::fabs(x); })},
      {"square", each([](double x) { return x * x; })},
      {"sqrt", each([](double x) { return std::sqrt(x); })},
      {"exp", each([](double x) { return std::exp(x); })},
      {"log", each([](double x) { return std::log(x); })},
      {"log1p", each([](double x) { return std::log1p(x); })},
      {"tanh", each([](double x) { return std::tanh(x); })},
      {"floor", each([](double x) { return std::floor(x); })},
      {"add", each(std::plus<double>())},
      {"subtract", each(std::minus<double>())},
      {"multiply", each(std::multiplies<double>())},
      {"divide", each(std::divides<double>())},
      {"power", each([](double x, double y) { return std::pow(x, y); })},
      {"maximum", each(larger)},
      {"minimum", each(smaller)},
      {"less", each(std::less<double>())},
      {"less_equal", each(std::less_equal<double>())},
      {"greater", each(std::greater<double>())},
      {"greater_equal", each(std::greater_equal<double>())},
      {"equal", each(std::equal_to<double>())},
      {"not_equal", each(std::not_equal_to<double>())},
      {"and", each([](double x, double y) { return x != 0 && y != 0; })},
      {"or", each([](double x, double y) { return x != 0 || y != 0; })},
      {"not", each([](double x) { return x == 0; })},
      {"indicator", each([](double x) { return x; })},
      {"where", each([](double holds, double x, double y) { return holds != 0 ? x : y; })},
      {"sum", reduction(0, std::plus<double>())},
      {"max", reduction(-kInf, larger)},
      {"min", reduction(kInf, smaller)},
      {"cumsum", cumsum},
      {"flip", flip},
  };
  const auto found = operators.find(name);
  if (found == operators.end()) refuse("this release of mxmetrics has no operator ", name);
  return found->second;
}

}  // namespace mxm
