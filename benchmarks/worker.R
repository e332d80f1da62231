# Reads tab-separated calls of `commands` and answers each with seconds and a result.
# Its arguments are the packages to attach.
for (package in commandArgs(trailingOnly = TRUE)) {
  suppressPackageStartupMessages(library(package, character.only = TRUE))
}

held <- new.env()

clock <- function() {
  if (Sys.getenv("BENCH_CLOCK") == "cpu") sum(proc.time()[1:2]) else as.numeric(Sys.time())
}

timed <- function(work) {
  gc()
  start <- clock()
  # A fallback's time must not pass for a kernel's.
  result <- withCallingHandlers(work(), warning = function(warning) {
    if (grepl("CUDA kernel", conditionMessage(warning))) stop(conditionMessage(warning))
  })
  c(clock() - start, result)
}

stock_metric <- function(name) getExportedValue("mxnet", paste0("mx.metric.", name))

# The stock package has no composite, so this does what a user would.
stock_composite <- function(names) {
  members <- lapply(names, stock_metric)
  structure(class = "mx.metric", list(
    init = function() lapply(members, function(member) member$init()),
    update = function(label, pred, state) {
      Map(function(member, own) member$update(label, pred, own), members, state)
    },
    get = function(state) members[[1]]$get(state[[1]])
  ))
}

epoch_metric <- function(choice) {
  names <- c("accuracy", "top_k_accuracy")
  switch(choice,
    none = NULL,
    stock = stock_composite(c(names, "Perplexity")),
    mx.metric.create(c(names, "cross_entropy"), sync = utils::type.convert(choice, as.is = TRUE))
  )
}

commands <- list(
  load = function(path) {
    held$arrays <- NULL
    gc()
    held$arrays <- mx.nd.load(path)
    c(0, 0)
  },
  load_vectors = function(path, label, pred) {
    source <- file(path, "rb")
    on.exit(close(source))
    held$arrays <- lapply(strsplit(c(label = label, pred = pred), " "), function(shape) {
      values <- readBin(source, "double", prod(as.numeric(shape)), size = 4)
      if (length(shape) > 1) array(values, as.numeric(shape)) else values
    })
    c(0, 0)
  },
  model_metrics_auc = function(count) {
    timed(function() {
      for (i in seq_len(as.integer(count))) {
        area <- ModelMetrics::auc(held$arrays$label, held$arrays$pred)
      }
      area
    })
  },
  to_gpu = function() {
    held$arrays <- lapply(held$arrays, mx.nd.copyto, mx.gpu())
    c(0, 0)
  },
  updates = function(whose, name, count) {
    metric <- switch(whose,
      stock = stock_metric(name),
      ours = mx.metric.create(name),
      uploading = mx.metric.create(name, context = "gpu(0)")
    )
    label <- held$arrays$label
    pred <- held$arrays$pred
    timed(function() {
      state <- metric$init()
      for (i in seq_len(as.integer(count))) state <- metric$update(label, pred, state)
      metric$get(state)$value
    })
  },
  growth = function(count) {
    resident <- function() {
      gc()
      line <- grep("VmRSS", readLines("/proc/self/status"), value = TRUE)
      1024 * as.numeric(gsub("\\D", "", line))
    }
    label <- mx.nd.zeros(16)
    pred <- mx.nd.ones(c(128, 16))
    run <- function(count) {
      state <- mx.metric.accuracy$init()
      for (i in seq_len(count)) state <- mx.metric.accuracy$update(label, pred, state)
      state
    }
    # R's compiler and the collector's nursery take about 10 MB, once, whatever the loop does.
    for (warm_up in 1:3) {
      run(30000)
      before <- resident()
    }
    state <- run(as.integer(count))
    grown <- resident() - before
    stopifnot(mx.metric.accuracy$state_dict(state)$local[1] == 16 * as.integer(count))
    c(0, grown)
  },
  epochs = function(symbol_path, batch, choice, count) {
    symbol <- mx.symbol.load(symbol_path)
    batches <- mx.io.arrayiter(as.array(held$arrays$data), as.array(held$arrays$label),
      batch.size = as.integer(batch)
    )
    weights <- held$arrays[setdiff(names(held$arrays), c("data", "label"))]
    timed(function() {
      model <- mx.model.buckets(symbol, batches,
        metric = epoch_metric(choice), arg.params = weights, num.round = as.integer(count),
        initializer = mx.init.uniform(0.01), optimizer = mx.opt.create("sgd", learning.rate = 0),
        verbose = FALSE, metric_cpu = FALSE
      )
      # Reading the weights waits for the training that is still queued.
      sum(vapply(model$arg.params, function(array) as.array(mx.nd.max(array)), numeric(1)))
    })
  }
)

input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  words <- strsplit(line, "\t", fixed = TRUE)[[1]]
  cat(sprintf("%.17g", do.call(commands[[words[1]]], as.list(words[-1]))), "\n")
  flush(stdout())
}
