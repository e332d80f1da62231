# A state as plain data, and merging.

state_format <- 1

# Of mxm_window.
windows <- c(local = 0L, earlier = 1L)

saved_arguments <- function(config) {
  c(config$params, list(ignore_label = config$ignore_label))
}

check_all_native <- function(state) {
  if (length(native_tallies(state)) < length(state$tallies)) {
    refuse_state("The state of a stock or custom member cannot be saved, loaded or merged.")
  }
}

export_tally <- function(tally) {
  definition <- tally$config$definition
  list(
    format = state_format,
    metric = definition$name,
    formula = definition$formula,
    arguments = saved_arguments(tally$config),
    classes = .Call(C_classes, tally$handle),
    local = .Call(C_read_state, tally$handle, windows[["local"]]),
    earlier = .Call(C_read_state, tally$handle, windows[["earlier"]])
  )
}

export_state <- function(state, composite) {
  check_all_native(state)
  dicts <- lapply(state$tallies, export_tally)
  if (composite) list(format = state_format, metric = "composite", members = dicts) else dicts[[1]]
}

refuse_damaged <- function(...) {
  refuse_state("The saved state is damaged: ", ..., ".")
}

check_header <- function(dict, name) {
  if (is_string(dict)) refuse_state("Expected a state, not text; read a file with load() first.")
  if (!is.list(dict) || is.object(dict)) refuse_damaged("it is ", shown(dict), ", not a list")
  if (!is_whole(dict[["format"]])) refuse_damaged("it has no format")
  if (dict[["format"]] != state_format) {
    refuse_state("The saved state has format ", dict[["format"]], "; upgrade mxmetrics to read it.")
  }
  if (!identical(dict[["metric"]], name)) {
    refuse_state("The saved state is of the metric ", shown(dict[["metric"]]), ", not ", name, ".")
  }
}

# A file holds numbers as base64. Only the metric knows which strings those are.
as_numbers <- function(x, what) {
  if (is.numeric(x)) {
    return(row_major(x))
  }
  numbers <- if (inherits(x, "mxmetrics_text")) decode_doubles(x)
  if (is.null(numbers)) refuse_damaged("`", what, "` does not hold numbers")
  numbers
}

check_argument <- function(saved, own, name) {
  if (is.numeric(own) && !is.null(saved)) {
    saved <- as_numbers(saved, name)
    saved[is.na(saved)] <- NaN
    own <- row_major(own)
  } else if (inherits(saved, "mxmetrics_text")) {
    saved <- if (is.null(own)) as_numbers(saved, name) else unclass(saved)
  }
  if (!identical(saved, own)) {
    refuse_state(
      "The saved state has other arguments: `", name, "` is ", shown(saved), " there and ",
      shown(own), " here."
    )
  }
}

check_same_metric <- function(dict, config) {
  definition <- config$definition
  check_header(dict, definition$name)
  if (!identical(dict[["formula"]], definition$formula)) {
    refuse_state("The formula of ", definition$name, " has changed since the state was saved.")
  }
  saved <- dict[["arguments"]]
  own <- saved_arguments(config)
  if (!is.list(saved)) refuse_damaged("it has no arguments")
  for (name in union(names(own), names(saved))) check_argument(saved[[name]], own[[name]], name)
}

add_windows <- function(handle, dict) {
  classes <- dict[["classes"]]
  if (!is_whole(classes, 0, .Machine$integer.max)) refuse_damaged("`classes` is not a count")
  for (window in names(windows)) {
    cells <- as_numbers(dict[[window]], window)
    tryCatch(
      .Call(C_add_state, handle, windows[[window]], cells, classes),
      error = function(error) refuse_state(conditionMessage(error))
    )
  }
}

copy_handle <- function(tally) {
  copy <- new_handle(tally$config)
  add_windows(copy, export_tally(tally))
  copy
}

# Fills a new `state`.
import_state <- function(state, dict, composite) {
  check_all_native(state)
  dicts <- list(dict)
  if (composite) {
    check_header(dict, "composite")
    dicts <- dict[["members"]]
    if (!is.list(dicts)) refuse_damaged("it has no members")
    if (length(dicts) != length(state$tallies)) {
      refuse_state("The saved state has ", length(dicts), " members, not ", length(state$tallies))
    }
  }
  Map(function(tally, dict) {
    check_same_metric(dict, tally$config)
    add_windows(tally$handle, dict)
  }, state$tallies, dicts)
  state
}

merge_states <- function(state, other) {
  check_all_native(state)
  levels <- common_levels(state$levels, other$levels, "the two states")
  dicts <- lapply(other$tallies, export_tally)
  # Tried on copies first, so that a refusal by one member leaves them all as they were.
  Map(add_windows, lapply(state$tallies, copy_handle), dicts)
  suspendInterrupts(Map(add_windows, handles_of(state$tallies), dicts))
  state$levels <- levels
  state
}
