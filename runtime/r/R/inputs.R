# Turning lists, data frames and factors into the arrays that the glue takes.

# An integer64 keeps its bits in a double. They are decoded here, as bit64's methods are not there
# when such a vector comes out of a file.
decode_integer64 <- function(x) {
  bytes <- writeBin(as.vector(unclass(x)), raw(), endian = "little")
  words <- matrix(readBin(bytes, "integer", length(bytes) / 4, endian = "little"), 2)
  words[is.na(words)] <- -2^31
  numbers <- words[2, ] * 2^32 + words[1, ] %% 2^32
  replace(numbers, words[2, ] == -2^31 & words[1, ] == 0, NA)
}

# The numbers that a numeric vector or array with a class stands for. Anything else stays as it is.
plain_numbers <- function(x) {
  if (!is.object(x) || !(is.numeric(x) || is.logical(x))) {
    return(x)
  }
  numbers <- if (inherits(x, "integer64")) decode_integer64(x) else as.double(x)
  structure(numbers, dim = dim(x), dimnames = dimnames(x), names = names(x))
}

plain_columns <- function(x) {
  x[] <- lapply(x, plain_numbers)
  x
}

# A data frame has a row for each sample, so it is transposed.
frame_as_array <- function(x, role) {
  if (ncol(x) == 1 && is.null(dim(x[[1]]))) {
    return(as_input(x[[1]], role))
  }
  if (!all(vapply(x, function(column) is.numeric(column) || is.logical(column), NA))) {
    refuse("`", role, "` is a data frame with columns that are not numbers; select the others.")
  }
  t(as.matrix(plain_columns(as.data.frame(x))))
}

# A list holds one array, or one sample in each element.
list_as_array <- function(x, role) {
  if (length(x) == 0) {
    return(numeric())
  }
  if (length(x) == 1) {
    return(as_input(x[[1]], role))
  }
  samples <- lapply(x, as_input, role)
  shapes <- unique(lapply(samples, function(one) if (is.array(one)) dim(one) else length(one)))
  if (any(vapply(samples, is.object, NA)) || length(shapes) > 1) {
    refuse(
      "`", role, "` is a list that holds neither one array nor plain samples of one shape; ",
      "call update() once for each batch or output."
    )
  }
  labels <- unique(lapply(samples, names))
  if (length(labels) > 1) {
    refuse("The samples in `", role, "` have different names; put them in one order.")
  }
  array(unlist(samples, use.names = FALSE), c(shapes[[1]], length(samples)), labels)
}

# An MXNDArray, a factor, text or an array without a class.
as_input <- function(x, role) {
  if (is_ndarray(x)) {
    .Call(C_nd_check, x, role)
  } else if (is.factor(x) || is.character(x)) {
    x
  } else if (is.data.frame(x)) {
    frame_as_array(x, role)
  } else if (is.list(x)) {
    list_as_array(x, role)
  } else if (is.numeric(x) || is.logical(x)) {
    plain_numbers(x)
  } else {
    refuse(
      "`", role, "` must be an MXNDArray, a numeric or logical array, a factor, a list or a data ",
      "frame, not ", shown(x), "."
    )
  }
}

# Everything goes by position, so the same names in another order are a mistake.
check_same_order <- function(first, second, between) {
  if (length(first) == length(second) && setequal(first, second) && !identical(first, second)) {
    refuse(
      between, " have the same names in different orders, ", shown(first), " and ", shown(second),
      "; put them in one order."
    )
  }
}

# The batch as arrays. `levels` are those of its factors, which must be the `known` ones.
prepare_inputs <- function(configs, known, label, pred, weights, pad) {
  labelled <- any(vapply(configs, function(config) !is.null(config$definition$inputs$label), NA))
  inputs <- list(
    label = if (labelled) as_input(label, "label"),
    pred = as_input(pred, "pred"),
    weights = if (!is.null(weights)) as_input(weights, "weights")
  )
  if (is.factor(inputs$weights)) refuse("`weights` must be numbers, not a factor.")
  inputs$pred <- read_by_name(configs, pred, inputs$pred, inputs$label)
  if (any(vapply(configs, function(x) identical(x$definition$takes_classes, "columns"), NA))) {
    inputs$label <- read_by_name(configs, label, inputs$label, NULL, "label")
  }
  if (is.character(inputs$weights)) refuse("`weights` must be numbers, not text.")
  inputs$label <- read_text(configs, inputs$label, "label", inputs$weights, pad)
  inputs$pred <- read_text(configs, inputs$pred, "pred", inputs$weights, pad)
  if (is.matrix(inputs$label) && is.matrix(inputs$pred)) {
    check_same_order(rownames(inputs$label), rownames(inputs$pred), "`label` and `pred`")
  }
  if (is.factor(inputs$label) || is.factor(inputs$pred)) {
    inputs <- index_factors(configs, known, inputs)
  }
  inputs
}

# Those of the `given` further inputs that `configs` declare, as arrays.
prepare_further <- function(configs, given, inputs, pad) {
  arrays <- list()
  for (config in configs) {
    for (name in further_inputs(config)) {
      if (is.null(given[[name]])) {
        refuse(
          config$name, " needs `", name, "`; call update(label, pred, state, ", name, " = ...), ",
          "or see ?mx.metric.feed for a training loop."
        )
      }
      if (is.null(arrays[[name]])) arrays[[name]] <- as_input(given[[name]], name)
      if (config$definition$inputs[[name]]$kind == "class_index") {
        arrays[[name]] <- read_text(configs, arrays[[name]], name, inputs$weights, pad)
      }
      x <- arrays[[name]]
      if (is.character(x)) refuse("`", name, "` must be numbers, not text.")
      if (is.factor(x)) check_further_factor(config, name, x, inputs$levels)
    }
  }
  lapply(arrays, level_indices)
}
