# The objects that MXNet's training loops take.

# `present` turns the members' results into the metric's.
assemble_metric <- function(members, present, composite) {
  keys <- vapply(members, function(member) if (is_foreign(member)) "" else member$key, "")
  key <- paste(keys, collapse = ";")
  force(present)
  force(composite)
  further <- unique(as.character(unlist(lapply(members, further_inputs))))
  once <- only_once()
  init <- function() new_state(members, key)
  settled <- function(state) settle(check_state(state, key))
  load_state_dict <- function(dict) import_state(init(), dict, composite)
  metric <- list(
    init = init,
    update = function(label, pred, state, weights = NULL, pad = 0L, ...) {
      if (...length()) check_keywords(list(...), further)
      status <- .Call(C_update, state, key, label, pred, weights, pad)
      if (status) finish_update(status, check_state(state, key), label, pred, weights, pad)
      state
    },
    get = function(state) {
      tallies <- settled(state)$tallies
      present(withCallingHandlers(
        lapply(tallies, tally_result, state$levels),
        mxmetrics_misleading = once
      ))
    },
    wait = settled,
    devices = function(state) state_devices(check_state(state, key)),
    state_dict = function(state) export_state(settled(state), composite),
    load_state_dict = load_state_dict,
    merge = function(state, other) {
      if (!is.environment(other)) other <- load_state_dict(other)
      merge_states(settled(state), settle(check_state(other, key, "other")))
    },
    save = function(state, path) save_state(settled(state), path, composite),
    load = function(path) load_state(init(), path, composite)
  )
  if (length(further) > 0) {
    metric$update <- keyword_update(function(label, pred, state, weights, pad, inputs) {
      check_keywords(inputs, further)
      finish_update(abi$BUSY, check_state(state, key), label, pred, weights, pad, inputs)
      state
    }, further)
  }
  record_protocol(structure(metric, members = members, class = c("mxmetrics_metric", "mx.metric")))
}

single_metric <- function(config) {
  metric <- assemble_metric(list(config), only_result, composite = FALSE)
  metric$direction <- config$definition$direction
  metric$range <- as.double(config$definition$range)
  metric
}

mxm_metric <- function(definition, params, options) {
  if (is.null(definition$package)) definition <- released_definition(definition)
  single_metric(new_config(definition, c(params, options)))
}

# A function that makes a metric, and that also stands for the metric with default arguments.
mxm_function <- function(make) {
  cache <- new.env(parent = emptyenv())
  structure(make, cache = cache, class = c("mxmetrics_function", "mx.metric"))
}

required_arguments <- function(make) {
  names(Filter(function(default) is.name(default) && !nzchar(default), formals(make)))
}

default_metric <- function(make) {
  cache <- attr(make, "cache")
  if (is.null(cache$metric)) {
    required <- required_arguments(make)
    if (length(required) > 0) {
      refuse("This metric has no default for ", quoted(required), "; call it with a value.")
    }
    cache$metric <- make()
  }
  cache$metric
}

`$.mxmetrics_function` <- function(x, name) {
  part <- .subset2(attr(x, "cache")$metric, name)
  if (is.null(part)) default_metric(x)[[name]] else part
}

`[[.mxmetrics_function` <- function(x, i, ...) {
  default_metric(x)[[i]]
}

names.mxmetrics_function <- function(x) {
  if (length(required_arguments(x)) == 0) names(default_metric(x))
}

print.mxmetrics_function <- function(x, ...) {
  if (length(required_arguments(x)) == 0) print(default_metric(x))
  writeLines(strwrap(paste("Arguments:", toString(names(formals(x)))), exdent = 2))
  invisible(x)
}

print.mxmetrics_metric <- function(x, ...) {
  for (member in attr(x, "members")) {
    if (is_foreign(member)) {
      if (is_intact(member)) print(member) else cat("<mx.metric from another package>\n")
    } else {
      further <- further_inputs(member)
      inputs <- if (length(further) > 0) paste0(", with ", toString(further))
      cat("<mx.metric ", member$name, inputs, ", ", member$backend, " back end>\n", sep = "")
    }
  }
  invisible(x)
}

mx.metric.threads <- function(threads) {
  .Call(C_mxm_set_threads, plain_numbers(threads))
  invisible()
}
