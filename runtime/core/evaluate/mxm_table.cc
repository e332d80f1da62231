#include "mxm_table.h"

#include <cmath>

#include "mxm_error.h"
#include "mxm_words.h"

namespace mxm {
namespace {

// For each dimension of an output, whether its entries are the classes that have names.
std::vector<bool> named_dimensions(const Definition& definition, const Value& cases,
                                   const std::vector<int64_t>& shape) {
  std::vector<bool> named(shape.size());
  const auto& classes = definition.options.classes;
  for (const Value& each : cases.items) {
    if (!classes || each["axes"].items.size() != shape.size()) continue;
    for (const Value& d : each["classes"].items) {
      named[size_t(d.number)] = shape[size_t(d.number)] == classes->count();
    }
    break;
  }
  return named;
}

// Such as "[cat,3]".
std::string place_of(int64_t cell, const Definition& definition, const std::vector<int64_t>& shape,
                     const std::vector<bool>& named) {
  std::vector<std::string> parts(shape.size());
  for (size_t d = shape.size(); d-- > 0; cell /= shape[d]) {
    const int64_t at = cell % shape[d];
    const Value name = named[d] ? definition.options.classes->values.items[at] : Value(at);
    parts[d] = name.kind == MXM_TEXT ? name.text : show(name.number, 16);
  }
  return "[" + join(parts, ",") + "]";
}

}  // namespace

void Table::Row::set_interval(std::vector<double> values, double level) {
  const auto end =
      std::remove_if(values.begin(), values.end(), [](double x) { return std::isnan(x); });
  undefined = double(values.end() - end);
  values.erase(end, values.end());
  if (values.empty()) return;
  std::sort(values.begin(), values.end());
  const auto percentile = [&](double share) {
    const double at = share * double(values.size() - 1), past = at - std::floor(at);
    const double below = values[size_t(at)], above = values[size_t(std::ceil(at))];
    return below == above ? below : below * (1 - past) + above * past;
  };
  low = percentile((1 - level) / 2), high = percentile((1 + level) / 2);
}

void Table::add(const Definition& definition, const Value& result, Row first) {
  const Value& outputs = definition.info->entry["outputs"];
  const std::string name = first.metric;
  for (const std::string& key : outputs.keys) {
    const Value& output = key.empty() ? result : result[key];
    std::string own = name;
    if (!key.empty()) own.append(".").append(key);
    if (output.is_number()) first.metric = own, first.value = output.number, rows.push_back(first);
    const std::vector<bool> named = named_dimensions(definition, outputs[key], output.shape);
    for (size_t i = 0; i < output.cells.size(); ++i) {
      first.metric = own + place_of(int64_t(i), definition, output.shape, named);
      first.value = output.cells[i];
      rows.push_back(first);
    }
  }
}

Value Table::columns() const {
  Value names = Value::list(), all = Value::map();
  for (const Row& row : rows) names.items.emplace_back(row.metric);
  all.set("metric", std::move(names));
  for (const auto& [key, field] : {std::pair{"group", &Row::group},
                                   {"value", &Row::value},
                                   {"low", &Row::low},
                                   {"high", &Row::high},
                                   {"samples", &Row::samples},
                                   {"undefined", &Row::undefined}}) {
    std::vector<double> column;
    column.reserve(rows.size());
    for (const Row& row : rows) column.push_back(row.*field);
    all.set(key, Value::vector(std::move(column)));
  }
  return all;
}

}  // namespace mxm
