"""The kinds of metric that people write by hand, as specs, against their NumPy formulas."""

import mxnet as mx
import numpy as np
import pytest

import mxmetrics
from benchmarks import formulas
from metricgen.frontend import compile_specs
from support.modules import scored

NAMES = list(formulas.PORTED)
BACKENDS = ["fused", "ndarray"]


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MXMETRICS_CACHE", str(tmp_path_factory.mktemp("cache")))
        package = mxmetrics.load(formulas.SPEC)

    def make(name, backend):
        kind = getattr(package, name.title().replace("_", ""))
        return kind(**formulas.PORTED[name].arguments, backend=backend)

    return make


def test_every_spec_has_a_formula_and_is_short():
    metrics = compile_specs([formulas.SPEC]).metrics
    assert [metric.name for metric in metrics] == NAMES
    entries = formulas.SPEC.read_text().split("metrics:\n")[1].split("\n\n")
    assert max(len(entry.splitlines()) for entry in entries) <= 12


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", NAMES)
def test_module_score_gives_the_formula(make, name, backend):
    labels, outputs = formulas.drawn(name, 21)
    data = {f"{key}_data": array for key, array in outputs.items()}
    symbols = {key: mx.sym.var(f"{key}_data") for key in outputs}
    # A module binds only the labels that its network reads.
    first = next(iter(symbols))
    for key in labels:
        symbols[first] = mx.sym.broadcast_add(symbols[first], 0 * mx.sym.var(key).sum())
    metric = make(name, backend)
    scored(symbols, data, dict(labels), metric, contexts=2)
    assert metric.get()[1] == pytest.approx(formulas.expected(name, (labels, outputs)), rel=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_a_batch_of_many_tiles_gives_the_formula(make, name):
    batch = formulas.drawn(name, formulas.PORTED[name].sizes[1] // 8 + 3)
    metric = make(name, "fused")
    labels, outputs = batch
    metric.update_dict(labels, {f"{key}_output": array for key, array in outputs.items()})
    assert metric.get()[1] == pytest.approx(formulas.expected(name, batch), rel=1e-9)


@pytest.mark.parametrize("backend", BACKENDS)
def test_columns_near_1e8_keep_their_correlation(make, backend):
    rng = np.random.default_rng(0)
    label = rng.normal(size=(300, 5))
    pred = label + rng.normal(size=label.shape)
    metric = make("column_correlation", backend)
    for rows in np.array_split(np.arange(300), 7):
        metric.update(label[rows] + 1e8, pred[rows] + 1e8)
    assert metric.get()[1] == pytest.approx(formulas.column_correlation(label, pred), rel=1e-7)
