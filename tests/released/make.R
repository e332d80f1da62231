# The R half of make.py, which runs it after record.R.

library(own.metrics)

dicts <- Map(function(case, name) {
  metric <- make_case(case)
  state <- feed(metric, metric$init(), case$data, 1:2)
  metric$save(state, stored("r", paste0(name, ".state")))
  metric$state_dict(state)
}, cases$builtin, names(cases$builtin))
saveRDS(dicts, stored("dicts.rds"))

keep <- function(metric, data = "classes", saves = TRUE) {
  list(metric = metric, data = data, saves = saves)
}

store <- function(objects, file) {
  saveRDS(objects, stored(file))
  lapply(objects, function(saved) observe(saved$metric, saved$data, saved$saves))
}

# A function keeps the metric with default arguments that it has made.
invisible(mx.metric.mse$init())
invisible(mx.metric.rows$init())
foreign <- mx.metric.custom("first", function(label, pred) as.array(label)[[1]])
objects <- list(
  single = keep(mx.metric.top_k_accuracy(top_k = 2, name = "top2", ignore_label = 0)),
  matrix = keep(mx.metric.confusion_matrix()),
  ndarray = keep(mx.metric.f1(average = "macro", backend = "ndarray")),
  context = keep(mx.metric.accuracy(context = mx.cpu(2), sync = "eager")),
  unused_function = keep(mx.metric.accuracy),
  used_function = keep(mx.metric.mse, "positive"),
  composite = keep(mx.metric.create(list("accuracy", top2 = "top_k_accuracy"), top_k = 2)),
  monitored = keep(mx.metric.create(c("accuracy", "cross_entropy"), monitor = "cross_entropy")),
  foreign = keep(mx.metric.create(list("accuracy", foreign)), saves = FALSE),
  unpadded = keep(mx.metric.unpadded(c("accuracy", "balanced_accuracy"))),
  stock = keep(mx.metric.stock("rmse"), "positive")
)
own <- list(
  single = keep(mx.metric.gaps(scale = 1.5), "positive"),
  ndarray = keep(mx.metric.marks(backend = "ndarray"), "multilabel"),
  unused_function = keep(mx.metric.whole, "steps"),
  used_function = keep(mx.metric.rows),
  composite = keep(mx.metric.create(c("rows", "accuracy")))
)

report(list(
  objects = store(objects, "objects.rds"),
  own_objects = store(own, "own.rds"),
  stock = stock_values(),
  names = reported_names(),
  surface = surface()
))
