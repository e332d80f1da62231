# The ndarray back end. Operators reduce a batch to one small array, which stays in a queue for
# its device until the native accumulator takes it in.

max_run_ahead <- 16

begin_batch <- function(handle, inputs, pad) {
  .Call(C_begin_batch, handle, inputs$label, inputs$pred, inputs$weights, pad)
}

# Refuses what begin_batch() would, without counting an update.
check_batch <- function(tally, inputs, pad) {
  if (is.null(tally$probe)) tally$probe <- new_handle(tally$config)
  classes <- begin_batch(tally$probe, inputs, pad)$classes
  # Whether the number of classes may still change depends on the batches that are queued.
  if (classes > 0 && !.Call(C_classes, tally$handle) %in% c(0, classes)) {
    drain(tally)
    begin_batch(copy_handle(tally), inputs, pad)
  }
}

# One float64 vector on the CPU: the fault record, then the batch's state.
nd_score <- function(config, inputs, geometry) {
  batch <- new_batch(config, inputs, geometry)
  # Formulas of other packages find the operators here too.
  formula <- config$definition$ndarray
  environment(formula) <- environment(nd_score)
  # R warns where arithmetic on parameters gives NaN, which a branch not taken may well do.
  slots <- suppressWarnings(formula(batch, config$params))
  parts <- list(nd_checks(config$definition, batch, geometry), slots)
  parts <- lapply(unlist(parts, use.names = FALSE), nd_flat)
  numbers <- mx.nd.concat(parts, num_args = length(parts), dim = 0)
  # If an operator fails, the engine skips the copy, and the mark is still there to show it.
  size <- as.integer(record_size + geometry$state_size)
  stopifnot(nd_dim(numbers) == size)
  marked <- .Call(C_nd_from_doubles, rep(unwritten, size), size, staging_cpu())
  mx.nd.internal.copyto(numbers, out = temporary(marked))
}

# Takes in the oldest batches of a device until `keep` are left.
fold_queue <- function(tally, name, keep) {
  while (length(tally$queues[[name]]) > keep) {
    entry <- tally$queues[[name]][[1]]
    .Call(C_nd_wait, entry$result)
    suspendInterrupts({
      numbers <- .Call(C_nd_read, entry$result)
      tally$queues[[name]] <- tally$queues[[name]][-1]
      .Call(C_nd_release, list(entry$result), NULL)
      fold_batch(tally$handle, entry, numbers)
    })
  }
}

fold_batch <- function(handle, entry, numbers) {
  fault <- recorded_fault(numbers)
  state <- numbers[-seq_len(record_size)]
  if (!is.null(fault)) {
    if (fault$kind == faults[["upstream"]]) .Call(C_nd_recover)
    .Call(C_add_fault, handle, entry$geometry, fault$kind, fault$row, fault$value)
  } else if (state[[1]] > 0) {
    .Call(C_add_batch, handle, entry$device, state, TRUE)
  }
}

queue_batch <- function(tally, geometry, device, inputs) {
  name <- device_name(device)
  fold_queue(tally, name, keep = max_run_ahead - 1)
  result <- on_device(device, nd_score(tally$config, inputs, geometry))
  entry <- list(result = result, geometry = geometry, device = device)
  tally$queues[[name]] <- c(tally$queues[[name]], list(entry))
}
