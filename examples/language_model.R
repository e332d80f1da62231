# Trains an LSTM to predict the next character of English sentences, in buckets by their length.
#
# Two kinds of filler must stay out of the score: the mask that extends a sentence to its bucket's
# length, and the repeated sentences that fill the last batch of each bucket.

usage <- "Usage: Rscript language_model.R [--text FILE] [--epochs N] [--hidden N]
  --text    English prose (default: the licences that come with R)
  --epochs  default: 10
  --hidden  the size of the LSTM's state (default: 96)"

batch_size <- 16
bucket_lengths <- c(40, 80, 120)
mask <- 0
# The tokens from 1 on. A line break starts and ends a sentence, and "#" is any other character.
alphabet <- c("\n", "#", " ", ",", letters)

parse_flags <- function(words) {
  flags <- list(`--text` = NULL, `--epochs` = "10", `--hidden` = "96")
  is_name <- seq_along(words) %% 2 == 1
  if (length(words) %% 2 == 1 || !all(words[is_name] %in% names(flags))) stop(usage, call. = FALSE)
  flags[words[is_name]] <- words[!is_name]
  count <- function(name) {
    if (!grepl("^[1-9][0-9]*$", flags[[name]])) {
      stop(name, " must be a whole number of at least 1.", call. = FALSE)
    }
    as.integer(flags[[name]])
  }
  list(text = flags$`--text`, epochs = count("--epochs"), hidden = count("--hidden"))
}

# Each distinct sentence once, so that validation sees none of training's. Long ones are divided.
read_sentences <- function(files) {
  absent <- files[!utils::file_test("-f", files)]
  if (length(absent) > 0) stop("There is no file ", absent[[1]], ".", call. = FALSE)
  text <- iconv(unlist(lapply(files, readLines, warn = FALSE)), "latin1", "ASCII", sub = "#")
  sentences <- strsplit(tolower(paste(text, collapse = " ")), "[.;:!?]\\s")[[1]]
  sentences <- unique(strwrap(sentences, max(bucket_lengths)))
  sentences[nchar(sentences) >= 10]
}

encode <- function(sentence) {
  match(strsplit(sentence, "")[[1]], alphabet, nomatch = match("#", alphabet))
}

# A bucket is named by its length and has a column for each sentence. The labels are the data, one
# step ahead.
make_buckets <- function(sentences) {
  groups <- split(
    lapply(sentences, encode),
    cut(nchar(sentences) + 1, c(0, bucket_lengths), labels = bucket_lengths)
  )
  # The iterator pads a batch with the bucket's first sentences, and fails if there are too few.
  groups <- groups[lengths(groups) >= batch_size / 2]
  if (length(groups) == 0) stop("The text has too few sentences to fill a bucket.", call. = FALSE)
  Map(function(group, steps) {
    filled <- function(tokens) c(tokens, rep(mask, steps - length(tokens)))
    list(
      data = vapply(group, function(tokens) filled(c(encode("\n"), tokens)), numeric(steps)),
      label = vapply(group, function(tokens) filled(c(tokens, encode("\n"))), numeric(steps))
    )
  }, groups, as.integer(names(groups)))
}

# The probability that the model gives to each label of a bucket, from one pass without batches.
label_probabilities <- function(bucket, model) {
  inputs <- c(bucket, list(seq.mask = colSums(bucket$data != mask)))
  shapes <- lapply(inputs, function(input) dim(as.array(input)))
  executor <- do.call(mx.simple.bind, c(list(model$symbol, mx.cpu(), "null"), shapes))
  arrays <- c(model$arg.params, lapply(inputs, mx.nd.array))
  mx.exec.update.arg.arrays(executor, arrays, match.name = TRUE)
  mx.exec.forward(executor, is.train = FALSE)
  # A row for each token from 0, and a column for each step of each sentence.
  probabilities <- as.array(executor$ref.outputs[[1]])
  real <- which(bucket$label != mask)
  probabilities[cbind(bucket$label[real] + 1, real)]
}

flags <- parse_flags(commandArgs(trailingOnly = TRUE))
licences <- file.path(R.home("share"), "licenses", c("GPL-2", "GPL-3", "LGPL-2.1", "Artistic-2.0"))
sentences <- read_sentences(if (is.null(flags$text)) licences else flags$text)
held_out <- seq_along(sentences) %% 5 == 0
train <- make_buckets(sentences[!held_out])
validation <- make_buckets(sentences[held_out])

# The loop binds an executor for each batch, and MXNet would announce every one.
Sys.setenv(MXNET_SUBGRAPH_VERBOSE = 0)
library(mxnet)
library(mxmetrics, warn.conflicts = FALSE)

# The fused LSTM takes any number of steps, so one symbol serves all buckets.
network <- rnn.graph(
  config = "one-to-one", cell_type = "lstm", num_rnn_layer = 1, num_hidden = flags$hidden,
  input_size = length(alphabet) + 1, num_embed = 24, num_decode = length(alphabet) + 1,
  masking = TRUE, ignore_label = mask, loss_output = "softmax"
)

metric <- mx.metric.create(c("accuracy", "perplexity"), ignore_label = mask, monitor = "perplexity")
metric <- mx.metric.unpadded(metric)
print(metric)

mx.set.seed(0)
logger <- mx.metric.logger$new()
model <- mx.model.buckets(
  sapply(as.character(bucket_lengths), function(steps) network, simplify = FALSE),
  train.data = mx.io.bucket.iter(train, batch_size, data.mask.element = mask, shuffle = TRUE),
  eval.data = mx.io.bucket.iter(validation, batch_size, data.mask.element = mask),
  metric = metric,
  num.round = flags$epochs,
  ctx = mx.cpu(),
  initializer = mx.init.uniform(0.1),
  optimizer = mx.opt.create("adam", learning.rate = 0.01, rescale.grad = 1 / batch_size),
  epoch.end.callback = mx.callback.log.train.metric(1, logger)
)

logged <- utils::tail(logger$eval, 1)
probabilities <- unlist(lapply(validation, label_probabilities, model))
recomputed <- exp(-mean(log(probabilities)))
message(sprintf(
  "Validation perplexity: logged %.6f, recomputed %.6f (%d characters)",
  logged, recomputed, length(probabilities)
))
# The network computes in float32, and its rounding depends on the size of the batch.
if (!isTRUE(all.equal(logged, recomputed, tolerance = 1e-6))) {
  stop("The logged perplexity is not that of the predictions.", call. = FALSE)
}
