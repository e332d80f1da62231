# A batch as float64 arrays along sample, step and class, with the samples that count.

# Of mxm_pred_form and mxm_dtype.
form_rows <- 1
form_indices <- 2
form_second_column <- 3
dtype_float32 <- 0L

nd_float64 <- function(x) {
  if (is_ndarray(x)) mx.nd.cast(nd_move(x), dtype = "float64") else nd_array(x, length(x))
}

# From [samples / inner, width, inner], as the input is, to [sequences, steps, width], unpadded.
nd_arrange <- function(x, geometry, width = 1) {
  if (width > 1 && geometry$inner > 1) {
    x <- mx.nd.swapaxes(mx.nd.reshape(x, shape = c(geometry$inner, width, -1)), dim1 = 1, dim2 = 2)
  }
  x <- mx.nd.reshape(x, shape = c(width, geometry$steps, -1))
  if (geometry$scored < geometry$samples) {
    x <- mx.nd.slice.axis(x, axis = 0, begin = 0, end = geometry$scored / geometry$steps)
  }
  x
}

arrange_pred <- function(pred, geometry) {
  pred <- nd_float64(pred)
  if (geometry$form == form_second_column) {
    return(mx.nd.slice.axis(nd_arrange(pred, geometry, 2), axis = 2, begin = 1, end = 2))
  }
  nd_arrange(pred, geometry, if (geometry$form == form_rows) geometry$classes else 1)
}

arrange_weights <- function(weights, geometry) {
  repeats <- c(geometry$weight_repeat, geometry$samples / geometry$weight_repeat)
  weights <- nd_expand(mx.nd.reshape(nd_float64(weights), shape = c(1, -1)), repeats)
  weights <- nd_arrange(weights, geometry)
  if (geometry$steps > 1) mx.nd.slice.axis(weights, axis = 1, begin = 0, end = 1) else weights
}

# Which samples or steps have a label that is not ignored. `given` is the label as it came.
nd_not_ignored <- function(label, given, ignored) {
  if (is.nan(ignored)) {
    differs <- mx.nd.broadcast.equal(label, label)
  } else {
    if (is_ndarray(given) && .Call(C_nd_info, given)$dtype == dtype_float32) {
      ignored <- readBin(writeBin(ignored, raw(), size = 4), "double", size = 4)
    }
    differs <- mx.nd.broadcast.not.equal(label, ignored)
  }
  mx.nd.max(differs, axis = 2, keepdims = TRUE)
}

# Of the masks, `labelled` and `counted` have a step axis and `kept` has not. `labelled` disregards
# the weights, which are checked where it holds.
new_batch <- function(config, inputs, geometry) {
  kind <- config$definition$label
  batch <- list(
    pred = arrange_pred(inputs$pred, geometry),
    classes = geometry$classes,
    steps = geometry$steps,
    indexed = geometry$form == form_indices
  )
  if (!is.null(kind)) {
    width <- if (kind$rows) geometry$classes else 1
    batch$label <- nd_arrange(nd_float64(inputs$label), geometry, width)
  }
  batch$labelled <- if (is.null(config$ignore_label)) {
    nd_expand(1, c(1, geometry$steps, geometry$scored / geometry$steps))
  } else {
    nd_not_ignored(batch$label, inputs$label, config$ignore_label)
  }
  batch$counted <- batch$labelled
  if (!is.null(inputs$weights)) {
    batch$weights <- arrange_weights(inputs$weights, geometry)
    weighty <- mx.nd.broadcast.not.equal(batch$weights, 0)
    batch$counted <- mx.nd.broadcast.logical.and(batch$labelled, weighty)
  }
  batch$kept <- nd_any_step(batch$counted)
  batch
}

nd_any_step <- function(x) {
  if (nd_dim(x)[[2]] > 1) mx.nd.max(x, axis = 1, keepdims = TRUE) else x
}
