# About a second of work, queued in a few calls. Its result is the fixture's scores.
slow_scores <- function() {
  x <- mx.nd.ones(c(1000, 1000))
  pred <- nd(scores)
  for (i in 1:4) x <- mx.nd.sin(mx.nd.sort(mx.nd.broadcast.power(x, x)))
  mx.nd.broadcast.add(pred, mx.nd.reshape(mx.nd.max(x) * 0, shape = c(1, 1)))
}

scored_so_far <- function(state) {
  .Call(mxmetrics:::C_mxm_samples, state$tallies[[1]]$handle, 0)
}

for_backends("contexts each have an accumulator, which get merges", function(backend) {
  devices <- function(context) {
    metric <- mx.metric.accuracy(context = context, backend = backend)
    state <- metric$update(nd(labels, 3), nd(scores, 1), metric$init())
    metric$update(nd(c(0, 1, 2, 0), 3), nd(scores, 2), state)
    expect_identical(metric$get(state)$value, 7 / 8)
    metric$devices(state)
  }
  expect_identical(devices("pred"), c("cpu(1)", "cpu(2)"))
  expect_identical(devices("label"), "cpu(3)")
  expect_identical(devices("cpu"), "cpu(0)")
  expect_identical(devices(mx.cpu(4)), "cpu(4)")
})

test_that("a GPU that is not there gives a warning, and the CPU scores the batch", {
  metric <- mx.metric.accuracy(context = mx.gpu(999))
  expect_warning(value <- value_of(metric, nd(labels), nd(scores)), "copies batches to the CPU")
  expect_identical(value, 0.75)
})

for_backends("sync says which update waits", function(backend) {
  bad <- nd(c(0, 1, 1, 9))
  eager <- mx.metric.accuracy(sync = "eager", backend = backend)
  expect_error(eager$update(bad, nd(scores), eager$init()), class = "mxmetrics_bad_batch")
  third <- mx.metric.accuracy(sync = 3, backend = backend)
  state <- third$update(bad, nd(scores), third$init())
  update <- function() unwarned(third$update(nd(labels), nd(scores), state))
  update()
  expect_error(update(), class = "mxmetrics_bad_batch")
  expect_identical(third$state_dict(third$wait(state))$local[[1]], 8)
})

for_backends("update returns before a slow operator has finished", function(backend) {
  metric <- mx.metric.accuracy(backend = backend)
  label <- nd(labels)
  state <- metric$wait(metric$update(label, nd(scores), metric$init()))
  pred <- slow_scores()
  metric$update(label, pred, state)
  expect_identical(scored_so_far(state), 4)
  for (i in 1:16) metric$update(label, pred, state)
  expect_gt(scored_so_far(state), 4)
  expect_identical(metric$get(state)$value, 0.75)
})

for_backends("a buffer may be overwritten, and all may be freed, while queued", function(backend) {
  metric <- mx.metric.accuracy(backend = backend)
  label <- nd(labels)
  pred <- slow_scores()
  state <- metric$update(label, pred, metric$init())
  metric$update(label, pred, metric$init())
  pred <- mx.nd.negative(pred, out = pred)
  rm(label, pred)
  gc()
  expect_identical(metric$get(state)$value, 0.75)
})

for_backends("an operator that fails upstream is reported and adds nothing", function(backend) {
  metric <- mx.metric.create(c("mae", "mse"), backend = backend)
  label <- nd(c(1, 2))
  pred <- nd(c(3, 4))
  state <- metric$update(label, pred, metric$init())
  metric$update(label, mx.nd.random.normal(scale = -1, shape = 2), state)
  unwarned(metric$update(label, pred, state))
  expect_error(metric$get(state), "update 2", class = "mxmetrics_bad_batch")
  metric$update(label, pred, state)
  expect_identical(metric$state_dict(state)$members[[2]]$local[1:2], c(6, 0))
  expect_identical(metric$get(state)$value[1:2], c(mae = 2, mse = 4))
})

for_backends("a convolution's output is scored", function(backend) {
  set.seed(1)
  data <- nd(array(rnorm(4 * 4 * 16 * 2), c(4, 4, 16, 2)))
  weight <- nd(array(rnorm(3 * 3 * 16 * 16), c(3, 3, 16, 16)))
  convolve <- function() {
    mx.nd.Convolution(data, weight, NULL, kernel = c(3, 3), num_filter = 16, no_bias = TRUE)
  }
  best <- apply(as.array(convolve()), c(1, 2, 4), which.max) - 1
  expect_identical(value_of(mx.metric.accuracy(axis = 1, backend = backend), best, convolve()), 1)
})

for_backends("an interrupted wait loses nothing", function(backend) {
  metric <- mx.metric.accuracy(backend = backend)
  label <- nd(labels)
  state <- metric$init()
  pred <- slow_scores()
  outcome <- tryCatch(
    {
      metric$update(label, pred, state)
      tools::pskill(Sys.getpid(), tools::SIGINT)
      metric$wait(state)
      Sys.sleep(1)
    },
    interrupt = function(condition) "interrupted"
  )
  expect_identical(outcome, "interrupted")
  expect_identical(metric$get(state)$value, 0.75)
})

test_that("a failed operator call is an error", {
  cast <- function() mxmetrics:::mx.nd.cast(nd(1:2), dtype = "words")
  expect_error(mxmetrics:::on_device("cpu(0)", cast()), "mx.nd.cast failed: .*words")
})

test_that("100,000 fused updates without get hold memory flat", {
  skip_if_not(file.exists("/proc/self/status"), "memory is read from Linux's /proc")
  update <- mx.metric.accuracy$update
  label <- nd(labels)
  pred <- nd(scores)
  state <- mx.metric.accuracy$init()
  # R's own heap grows until its first collections.
  for (i in 1:300000) update(label, pred, state)
  before <- resident_mb()
  for (i in 1:100000) update(label, pred, state)
  expect_lt(resident_mb() - before, 4)
  expect_identical(mx.metric.accuracy$state_dict(state)$local[[1]], 1600000)
})

test_that("the ndarray back end frees its temporaries without the collector", {
  skip_if_not(file.exists("/proc/self/status"), "memory is read from Linux's /proc")
  metric <- mx.metric.accuracy(sync = "eager", backend = "ndarray")
  label <- mx.nd.zeros(100)
  pred <- mx.nd.zeros(c(5000, 100))
  state <- metric$update(label, pred, metric$init())
  # Each update makes 8 MB of them.
  before <- resident_mb()
  for (i in 1:20) metric$update(label, pred, state)
  expect_lt(resident_mb(collect = FALSE) - before, 60)
})
