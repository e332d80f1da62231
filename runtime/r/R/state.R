# A state: one tally for each member of a metric. A metric on its own is its only member.
#
# A member is a configuration (see new_config) or someone else's mx.metric, here called foreign.
# States and tallies are environments, so an error in update() never loses earlier batches.

is_foreign <- function(member) {
  inherits(member, "mx.metric")
}

new_tally <- function(member) {
  tally <- new.env(parent = emptyenv())
  if (is_foreign(member)) {
    tally$foreign <- member
    tally$value <- member$init()
  } else {
    tally$config <- member
    tally$handle <- new_handle(member)
  }
  tally
}

native_tallies <- function(state) {
  Filter(function(tally) is.null(tally$foreign), state$tallies)
}

# R's collector does not see the core's memory, so it is run whenever that has doubled.
collect_dropped_states <- local({
  kept <- 0
  function() {
    held <- .Call(C_mxm_about)$state_bytes
    if (held > 2 * kept + 2^25) {
      gc(verbose = FALSE)
      held <- kept <<- .Call(C_mxm_about)$state_bytes
    }
    kept <<- min(kept, held)
  }
})

# `handle` is the composite of the members that the core scores. With the attribute "direct",
# updates need no R code.
new_state <- function(members, key) {
  renew_stored(parent.frame()) # before `members` and `key` are evaluated
  collect_dropped_states()
  state <- new.env(parent = emptyenv())
  state$key <- key
  state$tallies <- lapply(members, new_tally)
  state$handle <- .Call(C_mxm_compose, lapply(native_tallies(state), `[[`, "handle"))
  fused <- vapply(state$tallies, function(tally) identical(tally$config$backend, "fused"), NA)
  structure(state, direct = if (all(fused)) list(key, state$handle), class = "mxmetrics_state")
}

check_state <- function(state, key, role = "state") {
  if (!inherits(state, "mxmetrics_state")) {
    refuse_state("`", role, "` must come from this metric's init(), not be ", shown(state), ".")
  }
  if (!identical(state$key, key) && !identical(state$key, renew_stored(parent.frame())$key)) {
    refuse_state(
      "`", role, "` belongs to another metric, or to this one with other arguments; ",
      "make one with this metric's init()."
    )
  }
  state
}

# Waits for every queued update. Each return to R lets an interrupt through.
drain <- function(state) {
  again <- FALSE
  while (.Call(C_mxm_wait, state$handle, again) == abi$BUSY) {
    again <- TRUE
    score_staged(state)
  }
  state
}

# The same, and then raises what the updates found.
settle <- function(state) {
  withCallingHandlers(
    .Call(C_mxm_raise_faults, drain(state)$handle),
    mxmetrics_bad_batch = function(error) .Call(C_mxm_forget_faults, state$handle)
  )
  invisible(state)
}

state_devices <- function(state) {
  as.character(.Call(C_mxm_devices, drain(state)$handle))
}

# The handle whose state stands for the whole metric's.
saved_handle <- function(state, composite) {
  for (tally in state$tallies) {
    if (!is.null(tally$foreign)) .Call(C_mxm_refuse, abi$FOREIGN_STATE, member_name(tally$foreign))
  }
  if (composite) state$handle else state$tallies[[1]]$handle
}

export_state <- function(state, composite) {
  .Call(C_mxm_state, saved_handle(state, composite))
}

# Fills a new `state`.
import_state <- function(state, dict, composite) {
  .Call(C_mxm_restore, saved_handle(state, composite), dict, TRUE)
  state
}

merge_states <- function(state, other) {
  levels <- common_levels(state$levels, other$levels, "the two states")
  several <- length(state$tallies) > 1
  .Call(C_mxm_restore, saved_handle(state, several), export_state(other, several), FALSE)
  state$levels <- levels
  state
}

native_path <- function(path) {
  if (is_string(path)) charToRaw(enc2native(path.expand(path))) else path
}

save_state <- function(state, path, composite) {
  .Call(C_mxm_save, export_state(state, composite), native_path(path))
  invisible(state)
}

load_state <- function(state, path, composite) {
  .Call(C_mxm_load, saved_handle(state, composite), native_path(path))
  state
}

print.mxmetrics_state <- function(x, ...) {
  cat("<state of a metric; read it with the metric's get()>\n")
  invisible(x)
}
