# Interrupts, or fails, the first and the last run of each statement of the package that get() and
# update() reach on the ndarray back end. No batch may be dropped or counted twice.

compiler::enableJIT(0) # It would compile each changed function again.
namespace <- asNamespace("mxmetrics")
watch <- new.env()

enter <- function(name) {
  if (is.null(watch$calls)) {
    return()
  }
  watch$calls <- c(watch$calls, name)
  if (identical(name, watch$name) && sum(watch$calls == name) == watch$count) watch$strike()
}

# `code` with a call of enter() before each statement, which is named by its place.
watched <- function(code, place) {
  for (i in which(vapply(as.list(code), is.call, NA))) {
    code[[i]] <- watched(code[[i]], paste(place, i))
  }
  if (!identical(code[[1]], quote(`{`))) {
    return(code)
  }
  for (i in seq_along(code)[-1]) {
    code[[i]] <- call("{", as.call(list(enter, paste(place, i))), code[[i]])
  }
  code
}

for (name in ls(namespace)) {
  f <- namespace[[name]]
  if (!is.function(f) || is.object(f)) next
  body(f) <- watched(call("{", body(f)), name)
  unlockBinding(name, namespace)
  assign(name, f, namespace)
}

strikes <- list(
  interrupt = function() {
    tools::pskill(Sys.getpid(), tools::SIGINT)
    Sys.sleep(60)
  },
  error = function() stop("struck")
)

metric <- mx.metric.create(c("loss", "mae"), backend = "ndarray", sync = 2)

# The first update is still queued when the second, which waits, is struck.
run <- function(name = NULL, count = 0) {
  state <- metric$update(0, 1, metric$init())
  list2env(list(calls = character(), name = name, count = count), watch)
  ended <- tryCatch(
    {
      metric$get(metric$update(c(0, 0), c(4, 4), state))
      "finished"
    },
    interrupt = function(condition) "struck",
    error = conditionMessage
  )
  calls <- watch$calls
  watch$calls <- NULL
  samples <- vapply(metric$state_dict(state)$members, function(member) member$local[[1]], 0)
  values <- unname(unclass(metric$get(state)$value))
  # One sample of 1, or that and two of 4.
  stopifnot(identical(values, samples), identical(values, c(1, 1)) || identical(values, c(3, 3)))
  list(ended = ended, calls = calls, samples = samples[[1]])
}

# In the order that they run: a clean-up that is struck may leave something that hides a fault.
calls <- run()$calls
calls <- table(calls)[unique(calls)]
stopifnot(sum(startsWith(names(calls), "nd_call ")) > 3)
for (kind in names(strikes)) {
  watch$strike <- strikes[[kind]]
  seen <- numeric()
  for (name in names(calls)) {
    for (count in unique(c(1, calls[[name]]))) {
      done <- run(name, count)
      if (done$ended != "struck") stop(kind, " at ", name, ": ", done$ended)
      seen <- union(seen, done$samples)
    }
  }
  stopifnot(setequal(seen, c(1, 3)))
  cat(kind, "")
}
cat("done")
