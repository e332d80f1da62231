// The operators that need a whole line of a tensor at once. operators.py says what each computes.
#ifndef MXM_LINES_H_
#define MXM_LINES_H_

#include "mxm_tensor.h"

namespace mxm {

// The entries of a tensor along one axis.
struct Line {
  const Tensor* tensor;
  int64_t first, size, stride;

  double operator[](int64_t i) const { return tensor->at(first + i * stride); }
};

// These write as many entries as `x` has.
void order(const Line& x, double* out);
void ranks(const Line& x, double* out);
void average_ranks(const Line& x, const Line& weight, double* out);
void tie_means(const Line& key, const Line& x, const Line& weight, double* out);

double rank(const Line& x, double index);
double quantile(const Line& x, const Line& weight, double level);
double concordance(const Line& x, const Line& y, const Line& weight);
double edit_distance(const Line& x, const Line& y);

}  // namespace mxm

#endif  // MXM_LINES_H_
