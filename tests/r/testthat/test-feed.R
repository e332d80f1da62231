# Each sample's label is followed by its weight. The errors are 1 and 5.
packed <- cbind(c(1, 3), c(5, 1))
weighted_mae <- function(...) {
  mx.metric.feed(mx.metric.mae(...), label = list(label = 1), weights = list(label = 2))
}

for_backends("a label or an output can be split", function(backend) {
  for (as_given in list(identity, nd)) {
    expect_identical(value_of(weighted_mae(backend = backend), as_given(packed), c(2, 10)), 2)
    metric <- mx.metric.feed(
      mx.metric.accuracy(backend = backend),
      pred = list(pred = 2:4), label = list(pred = 1), weights = "label"
    )
    expect_identical(value_of(metric, as_given(1:4), as_given(rbind(labels, scores))), 0.7)
  }
})

test_that("a fed metric is a member, takes padding and survives saveRDS", {
  first <- mx.metric.feed("mse", label = list(label = 1))
  metric <- unserialize(serialize(mx.metric.create(list(a = weighted_mae(), first)), NULL))
  expect_identical(c(value_of(metric, packed, c(2, 10))), c(a = 2, mse = 13))
  unpadded <- mx.metric.unpadded(metric)
  expect_identical(c(value_of(unpadded, packed, c(3, 10), pad = 1)), c(a = 2, mse = 4))
})

test_that("sources and keywords that do not fit are refused", {
  expect_error(mx.metric.feed("mae", scale = "s"), "one of \"label\", \"pred\", \"weights\", not")
  expect_error(mx.metric.feed("mae", label = list(label = c(1, 3))), "name a range")
  expect_error(value_of(weighted_mae(), c(1, 2), c(2, 10)), "has no entry 1 for each sample")
  expect_error(value_of(mx.metric.feed("mae", weights = "w"), 1, 2), "in your own loop")
  for (metric in list(mx.metric.mae, mx.metric.unpadded("mae"), weighted_mae())) {
    expect_error(value_of(metric, 1, 2, wieghts = 1), "takes no `wieghts`; it takes label, pred")
  }
})

test_that("both loops give up any input or output of their network", {
  skip_without_models()
  x <- rbind(1:10, c(2, 0, 1, 1, 3, 1, 2, 1, 4, 1))
  y <- rep(0:1, 5)
  data <- mx.symbol.Variable("data")
  row <- function(k) mx.symbol.slice_axis(data, axis = 1, begin = k - 1, end = k)
  layer <- mx.symbol.FullyConnected(data, num_hidden = 1, name = "fc")
  net <- mx.symbol.Group(c(
    mx.symbol.LinearRegressionOutput(data = layer, label = mx.symbol.Variable("label")),
    mx.symbol.BlockGrad(row(1), name = "first"),
    mx.symbol.BlockGrad(data * 2, name = "doubled")
  ))
  fed <- mx.metric.feed("mae", pred = "first_output", weights = list(data = 2))
  scaled <- mx.metric.feed("mase", label = "data", pred = "doubled_output", scale = list(data = 1))
  metric <- mx.metric.unpadded(list(fed, scaled))
  seen <- numeric()
  record <- function(iteration, nbatch, env, verbose) {
    seen <<- c(seen, metric$get(env$train.metric)$value, metric$get(env$eval.metric)$value)
    TRUE
  }
  rows <- function() mx.io.arrayiter(x, y, batch.size = 8)
  mx.model.FeedForward.create(
    net, rows(),
    eval.data = rows(), eval.metric = metric, ctx = lapply(0:1, mx.cpu), num.round = 1,
    kvstore = "local_allreduce_cpu", epoch.end.callback = record, verbose = FALSE
  )
  mx.model.buckets(
    net, rows(), rows(), metric,
    ctx = mx.cpu(), optimizer = mx.opt.create("sgd"), epoch.end.callback = record, verbose = FALSE
  )
  expected <- c(weighted.mean(abs(x[1, ] - y), x[2, ]), mean(colMeans(x) / x[1, ]))
  expect_equal(unname(seen), rep(expected, 4))
})
