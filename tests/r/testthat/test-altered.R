doubling <- function(metric) {
  inner <- metric$update
  metric$update <- function(label, pred, state) inner(label, pred * 2, state)
  metric
}

# As MXNet's loops call a metric. One row of training's batch is padding, and two of validation's.
in_loop <- function(metric, label, pred, callback = function() NULL) {
  train.data <- list(num.pad = function() 1)
  eval.data <- list(num.pad = function() 2)
  labels <- list(label)
  i <- 1
  train.metric <- metric$init()
  eval.metric <- metric$init()
  train.metric <- metric$update(label = labels[[i]], pred = pred, state = train.metric)
  eval.metric <- metric$update(label = labels[[i]], pred = pred, state = eval.metric)
  callback()
  unname(c(metric$get(train.metric)$value, metric$get(eval.metric)$value))
}

test_that("update can be wrapped in every form of a metric", {
  for (metric in list(mx.metric.mae, mx.metric.mae(), mx.metric.create("mae"))) {
    expect_identical(value_of(doubling(metric), 1, 3), 5)
  }
  both <- doubling(mx.metric.create(c("mae", "mse")))
  expect_identical(c(value_of(both, 1, 3)), c(mae = 5, mse = 25))
  metric <- mx.metric.mae
  metric[["get"]] <- function(state) list(name = "constant", value = 9)
  expect_identical(value_of(metric, 1, 3), 9)
  expect_identical(value_of(mx.metric.mae, 1, 3), 2)
})

test_that("an altered member runs through its own functions", {
  negated <- mx.metric.mae
  negated$get <- function(state) list(name = "negated", value = -mx.metric.mae$get(state)$value)
  members <- list(doubling(mx.metric.mae), negated, "mse")
  for (given in list(members, unserialize(serialize(members, NULL)))) {
    expect_identical(c(value_of(mx.metric.create(given), 1, 3)), c(mae = 5, negated = -2, mse = 4))
  }
  expect_identical(value_of(mx.metric.create(members[[1]], monitor = 1), 1, 3), 5)
  nested <- mx.metric.create(list(doubling(mx.metric.create(c("mae", "mse"))), "rmse"))
  expect_identical(as.character(value_of(nested, 1, 3)), "5/25/2")
})

test_that("a restored member that nobody altered still takes weights", {
  metric <- mx.metric.create(list(unserialize(serialize(mx.metric.mae(), NULL))))
  expect_identical(c(value_of(metric, c(0, 0), c(1, 5), weights = c(3, 1))), c(mae = 2))
})

test_that("padding is left out on either side of a wrapper", {
  metrics <- list(
    doubling(mx.metric.unpadded("mae")),
    doubling(doubling(mx.metric.unpadded("mae"))),
    mx.metric.unpadded(doubling(mx.metric.mae)),
    mx.metric.unpadded(list(doubling(mx.metric.mae))),
    mx.metric.unpadded(mx.metric.unpadded("mae"))
  )
  for (convert in list(identity, nd)) {
    values <- sapply(metrics, in_loop, convert(c(0, 0, 0)), convert(c(1, 3, 50)))
    expect_identical(values, outer(c(2, 1), c(2, 4, 2, 2, 1)))
  }
})

test_that("a wrapper may keep a state of its own", {
  inner <- metric <- mx.metric.unpadded("mae")
  metric$init <- function() list(inner$init())
  metric$update <- function(...) list(inner$update(..1, ..2, ..3[[1]]))
  metric$get <- function(state) inner$get(state[[1]])
  expect_identical(in_loop(metric, c(0, 0, 0), c(1, 3, 50)), c(2, 1))
})

test_that("a wrapper that flattens sequences goes inside mx.metric.unpadded", {
  flattening <- function(metric) {
    inner <- metric$update
    metric$update <- function(label, pred, state) inner(as.vector(as.array(label)), pred, state)
    metric
  }
  # Three sequences of two steps, of which 2, 1 and 0 are right.
  label <- nd(matrix(c(0, 1, 1, 0, 2, 2), 2))
  pred <- nd(scores[, c(1, 2, 3, 4, 1, 1)])
  metric <- mx.metric.unpadded(flattening(mx.metric.accuracy))
  expect_identical(in_loop(metric, label, pred), c(0.75, 1))
  expect_error(in_loop(flattening(mx.metric.unpadded("accuracy")), label, pred), "apply it once")
})

test_that("a custom metric is given the batch without its padding", {
  seen <- NULL
  metric <- mx.metric.mae
  metric$update <- function(label, pred, state, weights = NULL) {
    seen <<- list(label, pred, weights)
    state
  }
  metric <- mx.metric.unpadded(metric)
  value_of(metric, factor(c("a", "b")), data.frame(a = 1:2, b = 3:4), weights = list(5:6), pad = 1)
  expect_identical(seen, list(factor("a", c("a", "b")), data.frame(a = 1L, b = 3L), list(5L)))
  value_of(metric, NULL, scores, pad = 3)
  value_of(metric, labels, scores, pad = 4)
  expect_identical(seen, list(NULL, scores[, 1, drop = FALSE], NULL))
  expect_error(value_of(metric, labels, scores, pad = 5), "`pad` must be a whole number")
  expect_error(value_of(metric, labels, scores[, 1:3], pad = 1), "no multiple")
  size <- mx.metric.unpadded(mx.metric.custom("size", function(label, pred) length(label)))
  expect_identical(in_loop(size, nd(labels), nd(scores)), c(3, 2))
})

test_that("a callback's own batches are not given the loop's padding", {
  metric <- mx.metric.unpadded("mae")
  callback <- function() value_of(metric, 1:3, 1:3)
  expect_error(in_loop(metric, 1:3, 1:3, callback), "in your own loop")
})

test_that("mx.model.buckets leaves out the padding of each bucket around a wrapper", {
  skip_without_models()
  bucket <- function(steps, n) list(data = matrix(1, steps, n), label = matrix(1, steps, n))
  buckets <- list(`2` = bucket(2, 5), `3` = bucket(3, 6))
  net <- rnn.graph(
    1, 2, 2, 2, 2,
    config = "one-to-one", cell_type = "lstm", loss_output = "softmax"
  )
  accuracy <- mx.metric.accuracy
  for (metric in list(
    doubling(mx.metric.unpadded(accuracy)), mx.metric.unpadded(doubling(accuracy))
  )) {
    tokens <- NULL
    count <- function(iteration, nbatch, env, verbose) {
      states <- list(env$train.metric, env$eval.metric)
      tokens <<- sapply(states, function(state) accuracy$state_dict(state)$local[[1]])
      TRUE
    }
    mx.model.buckets(
      list(`2` = net, `3` = net), mx.io.bucket.iter(buckets, 4), mx.io.bucket.iter(buckets[2], 4),
      metric,
      optimizer = mx.opt.create("sgd"), epoch.end.callback = count, verbose = FALSE
    )
    expect_identical(tokens, c(2 * 5 + 3 * 6, 3 * 6))
  }
})
