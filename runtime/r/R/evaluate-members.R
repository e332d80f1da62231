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

score_names <- function(pred, classes) {
  unmarked(if (is.data.frame(pred)) names(pred) else rownames(pred), classes)
}

# The text of predictions, or the names of their scores if those have all the `classes`.
predicted_classes <- function(pred, classes) {
  if (is.factor(pred) || is.character(pred)) {
    return(as.character(pred))
  }
  names <- score_names(pred, classes)
  if (all(classes %in% names)) names
}

# The core would refuse them too, but as an argument that the user never gave.
check_class_count <- function(entry, classes, pred, columns) {
  count <- length(classes)
  if (entry$inputs$label$kind == "binary") {
    count <- 2
  } else if (identical(entry$layout, "classes") && is.numeric(pred)) {
    if (columns > 1) count <- columns else if (any(pred > 0 & pred < 1, na.rm = TRUE)) count <- 2
  }
  if (count != length(classes)) {
    refuse(
      entry$name, " needs ", count, " classes here, but the data has ", shown(classes), "; remove ",
      "any rows of other classes, then call droplevels() or pass `classes`."
    )
  }
}

# Text sorts "10" before "2", and beside "1" and "2" a prediction of 1 is no position.
by_number <- function(classes, data, is_numeric, columns) {
  numbers <- spelled_numbers(classes)
  if (is.unsorted(numbers) && (is.factor(data$label) || (is_numeric && columns > 1))) {
    if (!anyNA(match_classes(classes, score_names(data$pred, classes)))) {
      return(classes)
    }
    refuse(
      "The classes ", shown(classes), " spell numbers that do not ascend; pass `classes` in the ",
      "order that you mean, or pass the numbers."
    )
  }
  if (is.null(numbers)) {
    return(classes)
  }
  if (is_numeric && columns == 1) sort(numbers) else classes[order(numbers)]
}

# A factor's levels, or else the sorted text, and then any that only the predictions have.
text_classes <- function(entry, data, ignored) {
  classes <- if (is.factor(data$label)) levels(data$label) else sorted_text(data$label)
  more <- lapply(list(data$pred, data$baseline), predicted_classes, classes)
  classes <- union(classes, sorted_text(unlist(more)))
  if (!is.factor(data$label)) classes <- sorted_text(classes)
  classes <- setdiff(classes, if (is.character(ignored)) ignored)
  pred <- as_input(data$pred, "pred")
  columns <- length(pred) %/% max(length(data$label), 1)
  check_class_count(entry, classes, pred, columns)
  by_number(classes, data, is.numeric(pred), columns)
}

# The numbers that name the scores, if every label is among them.
numbered_classes <- function(data, ignored) {
  label <- as_input(data$label, "label")
  for (pred in list(data$pred, data$baseline)) {
    numbers <- spelled_numbers(score_names(pred, NULL))
    fits <- length(unique(numbers)) > 1 && prod(dim(pred)) == length(numbers) * length(label)
    if (fits && all(label %in% c(numbers, ignored, NA, NaN))) {
      return(sort(numbers))
    }
  }
}

implied_classes <- function(entry, data, arguments) {
  if (is.null(entry$takes_classes) || is.null(data$label) || !is.null(arguments[["classes"]])) {
    return(NULL)
  }
  if (entry$takes_classes != "values") {
    names <- if (is.data.frame(data$label)) names(data$label) else rownames(data$label)
    if (!anyDuplicated(names)) names
  } else if (is.factor(data$label) || is.character(data$label)) {
    text_classes(entry, data, arguments[["ignore_label"]])
  } else {
    numbered_classes(data, arguments[["ignore_label"]])
  }
}

remade <- function(config, classes) {
  if (is.null(classes) || !is.null(config[["classes"]])) {
    return(config)
  }
  check_argument_order(config$class_names, classes)
  definition <- config$definition[c("package", "name", "ndarray")]
  arguments <- lapply(config$arguments, other_order)
  new_config(definition, c(arguments, list(classes = classes, name = config$name)))
}

make_members <- function(members, arguments, data) {
  items <- lapply(members, function(member) {
    make <- member$item
    if (is.function(make)) {
      # As defaults, they give way to the caller's arguments.
      classes <- implied_classes(member$entry, data, arguments)
      if (!is.null(classes)) formals(make)$classes <- classes
      if (isTRUE(member$entry$params[["exact"]]$selects)) formals(make)$exact <- TRUE
    }
    make
  })
  Map(function(metric, member) {
    config <- members_of(metric, member$name)[[1]]
    remade(config, implied_classes(member$entry, data, config$arguments))
  }, make_metrics(items, arguments), members)
}

with_suggested_classes <- function(config, arrays) {
  config <- remade(config, .Call(C_mxm_suggest_classes, new_handle(config), arrays))
  if (!is.null(config$definition$takes_classes) && is.null(config[["classes"]])) {
    for (names in config$class_names) check_argument_order(list(names), seq_along(names) - 1)
  }
  config
}
