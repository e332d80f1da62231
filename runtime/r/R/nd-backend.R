# The ndarray back end. The core checks and arranges a batch; operators reduce it to its slots.

# A batch stays with the core until it is added, so an interrupt loses none.
score_staged <- function(state) {
  while (!is.null(staged <- .Call(C_mxm_next_batch, state$handle))) {
    formula <- native_tallies(state)[[staged$member + 1]]$config$definition$ndarray
    cells <- on_device(staged$device, nd_score(formula, staged))
    .Call(C_mxm_add_scored, state$handle, staged$ticket, cells)
  }
}

# The cells of the slots, or what MXNet said if an operator failed.
nd_score <- function(formula, staged) {
  require_mxnet()
  batch <- lapply(staged$arrays, function(x) nd_array(x, dim(x)))
  batch$classes <- staged$sizes$class
  batch$steps <- dim(staged$arrays$counted)[[2]]
  batch$indexed <- staged$indices
  # Formulas of other packages find the operators here too.
  environment(formula) <- environment(nd_score)
  # R warns where arithmetic on parameters gives NaN, which a branch not taken may well do.
  slots <- suppressWarnings(formula(batch, staged$arguments))
  parts <- lapply(Filter(is_ndarray, unlist(slots, use.names = FALSE)), nd_flat)
  .Call(C_nd_read, mx.nd.concat(parts, num_args = length(parts), dim = 0))
}
