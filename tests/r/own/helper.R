source(file.path("..", "testthat", "helper.R"), local = TRUE)
library(own.metrics, warn.conflicts = FALSE)
