# Plays the cases of one file in R, and writes what each step did to another. It needs read_value()
# and write_value() of metricgen's driver.R.

item <- function(given) {
  if (!is.list(given)) {
    return(given)
  }
  if (is.null(given[["made"]])) lapply(given, item) else create(given$made, given$with)
}

create <- function(metric, arguments) do.call(mx.metric.create, c(list(metric), arguments))

as_array <- function(given) {
  cells <- array(given$cells, rev(given$shape))
  if (given$holder == "mxnet") mx.nd.array(cells) else cells
}

play_step <- function(it, verb, given) {
  metric <- it$metric
  switch(verb,
    create = {
      it$metric <- create(item(given$metric), given$with)
      it$state <- it$metric$init()
    },
    update = {
      arguments <- lapply(given, function(x) if (is.list(x)) as_array(x) else x)
      if (is.null(arguments$label)) arguments["label"] <- list(NULL)
      it$state <- do.call(metric$update, c(arguments, list(state = it$state)))
    },
    get = {
      result <- metric$get(it$state)
      members <- if (is.null(result$members)) list(result) else unname(result$members)
      return(list(as.list(unclass(result$name)), lapply(members, `[[`, "value")))
    },
    scored = return(.Call(mxmetrics:::C_mxm_samples, it$state$tallies[[1]]$handle, 0)),
    threads = mx.metric.threads(given),
    load_state_dict = it$state <- metric$load_state_dict(given),
    merge = it$state <- metric$merge(it$state, given),
    save = metric$save(it$state, given),
    load = it$state <- metric$load(given),
    stop("there is no step ", verb)
  )
  NULL
}

play_case <- function(steps) {
  it <- new.env()
  lapply(steps, function(step) {
    warnings <- list()
    done <- withCallingHandlers(
      tryCatch(list(gave = play_step(it, step[[1]], step[[2]])), error = function(error) {
        list(kind = class(error)[[1]], text = conditionMessage(error))
      }),
      warning = function(warning) {
        warnings[[length(warnings) + 1]] <<- conditionMessage(warning)
        invokeRestart("muffleWarning")
      }
    )
    c(done, list(warnings = warnings))
  })
}

play_cases <- function(package, source, target) {
  loadNamespace(package)
  input <- file(source, "rb")
  on.exit(close(input))
  output <- file(target, "wb")
  on.exit(close(output), add = TRUE)
  write_value(lapply(read_value(input), play_case), output)
}
