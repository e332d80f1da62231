# Metrics whose functions a user has wrapped or replaced, as a stock metric's can be.

protocol <- c("init", "update", "get")

record_protocol <- function(metric) {
  structure(metric, protocol = unclass(metric)[protocol])
}

is_altered <- function(metric) {
  recorded <- attr(metric, "protocol")
  !is.null(recorded) && !identical(recorded, unclass(metric)[protocol])
}

# Whether the metric's members say all that it does. Any other runs through its own functions.
is_intact <- function(metric) {
  inherits(metric, "mxmetrics_metric") && !is_altered(metric)
}

# Whether its update() takes `weights` and `pad`.
takes_pad <- function(metric) {
  is_intact(metric) && all(vapply(Filter(is_foreign, attr(metric, "members")), takes_pad, NA))
}

# The result is the metric with default arguments. Were it still a function, a call would drop
# the replacement.
`[[<-.mxmetrics_function` <- function(x, i, value) {
  metric <- mx.metric.create(x)
  metric[[i]] <- value
  metric
}

`$<-.mxmetrics_function` <- function(x, name, value) {
  x[[name]] <- value
  x
}
