# Lints the project's R code, generated code too, and fails if there is anything to say.
library(lintr)
options(lintr.linter_file = normalizePath(".lintr"))
folders <- c(
  "benchmarks", "examples", "generated/R", "generator/metricgen/verify", "scripts", "tests"
)
files <- list.files(folders, "[.]R$", recursive = TRUE, full.names = TRUE)
found <- parallel::mclapply(files, lint, mc.cores = 2)
for (lints in found[lengths(found) > 0]) print(lints)
quit(status = as.integer(length(files) == 0 || any(lengths(found) > 0)))
