# as.data.frame() for results.

# Rows for the cells of the largest output. Any output along the same axes, or some of them, is a
# column beside it. The others get rows of their own.
output_frames <- function(outputs, name) {
  if (length(outputs) == 0) {
    return(list())
  }
  places <- outputs[[which.max(lengths(lapply(outputs, `[[`, "cells")))]]$places
  beside <- vapply(outputs, function(output) {
    length(output$places) == 0 || identical(output$places, places[names(output$places)])
  }, NA)
  index <- combinations(lapply(places, seq_along))
  values <- lapply(outputs[beside], function(output) {
    axes <- names(output$places)
    as.vector(if (length(axes) == 0) output$cells else output$cells[as.matrix(index[axes])])
  })
  columns <- c(list(name = name), Map(`[`, places, index), values)
  columns <- lapply(columns, rep, length.out = prod(lengths(places)))
  names(columns) <- make.unique(names(columns))
  c(list(list2DF(columns)), output_frames(outputs[!beside], name))
}

# A frame has NA in the columns that only others have.
stack_frames <- function(frames) {
  columns <- do.call(c, unname(frames))
  blank <- list2DF(lapply(columns[!duplicated(names(columns))], `[`, NA_integer_))
  blank <- blank[order(names(blank) == "value")]
  do.call(rbind, lapply(frames, function(frame) {
    filled <- lapply(blank, rep, nrow(frame))
    list2DF(replace(filled, names(frame), frame))
  }))
}

as.data.frame.mxmetrics_result <- function(x, ...) {
  frames <- lapply(single_results(x), function(each) output_frames(outputs_of(each), each$name))
  stack_frames(do.call(c, frames))
}
