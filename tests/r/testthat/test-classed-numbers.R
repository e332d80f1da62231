big <- function(...) bit64::as.integer64(c(...))

test_that("integer64 is read as numbers wherever it stands", {
  zeros <- matrix(0, 2, 2)
  forms <- list(
    data.frame(a = big(1, 2), b = big(-3, 6)),
    data.frame(a = big(1, 2), b = c(-3, 6)),
    dplyr::tibble(a = big(1, 2), b = big(-3, 6)),
    dplyr::tibble(both = structure(big(1, 2, -3, 6), dim = c(2, 2))),
    list(big(1, -3), big(2, 6)),
    structure(big(1, -3, 2, 6), dim = c(2, 2))
  )
  for (form in forms) {
    expect_identical(value_of(mx.metric.mae, form, matrix(c(1, -3, 2, 10), 2)), 1)
    expect_identical(value_of(mx.metric.mae, zeros, form), 3)
  }
  expect_identical(value_of(mx.metric.mae, c(0, 0), c(1, 5), weights = big(3, 1)), 2)
})

test_that("integer64 keeps its sign, its high bits and NA", {
  texts <- c("0", "-1", "2147483648", "-2147483648", "-4294967296", "9007199254740991")
  for (text in c(texts, "9223372036854775807", "-9223372036854775807")) {
    expect_identical(value_of(mx.metric.mae, as.double(text), big(text)), 0)
  }
  expect_identical(value_of(mx.metric.mae(ignore_label = NA), big(1, NA), c(3, 50)), 2)
})

test_that("integer64 needs no bit64", {
  path <- tempfile()
  saveRDS(data.frame(a = big(1, 2), b = big(-3, 6)), path)
  code <- "m <- mxmetrics::mx.metric.mae; x <- readRDS(commandArgs(TRUE))
    mae <- function(...) m$get(m$update(..., state = m$init()))$value
    cat(mae(x, matrix(0, 2, 2)), mae(x$b, c(0, 0), weights = x$a), isNamespaceLoaded('bit64'))"
  output <- system2(file.path(R.home("bin"), "Rscript"), shQuote(c("-e", code, path)), TRUE)
  expect_identical(output, "3 5 FALSE")
})

test_that("a column's class says what its numbers are", {
  registerS3method("as.double", "test_cents", function(x, ...) unclass(x) / 100)
  frame <- data.frame(a = c(1, 2))
  frame$b <- structure(c(300, 600), class = "test_cents")
  expect_identical(value_of(mx.metric.mae, frame, matrix(0, 2, 2)), 3)
})

test_that("samples with a class keep their names", {
  samples <- list(I(c(a = 1, b = 2)), I(c(b = 1, a = 2)))
  expect_error(value_of(mx.metric.mae, samples, matrix(0, 2, 2)), "different names")
})
