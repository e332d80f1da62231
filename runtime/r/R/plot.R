# plot() for results: what is drawn, and what shares a panel. painters.R draws it.

# A layer is one line, one set of bars or one heatmap. Those of one `panel` are drawn together.
result_layers <- function(result) {
  plot <- attr(result, "plot")
  title <- function(given, otherwise) if (isTRUE(nzchar(given))) given else otherwise
  if (is_curve(result)) {
    titles <- list(xlab = title(plot$x_label, plot[["x"]]), ylab = title(plot$y_label, plot[["y"]]))
    shared <- list(paint = paint_curves, panel = toString(titles), titles = titles, plot = plot)
    return(lapply(curve_lines(result), c, shared, name = result$name))
  }
  Map(function(output, name) {
    axes <- names(output$places)
    layer <- list(name = name, label = "", area = "", y = output$cells, places = output$places)
    if (length(axes) > 2) {
      refuse("plot() draws up to two axes, and ", name, " has ", length(axes), ".")
    } else if (length(axes) == 2) {
      titles <- list(xlab = title(plot$x_label, axes[[2]]), ylab = title(plot$y_label, axes[[1]]))
      c(layer, list(paint = paint_heatmap, panel = NA_character_, titles = titles))
    } else if (length(axes) == 1) {
      c(layer, list(paint = paint_bars, panel = axes))
    } else {
      # A number is a bar that is named for its metric.
      layer[c("name", "places")] <- list("", list(metric = factor(name)))
      c(layer, list(paint = paint_bars, panel = ""))
    }
  }, unname(outputs_of(result)), output_titles(result))
}

# Whatever tells the layers of a panel apart: their result, their metric and their class.
layer_labels <- function(layers) {
  parts <- lapply(c("source", "name", "label"), texts_of, items = layers)
  parts <- Filter(function(part) length(unique(part)) > 1, parts)
  vapply(seq_along(layers), function(k) toString(Filter(nzchar, texts_of(parts, k))), "")
}

paint_panel <- function(layers, given, has_several) {
  names <- unique(texts_of(layers, "name"))
  if (!any(is.finite(unlist(lapply(layers, `[[`, "y"))))) {
    what <- if (any(nzchar(names))) toString(names) else "the metric"
    refuse("There is nothing to plot: ", what, " has seen no samples, or NaN predictions.")
  }
  # No legend says which result a panel is of, if it is of only one.
  sources <- unique(texts_of(layers, "source"))
  source <- if (has_several && length(sources) == 1) sources else ""
  if (!"main" %in% names(given)) given$main <- with_note(toString(names, 60), source)
  layers[[1]]$paint(layers, layer_labels(layers), given)
}

plot.mxmetrics_result <- function(x, ..., legend = NULL) {
  given <- list(x, ...)
  is_result <- vapply(given, inherits, NA, "mxmetrics_result")
  results <- given[is_result]
  if (is.null(legend)) {
    written <- as.list(substitute(list(x, ...)))[-1][is_result]
    legend <- ifelse(vapply(written, is.name, NA), written, paste("result", seq_along(results)))
  }
  if (length(legend) != length(results)) {
    refuse("`legend` needs a name for each of the ", length(results), " results.")
  }
  layers <- do.call(c, unname(Map(function(result, source) {
    lapply(do.call(c, lapply(single_results(result), result_layers)), c, source = source)
  }, results, as.character(legend))))
  keys <- texts_of(layers, "panel")
  panels <- split(layers, ifelse(is.na(keys), seq_along(keys), match(keys, keys)))
  if (length(panels) > 1) {
    before <- graphics::par(mfrow = rev(grDevices::n2mfrow(length(panels))))
    on.exit(graphics::par(before))
  }
  for (panel in panels) paint_panel(panel, given[!is_result], length(results) > 1)
  invisible(x)
}
