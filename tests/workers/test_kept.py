"""State that keeps its samples, through windows, merges, copies and files."""

import copy
import json
import pickle
import shutil

import numpy as np
import pytest

import mxmetrics
from support import r
from support.shards import IS_POSITIVE, SAMPLES, SCORE, WEIGHT, assert_is_auroc_of, exact_auroc

pytestmark = pytest.mark.parametrize("backend", ["fused", "ndarray"])


def test_any_batching_gives_the_same_bits(backend):
    whole = exact_auroc((0, SAMPLES)).get()[1]
    assert_is_auroc_of(0, SAMPLES, whole)
    assert exact_auroc((0, 1), (1, 700), (700, SAMPLES), backend=backend).get()[1] == whole


def test_windows_survive_merging_and_copying(backend):
    metric = exact_auroc((0, 400), backend=backend)
    metric.reset_local()
    other = exact_auroc((400, 1000), backend=backend)
    other.reset_local()
    other.merge(exact_auroc((1000, 1200)))
    metric.merge(json.loads(json.dumps(other.state_dict())))
    for each in (pickle.loads(pickle.dumps(metric)), copy.deepcopy(metric), metric):
        each.update(IS_POSITIVE[1200:], SCORE[1200:], WEIGHT[1200:])
        assert_is_auroc_of(1000, SAMPLES, each.get()[1])
        assert_is_auroc_of(0, SAMPLES, each.get_global()[1])
    with pytest.raises(mxmetrics.StateError, match="exact"):
        mxmetrics.create("auroc").merge(metric)


def test_the_limit_is_in_a_config_and_holds_for_a_merge(backend):
    metric = mxmetrics.create(exact_auroc(max_kept=1000, backend=backend).get_config())
    metric.merge(exact_auroc((0, 100)))
    with pytest.raises(ValueError, match="max_kept"):
        metric.merge(exact_auroc((100, SAMPLES)))
    assert_is_auroc_of(0, 100, metric.get()[1])


def test_a_batch_past_the_limit_is_left_out_and_a_larger_limit_takes_over(backend, tmp_path):
    # A sample is two numbers. The third batch fills the metric exactly.
    metric = exact_auroc((0, 400), (400, 501), (400, 500), max_kept=1000, backend=backend)
    with pytest.raises(mxmetrics.BadBatchError, match=r"update 2 .* max_kept = 1000 .* larger"):
        metric.get()
    assert_is_auroc_of(0, 500, metric.get()[1])
    metric.save(tmp_path / "full.state")

    smaller = exact_auroc((0, 10), max_kept=999, backend=backend)
    with pytest.raises(mxmetrics.StateError, match="max_kept = 999"):
        smaller.load(tmp_path / "full.state")
    assert_is_auroc_of(0, 10, smaller.get()[1])

    metric.load(tmp_path / "full.state")  # What it replaces does not count.
    larger = exact_auroc(max_kept=2 * SAMPLES, backend=backend)
    larger.load(tmp_path / "full.state")
    larger.merge(exact_auroc((500, 1000), max_kept=1000))
    larger.update(IS_POSITIVE[1000:], SCORE[1000:], WEIGHT[1000:])
    assert_is_auroc_of(0, SAMPLES, larger.get()[1])


def test_the_limit_spans_windows_until_a_reset(backend):
    metric = exact_auroc((0, 500), max_kept=1000, backend=backend)
    metric.reset_local()
    metric.update([0], [0.5])
    with pytest.raises(mxmetrics.BadBatchError, match="max_kept"):
        metric.wait()
    metric.reset()
    metric.update(IS_POSITIVE[500:1000], SCORE[500:1000], WEIGHT[500:1000])
    assert_is_auroc_of(500, 1000, metric.get()[1])


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_resumes_pythons_run_and_python_resumes_that(backend, tmp_path):
    exact_auroc((0, 1000), backend=backend).save(tmp_path / "first.state")
    np.column_stack([IS_POSITIVE, SCORE, WEIGHT])[1000:2000].tofile(tmp_path / "samples")
    code = f"""
        setwd({json.dumps(str(tmp_path))})
        rows <- matrix(readBin("samples", "double", 3000), 3)
        metric <- mx.metric.auroc(exact = TRUE)
        state <- metric$update(rows[1, ], rows[2, ], metric$load("first.state"), rows[3, ])
        metric$save(state, "second.state")
        cat(sprintf("%a", metric$get(state)$value))"""
    assert float.fromhex(r.rscript(code, mxnet=None)) == exact_auroc((0, 2000)).get()[1]
    resumed = exact_auroc(backend=backend)
    resumed.load(tmp_path / "second.state")
    resumed.update(IS_POSITIVE[2000:], SCORE[2000:], WEIGHT[2000:])
    assert resumed.get()[1] == exact_auroc((0, SAMPLES)).get()[1]
    assert_is_auroc_of(0, SAMPLES, resumed.get()[1])
