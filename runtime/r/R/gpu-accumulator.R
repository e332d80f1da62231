# A metric's state on a GPU. It starts as zeros at a launch, and fold_accumulator() moves it to the
# native accumulator.

# The cells of the header that the host reads, as in runtime.cuh.
gpu_header <- c(
  "launches", "last_update", "faults", "kind", "update", "row", "value",
  "classes", "steps", "one_hot_width", "form"
)
gpu_header_size <- 16

# Queues a copy of the first cells to the CPU. If MXNet skips it, the mark stays.
fetch_cells <- function(accumulator, size) {
  size <- as.integer(size)
  on_device(accumulator$device, {
    cells <- mx.nd.slice.axis(accumulator$memory, axis = 0, begin = 0, end = size)
    marked <- .Call(C_nd_from_doubles, rep(unwritten, size), size, 0L)
    mx.nd.internal.copyto(cells, out = temporary(marked))
  })
}

# NULL if the copy was skipped.
await_cells <- function(fetched) {
  .Call(C_nd_wait, fetched)
  cells <- .Call(C_nd_read, fetched)
  if (cells[[1]] != unwritten) cells
}

# Bounds the run-ahead by waiting for the older half of the queue.
pace <- function(tally, name) {
  accumulator <- tally$accumulators[[name]]
  is_due <- !is.null(accumulator) &&
    (accumulator$unmarked >= max_run_ahead / 2 || accumulator$unmarked_values >= 2^25)
  if (!is_due) {
    return()
  }
  if (!is.null(accumulator$marker) && is.null(await_cells(accumulator$marker))) {
    return(fold_accumulator(tally, name))
  }
  accumulator$marker <- fetch_cells(accumulator, 1)
  accumulator$unmarked <- accumulator$unmarked_values <- 0
}

# The tally's accumulator on the device, once it has room for another launch.
open_accumulator <- function(tally, device, size) {
  name <- device_name(device)
  pace(tally, name)
  if (is.null(tally$accumulators[[name]])) {
    cells <- gpu_header_size + 2 * size + tally$kernel$parts * gpu_max_blocks
    tally$accumulators[[name]] <- list2env(list(
      device = device, size = size, memory = on_device(device, nd_array(numeric(cells), cells)),
      launches = 0, unmarked = 0, unmarked_values = 0, recent = 0
    ))
  }
  tally$accumulators[[name]]
}

note_launch <- function(accumulator, geometry) {
  accumulator$launches <- accumulator$launches + 1
  accumulator$unmarked <- accumulator$unmarked + 1
  values <- geometry$samples * max(geometry$classes, 2)
  accumulator$unmarked_values <- accumulator$unmarked_values + values
  # The newest first.
  accumulator$recent <- utils::head(c(geometry$update, accumulator$recent), 2 * max_run_ahead)
}

fold_accumulator <- function(tally, name) {
  accumulator <- tally$accumulators[[name]]
  size <- gpu_header_size + accumulator$size
  cells <- await_cells(fetch_cells(accumulator, size))
  if (is.null(cells)) {
    # An input failed. MXNet skipped its launch and all later ones, but the earlier ones stand.
    .Call(C_nd_recover)
    cells <- await_cells(fetch_cells(accumulator, size))
    if (is.null(cells)) refuse("The state on ", name, " cannot be read: ", .Call(C_nd_last_error))
  }
  suspendInterrupts({
    tally$accumulators[[name]] <- NULL
    .Call(C_nd_release, list(accumulator$memory), NULL)
    state <- cells[-seq_len(gpu_header_size)]
    if (state[[1]] > 0) .Call(C_add_batch, tally$handle, accumulator$device, state, FALSE)
    report_faults(tally$handle, accumulator, cells)
  })
}

report_faults <- function(handle, accumulator, cells) {
  header <- as.list(structure(cells[seq_along(gpu_header)], names = gpu_header))
  if (header$kind == 0) header[c("kind", "update")] <- c(faults[["upstream"]], header$last_update)
  if (header$kind == faults[["upstream"]]) {
    # So far it is the last that ran. The next that came here is known unless it is long ago.
    newer <- match(header$update, accumulator$recent, nomatch = 1) - 1
    header$update <- if (newer > 0) accumulator$recent[[newer]] else header$update + 1
  }
  for (i in seq_len(header$faults + accumulator$launches - header$launches)) {
    .Call(C_add_fault, handle, header, header$kind, header$row, header$value)
  }
}
