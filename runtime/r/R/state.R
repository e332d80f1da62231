# A state: one tally for each member of a metric. A metric on its own is its only member.
#
# A member is a configuration (see new_config) or someone else's mx.metric, here called foreign.
# States and tallies are environments, so an error in update() never loses earlier batches.

is_foreign <- function(member) {
  inherits(member, "mx.metric")
}

new_handle <- function(config) {
  definition <- config$definition
  catalogue <- definition$catalogue()
  options <- list(
    config$ignore_label, config$num_classes, config$sync, config$axis,
    native_compute(config$context)
  )
  params <- pack_params(config$params, definition$params)
  .Call(C_create, catalogue$pointer, catalogue$fingerprint, definition$name, params, options)
}

new_tally <- function(member) {
  tally <- new.env(parent = emptyenv())
  if (is_foreign(member)) {
    tally$foreign <- member
    tally$value <- member$init()
  } else {
    tally$config <- member
    tally$handle <- new_handle(member)
    tally$queues <- tally$accumulators <- list()
  }
  tally
}

is_fused <- function(tally) {
  identical(tally$config$backend, "fused") && !is_gpu(tally$config$context)
}

handles_of <- function(tallies) {
  lapply(tallies, function(tally) tally$handle)
}

new_state <- function(members, key) {
  state <- new.env(parent = emptyenv())
  state$key <- key
  state$tallies <- lapply(members, new_tally)
  direct <- all(vapply(state$tallies, is_fused, NA))
  structure(
    state,
    direct = if (direct) list(key, handles_of(state$tallies)),
    class = "mxmetrics_state"
  )
}

check_state <- function(state, key, role = "state") {
  if (!inherits(state, "mxmetrics_state")) {
    refuse_state("`", role, "` must come from this metric's init(), not be ", shown(state), ".")
  }
  if (!identical(state$key, key)) {
    refuse_state(
      "`", role, "` belongs to another metric, or to this one with other arguments; ",
      "make one with this metric's init()."
    )
  }
  state
}

native_tallies <- function(state) {
  Filter(function(tally) is.null(tally$foreign), state$tallies)
}

drain <- function(tally) {
  .Call(C_wait, tally$handle)
  for (device in names(tally$queues)) fold_queue(tally, device, keep = 0)
  for (device in names(tally$accumulators)) fold_accumulator(tally, device)
}

# Waits for every queued update, then raises what they found, once for all members.
settle <- function(state) {
  tallies <- native_tallies(state)
  for (tally in tallies) drain(tally)
  faults <- unlist(lapply(tallies, function(tally) .Call(C_take_fault, tally$handle)))
  if (length(faults) > 0) {
    refuse(paste(unique(faults), collapse = "\n"), class = "mxmetrics_bad_batch")
  }
  invisible(state)
}

state_devices <- function(state) {
  names <- lapply(native_tallies(state), function(tally) {
    drain(tally)
    devices <- .Call(C_devices, tally$handle)
    vapply(seq_len(ncol(devices)), function(i) device_name(devices[, i]), "")
  })
  sort(unique(as.character(unlist(names))))
}

print.mxmetrics_state <- function(x, ...) {
  cat("<state of a metric; read it with the metric's get()>\n")
  invisible(x)
}
