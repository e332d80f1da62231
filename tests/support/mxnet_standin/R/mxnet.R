# The quirks here are the real package's, and the tests depend on them.

# A scalar is cut to six digits. A vector, or anything called a shape, is reversed.
parameter_text <- function(value, key) {
  if (length(value) != 1 || endsWith(key, "shape")) {
    paste0("(", paste0(rev(as.integer(value)), ",", collapse = ""), ")")
  } else if (is.double(value)) {
    sprintf("%g", value)
  } else {
    as.character(if (is.logical(value)) as.integer(value) else value)
  }
}

# A call that fails gives an empty list and no error.
operator <- function(name) {
  force(name)
  function(..., out = NULL) {
    given <- Filter(Negate(is.null), list(...))
    arrays <- vapply(given, function(x) is.list(x) || is.mx.ndarray(x), NA)
    keys <- as.character(names(given)[!arrays])
    stopifnot(length(keys) == sum(!arrays), nzchar(keys))
    values <- as.character(Map(parameter_text, given[!arrays], keys))
    results <- .Call(standin_call, name, as.list(unlist(given[arrays])), keys, values, out)
    if (length(results) == 1) results[[1]] else results
  }
}

.onLoad <- function(libname, pkgname) {
  dyn.load(readLines(file.path(libname, pkgname, "libmxnet.path")), local = FALSE)
  namespace <- topenv()
  for (name in .Call(standin_operators)) {
    spelled <- paste0("mx.nd.", chartr("_", ".", sub("^_", "internal_", name)))
    if (is.null(namespace[[spelled]])) assign(spelled, operator(name), namespace)
  }
}

new_context <- function(type, id) {
  parts <- list(device = c("cpu", "gpu")[[type]], device_id = as.integer(id), device_typeid = type)
  structure(parts, class = "MXContext")
}

mx.cpu <- function(dev.id = 0) new_context(1L, dev.id)
mx.gpu <- function(dev.id = 0) new_context(2L, dev.id)
ctx <- function(nd) do.call(new_context, as.list(.Call(standin_ctx, nd)))
is.mx.ndarray <- function(src.array) inherits(src.array, "MXNDArray")

# Always float32.
new_array <- function(shape, ctx, values = NULL) {
  if (is.null(ctx)) ctx <- mx.cpu()
  .Call(standin_new, rev(as.integer(shape)), ctx$device_typeid, ctx$device_id, values)
}

mx.nd.array <- function(src.array, ctx = NULL) {
  new_array(dim(as.array(src.array)), ctx, as.double(src.array))
}

mx.nd.zeros <- function(shape, ctx = NULL) mx.nd.array(array(0, shape), ctx)
mx.nd.ones <- function(shape, ctx = NULL) mx.nd.array(array(1, shape), ctx)
mx.nd.copyto <- function(src, ctx) operator("_copyto")(src, out = new_array(dim(src), ctx))

dim.MXNDArray <- function(x) rev(.Call(standin_dim, x))
length.MXNDArray <- function(x) prod(dim(x))
as.array.MXNDArray <- function(x, ...) array(.Call(standin_read, x, length(x)), dim(x))
print.MXNDArray <- function(x, ...) print(as.array(x))

Ops.MXNDArray <- function(e1, e2) {
  name <- c("+" = "_plus", "-" = "_minus", "*" = "_mul", "/" = "_div", "==" = "_equal")[[.Generic]]
  stopifnot(is.mx.ndarray(e1))
  if (is.mx.ndarray(e2)) {
    operator(name)(e1, e2)
  } else {
    operator(paste0(name, "_scalar"))(e1, scalar = e2)
  }
}

# The mean over batches of a function of the batch.
mx.metric.custom <- function(name, feval) {
  parts <- list(
    init = function() numeric(),
    update = function(label, pred, state) c(state, feval(label, pred)),
    get = function(state) list(name = name, value = mean(state))
  )
  structure(parts, class = "mx.metric")
}
