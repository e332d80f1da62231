# A result taken apart, for print(), as.data.frame() and plot().

# The results of single metrics that it consists of, under the names that it reports.
single_results <- function(result) {
  name <- attr(result, "value_of")
  if (!is.null(name)) {
    whole <- list(name = name, value = c(unclass(result)))
    return(list(as_result(whole, plot = attr(result, "plot"), axes = attr(result, "axes"))))
  }
  members <- result[["members"]]
  if (is.null(members)) {
    return(list(result))
  }
  members <- Map(replace, members, "name", names(members))
  do.call(c, lapply(unname(members), single_results))
}

# `places` has a vector for each axis, under its name: the classes, or else positions from 0.
as_output <- function(cells, forms) {
  if (length(cells) == 1 && is.null(attributes(cells))) {
    return(list(cells = cells, places = list()))
  }
  cells <- as.array(cells)
  places <- lapply(seq_along(dim(cells)), function(k) {
    names <- dimnames(cells)[[k]]
    if (is.null(names)) seq_len(dim(cells)[[k]]) - 1L else factor(names, unique(names))
  })
  axes <- Find(function(form) length(form) == length(places), forms)
  names(places) <- if (is.null(axes)) paste0("axis", seq_along(places)) else axes
  list(cells = cells, places = places)
}

# The only output of a metric is called "value".
outputs_of <- function(result) {
  forms <- attr(result, "axes")
  if (!is.list(result$value)) {
    return(list(value = as_output(result$value, forms[[1]])))
  }
  Map(function(cells, name) as_output(cells, forms[[name]]), result$value, names(result$value))
}

# What to call each output in a text.
output_titles <- function(result) {
  if (is.list(result$value)) paste0(result$name, ".", names(result$value)) else result$name
}

# Every combination of the elements of `vectors`, with the last one changing fastest.
combinations <- function(vectors) {
  rev(expand.grid(rev(vectors), KEEP.OUT.ATTRS = FALSE, stringsAsFactors = FALSE))
}

# Such as "cat", or "class 0" where the classes have no names.
place_labels <- function(places, axis) {
  if (is.factor(places)) as.character(places) else paste(axis, places)
}

# A column for each line, which runs along the samples, or else the last axis that is not `class`.
as_lines <- function(output) {
  axes <- names(output$places)
  if (length(axes) < 2) {
    return(matrix(output$cells, dimnames = list(NULL, "")))
  }
  along <- match("sample", axes, max(which(axes != "class")))
  labels <- combinations(Map(place_labels, output$places[-along], axes[-along]))
  cells <- aperm(output$cells, c(along, rev(seq_along(axes)[-along])))
  matrix(cells, nrow(cells), dimnames = list(NULL, do.call(paste, c(unname(labels), sep = ", "))))
}

is_curve <- function(result) {
  identical(attr(result, "plot")$kind, "curve")
}

# Such as "AUROC 0.75", or "" if the spec's plot has no area.
area_text <- function(x, y, plot) {
  if (!isTRUE(nzchar(plot$area)) || length(x) == 0) {
    return("")
  }
  heights <- if (plot$steps) y[-length(y)] else (y[-length(y)] + y[-1]) / 2
  sprintf("%s %.4g", plot$area, abs(sum(diff(x) * heights)))
}

# Each line's label, area and points, less those of empty bins, which would break it.
curve_lines <- function(result) {
  plot <- attr(result, "plot")
  both <- lapply(outputs_of(result)[c(plot[["x"]], plot[["y"]])], as_lines)
  labels <- colnames(both[[which.max(vapply(both, ncol, 0))]])
  lapply(seq_along(labels), function(k) {
    points <- lapply(both, function(lines) lines[, (k - 1) %% ncol(lines) + 1])
    known <- is.finite(points[[1]] + points[[2]])
    x <- unname(points[[1]][known])
    y <- unname(points[[2]][known])
    list(x = x, y = y, label = labels[[k]], area = area_text(x, y, plot))
  })
}

# Such as "cat (AUROC 0.75)". Either part may be "".
with_note <- function(label, note) {
  ifelse(nzchar(label) & nzchar(note), paste0(label, " (", note, ")"), paste0(label, note))
}

texts_of <- function(items, key) {
  vapply(items, `[[`, "", key)
}
