# The CUDA source for a list of metrics, and the shape of its launch. Python's gpu/program.py has
# the same rules and their reasons, and a test holds the two together.

# These are also in runtime.cuh.
gpu_threads <- 256
gpu_max_blocks <- 1024
gpu_phases <- c(score_and_commit = 0, score = 1, commit_bins = 2)

gpu_options <- c(
  "--std=c++14", "--device-as-default-execution-space", "--fmad=false",
  "--gpu-architecture=compute_60"
)
absent_type <- -1L

cuda_files <- new.env(parent = emptyenv())

cuda_lines <- function(package, name) {
  key <- paste(package, name)
  if (is.null(cuda_files[[key]])) {
    path <- system.file("cuda", name, package = package, mustWork = TRUE)
    cuda_files[[key]] <- readLines(path, encoding = "UTF-8")
  }
  cuda_files[[key]]
}

# The metric's row of kernels.tsv, with its text and the values of its parameters.
kernel_of <- function(config) {
  definition <- config$definition
  package <- utils::packageName(environment(definition$catalogue))
  table <- utils::read.delim(
    text = cuda_lines(package, "kernels.tsv")[-1], na.strings = character(),
    colClasses = c(metric = "character", params = "character")
  )
  kernel <- as.list(table[table$metric == definition$name, ])
  kernel$source <- cuda_lines(package, "kernels.cuh")[kernel$first_line:kernel$last_line]
  used <- setdiff(strsplit(kernel$params, ",", fixed = TRUE)[[1]], "-")
  kernel$params <- pack_params(config$params, definition$params)[match(used, names(config$params))]
  kernel
}

# For each kernel: this update's number, the previous one's, and the parameters.
count_numbers <- function(kernels) {
  sum(vapply(kernels, function(kernel) 2 + length(kernel$params), 0))
}

kernel_names <- function(kernels) {
  vapply(kernels, function(kernel) kernel$kernel, "")
}

# `types` are the flags of the labels, the predictions and the weights.
program_source <- function(kernels, types, form) {
  accumulators <- paste0("accumulator", seq_along(kernels) - 1)
  numbers <- paste0("number", seq_len(count_numbers(kernels)) - 1)
  parts <- list(
    accumulator_parameters = paste("double*", accumulators),
    number_parameters = paste("double", numbers),
    accumulators = accumulators,
    numbers = numbers,
    types_and_form = c(types, form),
    kernels = kernel_names(kernels)
  )
  entry <- cuda_lines("mxmetrics", "entry.cu")
  for (name in names(parts)) {
    entry <- gsub(paste0("@", name, "@"), toString(parts[[name]]), entry, fixed = TRUE)
  }
  texts <- lapply(kernels[!duplicated(parts$kernels)], function(kernel) kernel$source)
  paste0(c(cuda_lines("mxmetrics", "runtime.cuh"), unlist(texts), entry), "\n", collapse = "")
}

gpu_team <- function(threads) {
  2^ceiling(log2(min(max(threads, 1), gpu_threads)))
}

gpu_blocks <- function(threads) {
  min(max(ceiling(threads / gpu_threads), 1), gpu_max_blocks)
}

row_lanes <- function(geometry) {
  lanes <- gpu_team(geometry$classes / 16)
  if (geometry$inner > 1) {
    return(min(lanes, gpu_team(max(64 * gpu_threads / geometry$scored, 32 / geometry$inner))))
  }
  if (lanes %in% c(64, 128) && geometry$scored >= gpu_max_blocks) 32 else lanes
}

launch_shape <- function(geometry, kernels, sizes) {
  has <- function(column) vapply(kernels, function(kernel) kernel[[column]] == 1, NA)
  lanes <- if (geometry$form == form_rows && any(has("whole_rows"))) row_lanes(geometry) else 1
  crew <- gpu_team(lanes * geometry$steps)
  has_rows <- geometry$form %in% c(form_rows, form_indices)
  threads <- if (has_rows) geometry$scored / geometry$steps * crew else geometry$scored %/% 4
  binned <- max(sizes * has("bins"))
  list(
    blocks = gpu_blocks(threads), lanes = lanes, crew = crew,
    commit_blocks = if (binned > 4096) gpu_blocks(binned %/% 4) else 0
  )
}
