"""R's launcher on the emulator, and its agreement with Python's."""

import itertools
import json
import shutil

import pytest

import mxmetrics
from mxmetrics.runtime.gpu.program import ABSENT, Program, kernel_of, shape_of
from mxmetrics.runtime.shapes import Form, Geometry
from support.gpu_engines import rscript_on_gpu

pytestmark = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")

BATCH = """
library(testthat)
label <- c(0, 1, 1, 0)
pred <- mx.nd.array(cbind(c(0.9, 0.1), c(0.2, 0.8), c(0.7, 0.3), c(0.6, 0.4)), mx.cpu(7))
"""


def test_the_source_and_the_launch_shapes_are_pythons(tmp_path):
    names = ["top_k_accuracy", "confusion_matrix", "top_k_accuracy"]
    kernels = tuple(kernel_of(mxmetrics.create(name).spec) for name in names)
    sizes = itertools.product([6, 600, 6000, 600_000], [2, 17, 600, 1025, 80_000], [1, 3], [1, 6])
    batches = [
        Geometry(count, count, classes, inner, steps, form=form)
        for count, classes, inner, steps in sizes
        for form in map(int, Form)
    ]
    path = tmp_path / "batches.json"
    path.write_text(json.dumps([vars(batch) for batch in batches]))
    printed = rscript_on_gpu(f"""
members <- attr(mx.metric.create(list("top_k_accuracy", "confusion_matrix")), "members")
kernels <- lapply(members[c(1, 2, 1)], mxmetrics:::kernel_of)
batches <- jsonlite::read_json({json.dumps(str(path))})
shapes <- lapply(batches, function(batch) {{
  unlist(mxmetrics:::launch_shape(batch, kernels, c(4, batch$classes * 8, 4)), use.names = FALSE)
}})
cat(jsonlite::toJSON(list(mxmetrics:::program_source(kernels, c(4L, 2L, -1L), 1), shapes)))
""")
    [source], shapes = json.loads(printed)
    assert source == Program(kernels, (4, 2, ABSENT), Form.ROWS).source()
    assert shapes == [list(shape_of(b, kernels, [4, b.classes * 8, 4])) for b in batches]


def test_composites_faults_and_failed_inputs():
    rscript_on_gpu(f"""{BATCH}
options(warn = 2)
set.seed(1)
seed <- .Random.seed
metric <- mx.metric.create(list("accuracy", "f1"), context = gpu)
state <- metric$update(mx.nd.array(label), pred, metric$init())
before <- launches()
for (i in 1:40) state <- metric$update(mx.nd.array(label), pred, state)
expect_equal(launches() - before, 40)
expect_identical(.Random.seed, seed)
state <- metric$update(c(0, 1, 7, 0), pred, state)
expect_error(metric$get(state), "update 42 .*label 7 in row 3 is not a class index from 0 to 1")
expect_equal(unname(unclass(metric$get(state)$value)), c(0.75, 2 / 3))
expect_equal(metric$devices(state), sub("cpu", "gpu", gpu))

for (later in c(0, 40)) {{
  metric <- mx.metric.accuracy(context = gpu)
  state <- metric$update(label, pred, metric$init())
  broken <- mx.nd.take(pred, mx.nd.ones(4, mx.cpu(7)) * 9, mode = "raise")
  state <- metric$update(label, broken, state)
  for (i in seq_len(later)) state <- metric$update(label, pred, state)
  expect_error(metric$get(state), "update 2 .*inputs failed")
  state <- metric$update(label, pred, state, pad = 2)
  counted <- 1 + max(later - 14, 0)
  expect_equal(metric$get(state)$value, (3 * counted + 2) / (4 * counted + 2))
}}
""")


@pytest.mark.parametrize(
    "old, new, reason",
    [
        ("namespace mxm {", "namespace {{", "compile"),
        ("distance *= 2", "distance *= 4", "disagrees"),
    ],
)
def test_a_bad_kernel_warns_once_and_falls_back(old, new, reason):
    rscript_on_gpu(f"""{BATCH}
source <- mxmetrics:::program_source
spoilt <- function(...) gsub("{old}", "{new}", source(...), fixed = TRUE)
assignInNamespace("program_source", spoilt, "mxmetrics")
metric <- mx.metric.accuracy(context = gpu)
expect_warning(state <- metric$update(label, pred, metric$init()), "ndarray back end.*{reason}")
expect_equal(metric$get(state)$value, 0.75)
expect_silent(state <- metric$update(label, pred, metric$init(), pad = 2))
expect_equal(metric$get(state)$value, 1)
""")
