# Metrics that take their inputs from parts of the loop's one label and one output, or from other
# arrays of its network.

is_positions <- function(x) {
  is.numeric(x) && length(x) > 0 && isTRUE(x[[1]] >= 1 && x[[1]] %% 1 == 0 && all(diff(x) == 1))
}

# A source as list(name, positions).
checked_source <- function(source, role) {
  if (is_string(source)) {
    return(list(name = source))
  }
  if (!is.list(source) || !is_string(names(source)) || !is_positions(source[[1]])) {
    refuse(
      "`", role, "` must be the name of an array, or name a range of its first dimension as in ",
      "list(label = 2:5), not ", shown(source), "."
    )
  }
  list(name = names(source), positions = source[[1]])
}

# Those of the device that the loop is scoring: its network's outputs, and then its inputs.
network_arrays <- function(loop) {
  executor <- loop$frame$train.execs[[loop$frame$i]]
  c(executor$ref.outputs, executor$ref.arg.arrays)
}

# Some entries of the first dimension, which goes if one is left.
first_entries <- function(x, source) {
  x <- as_input(x, source$name)
  dims <- if (is_ndarray(x)) nd_dim(x) else dim(x)
  at <- source$positions
  if (length(dims) < 2 || max(at) > dims[[1]]) {
    refuse(
      "`", source$name, "` has the dimensions ", shown(if (is.null(dims)) length(x) else dims),
      ", so it has no entry ", max(at), " for each sample."
    )
  }
  kept <- c(if (length(at) > 1) length(at), dims[-1])
  if (!is_ndarray(x)) {
    return(array(matrix(x, dims[[1]])[at, ], kept))
  }
  # As text, since the mxnet package cuts a number to six digits.
  ends <- sprintf("%.0f", range(at) - 1:0)
  part <- mxnet::mx.nd.slice.axis(x, axis = -1, begin = ends[[1]], end = ends[[2]])
  if (length(at) > 1) part else mxnet::mx.nd.reshape(part, shape = kept)
}

read_source <- function(source, role, arrays) {
  if (!source$name %in% names(arrays)) {
    refuse(
      "`", role, "` is to come from ", quoted(source$name), ", which is not among ",
      quoted(unique(names(arrays))), "."
    )
  }
  x <- arrays[[source$name]]
  if (is.null(source$positions)) x else first_entries(x, source)
}

# Whether `pad` counts samples that are not the rows of the labels.
has_time_major_labels <- function(metric) {
  any(vapply(attr(metric, "members"), function(member) {
    time_major <- if (isTRUE(member$definition$takes_time_major)) member$arguments$time_major
    isTRUE(time_major) || identical(time_major, "label")
  }, NA))
}

# An output may be flattened, with several rows for each of the loop's.
scaled_pad <- function(pad, own, loops) {
  if (!is.numeric(pad) || is.null(own) || is.null(loops)) {
    return(pad)
  }
  pad * count_rows(own) / count_rows(loops)
}

mx.metric.feed <- function(.metric, ...) {
  metric <- mx.metric.create(.metric)
  inner <- metric$update
  further <- further_inputs(metric)
  sources <- list(...)
  roles <- c("label", "pred", "weights", further)
  named <- as.character(names(sources))
  if (sum(unique(named) %in% roles) != length(sources)) {
    refuse("Name each source once, by one of ", quoted(roles), ", not ", quoted(named), ".")
  }
  sources <- Map(checked_source, sources, named)
  open <- setdiff(further, named)
  needs_loop <- !all(vapply(sources, `[[`, "", "name") %in% c("label", "pred"))
  is_ours <- takes_pad(metric)
  counts_rows <- !has_time_major_labels(metric)
  feed <- function(label, pred, state, weights, pad, inputs) {
    check_keywords(inputs, open)
    arrays <- list(label = label, pred = pred)
    given <- c(arrays, list(weights = weights), inputs)
    if (needs_loop) {
      loop <- find_loop(parent.frame(2), state, "A source in the network", "...")
      arrays <- c(arrays, network_arrays(loop))
    }
    given[named] <- Map(read_source, sources, named, list(arrays))
    if (!is_ours && isTRUE(pad == 0)) {
      pad <- NULL
    } else if (counts_rows) {
      pad <- scaled_pad(pad, given$label, label)
    }
    call_update(inner, given$label, given$pred, state, c(given[-(1:2)], list(pad = pad)))
  }
  metric$update <- keyword_update(feed, open, pad = NULL)
  if (!is_ours) {
    return(metric)
  }
  class(metric) <- union("mxmetrics_fed", class(metric))
  record_protocol(metric)
}
