"""Each operator on pairs of floats is as close as it says, and the compiler uses them with care."""

import ctypes
import subprocess

import numpy as np
import pytest

from metricgen.targets.common import runtime_files
from metricgen.targets.cuda import describe
from metricgen.targets.native.lowering import lower
from support.cross import metrics
from support.cuda_emulator.compiler import HERE
from support.specs import compile_metric

OPERATORS = {
    "a + b": np.add,
    "a - b": np.subtract,
    "a * b": np.multiply,
    "a / b": np.divide,
    "maximum(a, b)": np.maximum,
    "minimum(a, b)": np.minimum,
    "indicator(a < b)": np.less,
    "indicator(a == b)": np.equal,
    "abs(a)": lambda a, _: abs(a),
    "floor(a)": lambda a, _: np.floor(a),
    "sqrt(a)": lambda a, _: np.sqrt(a),
    "exp(a)": lambda a, _: np.exp(a),
    "log(a)": lambda a, _: np.log(a),
    "log1p(a)": lambda a, _: np.log1p(a),
}
COUNT = 100_000


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    parts = [runtime_files("cuda")[name] for name in ("1_numbers.cuh", "1_twofold.cuh")]
    for number, formula in enumerate(OPERATORS):
        parts.append(
            f'extern "C" void apply{number}(mxm::Twofold* x, const mxm::Twofold* y) {{'
            f"for (int i = 0; i < {COUNT}; ++i) {{ auto a = x[i], b = y[i]; x[i] = {formula}; }} }}"
        )
    path = tmp_path_factory.mktemp("twofold") / "twofold.so"
    options = ["-shared", "-fPIC", "-ffp-contract=off", "-include", HERE / "device.h", "-o", path]
    subprocess.run(["g++", *options, "-xc++", "-"], input="".join(parts), text=True, check=True)
    return ctypes.CDLL(str(path))


def operands(rng):
    """Pairs of all sizes, many of them close or exact, and a number that each may stand for."""
    sizes = 2.0 ** np.choose(rng.integers(3, size=COUNT), [0, 3, rng.integers(-149, 126, COUNT)])
    nudges = 1 + rng.choice([0, 2.0**-23, -(2.0**-20), 1], COUNT) * rng.random(COUNT)
    high = (rng.choice([-1, 0, 0.5, 1, 1], COUNT) * sizes * nudges).astype("f4")
    low, error = (
        (high * 2.0**-bits * rng.integers(-(2**24), 2**24, COUNT) * rng.integers(2, size=COUNT))
        for bits in (48, rng.integers(36, 70, COUNT))
    )
    pairs = np.stack([high, low, abs(error)], axis=1).astype("f4")
    wide = pairs.astype(np.longdouble)
    return pairs, wide[:, 0] + wide[:, 1] + wide[:, 2] * rng.choice([-1, 1], COUNT)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="the reference needs more digits")
@pytest.mark.parametrize("formula", OPERATORS)
def test_the_bound_holds(library, formula):
    rng = np.random.default_rng(0)
    (x, a), (y, b) = operands(rng), operands(rng)
    library[f"apply{list(OPERATORS).index(formula)}"](x.ctypes, y.ctypes)
    high, low, error = x.astype(np.longdouble).T
    with np.errstate(all="ignore"):
        expected = OPERATORS[formula](a, b).astype(np.longdouble)
        # The reference's own rounding, of its result and of its operands.
        moved = OPERATORS[formula](a * (1 + np.longdouble(2) ** -62), b) - expected
        rounding = 2.0**-61 * abs(expected) + 4 * abs(moved) * (formula[:3] not in ("ind", "flo"))
        claims = np.isfinite(high + low + error)
        holds = abs(high - expected + low) <= 1.001 * error + np.nan_to_num(rounding)
    assert claims.mean() > 0.4
    assert holds[claims].all()


@pytest.mark.parametrize(
    "term, value, is_rough",
    [
        ("log1p(abs(pred))", "s / n", True),
        ("-exp(pred) * abs(label)", "sqrt(-s / n)", True),
        ("log1p(abs(pred))", "1 - s / n", False),
        ("log1p(abs(pred))", "exp(s / n)", False),
        ("log1p(abs(pred))", "s / n > 1", False),
        ("log(abs(pred))", "s / n", False),
        ("exp(pred) * label", "s / n", False),
        ("square(exp(pred) - exp(label))", "s / n", False),
    ],
)
def test_a_logarithm_reaches_a_sum_only_if_nothing_cancels(tmp_path, term, value, is_rough):
    state = {"s": f"sum({term})", "n": "count()"}
    metric = compile_metric(tmp_path, state=state, value=value)
    assert bool(describe.plan(lower(metric)).rough) == is_rough
    assert ("kSampleFloats = kInPairs" in describe.render(lower(metric))) == is_rough


def test_a_shared_kernel_suits_its_most_delicate_user():
    loss, perplexity = metrics()["cross_entropy"], metrics()["perplexity"]
    kernel = lower(loss)
    alone, shared = describe.plan(kernel), describe.plan(kernel, [loss, perplexity])
    assert alone.rough and not shared.rough
    assert describe.namespace(kernel, alone) != describe.namespace(kernel, shared)
