test_that("groups have the values of their subsets", {
  fit <- lm(mpg ~ wt, mtcars)
  table <- mx.metric.evaluate("rmse", mtcars$mpg, fitted(fit), by = mtcars[c("am", "vs")])
  expect_s3_class(table, "data.frame")
  expect_named(table, c("metric", "group", "value", "low", "high", "samples"))
  expect_equal(table$group, c("(all)", "0, 0", "0, 1", "1, 0", "1, 1"))
  squares <- tapply(resid(fit)^2, mtcars[c("vs", "am")], mean)
  expect_equal(table$value, sqrt(c(mean(resid(fit)^2), squares)))
  days <- as.Date("2024-01-01") + c(1, 0, 1)
  expect_equal(mx.metric.evaluate("mae", 1:3, 3:1, by = days)$group[-1], format(days[2:1]))
})

test_that("classes come from factors, text, numbers and names", {
  label <- c("dog", "cat", "dog", "owl")
  scores <- cbind(owl = c(0, 0, 0.6, 1), cat = c(0.1, 0.8, 0, 0), dog = c(0.9, 0.2, 0.4, 0))
  recalls <- c(cat = 1, dog = 0.5, owl = 1)
  for (pred in list(scores, t(scores), as.data.frame(scores), c("dog", "cat", "owl", "owl"))) {
    expect_equal(mx.metric.score("recall", label, pred, average = "none"), recalls)
    expect_equal(mx.metric.score(mx.metric.recall(average = "none"), factor(label), pred), recalls)
  }
  table <- mx.metric.evaluate("recall", c(5, 7, 7), c(5, 7, 5), average = "none")
  expect_equal(table$metric, c("recall[5]", "recall[7]"))
  expect_equal(mx.metric.score("accuracy", factor(1:3), c(1, 2, 2)), 2 / 3)
  sick <- factor(c("well", "ill", "ill"), c("well", "ill"))
  found <- mx.metric.score(list(right = "accuracy", "auroc"), sick, c(0.2, 0.2000001, 0.9))
  expect_equal(found, c(right = 2 / 3, auroc = 1))
  expect_warning(mx.metric.score("auroc", c(0, 1), c(0.2, 0.2000001), exact = FALSE), "share a bin")
})

test_that("numbers that name scores, or that text spells, are the classes", {
  named <- function(x, names) structure(x, dimnames = list(NULL, names))
  for (form in c(identity, as.data.frame)) {
    expect_equal(mx.metric.score("accuracy", 0:2, form(named(diag(3)[, 3:1], 2:0))), 1)
    expect_equal(mx.metric.score("accuracy", 1:2, form(named(diag(3)[1:2, ], 1:3))), 1)
    expect_equal(mx.metric.score("accuracy", 0:2, form(named(diag(3), 1:3))), 1)
    expect_equal(mx.metric.score("accuracy", paste(0:11), form(named(diag(12), 0:11))), 1)
    expect_equal(mx.metric.score("accuracy", c("no", "yes"), form(cbind(no = c(0.9, 0.2)))), 1)
  }
  expect_equal(mx.metric.score("accuracy", paste(1:12), 1:12), 1)
  expect_error(mx.metric.score("accuracy", paste(0:11), diag(12)), "do not ascend")
})

test_that("a matrix has a row for each sample", {
  fit <- lm(cbind(mpg, hp) ~ wt, mtcars)
  expected <- mean(vapply(summary(fit), `[[`, 0, "r.squared"))
  r2 <- function(...) mx.metric.score("r2", ..., multioutput = "uniform_average")
  label <- mtcars[c("mpg", "hp")]
  expect_equal(r2(as.matrix(label), fitted(fit)), expected)
  expect_equal(r2(label, fitted(fit)), expected)
  expect_equal(r2(as.matrix(label), as.data.frame(fitted(fit))), expected)
  expect_equal(r2(nd(t(label)), nd(t(fitted(fit)))), expected, tolerance = 1e-6)
  tags <- cbind(a = c(1, 1, 0), b = c(0, 1, 1))
  found <- mx.metric.score("multilabel_f1", tags, cbind(b = 1, a = c(1, 0, 0)), average = "none")
  expect_equal(found, c(a = 2 / 3, b = 0.8))
  square <- diag(3)[c(2, 3, 1), ]
  expect_equal(mx.metric.score("accuracy", c(1, 2, 0), square), 1)
  expect_equal(mx.metric.score("accuracy", nd(c(1, 2, 0)), nd(t(square))), 1)
  colnames(square) <- c("a", "b", "c")
  expect_equal(mx.metric.score("accuracy", c("b", "c", "a"), t(square)), 1)
})

test_that("too many classes are refused with a way on", {
  label <- factor(c("no", "yes"), c("no", "yes", "maybe"))
  for (metric in c("auroc", "accuracy")) {
    expect_error(mx.metric.score(metric, label, c(0.2, 0.9)), "needs 2 classes.*droplevels")
    expect_equal(mx.metric.score(metric, label, c(0.2, 0.9), classes = c("no", "yes")), 1)
  }
})

test_that("missing values are refused by row, or dropped", {
  expect_error(mx.metric.score("mae", c(1L, NA, 3L), c(1, 2, 5)), "label is missing in row 2")
  expect_equal(mx.metric.score("mae", c(1L, NA, 3L), c(1, 2, 5), missing = "drop"), 1)
  expect_error(mx.metric.evaluate("mae", 1:2, 1:2, by = c("a", NA)), "by is missing in row 2")
  expect_equal(mx.metric.score("accuracy", c("a", NA, "b"), rep("a", 3), missing = "drop"), 0.5)
})

test_that("it takes queries, a baseline and further inputs", {
  query <- c("tea", "rome", "tea", "rome", "rome")
  expect_equal(mx.metric.score("multilabel_mrr", c(0, 1, 1, 0, 0), 5:1, query = query), 0.75)
  table <- mx.metric.evaluate("mae", 1:4, 2:5, baseline = 4:7, intervals = 0.9)
  expect_equal(unlist(table[c("value", "low", "high")], use.names = FALSE), rep(-2, 3))
  expect_equal(mx.metric.score("mase", matrix(0, 2, 3), matrix(4, 2, 3), scale = c(1, 2)), 3)
  expect_error(mx.metric.score(mx.metric.custom("a", mean), 1, 1), "come from a spec")
})

test_that("the plot spans the intervals", {
  table <- mx.metric.evaluate(c("mae", "rmse"), 1:8, (1:8)^2, by = 1:8 %% 2, intervals = 0.9)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  plot(table, xaxs = "i")
  expect_equal(graphics::par("usr")[1:2], range(table$low, table$high))
})
