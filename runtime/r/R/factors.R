# Factors. A level's position, from 0, is its class, so everything here guards the order of levels.

common_levels <- function(first, second, between) {
  if (!is.null(first) && !is.null(second) && !identical(first, second)) {
    refuse(
      "The factor levels differ between ", between, ": ", shown(first), " and ", shown(second),
      ". Make them all with the same factor(x, levels = ...)."
    )
  }
  if (is.null(first)) second else first
}

check_factor_kind <- function(definition, inputs, levels) {
  kind <- definition$inputs$label$kind
  if (is.null(kind) && !is.factor(inputs$pred)) {
    return()
  }
  if (!isTRUE(kind %in% c("class_index", "binary"))) {
    refuse(definition$name, " takes numbers, not factors; convert them to what they stand for.")
  }
  if (kind == "binary" && length(levels) != 2) {
    refuse(definition$name, " needs a factor with two levels, not ", shown(levels), ".")
  }
}

# A factor of classes must have the `levels` of the labels and predictions, which guard its order.
check_further_factor <- function(config, name, x, levels) {
  kind <- config$definition$inputs[[name]]$kind
  if (kind == "binary" && nlevels(x) == 2) {
    check_levels_ascend(NULL, levels(x))
  } else if (kind == "class_index" && !is.null(levels)) {
    common_levels(levels, levels(x), paste0("`label` and `", name, "`"))
  } else {
    refuse(
      "`", name, "` can be a factor only if it is binary and has two levels, or holds classes as ",
      "a factor `label` does; convert it to the numbers that it stands for."
    )
  }
}

# A level that was dropped, or rows in another order, would shift the classes unnoticed.
check_scores_match <- function(classes, levels) {
  if (classes != length(levels) && classes == floor(classes)) {
    refuse(
      "`label` has ", length(levels), " levels but `pred` has ", classes, " scores for each ",
      "sample; give the factor one level for each class, in the order of the scores."
    )
  }
}

# The numbers that the levels spell, or NULL.
spelled_numbers <- function(levels) {
  flags <- all(levels %in% c("FALSE", "TRUE"))
  numbers <- suppressWarnings(as.double(if (flags) as.logical(levels) else levels))
  if (!anyNA(numbers)) numbers
}

# Text sorts "10" before "2", and nobody means the second score or the positive class to be 0.
check_levels_ascend <- function(pred, levels) {
  named <- any(vapply(dimnames(pred), identical, NA, levels))
  if (!named && is.unsorted(spelled_numbers(levels))) {
    refuse(
      "The levels ", shown(levels), " spell numbers that do not ascend, and a level's position ",
      "is its class; sort them with factor(x, levels = ...), or pass the numbers."
    )
  }
}

# Numbers beside a factor are indices from 0, which levels such as "1" and "2" contradict.
check_indices_match <- function(indices, levels, ignored) {
  misleading <- any(spelled_numbers(levels) != seq_along(levels) - 1)
  if (is_ndarray(indices)) {
    indices <- on_device("cpu(0)", as.array(mx.nd.cast(indices, dtype = "float32")))
  }
  if (misleading || any(setdiff(indices, c(ignored, NA, NaN)) >= length(levels), na.rm = TRUE)) {
    refuse(
      "One input is a factor with the levels ", shown(levels), " and the other holds numbers ",
      "that may not be their indices from 0; make both factors with the same levels."
    )
  }
}

takes_indices <- function(config) {
  isTRUE(config$definition$accepts_indices)
}

# How many scores `pred` has for each label.
count_scores <- function(definition, inputs) {
  dims <- function(x) if (is_ndarray(x)) nd_dim(x) else if (is.array(x)) dim(x) else length(x)
  if (!identical(definition$layout, "axes")) {
    return(prod(dims(inputs$pred)) / prod(dims(inputs$label)))
  }
  at <- match("class", rev(unlist(definition$inputs$pred$axes)))
  if (is.na(at)) 1 else dims(inputs$pred)[at]
}

check_numbers_match <- function(configs, inputs, levels) {
  numbers <- if (is.factor(inputs$label)) inputs$pred else inputs$label
  classes <- max(vapply(configs, function(config) count_scores(config$definition, inputs), 0))
  indexed <- vapply(configs, function(config) {
    takes_indices(config) || identical(config$definition$inputs$pred$kind, "class_index")
  }, NA)
  if (isTRUE(classes > 1)) {
    check_scores_match(classes, levels)
  } else if (any(indexed) || is.factor(inputs$pred)) {
    ignored <- lapply(configs, function(config) config$arguments$ignore_label)
    check_indices_match(numbers, levels, unlist(ignored))
  }
  check_levels_ascend(inputs$pred, levels)
}

level_indices <- function(x) {
  if (is.factor(x)) structure(as.integer(x) - 1L, dim = dim(x)) else x
}

# Predictions as one-hot scores, which is how a metric learns the number of levels.
scores_for <- function(configs, pred) {
  unsized <- function(config) {
    isTRUE(config$definition$needs_classes) && is.null(config$arguments$num_classes)
  }
  takes_scores <- function(config) takes_indices(config) && is.null(config$arguments$axis)
  usable <- is.factor(pred) && is.null(dim(pred)) && all(vapply(configs, takes_scores, NA))
  if (usable && any(vapply(configs, unsized, NA))) {
    return(outer(seq_len(nlevels(pred)), as.integer(pred), "=="))
  }
  level_indices(pred)
}

index_factors <- function(configs, known, inputs) {
  levels <- common_levels(levels(inputs$label), levels(inputs$pred), "`label` and `pred`")
  common_levels(known, levels, "batches")
  for (config in configs) {
    check_factor_kind(config$definition, inputs, levels)
    for (names in config$class_names) check_same_order(names, levels, "An argument and the levels")
  }
  if (!is.factor(inputs$label) || !is.factor(inputs$pred)) {
    check_numbers_match(configs, inputs, levels)
  }
  list(
    label = level_indices(inputs$label),
    pred = scores_for(configs, inputs$pred),
    weights = inputs$weights,
    levels = levels
  )
}
