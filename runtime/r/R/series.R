# The names and values of a composite's result, which MXNet's log shows as one string each.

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
