# The table of the metrics that mx.metric.create knows.

listed_keys <- c("name", "direction", "summary", "aliases")

package_listing <- function(package) {
  entries <- unname(public_entries(packages[[package]]))
  column <- function(key) vapply(entries, function(entry) toString(entry[[key]]), "")
  columns <- sapply(listed_keys, column, simplify = FALSE)
  data.frame(columns, package = rep(chartr("_", ".", package), length(entries)))
}

mx.metric.list <- function(pattern = "") {
  if (!is_string(pattern)) refuse("`pattern` must be one string, not ", shown(pattern), ".")
  listing <- do.call(rbind, lapply(union("mxmetrics", ls(packages)), package_listing))
  searched <- listing[c("name", "aliases", "summary")]
  matches <- lapply(searched, grepl, pattern = pattern, ignore.case = TRUE)
  listing <- listing[Reduce(`|`, matches), ]
  structure(listing, row.names = seq_len(nrow(listing)), class = c("mxmetrics_list", "data.frame"))
}

# A data frame would print each long column in a block of its own.
print.mxmetrics_list <- function(x, ...) {
  if (nrow(x) == 0 || !identical(names(x), c(listed_keys, "package"))) {
    return(NextMethod())
  }
  lines <- paste(format(x$name), x$summary)
  long <- nchar(lines, "width") > getOption("width")
  lines[long] <- paste0(strtrim(lines[long], getOption("width") - 3), "...")
  writeLines(lines)
  invisible(x)
}
