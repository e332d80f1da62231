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
  kind <- definition$label$kind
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

# A level that was dropped, or rows in another order, would shift the classes unnoticed.
check_scores_match <- function(pred, classes, levels) {
  if (classes != length(levels) && classes == floor(classes)) {
    refuse(
      "`label` has ", length(levels), " levels but `pred` has ", classes, " scores for each ",
      "sample; give the factor one level for each class, in the order of the scores."
    )
  }
  for (names in dimnames(pred)) {
    if (setequal(names, levels) && !identical(names, levels)) {
      refuse(
        "`pred` has its classes in the order ", shown(names), " but the levels of `label` are ",
        shown(levels), "; put them in one order."
      )
    }
  }
}

# Numbers beside a factor are indices from 0, which levels such as "1" and "2" contradict.
check_indices_match <- function(indices, levels, ignored) {
  spelled <- suppressWarnings(as.double(levels))
  misleading <- !anyNA(spelled) && any(spelled != seq_along(levels) - 1)
  if (misleading || (is.atomic(indices) && any(setdiff(indices, c(ignored, NA, NaN)) >=
    length(levels), na.rm = TRUE))) {
    refuse(
      "One input is a factor with the levels ", shown(levels), " and the other holds numbers ",
      "that may not be their indices from 0; make both factors with the same levels."
    )
  }
}

check_numbers_match <- function(configs, inputs, levels) {
  numbers <- if (is.factor(inputs$label)) inputs$pred else inputs$label
  size <- function(x) if (is_ndarray(x)) prod(.Call(C_nd_info, x)$dim) else length(x)
  classes <- size(inputs$pred) / size(inputs$label)
  indexed <- vapply(configs, function(config) config$definition$accepts_indices, NA)
  if (isTRUE(classes > 1)) {
    check_scores_match(inputs$pred, classes, levels)
  } else if (any(indexed) || is.factor(inputs$pred)) {
    check_indices_match(numbers, levels, unlist(lapply(configs, `[[`, "ignore_label")))
  }
}

level_indices <- function(x) {
  if (is.factor(x)) structure(as.integer(x) - 1L, dim = dim(x)) else x
}

# Predictions as one-hot scores, which is how a metric learns the number of levels.
scores_for <- function(configs, pred) {
  unsized <- function(config) config$definition$needs_classes && is.null(config$num_classes)
  takes_scores <- function(config) config$definition$accepts_indices && is.null(config$axis)
  usable <- is.factor(pred) && is.null(dim(pred)) && all(vapply(configs, takes_scores, NA))
  if (usable && any(vapply(configs, unsized, NA))) {
    return(outer(seq_len(nlevels(pred)), as.integer(pred), "=="))
  }
  level_indices(pred)
}

index_factors <- function(configs, known, inputs) {
  levels <- common_levels(levels(inputs$label), levels(inputs$pred), "`label` and `pred`")
  common_levels(known, levels, "batches")
  for (config in configs) check_factor_kind(config$definition, inputs, levels)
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
