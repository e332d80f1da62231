# Plays the trials that metricgen.verify wrote. wire.py describes the format of both files.

tags <- c(null = 0L, flag = 1L, text = 2L, numbers = 3L, list = 4L, named = 5L)

read_value <- function(file) {
  integers <- function(count) readBin(file, "integer", count, size = 4, endian = "little")
  head <- integers(2)
  count <- head[[2]]
  switch(names(tags)[[head[[1]] + 1]],
    null = NULL,
    flag = count == 1,
    text = `Encoding<-`(rawToChar(readBin(file, "raw", count)), "UTF-8"),
    numbers = {
      shape <- integers(count)
      values <- readBin(file, "double", prod(shape), endian = "little")
      if (count > 1) array(values, shape) else values
    },
    list = lapply(seq_len(count), function(i) read_value(file)),
    named = {
      keys <- unlist(read_value(file))
      stats::setNames(read_value(file), keys)
    }
  )
}

write_value <- function(value, file) {
  integers <- function(...) writeBin(as.integer(c(...)), file, size = 4, endian = "little")
  if (is.null(value)) {
    integers(tags[["null"]], 0)
  } else if (is.character(value)) {
    bytes <- charToRaw(enc2utf8(value))
    integers(tags[["text"]], length(bytes))
    writeBin(bytes, file)
  } else if (!is.list(value)) {
    shape <- if (is.array(value)) dim(value) else length(value)
    integers(tags[["numbers"]], length(shape), shape)
    writeBin(as.double(value), file, endian = "little")
  } else if (is.null(names(value))) {
    integers(tags[["list"]], length(value))
    for (item in value) write_value(item, file)
  } else {
    integers(tags[["named"]], length(value))
    write_value(as.list(names(value)), file)
    write_value(unname(value), file)
  }
}

held <- function(input) {
  if (is.null(input$device)) {
    return(if (is.list(input$values)) unlist(input$values) else input$values)
  }
  array <- mxnet::mx.nd.array(input$values, mxnet::mx.cpu(input$device))
  if (input$dtype == "float32") array else mxnet::mx.nd.cast(array, dtype = input$dtype)
}

update <- function(metric, state, batch, apart) {
  inputs <- lapply(c(batch[c("label", "pred", "weights")], batch$further), held)
  into <- if (apart) metric$init() else state
  updated <- do.call(metric$update, c(inputs, list(state = into, pad = batch$pad)))
  if (apart) metric$merge(state, updated) else updated
}

# R has no windows: a loop starts a new state instead.
carried <- function(metric, state, between) {
  if (between != "file") {
    return(if (between == "window") metric$init() else state)
  }
  path <- tempfile()
  on.exit(unlink(path))
  metric$save(state, path)
  metric$load(path)
}

play <- function(trial) {
  errors <- warnings <- advice <- list()
  attempt <- function(code) {
    tryCatch(code, error = function(error) {
      errors[[length(errors) + 1]] <<- conditionMessage(error)
      NULL
    })
  }
  run <- function() {
    metric <- do.call(mxmetrics::mx.metric.create, c(list(trial$metric), trial$arguments))
    state <- if (is.null(trial$load)) metric$init() else metric$load(trial$load)
    for (number in seq_along(trial$batches)) {
      if (number > 1) state <- carried(metric, state, trial$between)
      updated <- attempt(update(metric, state, trial$batches[[number]], trial$between == "merge"))
      if (!is.null(updated)) state <- updated
    }
    result <- attempt(metric$get(state))
    if (is.null(result)) result <- metric$get(state)
    if (!is.null(trial$save)) metric$save(state, trial$save)
    result$value
  }
  value <- withCallingHandlers(attempt(run()), warning = function(warning) {
    if (inherits(warning, "mxmetrics_misleading")) {
      advice <<- c(advice, conditionMessage(warning))
    } else {
      warnings <<- c(warnings, conditionMessage(warning))
    }
    invokeRestart("muffleWarning")
  })
  list(value = value, errors = errors, warnings = warnings, advice = advice)
}

play_file <- function(package, source, target) {
  loadNamespace(package)
  input <- file(source, "rb")
  on.exit(close(input))
  output <- file(target, "wb")
  on.exit(close(output), add = TRUE)
  write_value(lapply(read_value(input), play), output)
}
