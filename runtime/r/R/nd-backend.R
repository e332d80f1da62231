# The ndarray back end. The core checks and arranges a batch; operators reduce it to its slots.

# A batch stays with the core until it is added, so an interrupt loses none.
score_staged <- function(state) {
  while (!is.null(staged <- .Call(C_mxm_next_batch, state$handle))) {
    formula <- native_tallies(state)[[staged$member + 1]]$config$definition$ndarray
    cells <- tryCatch(nd_score(formula, staged), mxmetrics_nd_failure = conditionMessage)
    .Call(C_mxm_add_scored, state$handle, staged$ticket, cells)
  }
}

# The cells of the slots.
nd_score <- function(formula, staged) {
  require_mxnet()
  arrays <- lapply(staged$arrays, as_reversed)
  on_device(staged$device, rank = length(dim(arrays$weight)), {
    inputs <- lapply(arrays, function(x) nd_array(x, dim(x)))
    batch <- list(
      inputs = inputs, label = inputs[["label"]], pred = inputs$pred, weight = inputs$weight,
      present = inputs[["present"]], counted = inputs[["counted"]], indexed = staged$indices,
      entry_weight = inputs[["entry weight"]], sizes = staged$sizes, classes = staged$sizes$class
    )
    # Formulas of other packages find the operators here too.
    environment(formula) <- environment(nd_score)
    # R warns where arithmetic on parameters gives NaN, which a branch not taken may well do.
    slots <- suppressWarnings(formula(batch, staged$arguments))
    parts <- lapply(Filter(is_ndarray, unlist(slots, use.names = FALSE)), nd_flat)
    nd_values(mx.nd.concat(parts, num_args = length(parts), dim = 0))
  })
}

# The core gives a matrix as Python indexes it, and reverses the dimensions of any larger array. So
# arrays here have at least three.
as_reversed <- function(x) {
  if (length(dim(x)) > 2) x else array(t(x), c(1, NCOL(x), NROW(x)))
}
