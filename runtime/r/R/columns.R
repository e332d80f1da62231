# Scores whose columns are named for the classes, as tidymodels and predict() name them.

unmarked <- function(names, classes) {
  ifelse(names %in% classes, names, sub("^\\.pred_", "", names))
}

# Numbers match however they are spelled.
match_classes <- function(classes, names) {
  numbers <- lapply(list(classes, names), spelled_numbers)
  by_number <- all(lengths(numbers) > 0) && !anyDuplicated(numbers[[1]])
  if (by_number) match(numbers[[1]], numbers[[2]]) else match(classes, names)
}

# Where each class is among `names`, or NULL if they do not speak of classes. Of two classes, one
# column will do, and the other is NA.
class_columns <- function(names, classes, role) {
  bare <- unmarked(names, classes)
  at <- match_classes(classes, bare)
  is_whole <- !anyNA(at) || (length(names) == 1 && length(classes) == 2)
  if (is_whole && sum(!is.na(at)) == length(names)) {
    return(at)
  }
  # Columns that are merely numbered may share some of their numbers with the classes.
  is_numbered <- identical(names, as.character(seq_along(names)))
  if (!identical(bare, names) || (any(!is.na(at)) && !is_numbered)) {
    refuse(
      "The names of `", role, "`, ", shown(names), ", fit the classes, ", shown(classes),
      ", only in part; give it one column for each class, and no others."
    )
  }
  NULL
}

# A single column may be a data frame's, which has lost its name in `array`, or a matrix's.
column_names <- function(given, array, samples) {
  if (holds_one_array(given)) {
    column_names(given[[1]], array, samples)
  } else if (is.data.frame(given) && !is.array(array)) {
    names(given)
  } else if (identical(dim(array), c(samples, 1L)) && (samples > 1 || is.null(rownames(array)))) {
    colnames(array)
  } else if (is.array(array)) {
    dimnames(array)[[1]]
  }
}

# Those that a column's name can stand for.
named_classes <- function(configs, label, names) {
  given <- unique(lapply(configs, function(config) class_text(config$classes)))
  given <- Filter(Negate(is.null), given)
  plain <- as.character(if (is.logical(label)) c(FALSE, TRUE) else 0:max(length(names) - 1, 1))
  is_classified <- any(vapply(configs, function(x) !is.null(x$definition$takes_classes), NA))
  if (length(given) > 1) {
    if (any(unmarked(names, unlist(given)) %in% unlist(given))) {
      refuse("The scores have names, so every member needs the same `classes`.")
    }
  } else if (length(given) == 1) {
    given[[1]]
  } else if (is.factor(label)) {
    levels(label)
  } else if (is_classified && all(names %in% paste0(".pred_", plain)) && length(names) > 0) {
    plain
  }
}

# The scores of the second of two classes, from those of the first.
other_class <- function(configs, scores) {
  is_bounded <- unique(vapply(configs, function(config) {
    kind <- config$definition$inputs$pred$kind
    is_logit <- kind == "logits" || isTRUE(config$arguments$from_logits)
    has_columns <- isTRUE(config$definition$accepts_two_columns) ||
      identical(config$definition$layout, "classes")
    kind == "probabilities" || (has_columns && !is_logit)
  }, NA))
  if (length(is_bounded) > 1) {
    # Any order of probabilities is that of their complements.
    is_bounded <- all(scores >= 0 & scores <= 1, na.rm = TRUE)
  }
  if (is_bounded) 1 - scores else -scores
}

# Along any other dimension than the first, the classes go by position.
check_later_names <- function(x, classes, role) {
  for (names in lapply(dimnames(x)[-1], unmarked, classes)) {
    if (is.matrix(x) && setequal(names, classes)) {
      refuse("`", role, "` has a column for each class, not for each sample; transpose it.")
    }
    check_same_order(names, classes, paste0("`", role, "` and the classes"))
  }
}

# R drops the dimensions of one sample's scores, and keeps their names.
with_dimension <- function(x, samples) {
  if (isTRUE(samples == 1) && length(names(x)) > 1) as.array(x) else x
}

# `x`, the array made of `given`, with its scores in the order of `classes`.
read_by_name <- function(configs, given, x, label, role = "pred") {
  if (!any(is.numeric(x), is.logical(x))) {
    return(x)
  }
  samples <- if (is_ndarray(label)) NA else length(label)
  scores <- with_dimension(x, samples)
  names <- column_names(given, scores, samples)
  classes <- named_classes(configs, label, names)
  if (is.null(classes)) {
    return(x)
  }
  at <- if (!is.null(names)) class_columns(names, classes, role)
  if (is.null(at)) check_later_names(x, classes, role)
  if (is.null(at) || identical(at, c(NA, 1L))) {
    return(x)
  }
  if (anyNA(at)) {
    return(other_class(configs, unname(x)))
  }
  array(matrix(x, length(at))[at, ], dim(scores), replace(dimnames(scores), 1, list(classes)))
}
