test_that("a metric works as it is, called, and by name or alias", {
  expect_s3_class(mx.metric.accuracy, "mx.metric")
  for (metric in list(mx.metric.accuracy, mx.metric.acc(), mx.metric.create("acc"))) {
    state <- metric$update(label = nd(labels), pred = nd(scores), state = metric[["init"]]())
    expect_identical(metric$get(state), list(name = "accuracy", value = 0.75))
  }
  top <- mx.metric.create("top_k_accuracy", top_k = 2)
  expect_identical(top$get(top$init()), list(name = "top_k_accuracy_2", value = NaN))
  expect_identical(top$direction, "maximize")
  expect_output(print(mx.metric.top_k_accuracy), "top_k_accuracy_5.*Arguments: top_k")
})

test_that("two states of one metric are independent", {
  metric <- mx.metric.mae
  train <- metric$update(c(1, 2), c(2, 3), metric$init())
  eval <- metric$update(c(1, 2), c(4, 5), metric$init())
  expect_identical(c(metric$get(train)$value, metric$get(eval)$value), c(1, 3))
})

test_that("a state serves only an equal metric", {
  state <- mx.metric.top_k_accuracy(top_k = 2)$init()
  expect_error(mx.metric.top_k_accuracy$update(labels, scores, state), "other arguments")
  expect_error(mx.metric.accuracy$get(state), class = "mxmetrics_state_error")
  expect_error(mx.metric.accuracy$update(labels, scores, c(0, 0)), "init()", fixed = TRUE)
  expect_identical(mx.metric.top_k_accuracy(top_k = 2)$update(labels, scores, state), state)
})

test_that("bad arguments are refused by name", {
  expect_error(mx.metric.top_k_accuracy(top_k = 0), "top_k must be at least 1")
  expect_error(mx.metric.top_k_accuracy(top_k = 1.5), "not 1.5")
  expect_error(mx.metric.f1(average = "mean"), "one of 'binary'")
  expect_error(mx.metric.accuracy(sync = 0), "sync must")
  expect_error(mx.metric.accuracy(context = "gpu"), "context must")
  expect_error(mx.metric.accuracy(backend = NA), "backend must")
  expect_error(mx.metric.accuracy(ignore_label = "a"), "ignore_label must")
  expect_error(mx.metric.create("acuracy"), "did you mean 'accuracy'")
  expect_error(mx.metric.create("mse", top_k = 1), "does not take top_k")
  expect_error(mx.metric.create(list()), "at least one")
  expect_error(mx.metric.create(c("mse", "mae"), name = "both"), "rename its members")
  expect_error(value_of(mx.metric.accuracy, labels, scores, pad = -1), "pad must")
})

test_that("a restored metric works, and a restored state or NDArray says what to do", {
  restored <- function(x) unserialize(serialize(x, NULL))
  for (metric in list(mx.metric.accuracy, mx.metric.accuracy(backend = "ndarray"))) {
    state <- metric$update(nd(labels), nd(scores), metric$init())
    expect_identical(value_of(restored(metric), labels, scores), 0.75)
    expect_error(metric$get(restored(state)), "restored by readRDS")
    expect_error(metric$update(labels, scores, restored(state)), "restored by readRDS")
    expect_error(metric$update(restored(nd(labels)), nd(scores), state), "`label` is .* restored")
    expect_identical(metric$get(state)$value, 0.75)
  }
})

test_that("a composite gives each member's value and logs them readably", {
  metric <- mx.metric.create(list("acc", best2 = "top_k_accuracy"), top_k = 2)
  result <- metric$get(metric$update(nd(labels), nd(scores), metric$init()))
  expect_identical(result$name[1:2], c("accuracy", "best2"))
  expect_identical(result$value[1:2], c(accuracy = 0.75, best2 = 0.75))
  expect_message(message(result$name, "=", result$value), "^accuracy/best2=0.75/0.75\n$")
})

test_that("monitor gives one number and still logs all", {
  metric <- mx.metric.create(c("mae", "mse"), monitor = "mae")
  result <- metric$get(metric$update(c(0, 0), c(1, 3), metric$init()))
  expect_identical(result$value, 2)
  expect_identical(result$members$mse$value, 5)
  expect_identical(metric$direction, "minimize")
  expect_message(message(result$name, "=", result$value), "^mse=5 mae=2\n$")
  expect_error(mx.metric.create(c("mae", "mse"), monitor = "rmse"), "`monitor`")
})

test_that("a composite mixes back ends, arrays and custom metrics, and refuses as one", {
  batches <- mx.metric.custom("size", function(label, pred) length(label))
  f1 <- mx.metric.f1(average = "none", backend = "ndarray")
  metric <- mx.metric.create(list(mx.metric.create(list("acc", f1)), batches))
  state <- metric$update(nd(labels), nd(scores), metric$init())
  expect_error(metric$update(nd(c(0, 1, 1, 0, 1)), nd(scores), state))
  expect_error(metric$update(nd(labels), nd(scores), state, pad = 1), "not a generated metric")
  expected <- list(accuracy = 0.75, f1 = c(1, 2 / 3, 0), size = 4)
  expect_equal(unclass(metric$get(state)$value), expected)
  expect_error(metric$state_dict(state), "not a generated metric")
})

test_that("a custom member can be renamed", {
  custom <- structure(class = "mx.metric", list(
    init = function() 0,
    update = function(label, pred, state) state + 1,
    get = function(state) list(name = "mae", value = state)
  ))
  metric <- mx.metric.create(list("mae", batches = custom))
  expect_identical(c(value_of(metric, 0, 3)), c(mae = 3, batches = 1))
})
