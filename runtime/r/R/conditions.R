# Errors, and the words that go into them.

refuse <- function(..., class = NULL) {
  stop(errorCondition(paste0(...), class = class))
}

refuse_state <- function(...) {
  refuse(..., class = "mxmetrics_state_error")
}

quoted <- function(words) {
  toString(encodeString(words, quote = "\""))
}

# A value as a message shows it, however large or odd it is.
shown <- function(value) {
  if (is.null(value)) {
    "NULL"
  } else if (!is.atomic(value) || is.object(value) || !length(value) %in% 1:6) {
    paste("a", class(value)[[1]], "of length", length(unclass(value)))
  } else if (is.character(value)) {
    quoted(substr(iconv(enc2utf8(value), "UTF-8", "UTF-8", sub = "byte"), 1, 60))
  } else {
    toString(value)
  }
}

is_string <- function(x) {
  is.character(x) && length(x) == 1 && !is.na(x)
}

is_whole <- function(x, low = -Inf, high = Inf) {
  is.numeric(x) && length(x) == 1 && isTRUE(is.finite(x) & x == floor(x) & x >= low & x <= high)
}
