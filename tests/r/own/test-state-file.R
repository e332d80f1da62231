# The fixture is a state of metrics in own.yaml, so the catalogue may change without it.
fixture <- file.path("..", "fixtures", "format-1.state")

saved_composite <- function() {
  costs <- mx.metric.costs(rbind(1:2, 3:4), ignore_label = NA)
  mx.metric.create(list(costs, mx.metric.awkward(mode = "\u00fc'")))
}

# A file with a right checksum, whatever its body.
write_signed <- function(body, path) {
  writeBin(body, path)
  writeBin(c(charToRaw(sprintf("mxmetrics-state 1 %s\n", tools::md5sum(path))), body), path)
  path
}

test_that("a file of format 1 is read, with the samples that Python set aside", {
  metric <- saved_composite()
  value <- metric$get(metric$load(fixture))$value
  expect_identical(unname(value[1:2]), list(rbind(c(0, 4), c(3, 4)), 3))
  path <- tempfile()
  metric$save(metric$load(fixture), path)
  parsed <- function(path) jsonlite::parse_json(readLines(path)[-1])
  expect_identical(parsed(path), parsed(fixture))
  writeLines(readLines(fixture), path, sep = "\r\n", useBytes = TRUE)
  expect_identical(metric$get(metric$load(path))$value, value)
  expect_error(mx.metric.create(list("acc"))$load(fixture), "2 members, but this has 1")
  expect_error(metric$load(write_signed(charToRaw(strrep("[", 1e6)), path)), "damaged")
})

test_that("the reader refuses every damaged file, and survives any signed one", {
  set.seed(7)
  metric <- saved_composite()
  whole <- readBin(fixture, "raw", file.size(fixture))
  body <- whole[-seq_len(match(TRUE, whole == charToRaw("\n")))]
  path <- tempfile()
  outcome <- function() {
    tryCatch(
      class(metric$load(path)),
      mxmetrics_state_error = function(error) "refused",
      condition = conditionMessage
    )
  }
  damage <- function(bytes) {
    at <- sample(length(bytes) - 1, 1)
    switch(sample(3, 1),
      replace(bytes, at, xor(bytes[[at]], as.raw(sample(255, 1)))),
      bytes[-at],
      bytes[seq_len(at - 1)]
    )
  }
  # Another JSON value in place of one of the file's.
  retype <- function() {
    text <- rawToChar(body)
    spots <- gregexpr("(?<=:) ?(\"[^\"]*\"|[0-9]+)", text, perl = TRUE)
    values <- regmatches(text, spots)
    odd <- c("null", "true", "-1", "1e400", "0.5", "[]", "{}", "[1,[2]]", "\"\"", "\"AAAA\"", "9e9")
    values[[1]][sample(length(values[[1]]), 1)] <- sample(c(odd, "\"\\ud800\"", "\"\\u0000\""), 1)
    regmatches(text, spots) <- values
    charToRaw(text)
  }
  unsigned <- replicate(150, {
    writeBin(damage(whole), path)
    outcome()
  })
  expect_identical(unique(unsigned), "refused")
  signed <- vapply(1:400, function(i) {
    write_signed(if (i %% 2) damage(body) else retype(), path)
    outcome()
  }, "")
  expect_identical(setdiff(signed, "mxmetrics_state"), "refused")
})
