# What is recorded of a release in R, by public calls alone. make.R and the tests both use it.

stored <- function(...) file.path(folder, ...)
cases <- jsonlite::read_json(stored("cases.json"), simplifyVector = TRUE, simplifyDataFrame = FALSE)

report <- function(x) {
  cat(jsonlite::toJSON(x, auto_unbox = TRUE, digits = NA, na = "string", null = "null"))
}

# An error stands in for the result, so that one failure hides no other.
each <- function(items, f) {
  Map(function(item, name) tryCatch(f(item, name), error = conditionMessage), items, names(items))
}

as_input <- function(x) {
  x <- if (is.array(x)) aperm(x) else x
  storage.mode(x) <- "double"
  if ("package:mxnet" %in% search()) mx.nd.array(x) else x
}

feed <- function(metric, state, data, which, ...) {
  for (batch in cases$data[[data]][which]) {
    state <- metric$update(as_input(batch$label), as_input(batch$pred), state, ...)
  }
  state
}

make_case <- function(case, ...) {
  do.call(mx.metric.create, c(list(case$metric), case$arguments, list(...)))
}

value_of <- function(metric, state) {
  value <- metric$get(state)$value
  if (is.list(value) || !is.null(names(value))) lapply(unclass(value), unclass) else unclass(value)
}

resume <- function(metric, state, data) {
  before <- value_of(metric, state)
  list(stored = before, resumed = value_of(metric, feed(metric, state, data, 3)))
}

# Calls every function of a metric. `saves` is false if a member is not a generated metric.
observe <- function(metric, data, saves = TRUE) {
  # mx.metric.unpadded needs `pad` outside a training loop.
  update <- function(state, which) {
    if (saves) feed(metric, state, data, which, pad = 1) else feed(metric, state, data, which)
  }
  state <- update(metric$init(), 1:2)
  metric$wait(state)
  seen <- list(
    is_metric = inherits(metric, "mx.metric"),
    name = as.vector(unclass(metric$get(state)$name)),
    value = value_of(metric, state),
    devices = metric$devices(state),
    direction = metric$direction,
    range = metric$range
  )
  if (saves) {
    path <- tempfile()
    metric$save(state, path)
    seen$loaded <- value_of(metric, metric$load(path))
    copy <- metric$load_state_dict(metric$state_dict(state))
    seen$merged <- value_of(metric, metric$merge(copy, update(metric$init(), 3)))
  }
  Filter(Negate(is.null), seen)
}

# As record.py has them: the name, the kind and the default of each argument.
signature <- function(f) {
  unname(Map(function(name, default) {
    kind <- if (name == "...") "VAR_KEYWORD" else "POSITIONAL_OR_KEYWORD"
    list(name, kind, if (nzchar(default)) default)
  }, names(formals(f)), vapply(formals(f), deparse1, "")))
}

surface <- function() {
  exports <- mget(sort(getNamespaceExports("mxmetrics")), asNamespace("mxmetrics"))
  forms <- list(
    single = mx.metric.accuracy(),
    default = mx.metric.accuracy,
    composite = mx.metric.create(c("accuracy", "f1"), monitor = 1),
    unpadded = mx.metric.unpadded("accuracy"),
    stock = mx.metric.stock("mse")
  )
  fields <- lapply(forms, function(metric) {
    sapply(names(metric), simplify = FALSE, function(name) {
      if (is.function(metric[[name]])) signature(metric[[name]])
    })
  })
  c(list(exports = lapply(exports, signature)), fields)
}

read_objects <- function(file) {
  each(readRDS(stored(file)), function(saved, name) observe(saved$metric, saved$data, saved$saves))
}

stock_values <- function() {
  each(cases$r_stock, function(data, name) observe(mx.metric.stock(name), data))
}

reported_names <- function() {
  sapply(cases$names, simplify = FALSE, function(name) {
    metric <- mx.metric.create(name)
    metric$get(metric$init())$name
  })
}
