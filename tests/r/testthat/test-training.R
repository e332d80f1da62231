# 50 training and 23 validation samples, so that batches of 16 end with 14 and 9 padded rows.
problem <- function() {
  set.seed(3)
  mx.set.seed(3)
  x <- matrix(rnorm(4 * 73), 4)
  y <- max.col(t(x[1:3, ] + rnorm(3 * 73, sd = 0.5))) - 1
  layer <- mx.symbol.FullyConnected(mx.symbol.Variable("data"), num_hidden = 3, name = "fc")
  list(
    net = mx.symbol.SoftmaxOutput(data = layer, label = mx.symbol.Variable("label"), name = "out"),
    train = list(data = x[, 1:50], label = y[1:50]),
    eval = list(data = x[, 51:73], label = y[51:73])
  )
}

iterator <- function(set) mx.io.arrayiter(set$data, set$label, batch.size = 16)

recomputed <- function(model, set) {
  weights <- lapply(model$arg.params, as.array)
  logits <- t(weights$fc_weight) %*% set$data + as.vector(weights$fc_bias)
  mean(max.col(t(logits)) - 1 == set$label)
}

# An epoch.end.callback that keeps the loop's last states in `seen`.
recorder <- function(seen) {
  function(iteration, nbatch, env, verbose) {
    seen$train <- env$train.metric
    seen$eval <- env$eval.metric
    TRUE
  }
}

expect_unpadded <- function(metric, seen, model, task) {
  expect_identical(metric$state_dict(seen$train)$local[[1]], 50)
  expect_identical(metric$state_dict(seen$eval)$local[[1]], 23)
  expect_equal(metric$get(seen$eval)$value, recomputed(model, task$eval))
}

for_backends("mx.model.buckets leaves out the padding", function(backend) {
  skip_without_models()
  task <- problem()
  metric <- mx.metric.unpadded("accuracy", backend = backend)
  seen <- new.env()
  model <- mx.model.buckets(
    task$net, iterator(task$train), iterator(task$eval), metric,
    num.round = 2, ctx = mx.cpu(), optimizer = mx.opt.create("sgd", learning.rate = 0.05),
    epoch.end.callback = recorder(seen), verbose = FALSE
  )
  expect_unpadded(metric, seen, model, task)
})

for_backends("FeedForward leaves out padding that spans devices", function(backend) {
  skip_without_models()
  task <- problem()
  metric <- mx.metric.unpadded(mx.metric.accuracy(backend = backend))
  seen <- new.env()
  model <- mx.model.FeedForward.create(
    task$net, task$train$data, task$train$label,
    eval.data = task$eval, eval.metric = metric, ctx = lapply(0:2, mx.cpu), metric_cpu = FALSE,
    num.round = 2, array.batch.size = 16, array.layout = "colmajor", learning.rate = 0.5,
    kvstore = "local_allreduce_cpu",
    epoch.end.callback = recorder(seen), verbose = FALSE
  )
  expect_unpadded(metric, seen, model, task)
  expect_identical(metric$devices(seen$eval), c("cpu(0)", "cpu(1)", "cpu(2)"))
})

test_that("logging and early stopping work with a composite that has a stock member", {
  skip_without_models()
  task <- problem()
  members <- list("cross_entropy", mx.metric.accuracy, mxnet::mx.metric.accuracy)
  logger <- mx.metric.logger$new()
  log <- capture_messages(mx.model.buckets(
    task$net, iterator(task$train), iterator(task$eval), mx.metric.create(members, monitor = 1),
    num.round = 30, ctx = mx.cpu(), optimizer = mx.opt.create("sgd", learning.rate = 0.02),
    batch.end.callback = mx.callback.log.train.metric(4, logger),
    epoch.end.callback = mx.callback.early.stop(train.metric = 0.7)
  ))
  line <- "Train-accuracy=([0-9.]+) accuracy#2=\\1 cross-entropy=[0-9.]+\n"
  expect_match(log, line, all = FALSE)
  expect_identical(which(logger$train < 0.7), length(logger$train))
  expect_lt(length(logger$train), 30)
})

test_that("the padding is that of the iterator and the device being scored", {
  metric <- mx.metric.unpadded("accuracy")
  train.data <- list(num.pad = function() 5)
  eval.data <- list(num.pad = function() 1)
  train.metric <- metric$init()
  eval.metric <- metric$init()
  labels <- list(nd(labels), nd(labels))
  for (i in 1:2) {
    metric$update(labels[[i]], scores, train.metric)
    metric$update(labels[[i]], scores, eval.metric)
  }
  expect_identical(metric$get(train.metric)$value, 2 / 3)
  expect_identical(metric$get(eval.metric)$value, 5 / 7)
  expect_error(value_of(metric, labels[[1]], scores), "in your own loop")
  expect_error(mx.metric.create(list(metric, "f1")), "whole composite")
})
