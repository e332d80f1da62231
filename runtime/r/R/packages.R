# The loaded packages of metrics, as the core knows them.

# For each, by its name in the spec: its catalogue, its kernels and the functions that make metrics.
packages <- new.env(parent = emptyenv())

read_catalogue <- function(package) {
  path <- system.file("catalogue.json", package = package, mustWork = TRUE)
  .Call(C_mxm_open_catalogue, readChar(path, file.size(path), useBytes = TRUE))
}

mxm_register <- function(package, metrics, kernels = NULL) {
  .Call(C_mxm_speak_r)
  is_current <- !is.null(kernels)
  catalogue <- if (is_current) read_catalogue(package) else released_catalogue(package, metrics)
  .Call(C_mxm_register, catalogue)
  packages[[chartr(".", "_", package)]] <- list(
    catalogue = catalogue, kernels = kernels, metrics = metrics
  )
  invisible()
}

find_metric <- function(name) {
  found <- .Call(C_mxm_find, plain_argument(name))
  packages[[found$package]]$metrics[[found$metric]]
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
  package <- packages[[config$definition$package]]
  .Call(C_mxm_create, package$catalogue, package$kernels, config$definition$name, config$arguments)
}

# All that is fixed about one metric: mxm_settings, and its entry in the catalogue beside its
# formula. It holds no pointer, so it survives saveRDS().
new_config <- function(definition, arguments) {
  entry <- .Call(C_mxm_describe, packages[[definition$package]]$catalogue, definition$name)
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
  config$class_names <- lapply(arguments, function(x) if (is.matrix(x)) rownames(x) else names(x))
  config
}
