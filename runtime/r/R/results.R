# What get() returns.

# Results and arguments are indexed as in Python. The glue sees to that up to two dimensions.
other_order <- function(x) {
  if (length(dim(x)) > 2) aperm(x) else x
}

# A value of the core, with the names of its classes.
named_value <- function(value, config) {
  value <- if (is.list(value)) lapply(value, other_order) else other_order(value)
  classes <- config[["classes"]]
  outputs <- config$definition$outputs
  if (!is.null(classes) && is.list(value)) {
    value <- Map(with_class_names, value, outputs[names(value)], list(classes))
  } else if (!is.null(classes)) {
    value <- with_class_names(value, outputs[[1]], classes)
  }
  value
}

tally_result <- function(tally) {
  if (!is.null(tally$foreign)) {
    return(tally$foreign$get(tally$value))
  }
  config <- tally$config
  # The global window, as a state that Python saved mid-epoch has part of its samples set aside.
  value <- named_value(.Call(C_mxm_result, tally$handle, abi$GLOBAL, config$name), config)
  result <- list(name = config$name, value = value)
  plot <- config$definition$plot
  if (is.null(plot)) {
    return(result)
  }
  plot$outputs <- config$definition$outputs
  structure(result, plot = plot, class = "mxmetrics_result")
}

only_result <- function(results) {
  results[[1]]
}

distinct_names <- function(names, warn = FALSE) {
  as.character(.Call(C_mxm_distinct_names, as.list(unname(names)), warn))
}

# `monitor` is NULL, or the position of the member whose number stands for them all.
composite_result <- function(results, monitor) {
  names <- distinct_names(vapply(results, function(result) as.character(result$name), ""))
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
