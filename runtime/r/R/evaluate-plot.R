# plot() for the table of mx.metric.evaluate.

plot.mxmetrics_table <- function(x, ...) {
  if (!any(is.finite(x$value))) refuse("There is nothing to plot: no row has a value.")
  if (nrow(x) > 200) refuse(nrow(x), " rows are too many to plot; take some of them.")
  # With groups, each has a line and each metric a colour. Without, each metric has a line.
  has_groups <- any(x$group != all_rows)
  line <- if (has_groups) x$group else x$metric
  series <- if (has_groups) x$metric else rep("value", nrow(x))
  lines <- unique(line)
  names <- unique(series)
  number <- match(series, names)
  y <- match(line, lines) + (number - (length(names) + 1) / 2) * 0.6 / length(names)
  colours <- series_colours(length(names))
  is_difference <- all(endsWith(x$metric, " - baseline"))

  margins <- graphics::par("mai")
  room <- function(text) min(max(graphics::strwidth(text, "inches")), graphics::par("fin")[1] / 4)
  right <- if (length(names) > 1) room(names) + 0.6 else 0.3
  margins[2:4] <- c(room(lines) + 0.3, margins[3] / 2, right)
  before <- graphics::par(mai = margins)
  on.exit(graphics::par(before))
  ours <- list(
    x = x$value, y = y, pch = 19, col = colours[number], yaxt = "n", ylab = "",
    xlab = if (length(names) == 1) names else "value", ylim = c(length(lines), 0) + 0.5,
    xlim = range(x$value, x$low, x$high, if (is_difference) 0, finite = TRUE)
  )
  given <- list(...)
  draw(graphics::plot, ours, given)
  ink <- rep_len(if (is.null(given[["col"]])) ours$col else given[["col"]], nrow(x))
  graphics::segments(x$low, y, x$high, y, col = ink, lwd = 2)
  graphics::axis(2, seq_along(lines), lines, las = 1)
  graphics::abline(v = x$value[line == all_rows], col = ink[line == all_rows], lty = 3)
  if (is_difference) graphics::abline(v = 0, col = "grey50")
  if (length(names) > 1) {
    corner <- graphics::par("usr")
    key <- ink[match(names, series)]
    graphics::legend(corner[2], corner[4], names, col = key, pch = 19, bty = "n", xpd = NA)
  }
  invisible(x)
}
