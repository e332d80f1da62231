# What get() returns.

# Results and arguments are indexed as in Python. The glue sees to that up to two dimensions.
other_order <- function(x) {
  if (length(dim(x)) > 2) aperm(x) else x
}

as_result <- function(parts, ...) {
  structure(parts, ..., class = c("mxmetrics_result", "list"))
}

# The names that the axes of each output may have, whichever form the arguments select.
axis_forms <- function(config) {
  leading <- if (identical(config$arguments$multioutput, "raw_values")) "output"
  lapply(config$definition$outputs, lapply, function(case) c(leading, unlist(case$axes)))
}

# A value of the core, with the names of its classes. `levels` are those of the labels' factor.
named_value <- function(value, config, levels = NULL) {
  value <- if (is.list(value)) lapply(value, other_order) else other_order(value)
  classes <- if (is.null(config[["classes"]])) levels else config[["classes"]]
  outputs <- config$definition$outputs
  if (!is.null(classes) && is.list(value)) {
    value <- Map(with_class_names, value, outputs[names(value)], list(classes))
  } else if (!is.null(classes)) {
    value <- with_class_names(value, outputs[[1]], classes)
  }
  value
}

# A value without its result. A curve's still prints and plots as the result would.
bare_value <- function(value, config) {
  value <- named_value(value, config)
  plot <- config$definition$plot
  if (!identical(plot$kind, "curve")) {
    return(value)
  }
  as_result(value, value_of = config$name, plot = plot, axes = axis_forms(config))
}

tally_result <- function(tally, levels = NULL) {
  if (!is.null(tally$foreign)) {
    return(tally$foreign$get(tally$value))
  }
  config <- tally$config
  # The global window, as a state that Python saved mid-epoch has part of its samples set aside.
  value <- named_value(.Call(C_mxm_result, tally$handle, abi$GLOBAL, config$name), config, levels)
  result <- list(name = config$name, value = value)
  plot <- config$definition$plot
  # One number comes exactly as from a stock metric.
  if (is_number(value) && is.null(plot)) {
    return(result)
  }
  as_result(result, plot = plot, axes = axis_forms(config))
}

only_result <- function(results) {
  results[[1]]
}

distinct_names <- function(names, warn = FALSE) {
  as.character(.Call(C_mxm_distinct_names, as.list(unname(names)), warn))
}

# `monitor` is NULL, or the position of the member whose number stands for them all.
composite_result <- function(results, monitor) {
  names <- distinct_names(vapply(results, function(result) as.character(result$name), ""))
  values <- lapply(results, function(result) result$value)
  numbers <- vapply(values, is_number, NA)
  names(values) <- names(results) <- names
  if (is.null(monitor)) {
    if (all(numbers)) values <- vapply(values, as.double, 0)
    return(as_result(list(name = as_series(names), value = as_series(values), members = results)))
  }
  if (!numbers[[monitor]]) {
    refuse("`monitor` needs a member whose value is one number, unlike ", names[[monitor]], ".")
  }
  others <- sprintf("%s=%s ", names[-monitor], vapply(values[-monitor], value_text, ""))
  name <- structure(names[[monitor]], before = paste(others, collapse = ""))
  as_result(list(name = as_series(name), value = as.double(values[[monitor]]), members = results))
}
