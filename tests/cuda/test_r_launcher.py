"""The launcher on the emulator, from R."""

import shutil

import pytest

from support.gpu_engines import rscript_on_gpu

pytestmark = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")

BATCH = """
library(testthat)
label <- mx.nd.array(c(0, 1, 1, 0))
pred <- mx.nd.array(cbind(c(0.9, 0.1), c(0.2, 0.8), c(0.7, 0.3), c(0.6, 0.4)), gpu)
"""


def test_composites_faults_and_failed_inputs():
    rscript_on_gpu(f"""{BATCH}
options(warn = 2)
metric <- mx.metric.create(list("accuracy", "top_k_accuracy", "cross_entropy"))
state <- metric$update(label, pred, metric$init())
before <- launches()
for (i in 1:40) state <- metric$update(label, pred, state)
expect_equal(launches() - before, 40)
state <- metric$update(mx.nd.array(c(0, 1, 7, 0)), pred, state)
expect_error(metric$get(state), "update 42 .*label 7 in row 3 is not a class index from 0 to 1")
expect_equal(unname(unclass(metric$get(state)$value))[1:2], c(0.75, 1))
expect_equal(metric$devices(state), "gpu(0)")

for (later in c(0, 40)) {{
  metric <- mx.metric.accuracy()
  state <- metric$update(label, pred, metric$init())
  broken <- mx.nd.take(pred, mx.nd.ones(4, gpu) * 9, mode = "raise")
  state <- metric$update(label, broken, state)
  for (i in seq_len(later)) {{
    state <- suppressWarnings(metric$update(label, pred, state), "mxmetrics_misleading")
  }}
  said <- conditionMessage(expect_error(metric$get(state), "update 2 .*inputs failed"))
  lost <- if (later == 0) 0 else as.numeric(sub(".*So were (\\\\d+) later.*", "\\\\1", said))
  expect_lt(lost, 16)
  state <- metric$update(label, pred, state, pad = 2)
  counted <- 1 + later - lost
  expect_equal(metric$get(state)$value, (3 * counted + 2) / (4 * counted + 2))
}}
""")


def test_a_bad_kernel_warns_once_and_falls_back():
    rscript_on_gpu(f"""{BATCH}
Sys.setenv(EMULATOR_REPLACE = "distance *= 2", EMULATOR_WITH = "distance *= 4")
metric <- mx.metric.accuracy()
expect_warning(state <- metric$update(label, pred, metric$init()), "to the CPU.*disagrees")
expect_equal(metric$get(state)$value, 0.75)
expect_silent(state <- metric$update(label, pred, state, pad = 2))
expect_equal(metric$get(state)$value, 5 / 6)
""")


def test_labels_are_copied_before_an_iterator_refills_them():
    rscript_on_gpu(f"""{BATCH}
options(warn = 2)
for (metric in list(mx.metric.accuracy(), mx.metric.accuracy(classes = c(1, 0)))) {{
  label <- mx.nd.array(c(0, 1, 1, 0))
  state <- metric$update(label, pred, metric$init())
  is_plain <- metric$get(state)$value == 0.75
  .C("emulator_hold")
  state <- metric$update(label, pred, state, pad = 2)
  .C("emulator_refill", 16L)
  expect_equal(as.vector(as.array(label)), numeric(4))
  expect_equal(metric$get(state)$value, if (is_plain) 5 / 6 else 1 / 6)
}}
""")
