# Lints the project's R code, generated code too, and fails if there is anything to say.
library(lintr)
options(lintr.linter_file = normalizePath(".lintr"))
folders <- c(
  "benchmarks", "examples", "generated/R", "generator", "runtime/r", "scripts", "tests"
)
files <- list.files(folders, "[.]R$", recursive = TRUE, full.names = TRUE)
# The package's copy of the runtime is linted where it lives.
files <- setdiff(files, file.path("generated/R/R", list.files("runtime/r/R")))
found <- parallel::mclapply(files, lint, mc.cores = 2)
for (lints in found[lengths(found) > 0]) print(lints)
quit(status = as.integer(length(files) == 0 || any(lengths(found) > 0)))
