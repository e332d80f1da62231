# Runs the file that its argument names, once for each line of its input; see session.py.

# Rcpp takes ten seconds to wrap the thousands of functions in MXNet's module, and the checks call a
# few dozen. So in this process, it wraps each at its first call, and does not repeat a search.
if (requireNamespace("Rcpp", quietly = TRUE)) {
  local({
    rcpp <- asNamespace("Rcpp")
    quicker <- new.env(parent = rcpp)
    quicker$.get_Module_function <- function(...) {
      arguments <- list(...)
      delayedAssign("wrapped", do.call(rcpp$.get_Module_function, arguments))
      function(...) wrapped(...)
    }
    asked <- found <- NULL
    quicker$grep <- function(...) {
      if (!identical(list(...), asked)) found <<- grep(...)
      asked <<- list(...)
      found
    }
    utils::assignInNamespace("Module", `environment<-`(rcpp$Module, quicker), rcpp)
  })
}

# The steps of R CMD INSTALL that matter here, without the three processes that it starts.
install <- function(source, target, kernels) {
  steps <- asNamespace("tools")
  steps$.install_package_description(source, target)
  steps$.install_package_code_files(source, target)
  dyn.load(kernels, local = FALSE)
}

requests <- file("stdin", "r")
while (length(readLines(requests, 1))) {
  source(commandArgs(trailingOnly = TRUE), encoding = "UTF-8")
  cat("\nmetricgen: done\n")
  flush(stdout())
}
