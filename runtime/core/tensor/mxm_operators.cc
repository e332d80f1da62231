#include "mxm_operators.h"

#include <cmath>
#include <map>
#include <numeric>
#include <type_traits>

#include "mxm_best.h"
#include "mxm_error.h"
#include "mxm_lines.h"
#include "mxm_network.h"
#include "mxm_threads.h"
#include "mxm_words.h"

namespace mxm {
namespace {

template <class Function, class At>
double call(const Function& function, At at) {
  if constexpr (std::is_invocable_v<Function, double>) {
    return function(at(0));
  } else if constexpr (std::is_invocable_v<Function, double, double>) {
    return function(at(0), at(1));
  } else {
    return function(at(0), at(1), at(2));
  }
}

// The compiler turns a loop of a fixed length over copies into SIMD instructions.
template <class Function>
void store_row(const Function& function, const Operand* operands, int64_t row, int64_t length,
               double* out) {
  const auto entry = [&](int k, int64_t i) {
    const Operand& own = operands[k];
    return static_cast<const double*>(own.data) + row * own.row_stride + (i & own.mask);
  };
  constexpr int kCount = std::is_invocable_v<Function, double>           ? 1
                         : std::is_invocable_v<Function, double, double> ? 2
                                                                         : 3;
  int64_t i = 0;
  for (; i + kPadding <= length; i += kPadding) {
    std::array<const double*, kCount> from{};
    for (int k = 0; k < kCount; ++k) from[k] = entry(k, i);
    std::array<double, kPadding> results;
    for (int j = 0; j < kPadding; ++j)
      results[j] = call(function, [&](int k) { return from[k][j]; });
    std::copy(results.begin(), results.end(), out + i);
  }
  for (; i < length; ++i) out[i] = call(function, [&](int k) { return *entry(k, i); });
}

using StoreRow = void (*)(const Operand* operands, int64_t row, int64_t length, double* out);

void run_rows(StoreRow store, const Operand* operands, const Results& results) {
  std::array<double, kPiece> terms;
  for (int64_t r = 0; r < results.rows; ++r) {
    double* const out = results.data + r * results.row_stride;
    store(operands, r, results.length, results.mode == Results::kStore ? out : terms.data());
    if (results.mode == Results::kAdd) {
      lanes().fold_into(Fold::kSum, terms.data(), results.length, out);
    } else if (results.mode == Results::kTotal) {
      *out += std::accumulate(terms.begin(), terms.begin() + results.length, 0.0);
    }
  }
}

template <class Function>
Operator each(Function given) {
  static const Function function = given;
  return {Loop{[](const Operand* operands, const Results& results) {
    run_rows([](auto... arguments) { store_row(function, arguments...); }, operands, results);
  }}};
}

using Lines = std::array<Line, 3>;
using Axes = std::array<Axis, 3>;

// Calls `visit` with the line of each argument along its own of `axes`, and with room for the
// result: the entries of `made`, or one.
Tensor each_line(const Tensors& args, const Axes& axes, std::optional<Dim> made,
                 const std::function<void(Lines&, double*)>& visit) {
  std::array<Dims, 4> rests;  // The last is the result's.
  Lines lines{};
  const int64_t length = made ? made->size : 1;
  int64_t longest = std::max<int64_t>(1, length);
  for (size_t k = 0; k < args.size(); ++k) {
    const Dim own = args[k]->dims[axes[k]];
    rests[k] = args[k]->dims.without(axes[k]);
    lines[k] = {args[k], 0, own.size, own.stride};
    longest = std::max(longest, own.size);
  }
  Dims layout = rests[3] = joined(rests[0], rests[1], rests[2]).packed(length);
  if (made) layout.add({made->axis, length, 1});
  Tensor out(layout, layout.size());
  // Threads share out the longest of the other axes. A tile of a program is one task.
  Dim cut{nullptr, 1, 0};
  for (const Dim& dim : rests[3]) cut = dim.size > cut.size ? dim : cut;
  const int64_t across = std::max<int64_t>(1, rests[3].size() / cut.size);
  each_range(cut.size, 4 * kTaskEntries / longest / across + 1, [&](int64_t first, int64_t last) {
    std::array<Dims, 4> parts = rests;
    std::array<int64_t, 4> starts{};
    for (size_t k = 0; k < parts.size(); ++k) {
      starts[k] = first * parts[k][cut.axis].stride;
      for (Dim& dim : parts[k]) dim.size = dim.axis == cut.axis ? last - first : dim.size;
    }
    each_entry(parts, [&, own = lines](const auto& offsets) mutable {
      for (size_t k = 0; k < own.size(); ++k) own[k].first = starts[k] + offsets[k];
      visit(own, out.cells() + starts[3] + offsets[3]);
    });
  });
  return out;
}

// Refuses arguments that are not equally long.
Dim line_of(const Tensors& args, Axis axis) {
  Dims line;
  for (const Tensor* arg : args) {
    if (arg->dims.has(axis)) line.add(arg->dims[axis]);
  }
  return line[axis];
}

// For arguments that share the axis. The result has it too if `keeps`.
template <class Visit>
Tensor lines_of(const Tensors& args, Axis axis, bool keeps, Visit visit) {
  const Dim line = line_of(args, axis);
  return each_line(args, {axis, axis, axis}, keeps ? std::optional(line) : std::nullopt,
                   [&](Lines& lines, double* out) {
                     for (Line& each : lines) each.size = line.size;
                     visit(lines, out);
                   });
}

template <Fold kFold>
Tensor scan(const Tensors& args, Axis axis, Axis /*other*/) {
  return lines_of(args, axis, true, [](const Lines& x, double* out) {
    x[0].typed([out, size = x[0].size](auto entry) {
      double running = identity(kFold);
      for (int64_t i = 0; i < size; ++i) out[i] = running = combine(kFold, running, entry(i));
    });
  });
}

// Bounds are as in Python, and NaN where they are left out.
Tensor sliced(const Tensor& x, Axis axis, double start, double stop, double step) {
  for (const double bound : {start, stop, step}) {
    if (std::isnan(bound) || (bound == std::floor(bound) && step != 0)) continue;
    refuse("a slice along ", *axis, " has ", show(step == 0 ? step : bound),
           step == 0 ? " as its step" : " as a position");
  }
  const Dim whole = x.dims[axis];
  const auto size = double(whole.size);
  step = std::isnan(step) ? 1 : std::clamp(step, -size - 1, size + 1);
  const double low = step < 0 ? -1 : 0, high = size + low;
  const auto place = [&](double bound, double otherwise) {
    return std::isnan(bound) ? otherwise : std::clamp(bound < 0 ? bound + size : bound, low, high);
  };
  start = place(start, step < 0 ? high : low);
  const double count =
      std::max(0.0, std::ceil((place(stop, step < 0 ? low : high) - start) / step));
  Dims layout = x.dims.without(axis);
  layout.add({axis, int64_t(count), whole.stride * int64_t(step)});
  return x.with(layout, count > 0 && x.dims.size() > 0 ? int64_t(start) * whole.stride : 0);
}

Tensor argmax_along(const Tensors& args, Axis axis, Axis /*other*/) {
  const Tensor& x = *args[0];
  // Predictions that already are class indices lack the axis.
  if (!x.dims.has(axis)) return x;
  const Dim line = x.dims[axis];
  if (line.stride == 0 && line.size > 1) {
    const Tensor first = sliced(x, axis, 0, 1, 1);
    return argmax_along({&first}, axis, axis);
  }
  if (line.size == 0) return lines_of(args, axis, false, [](auto&, double* out) { *out = kNaN; });
  const Dims rest = x.dims.without(axis);
  // Lines that lie side by side are searched together.
  const Dim* const beside = std::find_if(
      rest.begin(), rest.end(), [](const Dim& dim) { return dim.stride == 1 && dim.size > 1; });
  const Dim rows = beside != rest.end() ? *beside : rest.rank() ? rest.end()[-1] : rest[axis];
  Dims layout = rest.without(rows.axis).packed(rows.size);
  if (rest.rank()) layout.add({rows.axis, rows.size, 1});
  Tensor out(layout, rest.size());
  double* next = out.cells();
  each_entry<1>({rest.without(rows.axis)}, [&](auto at) {
    lanes().argmax({x.address(at[0]), x.floats, rows.size, rows.stride, line.size}, line.stride,
                   next);
    next += rows.size;
  });
  return out;
}

Tensor flatten(const Tensors& args, Axis axis, Axis other) {
  const Tensor& x = *args[0];
  const Dim outer = x.dims[axis], inner = x.dims[other];
  const int64_t length = outer.size * inner.size;
  if (outer.stride == inner.size * inner.stride) {
    return x.with(joined(x.dims.without(axis).without(other), Dims{{axis, length, inner.stride}}));
  }
  const Dims rest = x.dims.without(axis).without(other).packed(length);
  Tensor out(joined(rest, Dims{{axis, length, 1}}), x.dims.size());
  const Dims places = joined(rest, Dims{{axis, outer.size, inner.size}, {other, inner.size, 1}});
  each_entry<2>({x.dims, places}, [&](auto at) { out.cells()[at[1]] = x.at(at[0]); });
  return out;
}

Tensor prepend(const Tensors& args, Axis axis, Axis /*other*/) {
  const Dim made{axis, args[0]->dims[axis].size + 1, 1};
  return each_line(args, {axis}, made, [](const Lines& x, double* out) {
    *out++ = x[1][0];
    for (int64_t i = 0; i < x[0].size; ++i) out[i] = x[0][i];
  });
}

// An entry for each of the runs in the second argument. A third comes before them.
template <bool kSums>
Tensor of_runs(const Tensors& args, Axis axis, Axis made) {
  const int64_t length = line_of({args[0], args[1]}, axis).size, before = int64_t(args.size()) - 2;
  int64_t most = 0;
  each_entry<1>({args[1]->dims.without(axis)}, [&](auto at) {
    most = std::max(most, order_in({args[1], at[0], length, 1}).runs());
  });
  return each_line(args, {axis, axis}, Dim{made, before + most, 1}, [&](Lines& x, double* out) {
    if (before) *out++ = x[2][0];
    const Order order = order_in(x[1]);
    (kSums ? run_sums : run_keys)(x[0], order, out);
    const int64_t count = order.runs();
    std::fill(out + count, out + most, kSums || count == 0 ? 0 : out[count - 1]);
  });
}

Tensor quantile(const Tensors& args, Axis axis, Axis /*other*/) {
  const int64_t length = line_of({args[0], args[1]}, axis).size;
  // Levels along an axis of their own share the work on a line.
  std::optional<Dim> levels;
  for (const Dim& dim : args[2]->dims) {
    if (!args[0]->dims.has(dim.axis) && !args[1]->dims.has(dim.axis)) levels = dim;
  }
  return each_line(args, {axis, axis, levels ? levels->axis : nullptr}, levels,
                   [&](Lines& x, double* out) {
                     x[0].size = x[1].size = length;
                     quantiles(x[0], x[1], x[2], out);
                   });
}

Operator along(Tensor (*function)(const Tensors&, Axis, Axis)) { return {{}, {}, function}; }

std::map<std::string, Operator> all_operators() {
  return {
      {"negative", each([](double x) { return -x; })},
      {"abs", each([](double x) { return std::fabs(x); })},
      {"square", each([](double x) { return x * x; })},
      {"sqrt", each([](double x) { return std::sqrt(x); })},
      {"exp", each([](double x) { return std::exp(x); })},
      {"log", each([](double x) { return std::log(x); })},
      {"log1p", each([](double x) { return std::log1p(x); })},
      {"tanh", each([](double x) { return std::tanh(x); })},
      {"floor", each([](double x) { return std::floor(x); })},
      {"add", each([](double x, double y) { return x + y; })},
      {"subtract", each([](double x, double y) { return x - y; })},
      {"multiply", each([](double x, double y) { return x * y; })},
      {"divide", each([](double x, double y) { return x / y; })},
      {"power", each([](double x, double y) { return std::pow(x, y); })},
      {"maximum", each([](double x, double y) { return larger(x, y); })},
      {"minimum", each([](double x, double y) { return smaller(x, y); })},
      {"less", each([](double x, double y) { return x < y; })},
      {"less_equal", each([](double x, double y) { return x <= y; })},
      {"greater", each([](double x, double y) { return x > y; })},
      {"greater_equal", each([](double x, double y) { return x >= y; })},
      {"equal", each([](double x, double y) { return x == y; })},
      {"not_equal", each([](double x, double y) { return x != y; })},
      {"and", each([](double x, double y) { return x != 0 && y != 0; })},
      {"or", each([](double x, double y) { return x != 0 || y != 0; })},
      {"not", each([](double x) { return x == 0; })},
      {"indicator", each([](double x) { return x; })},
      {"where", each([](double holds, double x, double y) { return holds != 0 ? x : y; })},
      {"sum", {{}, Fold::kSum}},
      {"max", {{}, Fold::kMax}},
      {"min", {{}, Fold::kMin}},
      {"cumsum", along(scan<Fold::kSum>)},
      {"cummax", along(scan<Fold::kMax>)},
      {"flatten", along(flatten)},
      {"prepend", along(prepend)},
      {"runs", along([](const Tensors& args, Axis axis, Axis) {
         return lines_of(args, axis, true, [](const Lines& x, double* out) { runs(x[0], out); });
       })},
      {"run_sums", along(of_runs<true>)},
      {"run_keys", along(of_runs<false>)},
      {"places", along(places)},
      {"best", along(best)},
      {"best_means", along(best_means)},
      {"best_of", along(best_of)},
      {"flip",
       along([](const Tensors& x, Axis a, Axis) { return sliced(*x[0], a, kNaN, kNaN, -1); })},
      {"slice", along([](const Tensors& x, Axis axis, Axis) {
         return sliced(*x[0], axis, x[1]->at(0), x[2]->at(0), x[3]->at(0));
       })},
      {"length", along([](const Tensors& x, Axis axis, Axis) {
         return Tensor(double(x[0]->dims[axis].size));
       })},
      {"pick", along([](const Tensors& x, Axis axis, Axis) { return pick(*x[0], *x[1], axis); })},
      {"sort", along([](const Tensors& x, Axis axis, Axis) {
         if (fits_a_network(*x[0], axis)) return sorted_by_network(*x[0], axis);
         return pick(*x[0], operator_named("order").along(x, axis, axis), axis);
       })},
      {"argmax", along(argmax_along)},
      {"rank", along([](const Tensors& args, Axis axis, Axis) {
         return each_line(args, {axis}, {},
                          [](const Lines& x, double* out) { *out = rank(x[0], x[1][0]); });
       })},
      {"ranks", along([](const Tensors& args, Axis axis, Axis) {
         return lines_of(args, axis, true, [](const Lines& x, double* out) { ranks(x[0], out); });
       })},
      {"order", along([](const Tensors& args, Axis axis, Axis) {
         return lines_of(args, axis, true, [](const Lines& x, double* out) { order(x[0], out); });
       })},
      {"average_ranks", along([](const Tensors& args, Axis axis, Axis) {
         return lines_of(args, axis, true,
                         [](const Lines& x, double* out) { average_ranks(x[0], x[1], out); });
       })},
      {"tie_means", along([](const Tensors& args, Axis axis, Axis) {
         return lines_of(args, axis, true,
                         [](const Lines& x, double* out) { tie_means(x[0], x[1], x[2], out); });
       })},
      {"quantile", along(quantile)},
      {"concordance", along([](const Tensors& args, Axis axis, Axis) {
         return lines_of(args, axis, false,
                         [](const Lines& x, double* out) { *out = concordance(x[0], x[1], x[2]); });
       })},
      {"edit_distance", along([](const Tensors& args, Axis axis, Axis other) {
         return each_line(args, {axis, other}, {},
                          [](const Lines& x, double* out) { *out = edit_distance(x[0], x[1]); });
       })},
  };
}

}  // namespace

const Operator& operator_named(const std::string& name) {
  // Never freed, as a metric may be read while the process exits.
  static const auto& operators = *new auto(all_operators());
  const auto found = operators.find(name);
  if (found == operators.end()) refuse("this release of mxmetrics has no operator ", name);
  return found->second;
}

Tensor pick(const Tensor& x, const Tensor& index, Axis axis) {
  const Dim line = x.dims[axis];
  const Dims rest = x.dims.without(axis);
  const auto is_inside = [&](double at) {
    return at >= 0 && at < double(line.size) && double(int64_t(at)) == at;
  };
  if (index.dims.rank() == 0 && is_inside(index.at(0))) {
    return x.with(rest, int64_t(index.at(0)) * line.stride);
  }
  Tensor out(joined(rest, index.dims));
  // What one index picks along the last axis is copied at once.
  const Axis last = out.dims.rank() ? out.dims.end()[-1].axis : nullptr;
  const Dim run = index.dims.has(last) ? Dim{nullptr, 1, 0} : rest[last];
  // Positions are collected first. A loop that does nothing else has many reads under way at once.
  constexpr int64_t kNone = INT64_MIN;
  std::array<int64_t, 256> firsts{};
  size_t count = 0;
  double* next = out.cells();
  const auto read = [&](const auto* from) {
    double* to = next;
    for (size_t k = 0; run.size == 1 && k < count; ++k) {
      *to++ = firsts[k] == kNone ? kNaN : from[firsts[k]];
    }
    for (size_t k = 0; run.size != 1 && k < count; ++k) {
      for (int64_t i = 0, first = firsts[k]; i < run.size; ++i) {
        *to++ = first == kNone ? kNaN : from[first + i * run.stride];
      }
    }
    next = to, count = 0;
  };
  const auto flush = [&] { x.floats ? read(static_cast<const float*>(x.data)) : read(x.cells()); };
  each_entry<2>({rest.without(run.axis), index.dims}, [&](auto offsets) {
    const double at = index.at(offsets[1]);
    firsts[count++] = is_inside(at) ? offsets[0] + int64_t(at) * line.stride : kNone;
    if (count == firsts.size()) flush();
  });
  flush();
  return out;
}

Value as_value(const Tensor& x, const std::vector<Axis>& axes) {
  std::vector<int64_t> shape(axes.size());
  std::transform(axes.begin(), axes.end(), shape.begin(), [&](Axis a) { return x.dims[a].size; });
  std::vector<double> cells;
  x.append_to(cells);
  return Value::array(std::move(cells), std::move(shape));
}

Value apply_operator(const std::string& name, const Value& arrays, const Value& dimensions) {
  const std::vector<std::string> names{"0", "1", "2", "3", "4", "5", "6", "7"};
  const std::vector<double> along = dimensions.as_array().cells;
  const auto axis = [&](double dimension) { return &names.at(size_t(dimension)); };
  std::vector<Tensor> tensors;
  for (const Value& array : arrays.items) {
    Dims shape;
    for (size_t d = 0; d < array.shape.size(); ++d) {
      if (array.shape[d] != 1) shape.add({axis(double(d)), array.shape[d], 0});
    }
    tensors.emplace_back(shape.packed(), array.cells.data(), int64_t(array.cells.size()));
  }
  Tensors arguments(tensors.size());
  std::transform(tensors.begin(), tensors.end(), arguments.begin(), [](auto& x) { return &x; });
  std::vector<Axis> all(arrays.items.at(0).shape.size());
  for (size_t d = 0; d < all.size(); ++d) all[d] = axis(double(d));
  const auto function = operator_named(name).along;
  if (!function || along.empty()) refuse(name, " needs no host, or has no dimension to work along");
  return as_value(function(arguments, axis(along.front()), axis(along.back())), all);
}

}  // namespace mxm
