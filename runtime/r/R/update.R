# The updates that take more than one native call: inputs to convert, a full queue, the ndarray back
# end, and members from other packages.

# Returns whether `sync` asks for a wait.
update_native <- function(state, label, pred, weights, pad) {
  configs <- lapply(native_tallies(state), `[[`, "config")
  if (any(vapply(configs, `[[`, "", "backend") == "ndarray")) require_mxnet()
  if (!is_number(pad)) .Call(C_mxm_refuse, abi$PAD_TYPE, pad)
  inputs <- prepare_inputs(configs, state$levels, label, pred, weights)
  arrays <- Filter(Negate(is.null), inputs[names(inputs) != "levels"])
  repeat {
    status <- .Call(C_mxm_update, state$handle, arrays, plain_numbers(pad))
    if (status != abi$BUSY) break
    score_staged(state)
  }
  if (!is.null(inputs$levels)) state$levels <- inputs$levels
  status == abi$WAIT
}

update_members <- function(state, label, pred, weights, pad) {
  foreign <- Filter(function(tally) !is.null(tally$foreign), state$tallies)
  if (length(foreign) > 0 && (!is.null(weights) || !isTRUE(pad == 0))) {
    .Call(C_mxm_refuse, abi$FOREIGN_BATCH, member_name(foreign[[1]]$foreign))
  }
  # Their states are values, so they can go first and be kept only if no member refuses the batch.
  values <- lapply(foreign, function(tally) tally$foreign$update(label, pred, tally$value))
  due <- length(foreign) < length(state$tallies) && update_native(state, label, pred, weights, pad)
  for (i in seq_along(foreign)) foreign[[i]]$value <- values[[i]]
  due
}

# What is left to do after the hot path returned `status`.
finish_update <- function(status, state, label, pred, weights, pad) {
  force(state)
  if (status == abi$WAIT || update_members(state, label, pred, weights, pad)) settle(state)
}
