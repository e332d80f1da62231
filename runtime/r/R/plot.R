# plot() for the results of metrics whose spec has a plot.

# The caller's graphical parameters replace ours.
draw <- function(painter, ours, theirs) {
  do.call(painter, c(ours[setdiff(names(ours), names(theirs))], theirs))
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
  graphics::axis(1, intersect(pretty(columns, 10), columns))
  graphics::axis(2, intersect(pretty(rows, 10), rows), las = 1)
  graphics::box()
  if (max(dim(cells)) <= 20) {
    dark <- is.finite(cells) & cells > mean(range(cells, finite = TRUE))
    text <- trimws(formatC(cells, digits = 3, format = "fg"))
    ink <- ifelse(dark, "white", "black")
    graphics::text(col(cells) - 1, row(cells) - 1, text, col = ink, cex = 0.8)
  }
}

# A matrix holds one curve in each row.
plot_curve <- function(value, plot, labels, given) {
  curves <- function(points) if (is.matrix(points)) t(points) else points
  x <- curves(value[[plot$x]])
  y <- curves(value[[plot$y]])
  ours <- list(x = x, y = y, type = "l", lty = 1)
  if (!is.matrix(x) && !is.matrix(y)) {
    # Empty bins would break the line.
    known <- !is.na(x) & !is.na(y)
    ours[c("x", "y")] <- list(x[known], y[known])
  }
  draw(graphics::matplot, c(ours, labels), given)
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
