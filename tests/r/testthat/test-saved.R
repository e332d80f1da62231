for_backends("a resumed or merged run equals an unbroken one", function(backend) {
  metric <- mx.metric.f1(average = "none", backend = backend)
  half <- function(i, state = metric$init()) metric$update(nd(labels[i]), nd(scores[, i]), state)
  path <- tempfile()
  metric$save(half(1:2), path)
  empty <- tempfile()
  metric$save(metric$init(), empty)
  resumed <- list(
    half(3:4, metric$load(path)),
    half(3:4, metric$load_state_dict(metric$state_dict(half(1:2)))),
    metric$merge(half(1:2), half(3:4)),
    metric$merge(half(1:2), metric$state_dict(half(3:4))),
    metric$merge(metric$load(empty), half(1:4))
  )
  for (state in resumed) expect_equal(metric$get(state)$value, c(1, 2 / 3, 0))
})

test_that("other metrics, arguments and formulas are refused by name", {
  metric <- mx.metric.top_k_accuracy(top_k = 2)
  path <- tempfile()
  metric$save(metric$update(labels, scores, metric$init()), path)
  refused <- function(code, text) expect_error(code, text, class = "mxmetrics_state_error")
  refused(mx.metric.accuracy$load(path), "'top_k_accuracy', not 'accuracy'")
  refused(mx.metric.top_k_accuracy$load(path), "top_k=2, but .* top_k=5")
  refused(mx.metric.top_k_accuracy(2, ignore_label = NA)$load(path), "ignore_label=NULL")
  dict <- metric$state_dict(metric$load(path))
  changed <- function(...) metric$load_state_dict(utils::modifyList(dict, list(...)))
  refused(changed(formula = "0"), "formula of top_k_accuracy has changed")
  refused(changed(format = 2), "format 2")
  refused(changed(local = "text"), "damaged")
  refused(changed(local = c(1, 2)), "state")
  refused(metric$load(tempfile()), "cannot load")
})

test_that("a refused merge or save changes nothing", {
  metric <- mx.metric.create(c("accuracy", "f1"), average = "macro")
  state <- metric$update(labels, scores, metric$init())
  before <- metric$state_dict(state)
  two_classes <- metric$update(labels, scores[1:2, ], metric$init())
  expect_error(metric$merge(state, two_classes), "classes", class = "mxmetrics_state_error")
  expect_identical(metric$state_dict(state), before)
  folder <- tempfile()
  dir.create(file.path(folder, "taken", "inside"), recursive = TRUE)
  expect_error(metric$save(state, file.path(folder, "taken")), "cannot save")
  expect_identical(list.files(folder, all.files = TRUE, no.. = TRUE), "taken")
})
