pets <- c("dog", "cat", "eel")

for_backends("classes take text, factors and positions, and name the result", function(backend) {
  metric <- mx.metric.f1(average = "none", classes = pets, backend = backend)
  text <- pets[labels + 1]
  called <- pets[c(1, 2, 3, 1)]
  for (label in list(text, factor(text), data.frame(text), as.list(text), nd(labels))) {
    for (pred in list(scores, nd(scores), called, factor(called))) {
      expect_equal(value_of(metric, label, pred), c(dog = 1, cat = 2 / 3, eel = 0))
    }
  }
  metric <- mx.metric.f1(average = "none", classes = c(10, 0.1, 1e5), backend = backend)
  numbers <- c(10, 0.1, 0.1, 10)
  for (label in list(numbers, nd(numbers), factor(numbers))) {
    expect_equal(value_of(metric, label, scores), c(`10` = 1, `0.1` = 2 / 3, `100000` = 0))
  }
})

test_that("matrices and plots carry the classes, and so does saved state", {
  metric <- mx.metric.create(c("confusion_matrix", "multiclass_roc_curve"), classes = pets)
  state <- metric$update(pets[labels + 1], scores, metric$init())
  results <- metric$get(metric$load_state_dict(metric$state_dict(state)))$members
  expect_identical(results[[1]]$value["cat", ], c(dog = 0, cat = 1, eel = 1))
  expect_identical(dimnames(results[[2]]$value$tpr), list(pets, NULL))
  for (result in results) {
    path <- tempfile()
    grDevices::pdf(path, compress = FALSE, useKerning = FALSE)
    plot(result)
    grDevices::dev.off()
    drawn <- readLines(path, warn = FALSE)
    expect_true(any(grepl("(eel) Tj", drawn, fixed = TRUE, useBytes = TRUE)))
  }
  other <- mx.metric.create(c("confusion_matrix", "multiclass_roc_curve"), classes = rev(pets))
  expect_error(other$load_state_dict(metric$state_dict(state)), "saved with classes")
  expect_error(other$get(state), "another metric")
})

test_that("text that is no class is refused, unless it is left out", {
  text <- c("dog", "?", "cat", "fox")
  metric <- mx.metric.accuracy(classes = pets, ignore_label = "?")
  expect_error(value_of(metric, text, scores), "\"fox\" in row 4")
  expect_identical(value_of(metric, text, scores, pad = 1), 0.5)
  expect_identical(value_of(metric, text, scores, weights = c(3, 1, 1, 0)), 0.75)
  missing <- mx.metric.accuracy(classes = pets, ignore_label = NA)
  expect_identical(value_of(missing, c("dog", NA, "cat", NA), scores), 0.5)
  expect_error(value_of(mx.metric.accuracy, text, scores), "give it `classes`")
  both <- mx.metric.create(list(a = metric, b = mx.metric.accuracy(classes = rev(pets))))
  expect_error(value_of(both, pets[labels + 1], scores), "the same `classes`")
})

for_backends("columns that are named for the classes are read by name", function(backend) {
  label <- factor(pets[labels + 1], pets)
  frame <- stats::setNames(as.data.frame(t(scores)), paste0(".pred_", pets))[3:1]
  for (pred in list(frame, t(frame), stats::setNames(frame, rev(pets)))) {
    expect_identical(value_of(mx.metric.accuracy(backend = backend), label, pred), 0.75)
    metric <- mx.metric.accuracy(classes = pets, backend = backend)
    expect_identical(value_of(metric, labels, pred), 0.75)
  }
  expect_error(value_of(metric, label, frame[1:2]), "only in part")
  expect_error(value_of(metric, label, stats::setNames(frame, c("a", pets[1:2]))), "only in part")
  expect_error(value_of(metric, label, as.matrix(frame)), "transpose")
})

test_that("one column that is named for the first class is the negative class's", {
  ill <- c(0.25, 0.875, 0.5)
  label <- factor(c("well", "ill", "ill"), c("well", "ill"))
  brier <- mean((ill - c(0, 1, 1))^2)
  preds <- list(
    data.frame(ill), data.frame(.pred_ill = ill), data.frame(p = ill), cbind(well = 1 - ill),
    data.frame(.pred_well = 1 - ill), rbind(well = 1 - ill), data.frame(ill, well = 1 - ill)
  )
  for (pred in preds) expect_identical(value_of(mx.metric.binary_brier, label, pred), brier)
  numbered <- data.frame(.pred_0 = 1 - ill)
  expect_identical(value_of(mx.metric.binary_brier, c(0, 1, 1), numbered), brier)
  named_samples <- matrix(ill, dimnames = list(c(1, 5, 9), NULL))
  expect_identical(value_of(mx.metric.binary_brier, factor(c(0, 1, 1)), named_samples), brier)
  expect_identical(value_of(mx.metric.binary_hinge, label, data.frame(well = c(2, -1, 0))), 1 / 3)
  expect_error(value_of(mx.metric.binary_brier, label, data.frame(.pred_x = ill)), "only in part")
})

test_that("classes name and order the columns of multi-label data", {
  metric <- mx.metric.multilabel_accuracy(average = "none", classes = c("x", "y"))
  label <- data.frame(y = c(1, 1), x = c(0, 1))
  expect_identical(value_of(metric, label, data.frame(x = 0:1, y = 0:1)), c(x = 1, y = 0.5))
})

for_backends("time-major arrays end in the step", function(backend) {
  label <- matrix(labels, 2)
  turned <- nd(scores[, c(1, 3, 2, 4)])
  metric <- mx.metric.accuracy(time_major = "pred", backend = backend)
  expect_identical(value_of(metric, nd(label), turned, weights = c(1, 3)), 5 / 8)
  metric <- mx.metric.accuracy(time_major = TRUE, classes = pets, backend = backend)
  expect_identical(value_of(metric, t(matrix(pets[label + 1], 2)), turned, pad = 1), 1)
  fed <- mx.metric.feed(mx.metric.mae(time_major = TRUE, backend = backend), label = "pred")
  state <- fed$update(matrix(0, 3, 2), matrix(0, 2, 3), fed$init(), pad = 1)
  expect_identical(fed$state_dict(state)$local[[1]], 3)
})

test_that("the scores of one sample are read by name without their dimensions", {
  metric <- mx.metric.accuracy()
  state <- metric$update(factor("a", c("a", "b")), c(b = 0.2, a = 0.8), metric$init())
  expect_equal(metric$get(state)$value, 1)
})

test_that("text is no logit", {
  metric <- mx.metric.binary_accuracy(classes = c("a", "b"), from_logits = TRUE)
  expect_error(metric$update(c("a", "b"), c("a", "b"), metric$init()), "takes logits")
})
