# print() for results. However large one is, it takes a few lines.

most_printed <- list(lines = 10, cells = 50, side = 20)

counted_text <- function(count, noun) {
  paste0(formatC(count, format = "d", big.mark = ","), " ", noun, if (count != 1) "s")
}

print_curve <- function(result) {
  lines <- curve_lines(result)
  points <- counted_text(max(lengths(lapply(lines, `[[`, "x"))), "point")
  notes <- with_note(texts_of(lines, "label"), texts_of(lines, "area"))
  if (length(lines) == 1) {
    cat(result$name, ": a curve of ", with_note(points, notes), "\n", sep = "")
  } else {
    cat(result$name, ": ", counted_text(length(lines), "curve"), " of ", points, "\n", sep = "")
    left <- length(lines) - most_printed$lines
    more <- if (left > 0) paste("and", counted_text(left, "other"))
    writeLines(paste0("  ", c(utils::head(notes, most_printed$lines), more)))
  }
  cat("  its value has ", toString(names(result$value)), "\n", sep = "")
}

print_output <- function(title, output, digits, ...) {
  sizes <- lengths(output$places)
  cells <- output$cells
  fits <- length(sizes) == 2 && all(sizes %in% seq_len(most_printed$side))
  if (length(sizes) == 0) {
    cat(title, ": ", format(cells, digits = digits), "\n", sep = "")
  } else if (fits || length(cells) %in% seq_len(most_printed$cells)) {
    cat(title, ":\n", sep = "")
    print(array(cells, unname(sizes), lapply(output$places, as.character)), digits = digits, ...)
  } else {
    shape <- paste(formatC(sizes, format = "d", big.mark = ","), collapse = " x ")
    known <- cells[!is.na(cells)]
    ends <- if (length(known) > 0) vapply(range(known), format, "", digits = digits)
    cat(
      title, ": ", shape, " values by ", paste(names(sizes), collapse = " and "),
      sprintf(", from %s to %s", ends[1], ends[2]),
      if (anyNA(cells)) paste(",", length(cells) - length(known), "of them NaN"), "\n",
      sep = ""
    )
  }
}

print.mxmetrics_result <- function(x, digits = 4, ...) {
  for (result in single_results(x)) {
    if (is_curve(result)) {
      print_curve(result)
    } else {
      Map(print_output, output_titles(result), outputs_of(result), MoreArgs = list(digits, ...))
    }
  }
  invisible(x)
}
