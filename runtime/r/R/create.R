# Metrics by name, and composites.

# A name becomes the function that makes the metric; a metric stays as it is.
resolve <- function(item) {
  if (is_string(item)) {
    return(find_metric(item))
  }
  if (!inherits(item, "mx.metric")) {
    refuse("Expected a metric, its name or a list of those, not ", shown(item), ".")
  }
  with_current_members(item)
}

# Each argument goes to every metric that is still to be made and that takes it.
make_metrics <- function(items, arguments) {
  if (sum(nzchar(names(arguments))) < length(arguments)) {
    refuse("Name each argument of the metric, as in `axis = 1`.")
  }
  members <- lapply(unname(items), function(item) {
    if (is.function(item)) list(as.list(names(formals(item)))) else arguments_of(item)
  })
  given <- lapply(arguments, plain_argument)
  if (!is.null(given[["classes"]])) {
    given$classes <- plain_argument(listed_classes(plain_numbers(arguments[["classes"]])))
  }
  shares <- .Call(C_mxm_share_arguments, do.call(c, members), given)
  firsts <- cumsum(lengths(members)) - lengths(members) + 1
  Map(function(item, names) {
    if (is.function(item)) do.call(item, arguments[as.character(names)]) else item
  }, items, shares[firsts])
}

# Those of each member of a metric that is already made. A foreign one has none.
arguments_of <- function(metric) {
  members <- if (inherits(metric, "mxmetrics_metric")) attr(metric, "members") else list(metric)
  lapply(members, function(member) {
    if (is_foreign(member)) {
      return(structure(list(), names = character()))
    }
    # Its arguments lack these at their defaults.
    unset <- list(classes = NULL, time_major = FALSE)
    takes <- lengths(member$definition[paste0("takes_", names(unset))]) > 0
    c(member$arguments, unset[takes & !names(unset) %in% names(member$arguments)])
  })
}

renamed <- function(member, name) {
  force(name)
  get <- member[["get"]]
  if (is_foreign(member)) {
    was_intact <- is_intact(member)
    member$get <- function(state) replace(get(state), "name", name)
    if (was_intact) member <- record_protocol(member)
  } else {
    member$name <- name
  }
  member
}

# Composites are flattened. A `name` renames a single metric.
members_of <- function(metric, name) {
  if (inherits(metric, "mxmetrics_unpadded")) {
    refuse("Apply mx.metric.unpadded() to the whole composite, not to a member.")
  }
  is_flat <- is_intact(metric) && !inherits(metric, "mxmetrics_fed")
  members <- if (is_flat) attr(metric, "members") else list(metric)
  if (nzchar(name)) {
    if (length(members) > 1) .Call(C_mxm_refuse, abi$RENAMED_SEVERAL, name)
    members[[1]] <- renamed(members[[1]], name)
  }
  members
}

member_name <- function(member) {
  if (is_foreign(member)) as.character(member$get(member$init())$name) else member$name
}

# By position, by reported name, or by the name in the spec.
find_monitor <- function(monitor, members) {
  if (is.null(monitor) || (is_number(monitor) && monitor %in% seq_along(members))) {
    return(monitor)
  }
  reported <- vapply(members, member_name, "")
  if (is_string(monitor)) {
    found <- which(reported == monitor | distinct_names(reported) == monitor)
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
  if (!is.null(monitor)) {
    member <- members[[monitor]]
    metric$direction <- (if (is_foreign(member)) member else member$definition)$direction
  }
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
  distinct_names(vapply(Filter(Negate(is_foreign), members), member_name, ""), warn = TRUE)
  composite_metric(members, find_monitor(monitor, members))
}
