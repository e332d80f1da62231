// The argument `classes`: the labels' values, and the position that each stands for.
#ifndef MXM_CLASSES_H_
#define MXM_CLASSES_H_

#include <map>
#include <optional>

#include "mxm_value.h"

namespace mxm {

// The position of an ignore_label that is none of the classes.
constexpr double kNoClass = -1;

// Numbers and their positions, as an array of one type holds them.
class Positions {
 public:
  Positions(const std::vector<std::pair<double, double>>& pairs, int dtype);

  [[nodiscard]] std::optional<double> of(double value) const {
    if (value != value) return of_nan_;
    // The labels come in no order that a branch predictor could learn.
    size_t at = 0;
    for (size_t left = values_.size(); left > 1; left -= left / 2) {
      at += values_[at + left / 2] <= value ? left / 2 : 0;
    }
    return values_[at] == value ? std::optional(positions_[at]) : std::nullopt;
  }

  // For a GPU: their count, the position of NaN or else `none`, the numbers, and their positions.
  void append_to(std::vector<double>& table, double none) const;

  // Two numbers that the type cannot tell apart.
  std::optional<std::pair<double, double>> clash;

 private:
  std::vector<double> values_, positions_;
  std::optional<double> of_nan_;
};

class Classes {
 public:
  // Refuses all but distinct numbers, or distinct texts.
  explicit Classes(const Value& given);

  [[nodiscard]] int64_t count() const { return int64_t(values.items.size()); }
  [[nodiscard]] bool are_text() const { return values.items[0].kind == MXM_TEXT; }
  // Whether a label that is a number is its own position.
  [[nodiscard]] bool are_positions() const;
  [[nodiscard]] double position_of(const Value& value) const;
  [[nodiscard]] std::string digest() const;

  // Makes `in` work. `ignored` is a number, or none.
  void tabulate(const Value& ignored);
  [[nodiscard]] const Positions& in(int dtype) const;

  Value values = Value::list();

 private:
  std::map<int, Positions> tables_;
};

}  // namespace mxm

#endif  // MXM_CLASSES_H_
