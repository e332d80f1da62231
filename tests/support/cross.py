"""The catalogue, and holding every language and back end to scenarios on it."""

import functools
from pathlib import Path

import numpy as np
from scipy import special

from metricgen import snapshot
from metricgen.verify.engines import as_result
from metricgen.verify.judge import judge
from metricgen.verify.model import Batch, Scenario, Trial
from references import REFERENCES, reference

ROOT = Path(__file__).resolve().parents[2]


@functools.cache
def metrics():
    """The built-in metrics by name."""
    try:
        from metricgen.frontend import compile_specs
    except ImportError:  # `make test-gpu` installs nothing.
        found = snapshot.loads((ROOT / "generated" / snapshot.FILE).read_text())
    else:
        found = compile_specs([ROOT / "spec"]).metrics
    return {metric.name: metric for metric in found}


def batch(label, pred, weight=None, dtype=np.float32, **options):
    """A batch from lists, which become `dtype`, or from arrays, which keep their type."""
    arrays = (
        part if part is None or isinstance(part, np.ndarray) else np.array(part, dtype)
        for part in (label, pred, weight)
    )
    return Batch(*arrays, **options)


def scenario(name, batches, expected, *, note="", refusal=None, warns=False, **arguments):
    """`expected` is a value, plain samples that must score the same, or None for NaN."""
    if expected is not None and not isinstance(expected, Batch):
        expected = as_result(expected)
    batches = (batches,) if isinstance(batches, Batch) else tuple(batches)
    trial = Trial(metrics()[name], arguments, batches)
    return Scenario(f"{note} {arguments}".strip(), trial, expected, refusal, warns)


def oracle(trial, samples):
    if trial.metric.name not in REFERENCES:
        return None
    params = {name: value for name, value in trial.arguments.items() if name != "axis"}
    params |= samples.further
    pred = samples.pred
    if params.pop("from_logits", False):
        pred = probabilities(trial.metric, pred)
    return as_result(reference(trial.metric.name, samples.label, pred, samples.weight, **params))


def probabilities(metric, logits):
    logits = np.asarray(logits, np.float64)
    is_exclusive = logits.ndim > 1 and metric.label.kind != "binary"
    return special.softmax(logits, axis=-1) if is_exclusive else special.expit(logits)


def hold(scenarios, engines):
    """Fails with every scenario that an engine does not meet."""
    __tracebackhide__ = True
    scenarios = list(scenarios)
    assert scenarios
    failures = judge(scenarios, engines, oracle)
    assert not failures, "\n".join(map(str, failures))
