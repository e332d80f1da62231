// The operators that need a whole line of a tensor at once. operators.py says what each computes.
#ifndef MXM_LINES_H_
#define MXM_LINES_H_

#include "mxm_order.h"

namespace mxm {

// These write as many entries as `x` has.
void order(const Line& x, double* out);
void ranks(const Line& x, double* out);
void average_ranks(const Line& x, const Line& weight, double* out);
void tie_means(const Line& key, const Line& x, const Line& weight, double* out);
// Its entries are the places of an Order, not numbers.
void runs(const Line& key, double* out);
Order order_in(const Line& runs);

// These write an entry for each run.
void run_sums(const Line& x, const Order& order, double* out);
void run_keys(const Line& key, const Order& order, double* out);

// It writes an entry for each level.
void quantiles(const Line& x, const Line& weight, const Line& levels, double* out);

double rank(const Line& x, double index);
double concordance(const Line& x, const Line& y, const Line& weight);
double edit_distance(const Line& x, const Line& y);

}  // namespace mxm

#endif  // MXM_LINES_H_
