# What generated formulas need beyond single operators.
#
# Every array has three axes, in C's order sample (0), step (1) and class (2), and size 1 along
# those that it lacks. R shows them reversed. Booleans are 0 or 1.

nd_expand <- function(x, dim) {
  x <- as_operand(x)
  if (all(nd_dim(x) == dim)) x else mx.nd.broadcast.to(x, shape = dim)
}

nd_flat <- function(x) {
  mx.nd.reshape(x, shape = -1)
}

nd_where <- function(condition, x, y) {
  parts <- lapply(list(condition, x, y), as_operand)
  dim <- do.call(pmax, lapply(parts, nd_dim))
  do.call(mx.nd.where, lapply(parts, nd_expand, dim))
}

# A power of single numbers. R's `^` has other results than C's pow() at zeros and infinities.
ieee_power <- function(x, y) {
  if (is.na(x) || is.na(y) || all(is.finite(c(x, y)), x != 0)) {
    return(x^y)
  }
  is_odd <- y == floor(y) && y / 2 != floor(y / 2)
  if (is_odd && min(x, 1 / x) < 0) -abs(x)^y else abs(x)^y
}

nd_is_nan <- function(x) {
  mx.nd.broadcast.not.equal(x, x)
}

# NaN becomes 0, as it is no position.
nd_position <- function(x, size) {
  x <- as_operand(x)
  clipped <- mx.nd.broadcast.minimum(mx.nd.broadcast.maximum(mx.nd.floor(x), 0), size - 1)
  nd_where(nd_is_nan(x), 0, clipped)
}

nd_arange_class <- function(size) {
  nd_array(seq_len(size) - 1, c(size, 1, 1))
}

nd_arange_step <- function(batch) {
  nd_array(seq_len(batch$steps) - 1, c(1, batch$steps, 1))
}

nd_argmax <- function(batch, pred) {
  if (batch$indexed) pred else mx.nd.argmax(pred, axis = 2, keepdims = TRUE)
}

# The labels of ignored steps may hold anything, hence the clipping.
nd_pick <- function(pred, label) {
  mx.nd.pick(pred, label, axis = 2, keepdims = TRUE, mode = "clip")
}

nd_rank <- function(pred, label) {
  own <- nd_pick(pred, label)
  earlier <- mx.nd.broadcast.lesser(nd_arange_class(nd_dim(pred)[[1]]), label)
  tied <- mx.nd.broadcast.logical.and(mx.nd.broadcast.equal(pred, own), earlier)
  ahead <- mx.nd.broadcast.logical.or(mx.nd.broadcast.greater(pred, own), tied)
  mx.nd.sum(ahead, axis = 2, keepdims = TRUE)
}

# MXNet's sort is not stable, so each run of ties is sorted again, by index.
nd_ranks <- function(x) {
  classes <- nd_dim(x)[[1]]
  if (classes == 1) {
    return(0)
  }
  x <- nd_where(nd_is_nan(x), 0, x)
  order <- mx.nd.argsort(x, axis = 2, is_ascend = FALSE, dtype = "float64")
  sorted <- mx.nd.sort(x, axis = 2, is_ascend = FALSE)
  part <- function(end) mx.nd.slice.axis(sorted, axis = 2, begin = 0, end = end)
  previous <- mx.nd.concat(list(part(1), part(classes - 1)), num_args = 2, dim = 2)
  run <- mx.nd.cumsum(mx.nd.broadcast.not.equal(sorted, previous), axis = 2)
  keys <- mx.nd.sort(mx.nd.broadcast.add(mx.nd.broadcast.mul(run, classes), order), axis = 2)
  mx.nd.argsort(mx.nd.broadcast.mod(keys, classes), axis = 2, dtype = "float64")
}

nd_sum_steps <- function(batch, x) {
  mx.nd.sum(nd_where(batch$counted, x, 0), axis = 1, keepdims = TRUE)
}

# The rest reduce over the samples, to the cells of one slot.

nd_weighted <- function(batch, x) {
  mx.nd.broadcast.mul(x, batch$weight)
}

state_sum <- function(batch, x) {
  mx.nd.sum(nd_weighted(batch, x), axis = 0, keepdims = TRUE)
}

# `index` and `sizes` have one entry for each axis of the slot.
state_scatter <- function(batch, x, index, sizes) {
  cell <- nd_position(index[[1]], sizes[[1]])
  for (i in seq_along(index)[-1]) {
    start <- mx.nd.broadcast.mul(cell, sizes[[i]])
    cell <- mx.nd.broadcast.add(start, nd_position(index[[i]], sizes[[i]]))
  }
  amount <- nd_weighted(batch, x)
  dim <- pmax(nd_dim(amount), nd_dim(cell))
  cell <- mx.nd.reshape(nd_expand(cell, dim), shape = c(-1, 1))
  # Unlike mx.nd.scatter.nd, this adds up what falls into the same cell.
  mx.nd.internal.backward.gather.nd(nd_flat(nd_expand(amount, dim)), cell, shape = prod(sizes))
}

state_max <- function(batch, x) {
  mx.nd.max(x, axis = 0, keepdims = TRUE)
}

state_min <- function(batch, x) {
  mx.nd.min(x, axis = 0, keepdims = TRUE)
}

# Measured from one of the values, so that constant data has no spread at all.
nd_centre <- function(batch, x, weight) {
  origin <- state_max(batch, x)
  offsets <- mx.nd.broadcast.sub(x, origin)
  shift <- mx.nd.broadcast.div(state_sum(batch, offsets), weight)
  list(mean = mx.nd.broadcast.add(origin, shift), rest = mx.nd.broadcast.sub(offsets, shift))
}

state_moments <- function(batch, x, y) {
  weight <- state_sum(batch, 1)
  x <- nd_centre(batch, x, weight)
  y <- nd_centre(batch, y, weight)
  product <- function(a, b) state_sum(batch, mx.nd.broadcast.mul(a$rest, b$rest))
  list(weight, x$mean, y$mean, product(x, x), product(y, y), product(x, y))
}
