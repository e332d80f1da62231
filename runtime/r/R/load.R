# A user's spec as metrics, without installing a package. metricgen builds and caches it.

build_specs <- function(paths) {
  command <- Sys.which(getOption("mxmetrics.metricgen", "metricgen"))
  if (!nzchar(command)) {
    refuse(
      "mx.metric.load needs the command `metricgen`: run `pip install .` in metricgen's source ",
      "folder, and put the command on the PATH or its path in options(mxmetrics.metricgen = )."
    )
  }
  report <- tempfile()
  on.exit(unlink(report))
  arguments <- shQuote(c("build", "--", path.expand(paths)))
  # The warning only repeats the status.
  built <- suppressWarnings(system2(command, arguments, stdout = TRUE, stderr = report))
  if (!is.null(attr(built, "status"))) {
    refuse(sub("^Error: ", "", paste(readLines(report, warn = FALSE), collapse = "\n")))
  }
  list(folder = built[[1]], library = built[[2]], entry = built[[3]])
}

# Does what loading the generated package would, on the kernels that Python loads too.
open_build <- function(build) {
  files <- list.files(file.path(build$folder, "R", "R"), "^mx[.]metric[.]", full.names = TRUE)
  code <- new.env(parent = topenv())
  for (file in files) eval(parse(file, keep.source = FALSE, encoding = "UTF-8"), code)
  metrics <- mget(sub("[.]R$", "", basename(files)), code)
  names(metrics) <- sub("^mx[.]metric[.]", "", names(metrics))
  # R unloads a library when it loads the same path again, and metrics may be using it.
  library <- Find(function(each) each[["path"]] == build$library, getLoadedDLLs())
  if (is.null(library)) library <- dyn.load(build$library)
  list(
    catalogue = read_catalogue(file.path(build$folder, "R", "inst")),
    kernels = .Call(C_kernels_at, getNativeSymbolInfo(build$entry, library)$address),
    metrics = metrics
  )
}

mx.metric.load <- function(...) {
  paths <- c(...)
  if (!is.character(paths) || length(paths) == 0 || anyNA(paths)) {
    refuse("mx.metric.load takes the paths of specs, not ", shown(paths), ".")
  }
  build <- build_specs(paths)
  name <- basename(build$folder)
  package <- if (is.null(packages[[name]])) open_build(build) else packages[[name]]
  # Also when it is known: after an edit is undone, the names go back to the earlier metrics.
  add_package(name, package$catalogue, package$kernels, package$metrics)
  package$metrics[names(public_entries(package))]
}
