for_backends("arrays of any type, lists and data frames give one value", function(backend) {
  metric <- mx.metric.accuracy(backend = backend)
  cast <- function(x, dtype) mx.nd.cast(nd(x), dtype = dtype)
  preds <- list(
    scores, nd(scores), cast(scores, "float16"), cast(scores, "float64"), list(nd(scores)),
    mx.nd.cast.storage(nd(scores), stype = "csr"), as.data.frame(t(scores)),
    asplit(scores, 2), c(0L, 1L, 2L, 0L)
  )
  for (pred in preds) expect_identical(value_of(metric, labels, pred), 0.75)
  given <- list(
    as.integer(labels), labels == 1, t(labels), as.list(labels), data.frame(labels),
    cast(labels, "int32"), ts(labels)
  )
  for (label in given) {
    expect_identical(value_of(metric, label, nd(scores)), 0.75)
    expect_identical(value_of(metric, label, scores), 0.75)
  }
  expect_identical(value_of(metric, numeric(), matrix(0, 3, 0)), NaN)
})

for_backends("images and sequences line up in R's order", function(backend) {
  metric <- mx.metric.accuracy(backend = backend)
  expect_identical(value_of(metric, matrix(labels, 2), nd(array(scores, c(3, 2, 2)))), 0.75)
  images <- aperm(array(scores, c(3, 2, 2)), c(2, 1, 3))
  metric <- mx.metric.accuracy(axis = 1, backend = backend)
  expect_identical(value_of(metric, matrix(labels, 2), nd(images)), 0.75)
  expect_identical(value_of(metric, matrix(labels, 2), nd(images), pad = 1), 1)
  expect_identical(value_of(metric, matrix(labels, 2), nd(images), weights = c(1, 3)), 5 / 8)
})

for_backends("numbers keep all their digits", function(backend) {
  far <- 1e9 + c(1, 2, 3)
  expect_equal(value_of(mx.metric.pearsonr(backend = backend), far, far[c(1, 3, 2)]), 0.5)
  expect_identical(value_of(mx.metric.pearsonr(backend = backend), rep(0.1, 3), far), NaN)
  eps <- 0.123456789012
  metric <- mx.metric.cross_entropy(eps = eps, backend = backend)
  expect_equal(value_of(metric, nd(c(0, 0)), nd(cbind(0:1, 0:1))), -log(eps), tolerance = 1e-14)
  metric <- mx.metric.mae(ignore_label = 0.1, context = mx.cpu(1), backend = backend)
  expect_identical(value_of(metric, nd(c(0.1, 1)), nd(c(5, 3))), 2)
  expect_identical(value_of(metric, far, far + 1), 1)
})

for_backends("samples that are left out may hold anything", function(backend) {
  metric <- mx.metric.mae(ignore_label = NA, backend = backend)
  label <- c(1L, NA, 2L, 3L, 4L)
  pred <- nd(c(2, NaN, 6, NaN, Inf))
  expect_identical(value_of(metric, label, pred, weights = c(2, -1, 1, 0, NaN), pad = 1), 2)
  expect_identical(value_of(metric, label, pred, pad = 5), NaN)
})

for_backends("NaN and NA predictions give NaN with a warning", function(backend) {
  for (pred in list(c(1, NaN), c(1L, NA))) {
    expect_warning(
      value <- value_of(mx.metric.mae(backend = backend), c(1, 1), pred), "1 of 2 samples",
      class = "mxmetrics_nan"
    )
    expect_identical(value, NaN)
  }
})

test_that("a bad batch is raised once, alike on both back ends, and the others still count", {
  one_hot <- diag(3)[, c(1, 2, 2, 1)]
  bad <- list(
    list("accuracy", label = c(0, 1, 3, 7), pred = scores),
    list("accuracy", label = c(0, 0.5, 1, 0), pred = scores),
    list("accuracy", label = labels, pred = c(0, 1, 0.25, 0)),
    list("accuracy", label = one_hot, pred = one_hot),
    list("accuracy", label = labels, pred = scores, weights = c(1, -1, 1, 1)),
    list("cross_entropy", label = labels, pred = scores * 1.5)
  )
  for (case in bad) {
    messages <- vapply(backends, function(backend) {
      metric <- mx.metric.create(case[[1]], backend = backend)
      state <- metric$update(nd(labels), nd(scores), metric$init())
      metric$update(nd(case$label), nd(case$pred), state, case$weights)
      unwarned(metric$update(nd(labels), nd(scores), state))
      error <- expect_error(metric$get(state), "pdate 2", class = "mxmetrics_bad_batch")
      expect_equal(metric$get(state)$value, value_of(metric, labels, scores))
      conditionMessage(error)
    }, "")
    expect_identical(messages[["ndarray"]], messages[["fused"]])
  }
})

for_backends("a change in the number of classes is refused at once, for all", function(backend) {
  metric <- mx.metric.create(list("accuracy", mx.metric.f1(average = "none", backend = backend)))
  state <- metric$update(nd(labels), nd(scores), metric$init())
  expect_error(metric$update(nd(labels), nd(scores[1:2, ]), state), "got 2 classes")
  expect_equal(metric$get(state)$value[1:2], list(accuracy = 0.75, f1 = c(1, 2 / 3, 0)))
})

for_backends("what is not an array is refused at once", function(backend) {
  metric <- mx.metric.mse(backend = backend)
  moved <- nd(c(1, 2))
  mx.nd.square(nd(c(1, 2)), out = moved)
  expect_error(value_of(metric, c(1, 2), moved), "`pred` is an MXNDArray that was moved")
  expect_error(value_of(metric, c("a", "b"), c(1, 2)), "`label` is text, and mse takes numbers")
  expect_error(value_of(metric, c(1, 2), NULL), "`pred` must be")
  expect_error(value_of(metric, NULL, c(1, 2)), "label")
  expect_error(value_of(metric, c(1, 2), list(nd(1), nd(2))), "once for each batch or output")
  expect_error(value_of(metric, c(1, 2), data.frame(a = 1, b = "x")), "not numbers")
  expect_error(value_of(metric, 1, array(1, rep(1, 9))), "9 dimensions")
  expect_error(value_of(metric, c(1, 2), matrix(0, 3, 2)))
})

for_backends("factors count from their first level", function(backend) {
  pets <- function(i) factor(c("dog", "cat", "eel")[i + 1], c("dog", "cat", "eel"))
  metric <- mx.metric.f1(average = "none", backend = backend)
  named <- stats::setNames(c(1, 2 / 3, 0), levels(pets(labels)))
  expect_equal(value_of(metric, pets(labels), scores), named)
  expect_equal(value_of(metric, pets(labels), pets(c(0, 1, 2, 0))), named)
  expect_identical(value_of(mx.metric.acc(backend = backend), pets(labels), c(0, 1, 2, 0)), 0.75)
})

test_that("factors that could shift the classes are refused", {
  metric <- mx.metric.accuracy
  ab <- factor(c("a", "b"))
  ba <- factor(c("a", "b"), c("b", "a"))
  expect_error(value_of(metric, ab, ba), "differ between `label` and `pred`")
  state <- metric$update(ab, ab, metric$init())
  expect_error(metric$update(ba, ba, state), "differ between batches")
  expect_error(metric$merge(state, metric$update(ba, ba, metric$init())), "the two states")
  expect_identical(metric$state_dict(state)$local[[1]], 2)
  expect_error(value_of(metric, factor(labels), scores), "2 levels but `pred` has 3")
  expect_error(value_of(metric, factor(1:2), c(1, 1)), "make both factors")
  expect_error(value_of(metric, ab, c(1, 2)), "make both factors")
  expect_error(value_of(mx.metric.mse, ab, c(0, 1)), "numbers, not factors")
})

test_that("levels and names that show a wrong order are refused", {
  expect_error(value_of(mx.metric.accuracy, factor(as.character(0:11)), diag(12)), "do not ascend")
  expect_identical(value_of(mx.metric.accuracy, factor(0:11), diag(12)), 1)
  expect_error(value_of(mx.metric.auroc, factor(0:1, 1:0), c(0.1, 0.9)), "do not ascend")
  flags <- c(TRUE, FALSE)
  expect_error(value_of(mx.metric.accuracy, factor(flags, flags), flags), "make both factors")
  expect_error(value_of(mx.metric.accuracy, factor(c("a", "b")), nd(1:2)), "make both factors")
  abc <- factor(c("b", "c", "a"))
  by_row <- matrix(1:9, 3, dimnames = list(NULL, levels(abc)))
  expect_error(value_of(mx.metric.accuracy, abc, by_row), "transpose")
  images <- array(by_row, c(3, 3, 1), list(NULL, rev(levels(abc)), NULL))
  expect_error(value_of(mx.metric.accuracy(axis = 1), abc, images), "one order")
  frame <- data.frame(x = c(0, 1), y = c(1, 1))
  expect_error(value_of(mx.metric.mse, frame, frame[2:1]), "one order")
  expect_error(value_of(mx.metric.mse, t(frame), t(frame[2:1])), "one order")
  expect_identical(value_of(mx.metric.mse, t(frame), t(frame)), 0)
})

test_that("arithmetic on a composite's values gives plain numbers", {
  values <- value_of(mx.metric.create(c("Accuracy", "cross_entropy")), labels, scores)
  expect_identical(paste(round(values, 2)), c("0.75", "0.77"))
  expect_identical(paste(100 * values > 76), c("FALSE", "TRUE"))
})
