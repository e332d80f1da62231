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

is_number <- function(value) {
  is.numeric(value) && length(value) == 1
}

value_text <- function(value) {
  if (is_number(value)) as.character(as.vector(value)) else "<array>"
}

# MXNet logs with message("Train-", name, "=", value), which runs a vector's elements together.
# These classes give it one string each instead.
as_series <- function(x) {
  structure(x, class = c("mxmetrics_series", class(x)))
}

as.character.mxmetrics_series <- function(x, ...) {
  parts <- if (is.character(x)) unclass(x) else vapply(unclass(x), value_text, "")
  paste0(attr(x, "before"), paste(parts, collapse = "/"))
}

# Whatever is computed from a series is an ordinary vector.
plain_vector <- function(x) if (inherits(x, "mxmetrics_series")) c(unclass(x)) else x

Math.mxmetrics_series <- function(x, ...) {
  x <- plain_vector(x)
  NextMethod()
}

Ops.mxmetrics_series <- function(e1, e2) {
  e1 <- plain_vector(e1)
  if (!missing(e2)) e2 <- plain_vector(e2)
  NextMethod()
}

print.mxmetrics_series <- function(x, ...) {
  print(c(unclass(x)), ...)
  invisible(x)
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
