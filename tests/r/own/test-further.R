# Two series of two steps, whose mean errors are 3 and 4.
truth <- cbind(c(0, 0), c(1, 1))
forecast <- cbind(c(2, 4), c(1, 9))

for_backends("a further input is any kind of array", function(backend) {
  metric <- mx.metric.scaled_error(backend = backend)
  kinds <- list(c(3, 2), 3:2, nd(c(3, 2)), list(3, 2), data.frame(s = c(3, 2)))
  for (s in kinds) {
    state <- metric$update(nd(truth), forecast, metric$init(), s = s)
    expect_identical(metric$get(state)$value, 1.5)
  }
  expect_identical(value_of(metric, truth, forecast, s = 3:2, weights = c(1, 3)), 1.75)
  expect_identical(value_of(metric, truth, forecast, s = c(3, 0), pad = 1), 1)
})

test_that("an input whose name begins another argument's is not taken for it", {
  metric <- mx.metric.shifted_mean
  expect_identical(value_of(metric, NULL, 1:2, s = 3:4, w = factor(c("no", "yes"))), 6)
  expect_identical(value_of(mx.metric.unpadded(metric), NULL, 1:2, s = 3:4, w = 1:0, pad = 1), 4)
  expect_error(value_of(metric, NULL, 1:2, s = factor(3:4), w = 0:1), "`s` can be a factor only")
  expect_output(print(metric), "<mx.metric shifted_mean, with s, w, fused back end>")
})

test_that("each member gets what it declares, and a wrong keyword counts nothing", {
  halved <- mx.metric.scaled_error(name = "halved")
  inner <- halved$update
  halved$update <- function(label, pred, state, s) inner(label, pred, state, s = 2 * s)
  metric <- mx.metric.create(list("mxmetrics::mae", "scaled_error", halved))
  expect_identical(unname(c(value_of(metric, truth, forecast, s = 3:2))), c(3.5, 1.5, 0.75))
  cut <- value_of(mx.metric.unpadded(metric), truth, forecast, s = 3:2, pad = 1)
  expect_identical(unname(c(cut)), c(3, 1, 0.5))

  metric <- unserialize(serialize(mx.metric.create(c("mxmetrics::mae", "scaled_error")), NULL))
  state <- metric$update(truth, forecast, metric$init(), s = 3:2)
  expect_error(metric$update(truth, truth, state), "scaled_error needs `s`")
  expect_error(metric$update(truth, truth, state, scale = 1:2), "no `scale`; .* weights, pad, s")
  expect_error(metric$update(truth, truth, state, s = 1:3), "scaled_error: ")
  expect_identical(unname(c(metric$get(state)$value)), c(3.5, 1.5))
})

test_that("a further input can be packed into the label", {
  metric <- mx.metric.feed("scaled_error", label = list(label = 1:2), s = list(label = 3))
  expect_identical(value_of(metric, nd(rbind(truth, 3:2)), nd(forecast)), 1.5)
})

for_backends("inputs have their dimensions reversed, and results do not", function(backend) {
  metric <- mx.metric.box_loss(backend = backend)
  expect_identical(value_of(metric, cbind(c(0, -1), 2:1), cbind(1:3, 1)), 3)
  maps <- array(1:48, c(4, 3, 2, 2))
  metric <- mx.metric.map_totals(backend = backend)
  state <- metric$update(NULL, nd(maps), metric$init())
  restored <- metric$load_state_dict(metric$state_dict(state))
  expect_equal(metric$get(restored)$value, apply(maps, 3:1, sum))
})

test_that("a factor's levels are compared with the class axis, whatever the other axes", {
  label <- structure(factor(c("a", "b"), c("a", "b", "c")), dim = c(2, 1))
  pred <- array(scores, c(3, 4, 1))
  expect_identical(value_of(mx.metric.token_edits, label, pred), 2)
  expect_error(value_of(mx.metric.token_edits, label, pred[-3, , , drop = FALSE]), "has 2 scores")
})

test_that("a curve of kept samples has a line for each class", {
  metric <- mx.metric.sorted_scores
  result <- metric$get(metric$update(NULL, cbind(c(3, 10), c(1, 30), c(2, 20)), metric$init()))
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  grDevices::dev.control("enable")
  plot(result)
  calls <- lapply(grDevices::recordPlot()[[1]], `[[`, 2)
  lines <- Filter(function(call) identical(call[[1]]$name, "C_plotXY"), calls)
  expect_equal(lapply(lines, function(call) call[[2]]$y), list(1:3, 1:3 * 10))
})
