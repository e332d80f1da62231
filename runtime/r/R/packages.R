# The loaded packages of metrics, as the core knows them.

# For each, by its name in the spec: its catalogue, its kernels and the functions that make metrics.
packages <- new.env(parent = emptyenv())

read_catalogue <- function(folder) {
  path <- file.path(folder, "catalogue.json")
  .Call(C_mxm_open_catalogue, readChar(path, file.size(path), useBytes = TRUE))
}

mxm_register <- function(package, metrics, kernels = NULL) {
  .Call(C_mxm_speak_r)
  catalogue <- if (is.null(kernels)) {
    released_catalogue(package, metrics)
  } else {
    read_catalogue(system.file(package = package, mustWork = TRUE))
  }
  add_package(package, catalogue, kernels, metrics)
}

add_package <- function(package, catalogue, kernels, metrics) {
  .Call(C_mxm_register, catalogue)
  packages[[chartr(".", "_", package)]] <- list(
    catalogue = catalogue, kernels = kernels, metrics = metrics
  )
  invisible()
}

# A metric from readRDS() loads its own package, but not a spec.
package_of <- function(definition) {
  package <- packages[[definition$package]]
  if (is.null(package)) {
    refuse(
      "The spec of ", definition$name, " is not loaded; call mx.metric.load() on it first, as it ",
      "was when this metric was made."
    )
  }
  package
}

find_metric <- function(name) {
  found <- .Call(C_mxm_find, plain_argument(name))
  packages[[found$package]]$metrics[[found$metric]]
}

# The catalogue's entries, by name, for the metrics of a package that are not hidden.
public_entries <- function(package) {
  describe <- function(name) .Call(C_mxm_describe, package$catalogue, name)
  entries <- sapply(names(package$metrics), describe, simplify = FALSE)
  Filter(function(entry) is.null(entry$hidden), entries)
}

# What the core takes for an argument that a user gave.
plain_argument <- function(x) {
  if (inherits(x, "MXContext")) {
    return(sprintf("%s(%d)", x$device, x$device_id))
  }
  x <- plain_numbers(x)
  if (is.character(x) || (is.numeric(x) && length(dim(x)) == 1)) as.vector(x) else other_order(x)
}

new_handle <- function(config) {
  package <- package_of(config$definition)
  .Call(C_mxm_create, package$catalogue, package$kernels, config$definition$name, config$arguments)
}

# All that is fixed about one metric: mxm_settings, and its entry in the catalogue beside its
# formula. It holds no pointer, so it survives saveRDS().
new_config <- function(definition, arguments) {
  entry <- .Call(C_mxm_describe, package_of(definition)$catalogue, definition$name)
  if (!is.null(entry$takes_classes)) {
    arguments$classes <- listed_classes(plain_numbers(arguments[["classes"]]))
  }
  handle <- new_handle(list(definition = definition, arguments = lapply(arguments, plain_argument)))
  config <- .Call(C_mxm_settings, handle)
  flag <- function(name) {
    kind <- entry$params[[name]]
    value <- config$arguments[[name]]
    if (!isTRUE(kind$selects) || isFALSE(value) || identical(value, kind$choices[[1]])) return(NULL)
    if (isTRUE(value)) name else paste0(name, "=", value)
  }
  flags <- unlist(lapply(names(entry$params), flag))
  if (length(flags) > 0) entry <- entry$variants[[paste(flags, collapse = " ")]]
  unused <- c("name", "nodes", "program", "variants")
  config$definition <- c(definition, entry[!names(entry) %in% unused])
  axes <- lapply(unname(arguments), function(x) if (is.array(x)) dimnames(x) else list(names(x)))
  config$class_names <- Filter(Negate(is.null), do.call(c, axes))
  check_argument_order(config$class_names, config$classes)
  config
}
