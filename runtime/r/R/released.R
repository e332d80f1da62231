# What release 52ff666 left behind: the packages that it generated, and metrics that saveRDS()
# stored. This only translates old things into new ones.

# ---- Packages, which have a list for each metric in place of catalogue.json. ----

released_catalogue <- function(package, makers) {
  namespace <- asNamespace(package)
  definitions <- mget(ls(namespace, pattern = "^definition\\."), namespace)
  names(definitions) <- vapply(definitions, `[[`, "", "name")
  library <- namespace$catalogue()
  data <- list(
    package = chartr(".", "_", package),
    fingerprint = library$fingerprint,
    metrics = lapply(definitions, released_entry, makers)
  )
  .Call(C_mxm_open_released, data, library$pointer)
}

# The core adds what only the package's library knows.
released_entry <- function(definition, makers) {
  is_same <- vapply(makers, identical, NA, makers[[definition$name]])
  outputs <- if (is.null(definition$outputs)) "" else definition$outputs
  # Text and the names of parameters alternate.
  pieces <- definition$display_name
  kept <- c("name", "formula", "direction", "range", "plot", "accepts_indices", "needs_classes")
  c(definition[intersect(kept, names(definition))], list(
    aliases = as.list(setdiff(names(makers)[is_same], definition$name)),
    display_name = paste(sprintf(rep_len(c("%s", "{%s}"), length(pieces)), pieces), collapse = ""),
    inputs = Filter(Negate(is.null), definition[c("label", "pred")]),
    params = lapply(definition$params, released_param),
    outputs = structure(vector("list", length(outputs)), names = outputs)
  ))
}

released_param <- function(param) {
  param$choices <- as.list(param$choices)
  # The names of the axes are not recorded, but a matrix has a row for each class.
  if (param$type == "array") {
    param$axes <- if (param$rank == 1) list("entry") else list("class", "column")
  }
  param
}

released_package <- function(definition) {
  chartr(".", "_", environmentName(environment(definition$catalogue)))
}

released_definition <- function(definition) {
  c(package = released_package(definition), definition[c("name", "ndarray")])
}

# ---- Stored metrics: closures over the frame of that release's assemble_metric(). ----

is_released <- function(member) {
  !is_foreign(member) && is.null(member$key)
}

# The member that the installed package makes from the same arguments.
current_member <- function(member) {
  if (!is_released(member)) {
    return(member)
  }
  make <- packages[[released_package(member$definition)]]$metrics[[member$definition$name]]
  if (is.null(make)) {
    refuse("No installed package has the stored metric ", quoted(member$definition$name), ".")
  }
  options <- member[c("name", "axis", "num_classes", "ignore_label", "context", "sync", "backend")]
  if (options$sync == 0) options$sync <- "lazy"
  if (is.numeric(options$context)) {
    type <- c("cpu", "gpu")[[options$context[[1]]]]
    options$context <- sprintf("%s(%d)", type, options$context[[2]])
  }
  current <- attr(do.call(make, c(member$params, Filter(Negate(is.null), options))), "members")[[1]]
  current$class_names <- member$class_names
  current
}

with_current_members <- function(metric) {
  if (inherits(metric, "mxmetrics_metric")) {
    attr(metric, "members") <- lapply(attr(metric, "members"), current_member)
  }
  metric
}

# `call` is the frame of one of a metric's functions. If the metric is a stored one, it gets current
# members and their key in place, and so the same states and the same hot path as a new one.
renew_stored <- function(call) {
  stored <- parent.env(call)
  if (any(vapply(stored$members, is_released, NA))) {
    members <- lapply(stored$members, current_member)
    stored$current <- assemble_metric(members, stored$present, stored$composite)
    list2env(mget(c("members", "key"), environment(stored$current$init)), stored)
  }
  stored
}

# Only stored metrics call the rest. A file is written from a state, no longer from its `dict`.

write_state_file <- function(dict, path) {
  renew_stored(parent.frame())$current$save(parent.frame()$state, path)
}

read_state_file <- function(path) {
  metric <- renew_stored(parent.frame())$current
  metric$state_dict(metric$load(path))
}

padding_in_loop <- function(caller, state) {
  padded_rows(find_loop(caller, state), NULL)
}
