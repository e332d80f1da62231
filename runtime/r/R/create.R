# Metrics by name, and composites.

# For each loaded package, the functions that make its metrics, by name and alias.
registry <- new.env(parent = emptyenv())

mxm_register <- function(package, metrics) {
  registry[[package]] <- metrics
  invisible()
}

find_metric <- function(name) {
  packages <- if (grepl("::", name, fixed = TRUE)) sub("::.*", "", name) else names(registry)
  key <- sub(".*::", "", name)
  offered <- mget(intersect(packages, names(registry)), registry)
  known <- as.character(unlist(lapply(offered, names)))
  if (!key %in% known) key <- tolower(key)
  found <- Filter(function(metrics) key %in% names(metrics), offered)
  if (length(found) > 1) {
    refuse(
      "Several packages have a metric ", quoted(name), "; ask for one of ",
      quoted(paste0(sort(names(found)), "::", key)), "."
    )
  }
  if (length(found) == 0) {
    distances <- utils::adist(key, known, ignore.case = TRUE)
    hint <- if (any(distances <= 3)) {
      paste0("did you mean ", quoted(known[[which.min(distances)]]), "?")
    } else {
      "see help(package = \"mxmetrics\"), or load the package that has it."
    }
    refuse("There is no metric ", quoted(name), "; ", hint)
  }
  found[[1]][[key]]
}

# A name becomes the function that makes the metric; a metric stays as it is.
resolve <- function(item) {
  if (is_string(item)) {
    return(find_metric(item))
  }
  if (!inherits(item, "mx.metric")) {
    refuse("Expected a metric, its name or a list of those, not ", shown(item), ".")
  }
  item
}

# Each argument goes to every metric that is still to be made and that takes it.
make_metrics <- function(items, arguments) {
  if (sum(nzchar(names(arguments))) < length(arguments)) {
    refuse("Name each argument of the metric, as in `axis = 1`.")
  }
  accepted <- lapply(items, function(item) if (is.function(item)) names(formals(item)))
  unused <- setdiff(names(arguments), unlist(accepted))
  if (length(unused) > 0) {
    taken <- unique(unlist(accepted))
    refuse(
      "No metric here takes the argument ", quoted(unused), "; ",
      if (is.null(taken)) "they are made already" else paste("there are", quoted(taken)), "."
    )
  }
  Map(function(item, names) {
    if (is.function(item)) do.call(item, arguments[names(arguments) %in% names]) else item
  }, items, accepted)
}

# Composites are flattened. A `name` renames a single metric of ours.
members_of <- function(metric, name) {
  if (inherits(metric, "mxmetrics_unpadded")) {
    refuse("Apply mx.metric.unpadded() to the whole composite, not to a member.")
  }
  members <- if (is_intact(metric)) attr(metric, "members") else list(metric)
  if (nzchar(name)) {
    if (length(members) > 1 || is_foreign(members[[1]])) {
      refuse("Only a single generated metric can be renamed, so remove the name ", quoted(name))
    }
    members[[1]]$name <- name
  }
  members
}

member_name <- function(member) {
  if (is_foreign(member)) as.character(member$get(member$init())$name) else member$name
}

# By position, by reported name, or by the name in the spec.
find_monitor <- function(monitor, members) {
  if (is.null(monitor) || is_whole(monitor, 1, length(members))) {
    return(monitor)
  }
  reported <- vapply(members, member_name, "")
  if (is_string(monitor)) {
    found <- which(reported == monitor)
    if (length(found) == 0) {
      found <- which(vapply(members, function(x) identical(x$definition$name, monitor), NA))
    }
    if (length(found) == 1) {
      return(found)
    }
  }
  refuse(
    "`monitor` must be the position or the name of exactly one of ", quoted(reported), ", not ",
    shown(monitor), "."
  )
}

composite_metric <- function(members, monitor) {
  force(monitor)
  present <- function(results) composite_result(results, monitor)
  metric <- assemble_metric(members, present, composite = TRUE)
  if (!is.null(monitor)) metric$direction <- members[[monitor]]$definition$direction
  metric
}

mx.metric.create <- function(.metric, ..., monitor = NULL) {
  several <- !inherits(.metric, "mx.metric") && (is.list(.metric) || length(.metric) > 1)
  items <- if (several) as.list(.metric) else list(.metric)
  if (length(items) == 0) refuse("A composite needs at least one metric.")
  if (length(items) > 1 && "name" %in% names(list(...))) {
    refuse("A composite has no `name`; rename its members, as in list(new_name = metric).")
  }
  metrics <- make_metrics(lapply(items, resolve), list(...))
  if (!several && is.null(monitor)) {
    return(metrics[[1]])
  }
  names <- if (is.null(names(items))) "" else names(items)
  members <- do.call(c, unname(Map(members_of, metrics, names)))
  composite_metric(members, find_monitor(monitor, members))
}
