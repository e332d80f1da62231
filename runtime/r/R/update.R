# The updates that take more than one native call: inputs to convert, data on a GPU, the ndarray
# back end, and members from other packages.

# Of mxm_status.
status_wait <- 4L
status_convert <- 5L

# Sparse arrays and arrays on a GPU are first brought to where the policy wants them.
update_fused <- function(tallies, inputs, pad) {
  push <- function(x) {
    .Call(C_update_handles, handles_of(tallies), x$label, x$pred, x$weights, pad)
  }
  status <- push(inputs)
  if (status == status_convert) {
    device <- target_device(tallies[[1]]$config, inputs)
    status <- on_device(device, push(lapply(inputs, function(x) {
      if (is_ndarray(x)) nd_move(x) else x
    })))
  }
  status == status_wait
}

# Returns whether `sync` asks for a wait. Every member checks the shapes before any scores them.
update_native <- function(tallies, inputs, pad) {
  devices <- lapply(tallies, function(tally) target_device(tally$config, inputs))
  fused <- vapply(tallies, is_fused, NA) & !vapply(devices, is_gpu, NA)
  if (!all(fused)) require_mxnet()
  for (tally in tallies[!fused]) check_batch(tally, inputs, pad)
  due <- any(fused) && update_fused(tallies[fused], inputs, pad)
  geometries <- lapply(handles_of(tallies[!fused]), begin_batch, inputs, pad)
  tallies <- tallies[!fused]
  devices <- devices[!fused]
  left <- !queue_on_gpus(tallies, geometries, devices, inputs)
  Map(queue_batch, tallies[left], geometries[left], devices[left], list(inputs))
  due || any(vapply(geometries, function(geometry) geometry$wait, NA))
}

update_members <- function(state, label, pred, weights, pad) {
  foreign <- Filter(function(tally) !is.null(tally$foreign), state$tallies)
  if (length(foreign) > 0 && (!is.null(weights) || !isTRUE(pad == 0))) {
    refuse("A stock or custom member cannot take `weights` or `pad`; score it on its own.")
  }
  # Their states are values, so they can go first and be kept only if no member refuses the batch.
  values <- lapply(foreign, function(tally) tally$foreign$update(label, pred, tally$value))
  tallies <- native_tallies(state)
  due <- FALSE
  if (length(tallies) > 0) {
    configs <- lapply(tallies, function(tally) tally$config)
    inputs <- prepare_inputs(configs, state$levels, label, pred, weights)
    due <- update_native(tallies, inputs, pad)
    if (!is.null(inputs$levels)) state$levels <- inputs$levels
  }
  for (i in seq_along(foreign)) foreign[[i]]$value <- values[[i]]
  due
}

# What is left to do after the hot path returned `status`.
finish_update <- function(status, state, label, pred, weights, pad) {
  force(state)
  if (status == status_wait || update_members(state, label, pred, weights, pad)) settle(state)
}
