# One entry for each operator, under its name in generator/metricgen/operators.py.
#
#   formula  how a spec writes it, on `x` and `y`; along a row, on `x` and `label`
#   numpy    what it must give, from the same names; `spoilt(x, y)` is NaN if `x` has any, else `y`
#   ulps     by how many units in the last place it may differ; 0 by default
#   any_zero whether 0 and -0 count as the same result

negative: {formula: -x, numpy: -x}
abs: {formula: abs(x), numpy: np.abs(x)}
square: {formula: square(x), numpy: x * x}
sqrt: {formula: sqrt(x), numpy: np.sqrt(x)}
exp: {formula: exp(x), numpy: np.exp(x), ulps: 3}
log: {formula: log(x), numpy: np.log(x), ulps: 3}
log1p: {formula: log1p(x), numpy: np.log1p(x), ulps: 3}
tanh: {formula: tanh(x), numpy: np.tanh(x), ulps: 3}
floor: {formula: floor(x), numpy: np.floor(x)}
add: {formula: x + y, numpy: x + y}
subtract: {formula: x - y, numpy: x - y}
multiply: {formula: x * y, numpy: x * y}
divide: {formula: x / y, numpy: x / y}
power: {formula: x ** y, numpy: "np.power(x, y)", ulps: 3} # cases/powers.yaml has the exact ones
# Which of 0 and -0 NumPy gives depends on the processor.
maximum: {formula: "maximum(x, y)", numpy: "np.maximum(x, y)", any_zero: true}
minimum: {formula: "minimum(x, y)", numpy: "np.minimum(x, y)", any_zero: true}

less: {formula: x < y, numpy: x < y}
less_equal: {formula: x <= y, numpy: x <= y}
greater: {formula: x > y, numpy: x > y}
greater_equal: {formula: x >= y, numpy: x >= y}
equal: {formula: x == y, numpy: x == y}
not_equal: {formula: x != y, numpy: x != y}

and: {formula: x and y, numpy: "np.logical_and(x, y)"}
or: {formula: x or y, numpy: "np.logical_or(x, y)"}
not: {formula: not (x < y), numpy: ~(x < y)}
indicator: {formula: (x < y) * y, numpy: (x < y) * y}
where: {formula: "where(x > 0, x, y)", numpy: "np.where(x > 0, x, y)"}

argmax: {formula: argmax(x), numpy: "spoilt(x, np.argmax(x))"}
pick: {formula: "pick(x, label)", numpy: "x[label]"}
rank: {formula: "rank(x, label)", numpy: "np.argsort(-x, kind='stable').argsort()[label]"}
ranks: {formula: rank(x), numpy: "spoilt(x, np.argsort(-x, kind='stable').argsort())"}
sum: {formula: "sum(x, axis=class)", numpy: np.sum(x)}
max: {formula: "max(x, axis=class)", numpy: np.max(x)}
min: {formula: "min(x, axis=class)", numpy: np.min(x)}
cumsum: {formula: "cumsum(x, axis=class)", numpy: np.cumsum(x)}
flip: {formula: "flip(x, axis=class)", numpy: np.flip(x)}
cummax: {formula: cummax(x), numpy: np.maximum.accumulate(x)}
slice: {formula: "x[::-2]", numpy: "x[::-2]"}
length: {formula: "mean(x[1:] > 0, axis=class)", numpy: "np.mean(x[1:] > 0)"}

# cases/programs.yaml has more of these, with weights and missing entries.
order: {formula: sort(x), numpy: np.sort(x)}
average_ranks: {formula: average_rank(x), numpy: "spoilt(x, stats.rankdata(-x) - 1)"}
tie_means:
  formula: tie_mean(arange(class), x)
  numpy: spoilt(x, (x[:, None] == x) @ np.arange(len(x)) / (x[:, None] == x).sum(1))
quantile: {formula: "quantile(x, 0.5)", numpy: np.median(x)}
concordance:
  formula: concordance(x, arange(class))
  numpy: spoilt(x, np.tril(x[:, None] > x).sum() - np.tril(x[:, None] < x).sum())
edit_distance: {formula: "edit_distance(x, where(x > 0, x, nan))", numpy: np.sum(x <= 0)}

flatten: {formula: "quantile(x - arange(twin), 0, axis=[class, twin])", numpy: np.min(x) - 1}
prepend: {formula: "prepend(x, 7)", numpy: "np.append(7, x)"}
run_sums: {formula: "tally(1, bin=x)", numpy: "np.unique(-x, return_counts=True)[1]"}
run_keys: {formula: distinct(bin=x), numpy: -np.unique(-x)}
