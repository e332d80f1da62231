# Leaving out the padded rows of the last batch in MXNet's training loops.
#
# The loops never pass `pad`, and may make their iterators themselves. But they share their
# variables with callbacks, so the metric reads the same ones in the frame that called it.

loop_variables <- c("train.data", "eval.data", "train.metric", "labels", "i")

# How many of the batch's padded rows fall into the slice of the device being scored.
padding_in_loop <- function(loop, state) {
  if (!all(vapply(loop_variables, exists, NA, envir = loop, inherits = FALSE))) {
    refuse(
      "mx.metric.unpadded() works in mx.model.buckets() and mx.model.FeedForward.create(); ",
      "in your own loop, call update(label, pred, state, pad = iterator$num.pad())."
    )
  }
  iterator <- if (identical(state, loop$train.metric)) loop$train.data else loop$eval.data
  pad <- iterator$num.pad()
  if (pad == 0) {
    return(0L)
  }
  rows <- vapply(loop$labels, function(label) utils::tail(dim(label), 1), 0)
  on_later_devices <- sum(rows[-seq_len(loop$i)])
  min(max(pad - on_later_devices, 0), rows[[loop$i]])
}

mx.metric.unpadded <- function(.metric, ...) {
  metric <- mx.metric.create(.metric, ...)
  members <- attr(metric, "members")
  if (is.null(members) || any(vapply(members, is_foreign, NA))) {
    refuse("A stock or custom metric cannot leave out padding; use generated metrics only.")
  }
  inner <- metric$update
  metric$update <- function(label, pred, state, weights = NULL, pad = NULL) {
    if (is.null(pad)) pad <- padding_in_loop(parent.frame(), state)
    inner(label, pred, state, weights, pad)
  }
  class(metric) <- union("mxmetrics_unpadded", class(metric))
  metric
}
