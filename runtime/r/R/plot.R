# plot() for the results of metrics whose spec has a plot.

# The caller's graphical parameters replace ours.
draw <- function(painter, ours, theirs) {
  do.call(painter, c(ours[setdiff(names(ours), names(theirs))], theirs))
}

mark_axis <- function(side, positions, names, ...) {
  if (is.null(names)) {
    graphics::axis(side, intersect(pretty(positions, 10), positions), ...)
  } else {
    graphics::axis(side, positions, names, ...)
  }
}

plot_heatmap <- function(value, labels, given) {
  cells <- if (is.matrix(value)) value else t(value)
  rows <- seq_len(nrow(cells)) - 1
  columns <- seq_len(ncol(cells)) - 1
  ours <- list(
    x = c(columns, ncol(cells)) - 0.5, y = c(rows, nrow(cells)) - 0.5, z = t(cells),
    ylim = c(nrow(cells), 0) - 0.5, axes = FALSE,
    col = grDevices::hcl.colors(64, "Blues 3", rev = TRUE)
  )
  draw(graphics::image, c(ours, labels), given)
  mark_axis(1, columns, colnames(cells))
  mark_axis(2, rows, rownames(cells), las = 1)
  graphics::box()
  if (max(dim(cells)) <= 20) {
    dark <- is.finite(cells) & cells > mean(range(cells, finite = TRUE))
    text <- trimws(formatC(cells, digits = 3, format = "fg"))
    ink <- ifelse(dark, "white", "black")
    graphics::text(col(cells) - 1, row(cells) - 1, text, col = ink, cex = 0.8)
  }
}

# One line in each column. It runs along the samples, or else the last axis that is not `class`.
as_lines <- function(points, cases) {
  rank <- length(dim(points))
  if (rank < 2) {
    return(matrix(points))
  }
  axes <- unlist(Find(function(case) length(case$axes) == rank, cases)$axes)
  along <- if (identical(axes[1], "sample")) 1 else rank - identical(axes[rank], "class")
  matrix(aperm(points, c(along, rev(seq_len(rank)[-along]))), dim(points)[[along]])
}

plot_curve <- function(value, plot, labels, given) {
  points <- lapply(c(x = plot$x, y = plot$y), function(x) as_lines(value[[x]], plot$outputs[[x]]))
  count <- max(vapply(points, ncol, 0))
  points <- lapply(points, function(lines) matrix(lines, nrow(lines), count))
  # Empty bins would break a line, so they go to its end.
  known_first <- order(col(points$x), is.na(points$x + points$y))
  points <- lapply(points, function(lines) matrix(lines[known_first], ncol = count))
  ours <- c(points, list(type = "l", lty = 1, col = seq_len(count)))
  draw(graphics::matplot, c(ours, labels), given)
  if (count %in% 2:8 && !"col" %in% names(given)) {
    classes <- unlist(dimnames(value[[plot$y]]))
    if (length(classes) != count) classes <- paste("class", seq_len(count) - 1)
    corner <- if (plot$diagonal) "bottomright" else "bottomleft"
    graphics::legend(corner, classes, col = ours$col, lty = 1, bty = "n")
  }
  if (plot$diagonal) graphics::abline(0, 1, lty = 3)
}

plot.mxmetrics_result <- function(x, ...) {
  if (!any(is.finite(unlist(x$value)))) {
    refuse("There is nothing to plot: ", x$name, " has seen no samples, or NaN predictions.")
  }
  plot <- attr(x, "plot")
  label <- function(given, output) if (nzchar(given)) given else output
  labels <- list(
    main = x$name, xlab = label(plot$x_label, plot[["x"]]), ylab = label(plot$y_label, plot[["y"]])
  )
  if (plot$kind == "heatmap") {
    plot_heatmap(x$value, labels, list(...))
  } else {
    plot_curve(x$value, plot, labels, list(...))
  }
  invisible(x)
}

print.mxmetrics_result <- function(x, ...) {
  print(list(name = x$name, value = x$value), ...)
  invisible(x)
}
