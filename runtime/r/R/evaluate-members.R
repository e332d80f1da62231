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

# The text of predictions, or the names of their scores if those have all the `classes`.
predicted_classes <- function(pred, classes) {
  if (is.factor(pred) || is.character(pred)) {
    return(as.character(pred))
  }
  names <- unmarked(if (is.data.frame(pred)) names(pred) else rownames(pred), classes)
  if (all(classes %in% names)) names
}

# A factor's levels, or else the sorted text, and then any that only the predictions have.
text_classes <- function(data, ignored) {
  classes <- if (is.factor(data$label)) levels(data$label) else sorted_text(data$label)
  more <- lapply(list(data$pred, data$baseline), predicted_classes, classes)
  classes <- union(classes, sorted_text(unlist(more)))
  if (is.factor(data$label)) {
    check_levels_ascend(data$pred, classes)
  } else {
    classes <- sorted_text(classes)
  }
  classes <- setdiff(classes, if (is.character(ignored)) ignored)
  # Beside the levels "1" and "2", a prediction of 1 is that class, and not a position.
  numbers <- if (is.numeric(data$pred) && is.null(dim(data$pred))) spelled_numbers(classes)
  if (is.null(numbers)) classes else sort(numbers)
}

implied_classes <- function(entry, data, ignored) {
  if (identical(entry$takes_classes, "values")) {
    if (is.factor(data$label) || is.character(data$label)) text_classes(data, ignored)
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
