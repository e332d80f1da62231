# Scores batches on a GPU with the CUDA kernels, which MXNet compiles and runs on its engine.

most_members <- 8

# For each device and program: its function once it has passed its trial, or why there is none.
gpu_functions <- new.env(parent = emptyenv())

uses_gpu_kernel <- function(tally, device) {
  is_gpu(device) && identical(tally$config$backend, "fused") && is.null(tally$config$warned$gpu)
}

# Equal for the members that can share a launch.
pass_key <- function(tally, geometry, device) {
  if (is.null(tally$kernel)) tally$kernel <- kernel_of(tally$config)
  shape <- unlist(geometry[c("scored", "classes", "inner", "steps", "weight_repeat", "form")])
  numbers <- sprintf("%a", c(shape, geometry$one_hot_width, device, tally$config$ignore_label))
  paste(tally$kernel$layout, is.null(tally$config$definition$label), toString(numbers))
}

# Returns, for each member, whether its batch is dealt with.
queue_on_gpus <- function(tallies, geometries, devices, inputs) {
  done <- vapply(geometries, function(geometry) geometry$scored == 0, NA)
  chosen <- which(!done & as.logical(Map(uses_gpu_kernel, tallies, devices)))
  keys <- as.character(Map(pass_key, tallies[chosen], geometries[chosen], devices[chosen]))
  for (pass in split(chosen, keys)) {
    for (part in split(pass, (seq_along(pass) - 1) %/% most_members)) {
      done[part] <- queue_pass(tallies[part], geometries[part], devices[[part[[1]]]], inputs)
    }
  }
  done
}

stage_inputs <- function(inputs, labelled) {
  arrays <- list(if (labelled) inputs$label, inputs$pred, inputs$weights)
  lapply(arrays, function(x) {
    if (is_ndarray(x)) nd_move(x) else if (!is.null(x)) nd_array(x, length(x))
  })
}

queue_pass <- function(tallies, geometries, device, inputs) {
  on_device(device, {
    arrays <- stage_inputs(inputs, !is.null(tallies[[1]]$config$definition$label))
    types <- vapply(arrays, function(x) {
      if (is.null(x)) absent_type else .Call(C_nd_info, x)$dtype
    }, 0L)
    built <- gpu_function(tallies, types, geometries[[1]], device)
    if (is.character(built)) {
      for (tally in tallies) warn_no_kernel(tally$config, built)
    } else {
      launch(built, tallies, geometries, device, arrays)
    }
    !is.character(built)
  })
}

warn_no_kernel <- function(config, reason) {
  config$warned$gpu <- TRUE
  warning(
    config$name, " cannot use its CUDA kernel, so it uses the slower ndarray back end: ", reason,
    call. = FALSE
  )
}

gpu_function <- function(tallies, types, geometry, device) {
  kernels <- lapply(tallies, function(tally) tally$kernel)
  key <- toString(c(device, types, geometry$form, kernel_names(kernels)))
  if (is.null(gpu_functions[[key]])) {
    gpu_functions[[key]] <- tryCatch(error = conditionMessage, {
      source <- program_source(kernels, types, geometry$form)
      counts <- as.integer(c(length(kernels), 10, 1 + count_numbers(kernels)))
      built <- .Call(C_rtc_build, source, gpu_options, types, counts, device[[2]])
      try_kernel(built, tallies, types, geometry, device)
      built
    })
  }
  gpu_functions[[key]]
}

launch <- function(built, tallies, geometries, device, arrays) {
  geometry <- geometries[[1]]
  sizes <- vapply(geometries, function(each) each$state_size, 0)
  shape <- launch_shape(geometry, lapply(tallies, function(tally) tally$kernel), sizes)
  accumulators <- Map(open_accumulator, tallies, list(device), sizes)
  arrays <- c(arrays, lapply(accumulators, function(accumulator) accumulator$memory))
  ignored <- tallies[[1]]$config$ignore_label
  fields <- geometry[c("scored", "classes", "inner", "steps", "weight_repeat", "one_hot_width")]
  integers <- c(unlist(fields), shape$lanes, shape$crew, !is.null(ignored))
  reals <- Map(function(tally, each, accumulator) {
    c(each$update, accumulator$recent[[1]], tally$kernel$params)
  }, tallies, geometries, accumulators)
  reals <- c(if (is.null(ignored)) 0 else ignored, unlist(reals))
  run <- function(phase, blocks) {
    grid <- as.integer(c(device[[2]], blocks, gpu_threads))
    .Call(C_rtc_launch, built, grid, arrays, c(gpu_phases[[phase]], integers), reals)
  }
  suspendInterrupts({
    run(if (shape$commit_blocks > 0) "score" else "score_and_commit", shape$blocks)
    if (shape$commit_blocks > 0) run("commit_bins", shape$commit_blocks)
    Map(note_launch, accumulators, geometries)
  })
}
