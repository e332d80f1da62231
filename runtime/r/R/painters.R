# Each painter draws the layers of one panel. `given` are the caller's graphical parameters.

most_drawn <- list(legend = 12, markers = 30, bars = 40, side = 20)

# The caller's graphical parameters replace ours.
overridden <- function(ours, theirs) {
  c(ours[setdiff(names(ours), names(theirs))], theirs)
}

draw <- function(painter, ours, theirs) {
  do.call(painter, overridden(ours, theirs))
}

# The first ten are Matplotlib's, so that both languages draw the same picture.
series_colours <- function(count) {
  if (count > 10) {
    return(grDevices::hcl.colors(count, "Dark 3"))
  }
  unname(grDevices::palette.colors(count, "Classic Tableau"))
}

short_numbers <- function(x) {
  trimws(formatC(x, digits = 3, format = "fg"))
}

# The lines of margin that `labels` take when they stand at a right angle to their axis.
margin_for <- function(labels) {
  inches <- min(max(graphics::strwidth(labels, "inches")), min(graphics::par("fin")) / 3)
  inches / graphics::par("csi") + 1.5
}

paint_curves <- function(layers, labels, given) {
  plot <- layers[[1]]$plot
  longest <- seq_len(max(lengths(lapply(layers, `[[`, "x"))))
  column <- function(key) do.call(cbind, lapply(layers, function(line) line[[key]][longest]))
  type <- if (isTRUE(plot$steps)) "s" else if (length(longest) > most_drawn$markers) "l" else "o"
  colours <- series_colours(length(layers))
  ours <- list(type = type, pch = 20, lty = 1, lwd = 2, las = 1, col = colours)
  # An area is seen only from 0, and a diagonal only in its square.
  if (isTRUE(nzchar(plot$area))) ours$ylim <- range(0, column("y"), na.rm = TRUE)
  if (plot$diagonal) ours$xlim <- ours$ylim <- range(0, 1, column("x"), column("y"), na.rm = TRUE)
  style <- overridden(c(ours, layers[[1]]$titles), given)
  draw(graphics::matplot, list(x = column("x"), y = column("y")), style)
  if (plot$diagonal) graphics::abline(0, 1, lty = 2, col = "grey")
  notes <- with_note(labels, texts_of(layers, "area"))
  if (any(nzchar(notes)) && length(layers) <= most_drawn$legend) {
    graphics::legend(
      if (plot$diagonal) "bottomright" else "bottomleft",
      legend = notes, col = style$col, lty = style$lty, lwd = style$lwd, bty = "n", cex = 0.9
    )
  }
}

paint_bars <- function(layers, labels, given) {
  places <- lapply(layers, function(layer) as.character(layer$places[[1]]))
  series <- unique(labels)
  names <- unique(unlist(places))
  heights <- matrix(NA_real_, length(series), length(names), dimnames = list(series, names))
  for (k in seq_along(layers)) heights[match(labels[[k]], series), places[[k]]] <- layers[[k]]$y
  heights[is.infinite(heights)] <- NaN
  style <- overridden(list(col = series_colours(length(series)), border = NA, las = 1), given)
  axis <- layers[[1]]$panel
  if (length(heights) > most_drawn$bars) {
    ours <- list(height = heights, beside = TRUE, space = c(0, length(series) > 1), xlab = axis)
    draw(graphics::barplot, ours, style)
  } else {
    titled <- nzchar(axis) && !is.factor(layers[[1]]$places[[1]])
    before <- graphics::par(mar = replace(graphics::par("mar"), 2, max(margin_for(names), 4.1)))
    on.exit(graphics::par(before))
    # From the top down, with room for the numbers.
    ours <- list(
      height = heights, beside = TRUE, horiz = TRUE, space = c(0, 0.4), ylab = if (titled) axis,
      xlim = range(0, heights, na.rm = TRUE) * 1.2,
      ylim = c(length(heights) + 0.4 * length(names), 0)
    )
    middles <- draw(graphics::barplot, ours, style)
    text <- ifelse(is.na(heights) & !is.nan(heights), "", short_numbers(heights))
    graphics::text(pmax(heights, 0, na.rm = TRUE), middles, text, pos = 4, cex = 0.8, xpd = TRUE)
  }
  if (length(series) > 1 && length(series) <= most_drawn$legend) {
    graphics::legend(
      "bottom",
      legend = series, fill = style$col, border = NA, bty = "n", cex = 0.9,
      horiz = TRUE, inset = c(0, 1), xpd = TRUE
    )
  }
}

mark_axis <- function(side, places, ...) {
  if (is.factor(places)) {
    graphics::axis(side, seq_along(places) - 1, places, tick = length(places) <= 50, ...)
  } else {
    graphics::axis(side, intersect(pretty(places, 10), places), ...)
  }
}

paint_heatmap <- function(layers, labels, given) {
  cells <- layers[[1]]$y
  places <- layers[[1]]$places
  room <- vapply(places, function(each) margin_for(as.character(each)), 0)
  # Names that would overlap stand upright.
  upright <- is.factor(places[[2]]) &&
    ncol(cells) * room[[2]] * graphics::par("csi") > graphics::par("fin")[[1]] - 1
  offsets <- pmax(c(if (upright) room[[2]] else 0, room[[1]]), 2.5)
  before <- graphics::par(mar = replace(graphics::par("mar"), 1:2, offsets + 1.6))
  on.exit(graphics::par(before))
  ours <- list(
    x = 0:ncol(cells) - 0.5, y = 0:nrow(cells) - 0.5, z = t(cells), ylim = c(nrow(cells), 0) - 0.5,
    axes = FALSE, col = grDevices::hcl.colors(64, "Blues 3", rev = TRUE)
  )
  style <- overridden(c(ours, layers[[1]]$titles), given)
  draw(graphics::image, style, list(xlab = "", ylab = ""))
  graphics::title(xlab = style$xlab, line = offsets[[1]])
  graphics::title(ylab = style$ylab, line = offsets[[2]])
  mark_axis(1, places[[2]], las = if (upright) 2 else 1)
  mark_axis(2, places[[1]], las = 1)
  graphics::box()
  ends <- range(cells, finite = TRUE)
  if (max(dim(cells)) <= most_drawn$side) {
    ink <- ifelse(is.finite(cells) & cells > mean(ends), "white", "black")
    graphics::text(col(cells) - 1, row(cells) - 1, short_numbers(cells), col = ink, cex = 0.8)
  } else {
    key <- paste(short_numbers(ends), c("(light)", "(dark)"), collapse = " to ")
    graphics::mtext(key, cex = 0.8 * graphics::par("cex"))
  }
}
