# The argument `classes`: text as positions, and classes as the names of results.

# A list, as the glue takes no vector of text, and cannot tell one number from a vector of one.
listed_classes <- function(classes) {
  if (is.factor(classes)) classes <- as.character(classes)
  if (is.logical(classes)) classes <- as.double(classes)
  if (is.atomic(classes) && length(classes) > 0) as.list(c(unname(classes))) else classes
}

class_text <- function(classes) {
  classes <- unlist(classes)
  if (is.numeric(classes)) sprintf("%.15g", classes) else classes
}

# `axes` are the names along each dimension of a metric's arguments, which go by position.
check_argument_order <- function(axes, classes) {
  for (names in axes) check_same_order(names, class_text(classes), "An argument and the classes")
}

# Text or a factor as the numbers that the core takes from this metric. Text that is no class gives
# Inf, which the core refuses unless the sample is left out.
class_numbers <- function(config, x) {
  classes <- unlist(config$classes)
  text <- as.character(x)
  if (is.character(classes)) {
    # The core's position for an ignore_label that is none of the classes is -1.
    ignored <- Filter(is.character, config$arguments$ignore_label)
    numbers <- c(seq_along(classes) - 1, -1)[match(text, c(classes, unlist(ignored)))]
  } else {
    flags <- match(text, c("FALSE", "TRUE")) - 1
    numbers <- ifelse(is.na(flags), suppressWarnings(as.double(text)), flags)
  }
  structure(replace(numbers, is.na(numbers) & !is.na(text), Inf), dim = dim(x))
}

# Those rows that are surely not left out. Any others are for the core to judge.
counted_rows <- function(x, weights, pad, time_major) {
  if (is_ndarray(weights) || (!is.null(time_major) && (pad > 0 || !is.null(weights)))) {
    return(FALSE)
  }
  counted <- seq_along(x) <= length(x) * (1 - pad / count_rows(x))
  if (is.null(weights)) {
    return(counted)
  }
  counted & rep(weights != 0, each = length(x) / length(weights), length.out = length(x))
}

# The position of a class is no logit.
refuse_logit_readers <- function(configs) {
  for (config in Filter(function(each) isTRUE(each$arguments$from_logits), configs)) {
    refuse("`pred` holds classes, but with `from_logits` ", config$name, " takes logits.")
  }
}

# The members of a composite are given the same arrays, so they must read text alike.
read_text <- function(configs, x, role, weights, pad) {
  readers <- Filter(function(config) role %in% names(config$definition$inputs), configs)
  takes_text <- function(config) identical(config$definition$takes_classes, "values")
  has_classes <- vapply(readers, function(each) takes_text(each) && !is.null(each$classes), NA)
  if (!is.character(x) && !(is.factor(x) && any(has_classes))) {
    return(x)
  }
  for (config in readers[!has_classes]) {
    fix <- if (takes_text(config)) "; give it `classes`, or use a factor with no `classes`"
    refuse("`", role, "` is text, and ", config$name, " takes numbers", fix, ".")
  }
  if (role == "pred") refuse_logit_readers(readers)
  numbers <- unique(lapply(readers, class_numbers, x))
  if (length(numbers) > 1) {
    refuse("`", role, "` is text, so every member needs the same `classes` and `ignore_label`.")
  }
  numbers <- numbers[[1]]
  counted <- counted_rows(numbers, weights, pad, readers[[1]]$arguments$time_major)
  for (row in utils::head(which(numbers == Inf & counted), 1)) {
    refuse(
      "`", role, "` has ", shown(as.character(x[[row]])), " in row ", row,
      ", which is not among the classes: ", shown(unlist(readers[[1]]$classes)), "."
    )
  }
  numbers
}

# `cases` are the forms of that output in the catalogue.
with_class_names <- function(value, cases, classes) {
  rank <- max(length(dim(value)), 1)
  along <- unlist(Find(function(case) length(case$axes) == rank, cases)$classes) + 1
  along <- along[dim(as.array(value))[along] == length(classes)]
  if (length(along) > 0 && rank == 1) {
    names(value) <- class_text(classes)
  } else if (length(along) > 0) {
    dimnames(value) <- replace(vector("list", rank), along, list(class_text(classes)))
  }
  value
}
