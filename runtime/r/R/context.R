# The context policy: which device scores a batch. A device is c(type, number).

cpu_type <- 1L
gpu_type <- 2L

# "pred", "label" or a device.
check_context <- function(context) {
  if (inherits(context, "MXContext")) {
    type <- if (context$device_typeid == gpu_type) gpu_type else cpu_type
    return(c(type, as.integer(context$device_id)))
  }
  if (is_string(context) && grepl("^[cg]pu\\([0-9]{1,9}\\)$", context)) {
    type <- if (startsWith(context, "gpu")) gpu_type else cpu_type
    return(c(type, as.integer(gsub("[^0-9]", "", context))))
  }
  if (!is_string(context) || !context %in% c("pred", "label", "cpu")) {
    refuse(
      "`context` must be \"pred\", \"label\", \"cpu\" or a context such as mx.cpu(1), not ",
      shown(context), "."
    )
  }
  if (context == "cpu") c(cpu_type, 0L) else context
}

# The policy as mxm_options has it.
native_compute <- function(context) {
  if (is.character(context)) c(pred = -1L, label = -2L)[[context]] else context[[2]]
}

is_gpu <- function(device) {
  is.integer(device) && device[[1]] == gpu_type
}

is_ndarray <- function(x) {
  inherits(x, "MXNDArray")
}

device_of <- function(x) {
  if (is_ndarray(x)) .Call(C_nd_info, x)$device else c(cpu_type, 0L)
}

device_name <- function(device) {
  sprintf("%s(%d)", if (is_gpu(device)) "gpu" else "cpu", device[[2]])
}

target_device <- function(config, inputs) {
  context <- config$context
  if (!is.character(context)) {
    return(context)
  }
  device_of(if (context == "label" && !is.null(inputs$label)) inputs$label else inputs$pred)
}
