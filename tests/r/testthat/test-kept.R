# Scores with ties and beyond [0, 1]. A sample is kept as two numbers.
is_positive <- rep(c(0, 1, 1, 0, 0), 12)
score <- round(3 * sin(1:60)) + is_positive

# The share of positive-negative pairs that are in the right order, a tie counting half.
area_of <- function(rows) {
  kinds <- split(score[rows], is_positive[rows])
  mean(sign(outer(kinds[["1"]], kinds[["0"]], "-")) + 1) / 2
}

fed <- function(metric, ..., state = metric$init()) {
  for (rows in list(...)) state <- metric$update(is_positive[rows], nd(score[rows]), state)
  state
}

for_backends("kept samples survive any batching, merging and saveRDS", function(backend) {
  metric <- mx.metric.auroc(exact = TRUE, backend = backend)
  whole <- metric$get(fed(metric, 1:60))$value
  expect_equal(whole, area_of(1:60))
  path <- tempfile()
  saveRDS(list(metric = metric, dict = metric$state_dict(fed(metric, 1, 2:20))), path)
  saved <- readRDS(path)
  state <- saved$metric$merge(saved$metric$load_state_dict(saved$dict), fed(metric, 41:60))
  expect_identical(metric$get(fed(metric, 21:40, state = state))$value, whole)
  expect_error(mx.metric.auroc$load_state_dict(saved$dict), "exact=")
})

for_backends("a batch past max_kept is left out, and a larger limit takes over", function(backend) {
  limited <- function(most) mx.metric.auroc(exact = TRUE, max_kept = most, backend = backend)
  metric <- unserialize(serialize(limited(60), NULL))
  state <- unwarned(fed(metric, 1:20, 21:31, 21:30))
  expect_error(metric$get(state), "update 2 .* max_kept = 60 ", class = "mxmetrics_bad_batch")
  expect_error(metric$merge(state, fed(metric, 31)), "max_kept", class = "mxmetrics_state_error")
  expect_equal(metric$get(state)$value, area_of(1:30))

  path <- tempfile()
  metric$save(state, path)
  expect_error(limited(59)$load(path), "max_kept = 59", class = "mxmetrics_state_error")
  larger <- limited(120)
  state <- larger$merge(larger$load(path), metric$state_dict(fed(metric, 31:50)))
  expect_equal(larger$get(fed(larger, 51:60, state = state))$value, area_of(1:60))
})
