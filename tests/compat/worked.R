# Each stream has a large batch and a small one, so that pooling would give another value.

score <- function(metric, batches) {
  state <- metric$init()
  for (batch in batches) {
    state <- metric$update(mx.nd.array(batch[[1]]), mx.nd.array(batch[[2]]), state)
  }
  metric$get(state)
}

values <- list(list(c(1, 2, 3, 4), c(1, 2, 3, 8)), list(10, 4))
logs <- list(list(c(1, 7), c(3, 3)), list(0, 15))
binary <- list(list(c(1, 0, 1, 1), c(1, 0.5, 0.25, 0.5)), list(1, 0.75))
ranked <- list(list(c(0, 4, 5, 1), matrix(6:1, 6, 4)), list(0, matrix(6:1, 6, 1)))
masked <- list(
  list(c(0, -1, 1), matrix(c(0.5, 0.5, 0, 1, 0.875, 0.125), 2)),
  list(1, matrix(c(0.5, 0.5), 2))
)
worked <- list(
  mae = list(values, (1 + 6) / 2),
  mse = list(values, (4 + 36) / 2),
  rmse = list(values, (2 + 6) / 2),
  rmsle = list(logs, (log(2) + log(16)) / 2),
  logloss = list(binary, (log(16) / 4 - log(0.75)) / 2),
  logistic_acc = list(binary, (0.5 + 1) / 2),
  accuracy = list(ranked, (0.25 + 1) / 2),
  top_k_accuracy = list(ranked, (0.75 + 1) / 2),
  Perplexity = list(masked, (4 + 2) / 2)
)

for (backend in c("fused", "ndarray")) {
  for (name in names(worked)) {
    test_that(paste(name, "is a mean over batches on", backend), {
      result <- score(mx.metric.stock(name, backend = backend), worked[[name]][[1]])
      reported <- if (name == "logistic_acc") "accuracy" else name
      expect_equal(result, list(name = reported, value = worked[[name]][[2]]))
    })
  }
}

test_that("a stock name that is free keeps its meaning", {
  expect_equal(score(mxmetrics::mx.metric.Perplexity, masked), list(name = "Perplexity", value = 3))
})

test_that("stock metrics take arguments and join composites", {
  both <- mx.metric.create(list(mx.metric.stock("mae", name = "stock"), "mae"))
  expect_equal(c(unclass(score(both, values)$value)), c(stock = 3.5, mae = 2))
  expect_equal(score(mx.metric.stock("top_k_accuracy", top_k = 2), ranked)$value, 0.75)
})

test_that("mistakes are named", {
  expect_error(mx.metric.stock("f1"), "has the metrics \"accuracy\"")
  expect_error(mx.metric.stock("mae", batch = 2), "does not take batch")
})
