"""What a narrow type has rounded is read as what was meant."""

import numpy as np
import pytest

import mxmetrics
from support.cross import batch, hold, metrics, scenario

ON_PROBABILITIES = [
    name
    for name, metric in metrics().items()
    if metric.pred.kind == "probabilities" and not metric.hidden
]


def samples(metric, zero, one, dtype):
    rows = len(metric.pred.axes) > 1
    label = [[0, 1], [1, 0], [0, 1]] if len(metric.label.axes) > 1 else [1, 0, 1]
    pred = [[zero, one], [0.75, 0.25], [0.5, 0.5]] if rows else [one, zero, 0.25]
    return batch(label, np.array(pred, dtype))


@pytest.mark.parametrize(
    ("zero", "one", "dtype"), [(-6e-8, 1, np.float32), (-(2**-10), 1 + 2**-10, np.float16)]
)
def test_a_probability_one_step_outside_counts_as_the_bound(engines, zero, one, dtype):
    def case(name):
        metric = metrics()[name]
        return scenario(name, samples(metric, zero, one, dtype), samples(metric, 0, 1, dtype))

    hold(map(case, ON_PROBABILITIES), engines)


def test_two_steps_are_refused_and_so_is_a_later_fault(engines):
    def refused(pred, dtype, shown):
        bad = batch([1, 1], np.array(pred, dtype))
        return scenario("logloss", bad, None, refusal=f"prediction {shown}.* is not a probability")

    cases = [
        refused([0.5, 1 + 2**-9], np.float16, "1.00195"),
        refused([0.5, 1 + 2**-10], np.float32, "1.00097"),
        refused([0.5, -1e-5], np.float32, "-1e-05"),
        refused([-6e-8, 3], np.float32, "3 in row"),
    ]
    hold(cases, engines)


def test_soft_labels_and_two_columns_have_the_same_allowance(engines):
    soft = batch([[-6e-8, 1]], [[0.5, 0.5]])
    columns = batch([0], [[1, -6e-8]])
    cases = [scenario("kl_divergence", soft, np.log(2)), scenario("binary_brier", columns, 0.0)]
    hold(cases, engines)


@pytest.mark.parametrize("name", ["mae", "median_absolute_error"])
@pytest.mark.parametrize("ignored", [-9999, 0.1, 1e-7, 2049])
def test_ignore_label_is_rounded_as_float16_labels_were(engines, name, ignored):
    rounded = batch(np.array([1, ignored], np.float16), [1.5, 0])
    hold([scenario(name, rounded, 0.5, ignore_label=ignored)], engines)


@pytest.mark.torch
@pytest.mark.parametrize("backend", ["fused", "ndarray"])
def test_bfloat16(backend):
    torch = pytest.importorskip("torch")
    metric = mxmetrics.BinaryBrier(ignore_label=-999, backend=backend)
    label, pred = ([1, 0, -999], [1 + 2**-7, 0.5, 0.9])
    metric.update(*(torch.tensor(x, dtype=torch.bfloat16) for x in (label, pred)))
    assert metric.get()[1] == 0.125
