// Plain data: what the languages pass and get back, and what JSON holds.
#ifndef MXM_VALUE_H_
#define MXM_VALUE_H_

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mxmetrics.h"

namespace mxm {

struct Value {
  Value() = default;
  Value(bool flag) : kind(MXM_FLAG), number(flag) {}
  Value(int64_t whole) : kind(MXM_INTEGER), number(double(whole)) {}
  Value(double real) : kind(MXM_NUMBER), number(real) {}
  Value(std::string words) : kind(MXM_TEXT), text(std::move(words)) {}
  Value(const char* words) : Value(std::string(words)) {}
  // A copy of what a language passed. Null is none.
  explicit Value(const mxm_value* given);

  static Value array(std::vector<double> cells, std::vector<int64_t> shape);
  static Value vector(std::vector<double> cells);
  static Value list();
  static Value map(std::initializer_list<std::pair<const char*, Value>> entries = {});

  bool is_number() const { return kind == MXM_NUMBER || kind == MXM_INTEGER; }
  bool is_text(std::string_view wanted) const { return kind == MXM_TEXT && text == wanted; }
  bool has(std::string_view key) const;
  // None if there is no such key, or this is no map.
  const Value& operator[](std::string_view key) const;
  void set(std::string key, Value value);

  // A number, an array, or lists of numbers nested evenly, as an array; anything else as none.
  Value as_array() const;

  mxm_kind kind = MXM_NONE;
  double number = 0;
  std::string text;
  std::vector<double> cells;
  std::vector<int64_t> shape;
  std::vector<Value> items;
  std::vector<std::string> keys;  // Of a map's items.
};

// Keeps `value` until mxm_free_value. A signal handler may call the core while a language reads it.
const mxm_value* publish(Value value);

}  // namespace mxm

#endif  // MXM_VALUE_H_
