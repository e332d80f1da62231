"""mx.metric.load, on the spec that the vignette ends with, so that one build serves both."""

import pytest

from support import r, user

VIGNETTE = r.ROOT / "generated" / "R" / "vignettes" / "mxmetrics.Rmd"

# With the compiler gone, only the cache can serve. The edit leaves the kernels as they are.
AFTER_THE_VIGNETTE = """
share <- mean(pred[cbind(label, seq_along(label))] >= 0.8)
writeLines(format(share), "share")
value <- function(metric) metric$get(metric$update(label, pred, metric$init()))$value
stored <- my$confident(least = 0.8)
file.copy(spec, "first.yaml")
saveRDS(list(metric = stored, spec = basename(spec), label = label, pred = pred), "stored.rds")

Sys.setenv(CXX = "false")
text <- sub("value: sure", "value: 2 * sure", sub("Share of", "«Twice» the", readLines(spec)))
writeLines(text, spec)
edited <- mx.metric.load(spec)
stopifnot(
  identical(names(edited), "confident"),
  share > 0,
  all.equal(value(stored), share),
  all.equal(value(edited$confident(least = 0.8, backend = "ndarray")), 2 * share),
  all.equal(value(mx.metric.create(c("accuracy", "confident"), least = 0.8))[[2]], 2 * share),
  identical(mx.metric.list("«Twice»")$name, "confident")
)
"""

IN_A_NEW_PROCESS = """
stored <- readRDS("stored.rds")
metric <- stored$metric
stopifnot(grepl("call mx.metric.load", tryCatch(metric$init(), error = conditionMessage)))
Sys.setenv(CXX = "false")
file.rename("first.yaml", stored$spec)
mx.metric.load(stored$spec)
state <- metric$update(stored$label, stored$pred, metric$init())
stopifnot(all.equal(metric$get(state)$value, scan("share"), tolerance = 1e-6))
"""


@pytest.fixture
def run(tmp_path):
    def run(code):
        in_r = {"R_LIBS": r.r_environment()["R_LIBS"], "LC_ALL": "C.UTF-8", "R_ENABLE_JIT": "0"}
        (tmp_path / "script.R").write_text(f"library(mxmetrics)\n{code}\n", encoding="utf-8")
        return user.run(["Rscript", "script.R"], tmp_path, user.user_environment(tmp_path) | in_r)

    return run


def test_the_vignettes_spec_is_compiled_once_and_follows_its_edits(run, tmp_path):
    (tmp_path / VIGNETTE.name).write_bytes(VIGNETTE.read_bytes())
    run(f'tools::buildVignette("{VIGNETTE.name}", clean = FALSE)\n{AFTER_THE_VIGNETTE}')
    page = (tmp_path / "mxmetrics.html").read_text("utf-8")
    assert f"\n#&gt; [1] {(tmp_path / 'share').read_text()}" in page
    assert "<img" in page and "Warning" not in page
    run(IN_A_NEW_PROCESS)


def test_what_is_missing_or_mistaken_is_named(run, tmp_path):
    name = "-it's $(mine).yaml"
    (tmp_path / name).write_text("version: 1\nmetrcs: {}\n")
    said = run(f"""
        try(mx.metric.load("{name}"))
        try(mx.metric.load(1))
        options(mxmetrics.metricgen = "/no/metricgen")
        try(mx.metric.load("{name}"))""")
    assert f"{name}:2:1: error: " in said and "did you mean `metrics`?" in said
    assert "takes the paths of specs, not 1." in said
    assert "needs the command `metricgen`: run `pip install .`" in said
