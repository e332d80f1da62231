# The updates that take more than one native call: inputs to convert, a full queue, the ndarray back
# end, and members from other packages.

# Returns whether `sync` asks for a wait.
update_native <- function(state, label, pred, weights, pad, further) {
  configs <- lapply(native_tallies(state), `[[`, "config")
  if (any(vapply(configs, `[[`, "", "backend") == "ndarray")) require_mxnet()
  if (!is_number(pad)) .Call(C_mxm_refuse, abi$PAD_TYPE, pad)
  inputs <- prepare_inputs(configs, state$levels, label, pred, weights, plain_numbers(pad))
  further <- prepare_further(configs, further, inputs, plain_numbers(pad))
  arrays <- Filter(Negate(is.null), c(inputs[names(inputs) != "levels"], further))
  repeat {
    status <- .Call(C_mxm_update, state$handle, arrays, plain_numbers(pad))
    if (status != abi$BUSY) break
    score_staged(state)
  }
  if (!is.null(inputs$levels)) state$levels <- inputs$levels
  status == abi$WAIT
}

update_members <- function(state, label, pred, weights, pad, inputs) {
  foreign <- Filter(function(tally) !is.null(tally$foreign), state$tallies)
  more <- if (!is.null(weights) || !isTRUE(pad == 0)) list(weights = weights, pad = pad)
  for (member in if (!is.null(more)) lapply(foreign, `[[`, "foreign")) {
    if (!takes_pad(member)) .Call(C_mxm_refuse, abi$FOREIGN_BATCH, member_name(member))
  }
  # Their states are values, so they can go first and be kept only if no member refuses the batch.
  values <- lapply(foreign, function(tally) {
    taken <- inputs[intersect(names(inputs), further_inputs(tally$foreign))]
    call_update(tally$foreign$update, label, pred, tally$value, c(more, taken))
  })
  has_native <- length(foreign) < length(state$tallies)
  due <- has_native && update_native(state, label, pred, weights, pad, inputs)
  for (i in seq_along(foreign)) foreign[[i]]$value <- values[[i]]
  due
}

# What is left to do after the hot path returned `status`.
finish_update <- function(status, state, label, pred, weights, pad, inputs = list()) {
  force(state)
  if (status == abi$WAIT || update_members(state, label, pred, weights, pad, inputs)) settle(state)
}
