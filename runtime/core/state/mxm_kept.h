// What `keep` slots hold: a few numbers of each sample.
#ifndef MXM_KEPT_H_
#define MXM_KEPT_H_

#include "mxm_tensor.h"

namespace mxm {

// Numbers in a row. They take 4 bytes each for as long as all of them are exactly floats.
class Numbers {
 public:
  [[nodiscard]] int64_t size() const { return int64_t(floats_.size() + doubles_.size()); }
  double operator[](int64_t i) const { return doubles_.empty() ? floats_[i] : doubles_[i]; }
  // All of them, without a copy.
  [[nodiscard]] Tensor view() const;

  void reserve(int64_t count) { expected_ = count; }
  void shrink_to_fit() { floats_.shrink_to_fit(), doubles_.shrink_to_fit(); }
  // Its entries, row-major.
  void append(const Tensor& x);
  void append(const double* first, int64_t count);
  void push_back(double x) { append(&x, 1); }

 private:
  std::vector<float> floats_;
  std::vector<double> doubles_;  // One of the two is empty.
  int64_t expected_ = 0;
};

struct Samples {
  int64_t count = 0;
  // For each slot, row-major. Empty for one of another kind.
  std::vector<Numbers> slots;
  std::vector<double>
      weights;  // One for each sample, or for each entry of its row. Empty if all are 1.
};

// Parts never change, so states share them: windows and merges copy no samples.
using Kept = std::vector<std::shared_ptr<const Samples>>;

// Adds all of `more` or, without the memory, none.
void append(Kept& kept, const Kept& more);

// `shape` has the sample axis and the slot's own.
Tensor column_of(const Kept& kept, int slot, const Dims& shape);
// The most weights that a sample has: 0 if all are 1, and above 1 if they are its entries'.
int64_t weights_in(const Kept& kept);
inline bool has_entry_weights(const Kept& kept) { return weights_in(kept) > 1; }

// Writes `width` weights for sample i. If it has only one, that stands for all its entries.
template <class Out>
Out put_weights(const Samples& part, int64_t i, int64_t width, Out out) {
  if (part.weights.empty()) return std::fill_n(out, width, 1.0);
  if (int64_t(part.weights.size()) == part.count) return std::fill_n(out, width, part.weights[i]);
  return std::copy_n(part.weights.begin() + i * width, width, out);
}

// `shape` has the sample axis and, if there are entry weights, the class axis.
Tensor weights_of(const Kept& kept, const Dims& shape);

// In saved state, each sample is a row: `weights` weights, then `widths` numbers for each slot.
void append_rows(const Kept& kept, int64_t weights, const std::vector<int64_t>& widths,
                 std::vector<double>& out);
Kept from_rows(const double* rows, int64_t count, int64_t weights,
               const std::vector<int64_t>& widths);

}  // namespace mxm

#endif  // MXM_KEPT_H_
