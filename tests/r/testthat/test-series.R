# The errors are 1 and 2.
two_results <- function(...) {
  metric <- mx.metric.create(c("mae", "mse"), ...)
  metric$get(metric$update(c(0, 0), c(1, 2), metric$init()))
}

table_makers <- list(
  data.frame = function(result) data.frame(k = result$name, v = result$value),
  tibble = function(result) dplyr::tibble(k = result$name, v = result$value),
  assignment = function(result) {
    frame <- data.frame(row.names = seq_along(result$name))
    frame$k <- result$name
    frame[["v"]] <- result$value
    frame
  }
)

csv_lines <- function(frame) {
  capture.output(write.csv(frame, row.names = FALSE, quote = FALSE))[-1]
}

for (maker in names(table_makers)) {
  for (monitor in list(NULL, "mse")) {
    test_that(paste("a result is written, bound and joined by row:", maker, monitor), {
      frame <- table_makers[[maker]](two_results(monitor = monitor))
      rows <- if (is.null(monitor)) c("mae,1.5", "mse,2.5") else "mse,2.5"
      plain <- data.frame(k = "mse", v = 7L)
      expect_identical(csv_lines(frame), rows)
      expect_output(print(frame), "mse +2.5")
      expect_identical(csv_lines(rbind(frame, plain)), c(rows, "mse,7"))
      expect_identical(csv_lines(dplyr::bind_rows(frame, plain)), c(rows, "mse,7"))
      expect_identical(csv_lines(dplyr::bind_rows(plain, frame, frame)), c("mse,7", rows, rows))
      expect_identical(dplyr::bind_rows(frame, frame)$k, rep(sub(",.*", "", rows), 2))
      expect_identical(csv_lines(dplyr::left_join(plain, frame, by = "k")), "mse,7,2.5")
      expect_identical(csv_lines(dplyr::inner_join(frame, plain, by = "k")), "mse,2.5,7")
      expect_identical(csv_lines(dplyr::left_join(frame, frame, by = c("k", "v"))), rows)
      expect_identical(csv_lines(merge(frame, plain, by = "k")), "mse,2.5,7")
    })
  }
}

test_that("data.frame() holds plain columns", {
  result <- two_results()
  expected <- data.frame(k = c("mae", "mse"), v = c(mae = 1.5, mse = 2.5))
  expect_identical(table_makers$data.frame(result), expected)
  expect_named(as.data.frame(result$value), "result$value")
})

test_that("values that are arrays bind as a list column", {
  metric <- mx.metric.create(list("accuracy", mx.metric.f1(average = "none")))
  frame <- table_makers$tibble(metric$get(metric$update(labels, scores, metric$init())))
  bound <- dplyr::bind_rows(frame, dplyr::tibble(k = "other", v = list(1)))
  expect_equal(unname(bound$v), list(0.75, c(1, 2 / 3, 0), 1))
})

test_that("outside a table a series is one string", {
  result <- two_results()
  expect_identical(as.character(result$name), "mae/mse")
  expect_identical(paste0("=", result$value), "=1.5/2.5")
  expect_identical(as.character(two_results(monitor = "mse")$name), "mae=1.5 mse")
})

test_that("paste and sprintf pair each name with its own value", {
  metric <- mx.metric.create(c("mae", "mse"))
  result <- metric$get(metric$update(0, 3, metric$init()))
  expect_identical(paste0(result$name, "=", result$value), c("mae=3", "mse=9"))
  expect_identical(sprintf("%s=%s", result$name, result$value), c("mae=3", "mse=9"))
  expect_message(message(result$name, "=", result$value), "^mae/mse=3/9")
})
