# What get() returns.

tally_result <- function(tally) {
  if (!is.null(tally$foreign)) {
    return(tally$foreign$get(tally$value))
  }
  config <- tally$config
  native <- .Call(C_value, tally$handle)
  if (native$nans > 0) {
    text <- sprintf(
      "%s is NaN because the predictions for %.0f of %.0f samples hold NaN or NA.",
      config$name, native$nans, native$samples
    )
    warning(warningCondition(text, class = "mxmetrics_nan"))
  }
  value <- native$outputs
  if (identical(names(value), "")) {
    # Until a state has its size, one NaN stands for all of the named outputs too.
    named <- config$definition$outputs
    value <- if (is.null(named)) value[[1]] else structure(rep(value, length(named)), names = named)
  }
  result <- list(name = config$name, value = value)
  plot <- config$definition$plot
  if (is.null(plot)) result else structure(result, plot = plot, class = "mxmetrics_result")
}

only_result <- function(results) {
  results[[1]]
}

# `monitor` is NULL, or the position of the member whose number stands for them all.
composite_result <- function(results, monitor) {
  names <- vapply(results, function(result) as.character(result$name), "")
  values <- lapply(results, function(result) result$value)
  numbers <- vapply(values, is_number, NA)
  names(values) <- names(results) <- names
  if (is.null(monitor)) {
    if (all(numbers)) values <- vapply(values, as.double, 0)
    return(list(name = as_series(names), value = as_series(values), members = results))
  }
  if (!numbers[[monitor]]) {
    refuse("`monitor` needs a member whose value is one number, unlike ", names[[monitor]], ".")
  }
  others <- sprintf("%s=%s ", names[-monitor], vapply(values[-monitor], value_text, ""))
  name <- structure(names[[monitor]], before = paste(others, collapse = ""))
  list(name = as_series(name), value = as.double(values[[monitor]]), members = results)
}
