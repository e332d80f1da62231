# The check at a program's first use: a tiny batch, on the GPU and on the ndarray back end.

# By MXNet's flags, from 0.
dtype_names <- c("float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool")

# An array on the current device, of that type, that all `domains` hold. It draws no random
# numbers, which would change the user's.
trial_array <- function(domains, type, dim, step) {
  if (type == absent_type) {
    return(NULL)
  }
  field <- function(name) vapply(domains, function(domain) as.double(domain[[name]]), 0)
  high <- min(field("high"))
  low <- if (max(field("low")) > -Inf) max(field("low")) else min(0, high - 2)
  if (high == Inf) high <- low + 2
  shares <- (seq_len(prod(dim))^2 * step) %% 1
  if (type > 2 || any(field("whole") == 1)) {
    low <- if (any(field("low_open") == 1)) floor(low) + 1 else ceiling(low)
    values <- low + floor(shares * (floor(high) - low + 1))
  } else {
    values <- low + (high - low) * (0.1 + 0.8 * shares)
  }
  mx.nd.cast(nd_array(values, dim), dtype = dtype_names[[type + 1]])
}

trial_inputs <- function(tallies, types, geometry) {
  layout <- tallies[[1]]$kernel$layout
  width <- c(1, geometry$classes, 1, 2)[[geometry$form + 1]]
  count <- max(2100 %/% width, 3)
  samples <- c(if (layout == "sequences") 3, count)
  pred_dim <- c(if (geometry$form %in% c(form_rows, form_second_column)) width, samples)
  from_zero <- function(high, whole) {
    list(list(low = 0, high = high, low_open = FALSE, whole = whole))
  }
  indices <- from_zero(if (geometry$classes > 0) min(geometry$classes, 100) - 1 else 4, TRUE)
  domains <- function(role) lapply(tallies, function(tally) tally$config$definition[[role]])
  labels <- if (layout %in% c("classes", "sequences")) indices else domains("label")
  preds <- if (geometry$form == form_indices) indices else domains("pred")
  list(
    label = trial_array(labels, types[[1]], if (layout == "rows") pred_dim else samples, sqrt(2)),
    pred = trial_array(preds, types[[2]], pred_dim, sqrt(3)),
    weights = trial_array(from_zero(2, FALSE), types[[3]], count, sqrt(5))
  )
}

trial_tally <- function(tally) {
  config <- tally$config
  config[c("axis", "ignore_label", "sync")] <- list(-1, NULL, 0)
  copy <- new_tally(config)
  copy$kernel <- tally$kernel
  copy
}

trial_outcome <- function(tally) {
  drain(tally)
  c(is.null(.Call(C_take_fault, tally$handle)), .Call(C_read_state, tally$handle, 0L))
}

# Raises an error if the two disagree.
try_kernel <- function(built, tallies, types, geometry, device) {
  host <- c(cpu_type, 0L)
  on_device(host, {
    inputs <- trial_inputs(tallies, types, geometry)
    tried <- lapply(tallies, trial_tally)
    geometries <- lapply(handles_of(tried), begin_batch, inputs, 0)
    on_device(device, launch(built, tried, geometries, device, stage_inputs(inputs, TRUE)))
    for (tally in tried) {
      other <- trial_tally(tally)
      queue_batch(other, begin_batch(other$handle, inputs, 0), host, inputs)
      got <- trial_outcome(tally)
      wanted <- trial_outcome(other)
      close <- got == wanted | abs(got - wanted) <= 1e-9 + 1e-6 * abs(wanted)
      if (!isTRUE(all(close | is.na(got) & is.na(wanted)))) {
        refuse("the kernel of ", tally$config$definition$name, " disagrees with the CPU")
      }
    }
  })
}
