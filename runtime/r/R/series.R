# The names and values of a composite's result, which MXNet's log shows as one string each.

is_number <- function(value) {
  is.numeric(value) && length(value) == 1
}

value_text <- function(value) {
  if (inherits(value, "mxmetrics_series")) {
    return(as.character(value))
  }
  if (is_number(value)) as.character(as.vector(value)) else "<array>"
}

# MXNet logs with message("Train-", name, "=", value), which runs a vector's elements together.
# These classes give it one string each instead.
as_series <- function(x) {
  structure(x, class = c("mxmetrics_series", class(x)))
}

# `frame$column <- series` and tibble() store a series without calling any method, and these
# packages write a column through as.character(), so only the caller tells a column from a log line.
table_writers <- c("utils", "readr", "vroom")

# paste() and sprintf() take names one by one whatever their class, so values must follow suit.
beside_names <- function(frame) {
  is_names <- function(x) is.character(x) && inherits(x, "mxmetrics_series")
  any(vapply(list(paste, paste0, sprintf), identical, NA, sys.function(frame))) &&
    any(vapply(eval(quote(list(...)), sys.frame(frame)), is_names, NA))
}

as.character.mxmetrics_series <- function(x, ...) {
  if (beside_names(sys.parent()) || environmentName(topenv(parent.frame())) %in% table_writers) {
    return(as.character(plain_vector(x)))
  }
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

as.data.frame.mxmetrics_series <- function(x, ..., nm = deparse1(substitute(x))) {
  force(nm)
  x <- plain_vector(x)
  if (is.list(x)) as.data.frame(x, ...) else as.data.frame(x, ..., nm = nm)
}

# To vctrs, and so to dplyr, a series has the type of its plain vector.
vec_ptype.mxmetrics_series <- function(x, ...) vector(typeof(x))

vec_restore.mxmetrics_series <- function(x, to, ...) plain_vector(x)

cast_series <- function(x, to, ...) vctrs::vec_cast(plain_vector(x), plain_vector(to), ...)

vec_cast.character.mxmetrics_series <- cast_series
vec_cast.double.mxmetrics_series <- cast_series
vec_cast.list.mxmetrics_series <- cast_series
