# Plays the trials of test_random_specs.py. It needs read_value() and write_value() of driver.R.

play_random_trial <- function(trial, package) {
  make <- getExportedValue(package, paste0("mx.metric.", trial$metric))
  metric <- do.call(make, trial$arguments)
  state <- metric$init()
  for (batch in trial$batches) {
    batch["label"] <- list(batch[["label"]])
    state <- do.call(metric$update, c(batch, list(state = state)))
  }
  metric$get(state)$value
}

play_random_trials <- function(package, source, target) {
  input <- file(source, "rb")
  on.exit(close(input))
  output <- file(target, "wb")
  on.exit(close(output), add = TRUE)
  play <- function(trial) tryCatch(play_random_trial(trial, package), error = conditionMessage)
  write_value(lapply(read_value(input), play), output)
}
