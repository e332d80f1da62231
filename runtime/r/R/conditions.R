# Errors and warnings, and the words that go into them.

refuse <- function(..., class = NULL) {
  stop(errorCondition(paste0(...), class = class))
}

refuse_state <- function(...) {
  refuse(..., class = "mxmetrics_state_error")
}

# The glue calls this for a status of the core that has warnings or is an error.
signal_status <- function(status, message) {
  if (status >= abi$WARNS) {
    for (each in .Call(C_mxm_take_warnings)) {
      warning(warningCondition(each$text, class = paste0("mxmetrics_", each$kind)))
    }
  }
  status <- status %% abi$WARNS
  if (status %in% c(abi$BAD_STATE, abi$BAD_FILE)) refuse_state(message)
  if (status > abi$WAIT) refuse(message, class = if (status == abi$BAD_BATCH) "mxmetrics_bad_batch")
}

# A handler that lets each text through once. The core does so for a state, which lasts one epoch.
only_once <- function() {
  told <- character()
  function(warning) {
    if (conditionMessage(warning) %in% told) invokeRestart("muffleWarning")
    told <<- c(told, conditionMessage(warning))
  }
}

quoted <- function(words) {
  toString(encodeString(words, quote = "\""))
}

# A value as a message shows it, however large or odd it is.
shown <- function(value) {
  if (is.null(value)) {
    "NULL"
  } else if (!is.atomic(value) || is.object(value) || !length(value) %in% 1:6) {
    paste("a", class(value)[[1]], "of length", length(unclass(value)))
  } else if (is.character(value)) {
    quoted(substr(iconv(enc2utf8(value), "UTF-8", "UTF-8", sub = "byte"), 1, 60))
  } else {
    toString(value)
  }
}

is_string <- function(x) {
  is.character(x) && length(x) == 1 && !is.na(x)
}
