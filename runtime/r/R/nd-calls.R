# MXNet's operators, made safe to compute with.
#
# The mxnet package cuts scalars to six digits, ignores a call that fails, and leaves results to a
# garbage collector that does not see their size. So the mx.nd.* functions of this namespace pass
# numbers as float64 arrays, check each call, and free their results when the batch is scored.
# Shapes that do not fit crash that package, so the core must have accepted them first.

# The device being computed on, how many dimensions arrays have, and those made so far.
scope <- list2env(list(made = list()), parent = emptyenv())

require_mxnet <- function() {
  if (!isNamespaceLoaded("mxnet") && !requireNamespace("mxnet", quietly = TRUE)) {
    refuse("The ndarray back end needs the mxnet package; install it or use backend = \"fused\".")
  }
}

is_ndarray <- function(x) {
  inherits(x, "MXNDArray")
}

# Evaluates `code` for a device such as "gpu(1)", then frees every array that it made.
on_device <- function(device, code, rank = 3) {
  outer <- as.list(scope)
  scope$made <- list() # first, as an interrupt may run the clean-up at any moment
  on.exit({
    .Call(C_nd_release, scope$made)
    list2env(outer, scope)
  })
  scope$device <- c(1L + startsWith(device, "gpu"), as.integer(gsub("[^0-9]", "", device)))
  scope$rank <- rank
  code
}

temporary <- function(x) {
  force(x)
  scope$made[[length(scope$made) + 1]] <- x
  x
}

nd_dim <- function(x) {
  .Call(C_nd_dim, x)
}

# Numbers as a float64 array on the current device. By default it broadcasts against any other.
nd_array <- function(values, dim = rep(1, scope$rank)) {
  temporary(.Call(C_nd_from_doubles, as.double(values), as.integer(dim), scope$device))
}

# Waits for the numbers in an array. If an operator failed, the error has what MXNet said.
nd_values <- function(x) {
  values <- .Call(C_nd_read, nd_flat(x))
  if (is.character(values)) stop(errorCondition(values, class = "mxmetrics_nd_failure"))
  values
}

as_operand <- function(x) {
  if (is.atomic(x)) nd_array(x) else x
}

# Arguments without a name are operands. As in mxnet, `shape` is in R's order and `axis` in C's.
nd_call <- function(name, arguments) {
  keys <- if (is.null(names(arguments))) character(length(arguments)) else names(arguments)
  for (i in seq_along(arguments)) {
    value <- arguments[[i]]
    if (!nzchar(keys[[i]])) {
      arguments[[i]] <- as_operand(value)
    } else if (is.numeric(value) && keys[[i]] != "shape") {
      arguments[[i]] <- sprintf("%.17g", value)
    }
  }
  result <- do.call(.getNamespace("mxnet")[[name]], arguments)
  if (!is_ndarray(result)) refuse(name, " failed: ", .Call(C_nd_last_error))
  temporary(result)
}

nd_operator <- function(name) {
  name <- paste0("mx.nd.", name)
  function(...) nd_call(name, list(...))
}

# Those that only the runtime calls. The generator defines the rest, from its table of operators.
mx.nd.argmax <- nd_operator("argmax")
mx.nd.argsort <- nd_operator("argsort")
mx.nd.broadcast.mod <- nd_operator("broadcast.mod")
mx.nd.broadcast.to <- nd_operator("broadcast.to")
mx.nd.cast <- nd_operator("cast")
mx.nd.concat <- nd_operator("concat")
mx.nd.internal.backward.gather.nd <- nd_operator("internal.backward.gather.nd")
mx.nd.reshape <- nd_operator("reshape")
mx.nd.sort <- nd_operator("sort")
mx.nd.take <- nd_operator("take")
mx.nd.where <- nd_operator("where")
