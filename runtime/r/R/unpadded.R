# Leaving out the padded rows of the last batch in MXNet's training loops.
#
# The loops never pass `pad`, and may make their iterators themselves. But they share their
# variables with callbacks, so the metric reads the same ones in the loop's frame.

loop_variables <- c("train.data", "eval.data", "train.metric", "labels", "i")

is_loop <- function(frame) {
  all(vapply(loop_variables, exists, NA, envir = frame, inherits = FALSE))
}

# The loop that called `update`, perhaps through wrappers, and whether it is training. A wrapper may
# keep a state of its own, so the loop's call tells; that of a callback names neither state.
find_loop <- function(caller, state, what = "mx.metric.unpadded()",
                      instead = "pad = iterator$num.pad()") {
  if (is_loop(caller)) {
    return(list(frame = caller, training = identical(state, caller$train.metric)))
  }
  parents <- sys.parents()
  called <- Position(function(parent) is_loop(sys.frame(parent)), parents, right = TRUE)
  passed <- c("train.metric", "eval.metric") %in% if (!is.na(called)) all.vars(sys.call(called))
  if (sum(passed) != 1) {
    refuse(
      what, " works in mx.model.buckets() and mx.model.FeedForward.create(); ",
      "in your own loop, call update(label, pred, state, ", instead, ")."
    )
  }
  list(frame = sys.frame(parents[[called]]), training = passed[[1]])
}

holds_one_array <- function(x) {
  is.list(x) && !is.data.frame(x) && length(x) == 1
}

count_rows <- function(x) {
  if (holds_one_array(x)) {
    return(count_rows(x[[1]]))
  }
  if (is.data.frame(x) || is.null(dim(x))) NROW(x) else utils::tail(dim(x), 1)
}

first_rows <- function(x, rows) {
  if (is_ndarray(x)) {
    # As text, since the mxnet package cuts a number to six digits.
    mxnet::mx.nd.slice.axis(x, axis = 0, begin = 0, end = sprintf("%.0f", rows))
  } else if (holds_one_array(x)) {
    lapply(x, first_rows, rows)
  } else if (is.data.frame(x)) {
    utils::head(plain_columns(x), rows)
  } else {
    utils::head(plain_numbers(x), c(utils::head(dim(x), -1), rows))
  }
}

# How many of the batch's padded rows fall into the slice of the device being scored.
padded_rows <- function(loop, label) {
  frame <- loop$frame
  pad <- (if (loop$training) frame$train.data else frame$eval.data)$num.pad()
  if (pad == 0) {
    return(0L)
  }
  rows <- vapply(frame$labels, count_rows, 0)
  here <- rows[[frame$i]]
  on_later_devices <- sum(rows[-seq_len(frame$i)])
  pad <- min(max(pad - on_later_devices, 0), here)
  if (pad > 0 && !is.null(label) && count_rows(label) != here) {
    refuse(
      "The loop's ", here, " rows of labels reached mx.metric.unpadded() as ", count_rows(label),
      ", so it cannot tell which are padding; apply it once, to the metric that reshapes them."
    )
  }
  pad
}

padding_update <- function(update) {
  force(update)
  function(label, pred, state, weights, pad, inputs) {
    if (length(inputs) == 0) {
      return(update(label, pred, state, weights, pad))
    }
    call_update(update, label, pred, state, c(list(weights = weights, pad = pad), inputs))
  }
}

# For an `update` that knows nothing of `pad`. Predictions and weights may be flattened, with
# several rows for each row of labels.
cutting_update <- function(update) {
  force(update)
  function(label, pred, state, weights, pad, inputs) {
    inputs <- Filter(Negate(is.null), c(list(weights = weights), inputs))
    if (!isTRUE(pad == 0)) {
      rows <- count_rows(if (is.null(label)) pred else label)
      if (!is.numeric(pad) || !isTRUE(pad %in% 0:rows)) {
        refuse("`pad` must be a whole number from 0 to ", rows, ", not ", shown(pad), ".")
      }
      if (pad == rows) {
        return(state)
      }
      label <- cut_padding(label, "label", rows, pad)
      pred <- cut_padding(pred, "pred", rows, pad)
      inputs <- Map(cut_padding, inputs, names(inputs), rows, pad)
    }
    if (identical(names(inputs), "weights")) {
      return(update(label, pred, state, inputs$weights)) # by position, whatever it calls them
    }
    call_update(update, label, pred, state, inputs)
  }
}

cut_padding <- function(x, role, rows, pad) {
  if (is.null(x)) {
    return(NULL)
  }
  each <- count_rows(x) / rows
  if (each != floor(each)) {
    refuse(
      "`", role, "` has ", count_rows(x), " rows, which is no multiple of the batch's ", rows,
      ", so its padding cannot be found."
    )
  }
  first_rows(x, each * (rows - pad))
}

mx.metric.unpadded <- function(.metric, ...) {
  metric <- mx.metric.create(.metric, ...)
  if (inherits(metric, "mxmetrics_unpadded") && !is_altered(metric)) {
    return(metric)
  }
  inner <- if (takes_pad(metric)) padding_update(metric$update) else cutting_update(metric$update)
  further <- further_inputs(metric)
  metric$update <- keyword_update(function(label, pred, state, weights, pad, inputs) {
    if (length(inputs) > 0) check_keywords(inputs, further)
    if (is.null(pad)) {
      loop <- find_loop(parent.frame(2), state)
      pad <- padded_rows(loop, label)
    }
    inner(label, pred, state, weights, pad, inputs)
  }, further, pad = NULL)
  class(metric) <- union("mxmetrics_unpadded", class(metric))
  record_protocol(metric)
}
