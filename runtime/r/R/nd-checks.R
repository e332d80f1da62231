# The checks that only the data can answer, computed beside the state and read with it.

# Of mxm_fault. Where one sample has several faults, the first in this order is reported.
faults <- c(weight = 3L, label = 1L, pred = 2L, one_hot = 4L, upstream = 5L)

# Three numbers for each of the first three faults, and one for one-hot labels.
record_size <- 10

# What no record starts with.
unwritten <- -1

finite_max <- .Machine$double.xmax

# Comparisons with NaN fail, so NaN is outside every domain. NULL means that nothing is.
nd_outside <- function(x, domain) {
  if (domain$low == -Inf && domain$high == Inf && !domain$whole) {
    return(NULL)
  }
  above <- if (domain$low_open) mx.nd.broadcast.greater else mx.nd.broadcast.greater.equal
  inside <- mx.nd.broadcast.lesser.equal(x, domain$high)
  inside <- mx.nd.broadcast.logical.and(inside, above(x, domain$low))
  if (domain$whole) {
    inside <- mx.nd.broadcast.logical.and(inside, mx.nd.broadcast.equal(x, mx.nd.floor(x)))
  }
  mx.nd.logical.not(inside)
}

index_domain <- function(classes) {
  list(low = 0, high = if (classes > 0) classes - 1 else finite_max, low_open = FALSE, whole = TRUE)
}

label_domain <- function(kind, classes) {
  if (kind$kind == "class_index") {
    return(index_domain(classes))
  }
  utils::modifyList(kind, list(low = max(kind$low, -finite_max), high = min(kind$high, finite_max)))
}

# Whether a sample that counts is `bad`, the first one that is, and its value.
nd_first_fault <- function(x, bad, counted) {
  if (is.null(bad)) {
    return(nd_array(numeric(3), 3))
  }
  bad <- mx.nd.broadcast.logical.and(bad, counted)
  dim <- nd_dim(bad)
  bad <- nd_flat(bad)
  first <- mx.nd.argmax(bad, axis = 0, keepdims = TRUE)
  at_first <- function(x) mx.nd.pick(x, first, axis = 0, keepdims = TRUE)
  row <- if (dim[[1]] > 1) mx.nd.floor(mx.nd.broadcast.div(first, dim[[1]])) else first
  list(at_first(bad), row, at_first(nd_flat(nd_expand(x, dim))))
}

nd_all_one_hot <- function(label, pred, geometry) {
  width <- geometry$one_hot_width
  if (width == 0) {
    return(0)
  }
  rows <- mx.nd.reshape(label, shape = c(width, 1, -1))
  count <- function(value) mx.nd.sum(mx.nd.broadcast.equal(rows, value), axis = 2, keepdims = TRUE)
  looks <- mx.nd.broadcast.logical.and(
    mx.nd.broadcast.equal(count(1), 1),
    mx.nd.broadcast.equal(count(0), width - 1)
  )
  if (geometry$form != form_indices) {
    totals <- mx.nd.sum(mx.nd.reshape(pred, shape = c(2, 1, -1)), axis = 2, keepdims = TRUE)
    is_softmax <- mx.nd.broadcast.lesser(mx.nd.abs(mx.nd.broadcast.sub(totals, 1)), 0.01)
    looks <- mx.nd.broadcast.logical.and(looks, is_softmax)
  }
  mx.nd.min(looks)
}

# The fault record, then the two counts that every state starts with.
nd_checks <- function(definition, batch, geometry) {
  label <- batch[["label"]]
  read <- if (definition$pred$picked) nd_pick(batch$pred, label) else batch$pred
  nan <- nd_is_nan(read)
  bad_pred <- nd_outside(read, if (batch$indexed) index_domain(batch$classes) else definition$pred)
  if (!is.null(bad_pred)) bad_pred <- mx.nd.broadcast.greater(bad_pred, nan)
  bad_label <- if (!is.null(label)) nd_outside(label, label_domain(definition$label, batch$classes))
  weight_domain <- list(low = 0, high = finite_max, low_open = FALSE, whole = FALSE)
  bad_weight <- if (!is.null(batch$weights)) nd_outside(batch$weights, weight_domain)
  nan <- mx.nd.broadcast.logical.and(mx.nd.max(nan, axis = 2, keepdims = TRUE), batch$counted)
  list(
    nd_first_fault(batch$weights, bad_weight, batch$labelled),
    nd_first_fault(label, bad_label, batch$counted),
    nd_first_fault(read, bad_pred, batch$counted),
    nd_all_one_hot(label, batch$pred, geometry),
    mx.nd.sum(batch$kept),
    mx.nd.sum(nd_any_step(nan))
  )
}

# The fault that a batch's numbers report, as list(kind, row, value), or NULL.
recorded_fault <- function(numbers) {
  if (numbers[[1]] == unwritten) {
    return(list(kind = faults[["upstream"]], row = 0, value = 0))
  }
  if (numbers[[record_size]] == 1) {
    return(list(kind = faults[["one_hot"]], row = 0, value = 0))
  }
  found <- matrix(numbers[1:9], nrow = 3)
  first <- which.min(ifelse(found[1, ] == 1, found[2, ], NA))
  if (length(first) > 0) {
    list(kind = faults[[first]], row = found[2, first], value = found[3, first])
  }
}
