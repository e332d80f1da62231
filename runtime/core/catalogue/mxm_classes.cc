#include "mxm_classes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "mxm_arguments.h"
#include "mxm_encoding.h"
#include "mxm_error.h"
#include "mxm_rounding.h"
#include "mxm_words.h"

namespace mxm {

Positions::Positions(const std::vector<std::pair<double, double>>& pairs, int dtype) {
  std::map<double, double> sorted;
  for (const auto& [value, position] : pairs) {
    if (std::isnan(value)) of_nan_ = position;
    if (!std::isnan(value)) sorted.emplace(value, position);
  }
  double previous = 0;
  for (const auto& [value, position] : sorted) {
    const double stored = as_stored(value, dtype);
    if (!values_.empty() && values_.back() == stored) clash = {previous, value};
    values_.push_back(stored);
    positions_.push_back(position);
    previous = value;
  }
}

void Positions::append_to(std::vector<double>& table, double none) const {
  table.insert(table.end(), {double(values_.size()), of_nan_.value_or(none)});
  for (const auto* part : {&values_, &positions_}) {
    table.insert(table.end(), part->begin(), part->end());
  }
}

Classes::Classes(const Value& given) {
  const auto is_text = [](const Value& item) { return item.kind == MXM_TEXT; };
  const Value numbers = given.as_array();
  if (numbers.shape.size() == 1) {
    for (const double cell : numbers.cells) {
      if (!std::isfinite(cell)) refuse("classes must be finite, not ", show(cell));
      const bool is_whole = cell == std::floor(cell) && std::fabs(cell) <= kLargestWhole;
      values.items.push_back(is_whole ? Value(int64_t(cell)) : Value(cell));
    }
  } else if (given.kind == MXM_LIST &&
             std::all_of(given.items.begin(), given.items.end(), is_text)) {
    values = given;
  } else {
    fail(MXM_WRONG_TYPE, "classes must be a list of numbers or one of texts, not ", show(given));
  }
  if (values.items.empty()) refuse("classes must not be empty");
  std::set<std::pair<double, std::string_view>> seen;
  for (const Value& item : values.items) {
    if (!seen.emplace(item.number, item.text).second) refuse("classes has ", show(item), " twice");
  }
}

bool Classes::are_positions() const {
  return are_text() || std::all_of(values.items.begin(), values.items.end(), [&](auto& item) {
           return item.number == double(&item - values.items.data());
         });
}

double Classes::position_of(const Value& value) const {
  if (are_text() && value.is_number()) {
    const bool is_position = value.number >= 0 && value.number < double(count());
    return is_position && value.number == std::floor(value.number) ? value.number : kNoClass;
  }
  const auto found = std::find_if(values.items.begin(), values.items.end(), [&](auto& item) {
    return item.number == value.number && item.text == value.text;
  });
  return found == values.items.end() ? kNoClass : double(found - values.items.begin());
}

std::string Classes::digest() const {
  std::string spelled;
  for (const Value& item : values.items) {
    spelled += show(item.number, 17) + " " + text(int64_t(item.text.size())) + " " + item.text;
  }
  return md5(spelled);
}

void Classes::tabulate(const Value& ignored) {
  std::vector<std::pair<double, double>> pairs;
  for (const Value& item : values.items) {
    const auto position = double(pairs.size());
    pairs.emplace_back(are_text() ? position : item.number, position);
  }
  if (ignored.kind) pairs.emplace_back(ignored.number, position_of(ignored));
  for (const int dtype : {MXM_FLOAT64, MXM_FLOAT32, MXM_FLOAT16, MXM_BFLOAT16}) {
    tables_.try_emplace(dtype, pairs, dtype);
  }
}

const Positions& Classes::in(int dtype) const {
  return tables_.at(tables_.count(dtype) ? dtype : int{MXM_FLOAT64});
}

}  // namespace mxm
