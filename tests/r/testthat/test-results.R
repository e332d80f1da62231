result_of <- function(metric, label, pred) metric$get(metric$update(label, pred, metric$init()))

pets <- factor(c("dog", "cat", "eel")[labels + 1], c("dog", "cat", "eel"))

# Of the four pairs of a positive and a negative sample, three are in order. The precisions at the
# positive samples are 1 and 2/3.
ranked <- function(metric, pred = c(0.1, 0.4, 0.35, 0.8)) result_of(metric, c(0, 0, 1, 1), pred)

drawn_text <- function(...) {
  path <- tempfile()
  grDevices::pdf(path, compress = FALSE, useKerning = FALSE)
  before <- graphics::par("mar", "mfrow")
  plot(...)
  expect_identical(graphics::par("mar", "mfrow"), before)
  grDevices::dev.off()
  lines <- grep("Tj$", readLines(path, encoding = "latin1"), value = TRUE)
  gsub("\\", "", sub("^[^(]*\\((.*)\\) Tj", "\\1", lines), fixed = TRUE)
}

expect_drawn <- function(drawn, ...) expect_identical(setdiff(c(...), drawn), character())

test_that("a curve prints in a few lines, with its area", {
  expect_identical(capture.output(ranked(mx.metric.roc_curve)), c(
    "roc_curve: a curve of 4,097 points (AUROC 0.75)", "  its value has fpr, tpr, thresholds"
  ))
  expect_output(print(ranked(mx.metric.pr_curve(exact = TRUE))), "5 points .AP 0.8333")
  # As cats, the two cats score 0.75 and 0.25 and the dogs 0.25 and 0.375: 2.5 of 4 pairs.
  curves <- result_of(mx.metric.multiclass_roc_curve, pets, scores)
  expect_identical(capture.output(curves)[2:3], c("  dog (AUROC 1)", "  cat (AUROC 0.625)"))
  many <- result_of(mx.metric.multiclass_roc_curve(bins = 2), 0:99, diag(100))
  expect_identical(capture.output(many)[c(2, 12)], c("  class 0 (AUROC 1)", "  and 90 others"))
})

test_that("small arrays print with their classes, and large ones in a line", {
  metric <- mx.metric.create(list("accuracy", "confusion_matrix", mx.metric.f1(average = "none")))
  printed <- capture.output(result_of(metric, pets, scores))
  expect_identical(gsub(" +", " ", trimws(printed)), c(
    "accuracy: 0.75", "confusion_matrix:", "predicted", "class dog cat eel", "dog 2 0 0",
    "cat 0 1 1", "eel 0 0 0", "f1:", "class", "dog cat eel", "1.0000 0.6667 0.0000"
  ))
  expect_identical(
    capture.output(result_of(mx.metric.confusion_matrix, 0:99, diag(100))),
    "confusion_matrix: 100 x 100 values by class and predicted, from 0 to 1"
  )
})

test_that("a data frame has a row for each cell and a column for each axis", {
  cells <- as.data.frame(result_of(mx.metric.confusion_matrix, pets, scores))
  counts <- table(class = pets, predicted = factor(c("dog", "cat", "eel", "dog"), levels(pets)))
  expect_equal(c(xtabs(value ~ class + predicted, cells)), c(counts))
  expect_identical(levels(cells$predicted), levels(pets))

  curves <- as.data.frame(result_of(mx.metric.multiclass_roc_curve(bins = 2), pets, scores))
  expect_equal(curves[4:6, ], data.frame(
    name = "multiclass_roc_curve", class = pets[[2]], bin = 0:2, fpr = c(0, 0, 1),
    tpr = c(0, 0.5, 1), thresholds = c(Inf, 0.5, 0), row.names = 4:6
  ))
  outputs <- result_of(mx.metric.mae(multioutput = "raw_values"), matrix(0, 2, 2), matrix(1:4, 2))
  expect_identical(as.data.frame(outputs), data.frame(name = "mae", output = 0:1, value = c(2, 3)))
})

test_that("the members of a composite follow one another, whoever made them", {
  custom <- mx.metric.custom("half", function(label, pred) 0.5)
  metric <- mx.metric.create(list(custom, each = mx.metric.recall(average = "none")))
  expect_identical(as.data.frame(result_of(metric, nd(labels), nd(scores))), data.frame(
    name = c("half", rep("each", 3)), class = c(NA, 0:2), value = c(0.5, 1, 0.5, 0)
  ))
})

test_that("a result is still a list", {
  result <- result_of(mx.metric.recall(average = "none"), labels, scores)
  expect_identical(c(jsonlite::toJSON(result)), "{\"name\":[\"recall\"],\"value\":[1,0.5,0]}")
  expect_identical(dplyr::bind_rows(list(result, result))$value, rep(c(1, 0.5, 0), 2))
})

test_that("curves share a plot, with their names and areas in the legend", {
  old <- ranked(mx.metric.roc_curve)
  new <- mx.metric.score("roc_curve", c(0, 0, 1, 1), 1:4)
  expect_identical(new$tpr, c(0, 0.5, 1, 1, 1))
  expect_drawn(drawn_text(old), "roc_curve", "False positive rate", "AUROC 0.75")
  both <- drawn_text(old, new, main = "Mine")
  expect_drawn(both, "Mine", "old (AUROC 0.75)", "new (AUROC 1)")
  expect_identical(sum(both == "False positive rate"), 1L)
  expect_drawn(drawn_text(old, new, legend = c("a", "b")), "b (AUROC 1)")
  expect_error(plot(old, new, legend = "a"), "a name for each of the 2 results")
})

test_that("per-class values are bars, and what cannot share a panel gets its own", {
  metric <- mx.metric.create(
    c("precision", "recall", "confusion_matrix", "accuracy"),
    average = "none"
  )
  drawn <- drawn_text(result_of(metric, pets, scores))
  expect_drawn(drawn, "precision", "recall", "Predicted class", "accuracy", "0.75", "0.5")
  expect_identical(sum(drawn == "eel"), 3L)
  old <- new <- result_of(mx.metric.confusion_matrix, pets, scores)
  expect_drawn(drawn_text(old, new), "confusion_matrix (old)", "confusion_matrix (new)")
  empty <- mx.metric.roc_curve$get(mx.metric.roc_curve$init())
  expect_output(print(empty), "0 points")
  expect_error(plot(empty), "nothing to plot: roc_curve has seen no samples")
})

test_that("the list has the public metrics, one to a line", {
  listing <- mx.metric.list()
  expect_true(all(paste0("mx.metric.", listing$name) %in% getNamespaceExports("mxmetrics")))
  expect_false(any(startsWith(listing$name, "stock_")))
  expect_identical(capture.output(mx.metric.list("^MAE$")), "mae Mean absolute error.")
  expect_identical(mx.metric.list("hand_till")$name, "multiclass_auroc_ovo")
  expect_identical(listing$direction[listing$name %in% c("mae", "r2")], c("minimize", "maximize"))
  expect_length(capture.output(listing), nrow(listing))
  expect_identical(nrow(mx.metric.list("no such words")), 0L)
})
