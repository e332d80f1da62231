backends <- c("fused", "ndarray")

# Four samples of three classes. The highest scores are those of classes 0, 1, 2 and 0.
scores <- cbind(c(0.5, 0.25, 0.25), c(0.125, 0.75, 0.125), c(0.25, 0.25, 0.5), c(0.5, 0.375, 0.125))
labels <- c(0, 1, 1, 0)

nd <- function(x, cpu = 0) mx.nd.array(x, mx.cpu(cpu))

value_of <- function(metric, label, pred, ...) {
  metric$get(metric$update(label, pred, metric$init(), ...))$value
}

for_backends <- function(title, check) {
  for (backend in backends) test_that(paste0(title, " (", backend, ")"), check(backend))
}

skip_without_models <- function() {
  skip_if_not(
    exists("mx.model.buckets"),
    "the stand-in has no training loops; this runs on MXNet's own R package"
  )
}

resident_mb <- function(collect = TRUE) {
  if (collect) gc()
  as.numeric(gsub("\\D", "", grep("^VmRSS", readLines("/proc/self/status"), value = TRUE))) / 1024
}

# For updates after a bad batch, which warn if that has been scored by then.
unwarned <- function(code) suppressWarnings(code, "mxmetrics_misleading")
