# What generated formulas need beyond single operators.
#
# Every array has the axes sample (0), step (1) and class (2), in C's order, unless its formula
# names others, and size 1 along those that it lacks. R shows them reversed. Booleans are 0 or 1.
# metricgen's operators.py says what each operator computes.

nd_broadcast <- function(...) {
  parts <- lapply(list(...), as_operand)
  dim <- do.call(pmax, lapply(parts, nd_dim))
  lapply(parts, function(x) if (all(nd_dim(x) == dim)) x else mx.nd.broadcast.to(x, shape = dim))
}

nd_flat <- function(x) {
  mx.nd.reshape(x, shape = -1)
}

nd_where <- function(condition, x, y) {
  do.call(mx.nd.where, nd_broadcast(condition, x, y))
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

# A vector or a matrix along the dimensions `axes`.
nd_parameter <- function(values, axes) {
  sizes <- c(NROW(values), NCOL(values))[seq_along(axes)]
  nd_array(t(values), replace(rep(1, scope$rank), scope$rank - axes, sizes))
}

nd_arange <- function(size, axis) {
  nd_parameter(seq_len(size) - 1, axis)
}

# Packages that release 52ff666 generated call this, and leave out `axis` below.
nd_arange_class <- function(size) {
  nd_arange(size, 2)
}

nd_length <- function(x, axis) {
  as.double(nd_dim(x)[[scope$rank - axis]])
}

# An operator that NDArray lacks. It waits for the arrays, and the core computes it.
nd_on_host <- function(name, ..., axis) {
  arrays <- lapply(lapply(list(...), as_operand), function(x) array(nd_values(x), nd_dim(x)))
  result <- .Call(C_mxm_apply, name, arrays, axis)
  nd_array(result, dim(result))
}

nd_take <- function(x, positions, axis) {
  mx.nd.take(x, nd_array(positions, length(positions)), axis = axis, mode = "clip")
}

# A slice. The core says which positions the bounds stand for.
nd_part <- function(x, start = NaN, stop = NaN, step = NaN, axis) {
  arrays <- lapply(list(seq_len(nd_length(x, axis)) - 1, start + 0, stop + 0, step + 0), as.array)
  nd_take(x, .Call(C_mxm_apply, "slice", arrays, 0), axis)
}

nd_has_nan <- function(x, axis) {
  nd_is_nan(mx.nd.max(x, axis = axis, keepdims = TRUE))
}

# The caller may have given the predicted class in place of scores.
nd_argmax <- function(batch, x, axis = 2) {
  if (batch$indexed && identical(x, batch$pred)) {
    return(x)
  }
  nd_where(nd_has_nan(x, axis), NaN, mx.nd.argmax(x, axis = axis, keepdims = TRUE))
}

# Unlike mx.nd.pick, it broadcasts both, and gives NaN for what is no position.
nd_pick <- function(x, index, axis = 2) {
  size <- nd_length(x, axis)
  dim <- replace(nd_dim(x), scope$rank - axis, 1)
  stride <- prod(dim[seq_len(scope$rank - axis)])
  lines <- seq_len(prod(dim)) - 1
  starts <- nd_array(lines + lines %/% stride * stride * (size - 1), dim)
  position <- nd_position(index, size)
  places <- mx.nd.broadcast.add(starts, mx.nd.broadcast.mul(position, stride))
  picked <- mx.nd.take(nd_flat(x), nd_flat(places), mode = "clip")
  picked <- mx.nd.reshape(picked, shape = nd_dim(places))
  nd_where(mx.nd.broadcast.equal(position, index), picked, NaN)
}

nd_rank <- function(x, index, axis = 2) {
  own <- nd_pick(x, index, axis)
  earlier <- mx.nd.broadcast.lesser(nd_arange(nd_length(x, axis), axis), index)
  ahead <- nd_where(earlier, mx.nd.broadcast.greater.equal(x, own), mx.nd.broadcast.greater(x, own))
  is_nan <- mx.nd.broadcast.logical.or(nd_has_nan(x, axis), nd_is_nan(own))
  nd_where(is_nan, NaN, mx.nd.sum(ahead, axis = axis, keepdims = TRUE))
}

# MXNet's sort is not stable, so each run of ties is sorted again, by index.
nd_ranks <- function(x, axis = 2) {
  size <- nd_length(x, axis)
  has_nan <- nd_has_nan(x, axis)
  if (size == 1) {
    return(nd_where(has_nan, NaN, 0))
  }
  x <- nd_where(nd_is_nan(x), 0, x)
  order <- mx.nd.argsort(x, axis = axis, is_ascend = FALSE, dtype = "float64")
  sorted <- mx.nd.sort(x, axis = axis, is_ascend = FALSE)
  previous <- nd_take(sorted, seq_len(size) - 2, axis)
  run <- mx.nd.cumsum(mx.nd.broadcast.not.equal(sorted, previous), axis = axis)
  keys <- mx.nd.sort(mx.nd.broadcast.add(mx.nd.broadcast.mul(run, size), order), axis = axis)
  ranks <- mx.nd.argsort(mx.nd.broadcast.mod(keys, size), axis = axis, dtype = "float64")
  nd_where(has_nan, NaN, ranks)
}

nd_sum_steps <- function(batch, x) {
  mx.nd.sum(nd_where(batch$counted, x, 0), axis = 1, keepdims = TRUE)
}

# The arrays side by side, as the fields of each cell of a slot.
nd_fields <- function(...) {
  columns <- lapply(nd_broadcast(...), mx.nd.reshape, shape = c(1, -1))
  mx.nd.concat(columns, num_args = length(columns), dim = 1)
}

# Unlike mx.nd.scatter.nd, this adds up what falls into the same cell.
nd_scatter_add <- function(x, cell, size) {
  both <- nd_broadcast(x, cell)
  cell <- mx.nd.reshape(both[[2]], shape = c(-1, 1))
  mx.nd.internal.backward.gather.nd(nd_flat(both[[1]]), cell, shape = size)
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
  nd_scatter_add(nd_weighted(batch, x), cell, prod(sizes))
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
