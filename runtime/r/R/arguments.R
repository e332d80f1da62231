# Checking a metric's arguments, and putting them as the native library takes them.

# Numbers in Python's order, so a matrix goes row by row.
row_major <- function(x) {
  as.double(if (is.matrix(x)) t(x) else x)
}

bounds_text <- function(param) {
  paste0(
    if (!is.null(param$min)) paste0(", at least ", param$min),
    if (!is.null(param$max)) paste0(", at most ", param$max)
  )
}

param_fits <- function(value, param) {
  numbers <- is.numeric(value) && !anyNA(value) && all(value >= param$min, value <= param$max)
  switch(param$type,
    bool = isTRUE(value) || isFALSE(value),
    choice = is_string(value) && value %in% param$choices,
    int = numbers && is_whole(value, -2^53, 2^53),
    float = numbers && length(value) == 1,
    array = numbers && length(value) > 0 && max(1, length(dim(value))) == param$rank
  )
}

check_param <- function(value, param, name) {
  if (!param_fits(value, param)) {
    wanted <- switch(param$type,
      bool = "TRUE or FALSE",
      choice = paste("one of", quoted(param$choices)),
      int = "a whole number",
      float = "a number",
      array = c("a numeric vector", "a numeric matrix")[[param$rank]]
    )
    refuse("`", name, "` must be ", wanted, bounds_text(param), ", not ", shown(value), ".")
  }
  if (is.numeric(value)) {
    return(structure(as.double(value), dim = if (is.matrix(value)) dim(value)))
  }
  as.vector(value)
}

# One number for each parameter, then the values of the arrays.
pack_params <- function(values, params) {
  heads <- Map(function(value, param) {
    switch(param$type,
      choice = match(value, param$choices) - 1,
      array = length(value),
      value
    )
  }, values, params)
  arrays <- values[vapply(params, function(param) param$type == "array", NA)]
  as.double(unlist(c(heads, lapply(arrays, row_major))))
}

optional_whole <- function(value, name, low, high) {
  if (!is.null(value) && !is_whole(value, low, high)) {
    refuse(
      "`", name, "` must be NULL or a whole number from ", low, " to ", high, ", not ",
      shown(value), "."
    )
  }
  if (!is.null(value)) as.double(value)
}

check_ignore_label <- function(value) {
  if (is.null(value)) {
    return(NULL)
  }
  if (!(is.numeric(value) || identical(value, NA)) || length(value) != 1) {
    refuse(
      "`ignore_label` must be NULL, NA or one number (for a factor, the level's index from 0), ",
      "not ", shown(value), "."
    )
  }
  if (is.na(value)) NaN else as.double(value)
}

# The number of updates between waits; 0 never waits.
check_sync <- function(sync) {
  if (is_string(sync) && sync %in% c("lazy", "eager")) {
    return(as.double(sync == "eager"))
  }
  if (!is_whole(sync, 1, 2^53)) {
    refuse("`sync` must be \"lazy\", \"eager\" or a number of updates, not ", shown(sync), ".")
  }
  as.double(sync)
}

check_backend <- function(backend) {
  check_param(backend, list(type = "choice", choices = c("fused", "ndarray")), "backend")
}

display_name <- function(name, definition, params) {
  if (!is.null(name)) {
    if (!is_string(name)) refuse("`name` must be one string, not ", shown(name), ".")
    return(name)
  }
  # Text and the names of parameters alternate. Values are spelled as Python spells them.
  pieces <- definition$display_name
  slots <- seq_along(pieces) %% 2 == 0
  pieces[slots] <- vapply(pieces[slots], function(key) {
    value <- params[[key]]
    switch(definition$params[[key]]$type,
      bool = if (value) "True" else "False",
      choice = value,
      int = sprintf("%.0f", value),
      toString(sub("^(-?[0-9]+)$", "\\1.0", sprintf("%.15g", value)))
    )
  }, "")
  paste(pieces, collapse = "")
}

# The native library sees only a matrix's length, so its rows settle the number of classes.
classes_for <- function(params, num_classes) {
  for (name in names(Filter(is.matrix, params))) {
    if (is.null(num_classes)) num_classes <- as.double(nrow(params[[name]]))
    if (nrow(params[[name]]) != num_classes) {
      refuse("`", name, "` must have a row for each of the ", num_classes, " classes.")
    }
  }
  num_classes
}

# All that is fixed about one metric. It holds no pointer, so it survives saveRDS().
new_config <- function(definition, params, options) {
  class_names <- lapply(params, function(x) if (is.matrix(x)) rownames(x) else names(x))
  params <- Map(check_param, params, definition$params, names(params))
  num_classes <- optional_whole(options$num_classes, "num_classes", 1, .Machine$integer.max)
  list(
    definition = definition,
    params = params,
    name = display_name(options$name, definition, params),
    axis = optional_whole(options$axis, "axis", -8, 7),
    num_classes = classes_for(params, num_classes),
    class_names = class_names,
    ignore_label = check_ignore_label(options$ignore_label),
    context = check_context(options$context),
    sync = check_sync(options$sync),
    backend = check_backend(options$backend),
    # Shared by the metric's states, so that each epoch does not warn again.
    warned = new.env(parent = emptyenv())
  )
}

# Equal for two configurations exactly when one may use the other's state.
config_key <- function(config) {
  numbers <- function(x) paste(sprintf("%a", as.double(x)), collapse = ",")
  definition <- config$definition
  paste(
    definition$name, definition$formula, numbers(pack_params(config$params, definition$params)),
    numbers(config$axis), numbers(config$num_classes), numbers(config$ignore_label)
  )
}
