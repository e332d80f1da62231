# The metrics of mx.metric.score and mx.metric.evaluate, with the arguments that the data implies.

# For each single metric: its entry in the catalogue, its name if the list gives one, and either the
# function that makes it or its configuration.
wanted_members <- function(metrics) {
  several <- !inherits(metrics, "mx.metric") && (is.list(metrics) || length(metrics) > 1)
  items <- lapply(if (several) as.list(metrics) else list(metrics), resolve)
  if (length(items) == 0) refuse("There is no metric to evaluate.")
  names <- if (is.null(names(items))) "" else names(items)
  do.call(c, unname(Map(function(item, name) {
    if (is.function(item)) {
      return(list(list(item = item, name = name, entry = entry_of(item))))
    }
    lapply(members_of(item, name), function(config) {
      if (is_foreign(config)) {
        refuse("Only metrics that come from a spec, unchanged, can be scored in one call.")
      }
      list(item = single_metric(config), name = "", entry = config$definition)
    })
  }, items, names)))
}

entry_of <- function(make) {
  for (package in as.list(packages)) {
    name <- names(Filter(function(each) identical(each, make), package$metrics))
    if (length(name) > 0) {
      return(.Call(C_mxm_describe, package$catalogue, name[[1]]))
    }
  }
  default_metric(make)
  attr(attr(make, "cache")$metric, "members")[[1]]$definition
}

# As Python sorts it, whatever the locale.
sorted_text <- function(x) {
  sort(unique(enc2utf8(as.character(x))), method = "radix")
}

# A factor's levels, or else the sorted text, and then any that only the predictions have.
text_classes <- function(data, ignored) {
  if (!is.factor(data$label) && !is.character(data$label)) {
    return(NULL)
  }
  classes <- if (is.factor(data$label)) levels(data$label) else sorted_text(data$label)
  for (pred in list(data$pred, data$baseline)) {
    names <- unmarked(if (is.data.frame(pred)) names(pred) else rownames(pred), classes)
    is_text <- is.factor(pred) || is.character(pred)
    more <- sorted_text(if (is_text) pred else if (all(classes %in% names)) names)
    classes <- if (is.factor(data$label)) union(classes, more) else sorted_text(c(classes, more))
  }
  if (is.factor(data$label)) check_levels_ascend(data$pred, classes)
  setdiff(classes, if (is.character(ignored)) ignored)
}

implied_classes <- function(entry, data, ignored) {
  if (identical(entry$takes_classes, "values")) {
    text_classes(data, ignored)
  } else if (!is.null(entry$takes_classes) && is.data.frame(data$label)) {
    names(data$label)
  }
}

remade <- function(config, classes) {
  if (is.null(classes) || !is.null(config[["classes"]])) {
    return(config)
  }
  definition <- config$definition[c("package", "name", "ndarray")]
  arguments <- lapply(config$arguments, other_order)
  new_config(definition, c(arguments, list(classes = classes, name = config$name)))
}

make_members <- function(members, arguments, data) {
  items <- lapply(members, function(member) {
    make <- member$item
    if (is.function(make)) {
      # As defaults, they give way to the caller's arguments.
      classes <- implied_classes(member$entry, data, arguments[["ignore_label"]])
      if (!is.null(classes)) formals(make)$classes <- classes
      if (isTRUE(member$entry$params[["exact"]]$selects)) formals(make)$exact <- TRUE
    }
    make
  })
  Map(function(metric, member) {
    config <- members_of(metric, member$name)[[1]]
    remade(config, implied_classes(member$entry, data, config$arguments[["ignore_label"]]))
  }, make_metrics(items, arguments), members)
}

with_suggested_classes <- function(config, arrays) {
  remade(config, .Call(C_mxm_suggest_classes, new_handle(config), arrays))
}
