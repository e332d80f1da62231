"""Every metric's CUDA kernel, held to the scenarios and references of the other back ends."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

for needed in ("ruamel.yaml", "pydantic", "sklearn", "scipy"):
    pytest.importorskip(needed, reason=f"the spec and the references need {needed}")

from scipy.stats import rankdata  # noqa: E402

from metricgen.verify import data  # noqa: E402
from metricgen.verify.model import Scenario  # noqa: E402
from metricgen.verify.scenarios import all_scenarios, trial_of  # noqa: E402
from metricgen.verify.settings import fit, settings  # noqa: E402
from support import gpu_cover, gpus  # noqa: E402
from support.cross import batch, scenario  # noqa: E402
from support.gpu_engines import PythonOnGpu, ROnGpu, failures  # noqa: E402


def scenarios_of(metric):
    # test_examples.py has the worked examples.
    found = all_scenarios(metric)
    return [scenario for scenario in found if scenario.name != "worked example"]


def shapes_of(metric):
    """Ties, and rows for one thread, part of a warp and several warps."""
    for count, classes in [(1031, 3), (19, 67), (3, 601)]:
        if setting := fit(metric, settings(metric)[-1].arguments, classes):
            clean = data.samples(metric, count, setting.sizes, seed=count)
            if count == 19:
                clean = replace(clean, pred=-(-clean.pred * 2 // 1) / 2)
            trial = trial_of(metric, setting.arguments, clean)
            yield Scenario(f"{count} x {classes}", trial, clean)


@pytest.mark.parametrize("metric", gpu_cover.chosen().values(), ids=gpu_cover.chosen().keys())
def test_in_python(metric, any_gpu):
    engine = PythonOnGpu("fused", gpu=any_gpu)
    shapes = shapes_of(metric) if metric.has_fast_loops else ()
    assert not failures([*scenarios_of(metric), *shapes], engine)


def test_logits_and_tied_scores(any_gpu):
    rng = np.random.default_rng(0)
    label, scores = rng.integers(2, size=70), np.ceil(rng.normal(0, 3, (70, 41)))
    label, scores = label.astype("f4"), scores.astype("f4")
    rows, margins = batch(label, scores), batch(label, scores[:, 1] - scores[:, 0])
    scenarios = [
        scenario("logloss", batch(label, scores[:, :2].copy()), margins, from_logits=True),
        scenario("cross_entropy", rows, rows, from_logits=True),
        scenario(
            "mean_rank",
            rows,
            rankdata(-scores, axis=1)[range(70), label.astype(int)].mean(),
            ties="average",
        ),
    ]
    assert not failures(scenarios, PythonOnGpu("fused", gpu=any_gpu))


def test_in_r():
    if reason := gpus.why_not("mxnet") or (not shutil.which("Rscript") and "R is not installed"):
        pytest.skip(reason)
    # The core is Python's, so by default one metric of each layout is enough.
    chosen = gpu_cover.chosen().values()
    by_layout = {(metric.layout, metric.has_fast_loops): metric for metric in chosen}
    tested = chosen if gpus.IS_FULL else by_layout.values()
    assert not failures([it for metric in tested for it in scenarios_of(metric)], ROnGpu())
