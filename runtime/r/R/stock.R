# The numbers and names of the mxnet package's own metrics.

mx.metric.stock <- function(.metric, ...) {
  if (!is_string(.metric) || !.metric %in% names(stock_recipes)) {
    refuse(
      "The mxnet package has the metrics ", quoted(names(stock_recipes)), ", not ", shown(.metric),
      ". For several, give mx.metric.create a list of them."
    )
  }
  recipe <- stock_recipes[[.metric]]
  given <- list(...)
  arguments <- c(recipe$arguments[!names(recipe$arguments) %in% names(given)], given)
  make_metrics(list(find_metric(paste0("mxmetrics::", recipe$metric))), arguments)[[1]]
}
