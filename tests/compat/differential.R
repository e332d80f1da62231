set.seed(1)

rows <- function(n, lowest = 0) {
  odds <- matrix(exp(rnorm(8 * n)), 8)
  list(c(0, sample(lowest:7, n - 1, replace = TRUE)), prop.table(odds, 2))
}
reals <- function(n) list(runif(n, 0, 5), matrix(runif(n, 0, 5), 1))
draws <- list(
  accuracy = rows,
  top_k_accuracy = rows,
  mse = function(n) list(matrix(rnorm(3 * n), 3), matrix(rnorm(3 * n), 3)),
  rmse = reals,
  mae = reals,
  rmsle = reals,
  Perplexity = function(n) {
    batch <- rows(2 * n, lowest = -1)
    list(matrix(batch[[1]], 2), batch[[2]])
  },
  logloss = function(n) list(round(runif(n), 1), runif(n, 0.01, 0.99)),
  logistic_acc = function(n) list(rbinom(n, 1, 0.5), matrix(rnorm(n), 1))
)

test_that("every metric of the mxnet package is offered", {
  exported <- mget(getNamespaceExports("mxnet"), asNamespace("mxnet"), inherits = TRUE)
  stock <- names(Filter(function(x) inherits(x, "mx.metric"), exported))
  expect_setequal(paste0("mx.metric.", names(draws)), stock)
})

for (backend in c("fused", "ndarray")) {
  for (name in names(draws)) {
    test_that(paste(name, "equals the mxnet package's on", backend), {
      metrics <- list(
        mx.metric.stock(name, backend = backend),
        getExportedValue("mxnet", paste0("mx.metric.", name))
      )
      for (step in 0:11) {
        if (step %% 6 == 0) states <- lapply(metrics, function(metric) metric$init())
        batch <- lapply(draws[[name]](sample(2:40, 1)), mx.nd.array)
        states <- Map(function(m, state) m$update(batch[[1]], batch[[2]], state), metrics, states)
        results <- Map(function(metric, state) metric$get(state), metrics, states)
        expect_equal(results[[1]], results[[2]], tolerance = 1e-5)
      }
    })
  }
}
