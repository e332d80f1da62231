# A spec's inputs other than `label` and `pred`, which are named arguments of update().

usual_arguments <- c("label", "pred", "state", "weights", "pad")

# Those of a member or a metric. For a foreign one, whatever else its update() takes.
further_inputs <- function(member) {
  if (!is_foreign(member)) {
    return(setdiff(names(member$definition$inputs), usual_arguments))
  }
  setdiff(as.character(names(formals(member[["update"]])))[-(1:3)], c(usual_arguments, "..."))
}

check_keywords <- function(inputs, further) {
  given <- if (is.null(names(inputs))) character(length(inputs)) else names(inputs)
  for (name in setdiff(given, further)) {
    refuse(
      "update() takes no ", if (nzchar(name)) paste0("`", name, "`") else "more arguments",
      "; it takes ", toString(c(usual_arguments, further)), "."
    )
  }
}

# An update() that calls feed(label, pred, state, weights, pad, inputs). Each further input is a
# formal argument, or R would take `w = ` for `weights` and `s = ` for `state`.
keyword_update <- function(feed, further, pad = 0L) {
  force(feed)
  inputs <- as.call(c(quote(list), sapply(further, as.name, simplify = FALSE), quote(...)))
  usual <- formals(function(label, pred, state, weights = NULL, pad, ...) NULL)
  usual["pad"] <- list(pad)
  arguments <- append(as.list(usual), sapply(further, function(name) NULL, simplify = FALSE), 5)
  as.function(c(arguments, as.call(c(quote(feed), lapply(usual_arguments, as.name), inputs))))
}

# Passes no more than it must, as a stock or custom update() takes three arguments only.
call_update <- function(update, label, pred, state, more) {
  more <- Filter(Negate(is.null), more)
  # By reference, so that an error's call does not hold the data.
  passed <- sapply(names(more), function(name) call("[[", quote(more), name), simplify = FALSE)
  eval(as.call(c(quote(update), quote(label), quote(pred), quote(state), passed)))
}
