# Metrics of all the data at once: a value in one call, or a table of groups and intervals.

# The group of all rows.
all_rows <- "(all)"

# From one column, or from several as a list or a data frame.
key_columns <- function(x, role) {
  columns <- if (is.null(x)) list() else if (is.list(x)) as.list(x) else list(x)
  for (column in columns) {
    if (!is.atomic(column) || NCOL(column) != 1) {
      refuse("`", role, "` must be a column or a list of columns, not ", shown(column), ".")
    }
  }
  unname(columns)
}

# Numbers that are equal where the values are, and in their order.
key_numbers <- function(columns, role) {
  numbers <- lapply(columns, function(x) {
    if (inherits(x, "integer64")) x <- integer64_key(x)
    if (is.character(x)) match(x, sorted_text(x)) else as.vector(unclass(x))
  })
  structure(numbers, names = sprintf(":%s %d", role, seq_along(numbers)))
}

# Identifiers such as hashes, which a double would not tell apart.
integer64_key <- function(x) {
  numbers <- decode_integer64(x)
  if (all(abs(numbers) < 2^53, na.rm = TRUE)) numbers else as.character(x)
}

key_text <- function(x) {
  if (is.double(x) && !is.object(x)) sprintf("%.15g", x) else as.character(x)
}

on_host <- function(x) {
  if (is_ndarray(x)) as.array(x) else x
}

is_table <- function(x) {
  !is_ndarray(x) && length(dim(x)) == 2
}

# How many rows a matrix has if they are the samples. NA if the labels are in MXNet's order.
sample_rows <- function(label, pred) {
  if (is.null(label)) {
    return(if (is_table(pred)) nrow(pred) else NA)
  }
  is_paired <- is_table(label) && is_table(pred) && nrow(label) == nrow(pred)
  if (is_paired || is.data.frame(label) || length(dim(label)) < 2) NROW(label) else NA
}

# R has a row for each sample, where MXNet has a column.
samples_last <- function(x, rows, label) {
  if (!is.matrix(x) || !isTRUE(nrow(x) == rows)) {
    return(on_host(x))
  }
  has_classes <- function(names) all(label %in% c(unmarked(names, label), NA))
  is_square <- ncol(x) == rows && length(label) == rows && is.null(dim(label))
  if (is_square && has_classes(rownames(x)) && !has_classes(colnames(x))) x else t(x)
}

read_batch <- function(configs, data) {
  read <- function(pred) prepare_inputs(configs, NULL, data$label, pred, data$weights, 0)
  inputs <- read(data$pred)
  arrays <- c(inputs[names(inputs) != "levels"], prepare_further(configs, data$further, inputs, 0))
  if (!is.null(data$baseline)) arrays[[":baseline"]] <- read(data$baseline)$pred
  Filter(Negate(is.null), arrays)
}

# The core reads them in later calls too, so the glue must not need a copy.
lasting <- function(arrays) {
  lapply(arrays, function(x) {
    if (!is.double(x) && anyNA(x)) storage.mode(x) <- "double"
    x
  })
}

# Each return to R lets an interrupt through.
await_evaluation <- function(handle, progress) {
  start <- Sys.time()
  line <- ""
  on.exit(if (nzchar(line)) message("\r", strrep(" ", nchar(line)), "\r", appendLF = FALSE))
  while (!is.list(found <- .Call(C_mxm_proceed, handle))) {
    now <- sprintf("Evaluating: %3d %%", floor(100 * found))
    if (progress && now != line && Sys.time() > start + 2) {
      line <- now
      message("\r", line, appendLF = FALSE)
    }
  }
  found
}

# `own` are the caller's inputs, unless a metric has one of that name.
run_evaluation <- function(metrics, label, pred, weights, own, arguments, options, progress) {
  members <- wanted_members(metrics)
  needed <- unique(unlist(lapply(members, function(member) names(member$entry$inputs))))
  further <- c(arguments, own)[intersect(names(c(arguments, own)), needed)]
  arguments[names(further)] <- NULL
  own[names(further)] <- NULL
  if (is_ndarray(label) && length(nd_dim(label)) == 1) label <- as.vector(as.array(label))
  if (is.data.frame(label) && ncol(label) == 1) label <- label[[1]]
  if (is.matrix(label) && ncol(label) == 1 && !"axis" %in% names(arguments)) label <- label[, 1]
  rows <- if (is_ndarray(label)) NA else sample_rows(label, pred)
  turned <- function(x) samples_last(x, rows, label)
  data <- lapply(list(label = label, pred = pred, weights = weights), turned)
  data <- c(data, list(baseline = turned(own$baseline), further = lapply(further, turned)))
  configs <- make_members(members, arguments, data)
  configs <- lapply(configs, with_suggested_classes, lasting(read_batch(configs, data)))
  by <- key_columns(own$by, "by")
  keys <- c(key_numbers(by, "by"), key_numbers(key_columns(own$query, "query"), "query"))
  arrays <- lasting(c(read_batch(configs, data), keys))
  names <- distinct_names(vapply(configs, `[[`, "", "name"))
  handle <- .Call(C_mxm_compose, lapply(configs, new_handle))
  options <- c(lapply(options, plain_argument), list(names = as.list(names)))
  .Call(C_mxm_evaluate, handle, arrays, options)
  c(await_evaluation(handle, progress), list(configs = configs, names = names, by = by))
}

mx.metric.score <- function(.metric, label, pred, ..., weights = NULL, query = NULL,
                            missing = "refuse") {
  own <- list(query = query)
  options <- list(missing = missing)
  found <- run_evaluation(.metric, label, pred, weights, own, list(...), options, FALSE)
  values <- structure(Map(bare_value, found$values, found$configs), names = found$names)
  if (length(values) == 1) {
    return(values[[1]])
  }
  if (all(vapply(values, is_number, NA))) unlist(values) else values
}

mx.metric.evaluate <- function(.metric, label, pred, ..., weights = NULL, by = NULL, query = NULL,
                               baseline = NULL, intervals = NULL, replicates = 1000, seed = 0,
                               missing = "refuse", progress = TRUE) {
  own <- list(by = by, query = query, baseline = baseline)
  options <- list(
    table = TRUE, intervals = intervals, replicates = replicates, seed = seed, missing = missing
  )
  found <- run_evaluation(.metric, label, pred, weights, own, list(...), options, isTRUE(progress))
  table <- found$table
  is_part <- table$group >= 0
  parts <- lapply(found$by, function(column) key_text(column[table$group[is_part] + 1]))
  group <- replace(rep(all_rows, length(is_part)), is_part, do.call(paste, c(parts, sep = ", ")))
  if (is.null(intervals)) table$low[] <- table$high[] <- NA
  frame <- data.frame(
    metric = as.character(table$metric), group = group, table[c("value", "low", "high", "samples")]
  )
  structure(frame, undefined = table$undefined, class = c("mxmetrics_table", "data.frame"))
}
