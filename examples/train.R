# Trains a small convolutional network with mx.model.buckets, scored by a fused metric.

usage <- "Usage: Rscript train.R [--data FOLDER] [--digits FILE] [--epochs N]
  --data    the folder of Fashion-MNIST's four .gz files
  --digits  scikit-learn's digits.csv.gz, for use without Fashion-MNIST (default: ask python3)
  --epochs  default: 2, or 10 on the digits"

batch_size <- 64

parse_flags <- function(words) {
  flags <- list(`--data` = "/usr/share/datasets/fashion-mnist", `--digits` = NA, `--epochs` = NA)
  is_name <- seq_along(words) %% 2 == 1
  if (length(words) %% 2 == 1 || !all(words[is_name] %in% names(flags))) stop(usage, call. = FALSE)
  flags[words[is_name]] <- words[!is_name]
  if (!grepl("^[1-9][0-9]*$", flags$`--epochs`) && !is.na(flags$`--epochs`)) {
    stop("--epochs must be a whole number of at least 1.", call. = FALSE)
  }
  list(data = flags$`--data`, digits = flags$`--digits`, epochs = as.integer(flags$`--epochs`))
}

read_idx <- function(path) {
  file <- gzfile(path, "rb")
  on.exit(close(file))
  dimensions <- as.integer(readBin(file, "raw", 4)[[4]])
  shape <- readBin(file, "integer", dimensions, endian = "big")
  as.numeric(readBin(file, "raw", prod(shape)))
}

# R sees MXNet's dimensions reversed: column, row, channel, sample.
images <- function(pixels, side, labels) {
  list(pixels = array(pixels, c(side, side, 1, length(labels))), labels = labels)
}

fashion_files <- function(folder, part) {
  file.path(folder, paste0(part, c("-images-idx3-ubyte.gz", "-labels-idx1-ubyte.gz")))
}

fashion_mnist <- function(files) {
  images(read_idx(files[[1]]) / 255, 28, read_idx(files[[2]]))
}

find_digits <- function() {
  code <- "import importlib.util; print(importlib.util.find_spec('sklearn').origin)"
  # R's own library path can make Python load another libpython than its own.
  origin <- suppressWarnings(system2(
    "env", c("-u", "LD_LIBRARY_PATH", "python3", "-c", shQuote(code)),
    stdout = TRUE, stderr = FALSE
  ))
  if (length(origin) != 1) {
    stop("python3 has no scikit-learn; install it, or give --digits FILE.", call. = FALSE)
  }
  file.path(dirname(origin), "datasets", "data", "digits.csv.gz")
}

digits <- function(path) {
  table <- as.matrix(utils::read.csv(path, header = FALSE))
  part <- function(rows) images(t(table[rows, 1:64]) / 16, 8, table[rows, 65])
  list(train = part(1:1400), validation = part(-(1:1400)))
}

network <- function() {
  layer <- mx.symbol.Variable("data")
  for (filters in c(16, 32)) {
    layer <- mx.symbol.Convolution(layer, kernel = c(3, 3), pad = c(1, 1), num_filter = filters)
    layer <- mx.symbol.Activation(layer, act_type = "relu")
    layer <- mx.symbol.Pooling(layer, kernel = c(2, 2), stride = c(2, 2), pool_type = "max")
  }
  scores <- mx.symbol.FullyConnected(layer, num_hidden = 10)
  mx.symbol.SoftmaxOutput(data = scores, label = mx.symbol.Variable("label"))
}

flags <- parse_flags(commandArgs(trailingOnly = TRUE))
library(mxnet)
library(mxmetrics, warn.conflicts = FALSE)

files <- lapply(c(train = "train", validation = "t10k"), fashion_files, folder = flags$data)
if (all(file.exists(unlist(files)))) {
  message("Data: Fashion-MNIST")
  data <- lapply(files, fashion_mnist)
  epochs <- 2
} else {
  message("Data: scikit-learn's digits, as Fashion-MNIST is not in ", flags$data)
  data <- digits(if (is.na(flags$digits)) find_digits() else flags$digits)
  epochs <- 10
}

# Iterators fill up their last batch with spare rows, which must not be scored.
metric <- mx.metric.unpadded(mx.metric.accuracy)
print(metric)

mx.set.seed(0)
validation <- mx.io.arrayiter(data$validation$pixels, data$validation$labels, batch_size)
logger <- mx.metric.logger$new()
model <- mx.model.buckets(
  network(),
  train.data = mx.io.arrayiter(data$train$pixels, data$train$labels, batch_size, shuffle = TRUE),
  eval.data = validation,
  metric = metric,
  num.round = if (is.na(flags$epochs)) epochs else flags$epochs,
  initializer = mx.init.Xavier(),
  optimizer = mx.opt.create(
    "sgd",
    learning.rate = 0.05, momentum = 0.9, rescale.grad = 1 / batch_size
  ),
  batch.end.callback = mx.callback.log.speedometer(batch_size, 200),
  epoch.end.callback = mx.callback.log.train.metric(1, logger)
)

logged <- utils::tail(logger$eval, 1)
right <- apply(predict(model, validation), 2, which.max) - 1 == data$validation$labels
recomputed <- sum(right) / length(right)
message(sprintf(
  "Validation accuracy: logged %.6f, recomputed %.6f (%d of %d)",
  logged, recomputed, sum(right), length(right)
))
if (!identical(logged, recomputed)) {
  stop("The logged accuracy is not that of the predictions.", call. = FALSE)
}
