for_backends("text stays text, and names that R reserves work", function(backend) {
  metric <- mx.metric.awkward(twice = TRUE, backend = backend)
  result <- metric$get(metric$update(c(1, 1, 1), nd(c(2, 5, 3)), metric$init()))
  expect_identical(result, list(name = "\u00e9\"\\ a\"}%\\n 5%", value = 7))
  expect_error(value_of(metric, 1, 0), class = "mxmetrics_bad_batch")
})

test_that("the help page shows the text", {
  page <- tools::Rd_db("own.metrics")[["mx.metric.awkward.Rd"]]
  text <- paste(capture.output(tools::Rd2txt(page)), collapse = " ")
  shown <- gsub(" +", " ", text)
  expect_match(shown, "100% \"na\u00efve\" {braces} }{ \\dots \\\\ 'q' # */ \u6f22", fixed = TRUE)
  expect_match(shown, "#ifdef unix \\Sexpr{stop(\"ran\")}", fixed = TRUE)
})

for_backends("matrices are indexed as in Python", function(backend) {
  cost <- rbind(1:3, 4:6, 7:9)
  metric <- mx.metric.costs(cost, backend = backend)
  expect_identical(value_of(metric, labels, scores), rbind(c(2, 0, 0), c(0, 5, 6), 0))
  path <- tempfile()
  metric$save(metric$init(), path)
  expect_s3_class(metric$load(path), "mxmetrics_state")
  expect_error(mx.metric.costs(t(cost))$load(path), "saved with cost=")
  expect_error(mx.metric.costs$init(), "no default for \"cost\"")
})

for_backends("ranks break ties towards the lowest index", function(backend) {
  metric <- mx.metric.top_hits(ignore_label = -1, backend = backend)
  label <- cbind(rep(1, 40), -1)
  pred <- cbind(c(0, rep(1, 39)), NaN)
  expected <- list(place = c(0, 1), found = cbind(1:40 == 2, 1:40 != 2) + 0)
  expect_warning(value <- value_of(metric, nd(label), nd(pred)), "one class only")
  expect_identical(value, expected)
  expect_identical(metric$get(metric$init())$value, list(place = NaN, found = NaN))
})

for_backends("sequences skip ignored steps and take one weight each", function(backend) {
  metric <- mx.metric.whole(ignore_label = -1, backend = backend)
  label <- cbind(c(0, -1), c(2, 1), c(-1, -1))
  pred <- array(cbind(scores, NaN, NaN), c(3, 2, 3))
  state <- metric$update(nd(label), nd(pred), metric$init(), weights = c(3, 1, 5))
  expect_identical(metric$state_dict(state)$local, c(2, 0, 3, 4))
})

for_backends("a hidden metric without a label is made by name only", function(backend) {
  expect_false(exists("mx.metric.batch_mean"))
  metric <- mx.metric.create("batch_mean", backend = backend)
  state <- metric$update(NULL, nd(c(1, 3)), metric$init())
  expect_identical(metric$get(metric$update(nd(c(0, 0, 0)), nd(c(10, 10, 1)), state))$value, 4.5)
})

test_that("packages compose, and a name that two have stays with mxmetrics", {
  expect_identical(value_of(mx.metric.create("mae"), c(0, 1), c(1, 3)), 1.5)
  metric <- mx.metric.create(c(own = "own.metrics::mae", "mxmetrics::mae", "batch_mean"))
  expect_identical(unname(value_of(metric, nd(c(0, 1)), nd(c(1, 3)))[1:3]), c(3, 1.5, 2))
})

test_that("plot draws the result's cells and curves", {
  drawn <- function(metric, label, ...) {
    path <- tempfile()
    grDevices::pdf(path, compress = FALSE, useKerning = FALSE)
    plot(metric$get(metric$update(label, scores, metric$init())), ...)
    grDevices::dev.off()
    sub(".*\\((.*)\\) Tj", "\\1", grep("Tj$", readLines(path, encoding = "latin1"), value = TRUE))
  }
  heatmap <- drawn(mx.metric.costs(matrix(21, 3, 3)), labels, main = "Mine")
  expect_true(all(c("Mine", "label", "42", "21") %in% heatmap))
  curves <- drawn(mx.metric.top_hits, scores > 0.3)
  expect_true(all(c("top_hits", "place", "found") %in% curves))
  expect_error(plot(mx.metric.top_hits$get(mx.metric.top_hits$init())), "nothing to plot")
})

test_that("a matrix argument that is transposed or in another order is refused", {
  expect_error(mx.metric.costs(matrix(1, 1, 9)), "cost needs one value for each")
  expect_error(mx.metric.costs(matrix(1, 1, 9), num_classes = 3), "a row for each of the 3")
  named <- matrix(1, 3, 3, dimnames = list(c("c", "b", "a"), NULL))
  expect_error(value_of(mx.metric.costs(named), factor(c("a", "b", "b", "c")), scores), "one order")
})

test_that("an argument that names the classes in another order is refused", {
  named <- function(...) matrix(c(0, 5, 1, 0), 2, dimnames = list(...))
  pred <- c(0.1, 0.1)
  for (label in list(c("no", "yes"), 0:1)) {
    expect_equal(sum(mx.metric.score(mx.metric.costs, label, pred, cost = named(label, label))), 5)
    for (cost in list(named(rev(label), label), named(label, rev(label)))) {
      expect_error(mx.metric.score(mx.metric.costs, label, pred, cost = cost), "one order")
      expect_error(mx.metric.score(mx.metric.costs(cost), label, pred), "one order")
      expect_error(mx.metric.costs(cost, classes = label), "one order")
    }
  }
})
