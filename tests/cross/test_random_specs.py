"""Random well-typed specs compile, and give what the test interpreter does on every back end.

RANDOM_SEEDS=100:200 tries those seeds instead, with optimised kernels. RANDOM_MXNET_R=real takes
MXNet's own R package in place of the stand-in.
"""

import importlib
import itertools
import json
import os
import shutil
import sys
from functools import cache
from pathlib import Path

import mxnet as mx
import numpy as np
import pytest

import mxmetrics
from metricgen import ir, output, pipeline
from metricgen.frontend.verify import violations
from metricgen.operators import SCHEDULED
from metricgen.verify import wire
from mxmetrics.api.building import compile_library
from support import gpus, interpreter, r
from support.random_specs import IGNORED, Case

CHOSEN = os.environ.get("RANDOM_SEEDS")
SEEDS = range(*map(int, (CHOSEN or "0:64").split(":")))
PACKAGE, BACKENDS, TRIALS = "drawn", ("fused", "ndarray"), range(4)
HOLDERS = np.asarray, np.asfortranarray, lambda x: mx.nd.array(x, dtype=x.dtype)
CASES = {seed: Case(seed) for seed in SEEDS}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp(PACKAGE)


@pytest.fixture(scope="module")
def catalogue(folder):
    metrics = {case.name: case.keys for case in CASES.values()}
    (folder / "drawn.yaml").write_text(json.dumps({"version": 1, "metrics": metrics}, indent=1))
    return pipeline.load([folder / "drawn.yaml"], PACKAGE)


@pytest.fixture(scope="module")
def metrics(catalogue):
    return dict(zip(SEEDS, catalogue.metrics, strict=True))


@pytest.fixture(scope="module")
def trial(metrics):
    """Arguments, batches, and what they must give."""

    @cache
    def made(seed, number):
        arguments, batches = CASES[seed].trial(metrics[seed], number)
        return arguments, batches, interpreter.outputs(metrics[seed], batches, arguments)

    return made


@pytest.fixture(scope="module")
def library(catalogue, folder):
    output.apply(output.plan(folder / "out", pipeline.render(catalogue)))
    library = folder / "out" / "python" / PACKAGE / f"lib{PACKAGE}.so"
    # Optimising hundreds of loops takes minutes.
    level, isa = "-O2" if CHOSEN else "-O0", mxmetrics._calls.about()["instruction_set"]
    compile_library(folder / "out" / "native", library, level, only_isa=isa)
    return library


@pytest.fixture(scope="module")
def in_python(library):
    sys.path.insert(0, str(library.parents[1]))
    try:
        return importlib.import_module(PACKAGE)
    finally:
        sys.path.pop(0)


@pytest.fixture(scope="module")
def in_r(library, folder, trial):
    """The result for each seed and back end. The package links to the kernels of Python's."""
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    source = folder / "out" / "R"
    changes = {
        Path("src/Makevars"): f"OBJECTS = glue_init.o\nPKG_LIBS = {library}\n".encode(),
        Path("DESCRIPTION"): (source / "DESCRIPTION").read_bytes() + b"ByteCompile: no\n",
    }
    installed = r.install(source, folder / "r" / "library", changes, [r.r_library()])
    keys = list(itertools.product(SEEDS, BACKENDS))
    trials = [
        {
            "metric": CASES[seed].name,
            "arguments": {**trial(seed, 3)[0], "backend": backend},
            "batches": [{name: x.T for name, x in batch.items()} for batch in trial(seed, 3)[1]],
        }
        for seed, backend in keys
    ]
    (folder / "trials").write_bytes(wire.encode(trials))
    scripts = Path(wire.__file__).with_name("driver.R"), Path(__file__).with_name("random_specs.R")
    words = (*scripts, PACKAGE, folder / "trials", folder / "results")
    code = "source({}); source({}); play_random_trials({}, {}, {})"
    code = code.format(*(json.dumps(str(word)) for word in words))
    r.rscript(code, os.environ.get("RANDOM_MXNET_R", "standin"), [installed])
    return dict(zip(keys, wire.decode((folder / "results").read_bytes()), strict=True))


def agree(seed, arguments, actual, expected, tolerance=1e-9):
    assert not isinstance(actual, str), actual
    assert list(actual) == list(expected)
    for name, value in expected.items():
        where = f"{name} with {arguments} of {json.dumps(CASES[seed].keys, indent=1)}"
        assert np.shape(np.atleast_1d(actual[name])) == np.atleast_1d(value).shape, where
        np.testing.assert_allclose(actual[name], value, rtol=tolerance, atol=1e-9, err_msg=where)


def promising(quality, seed, arguments, values):
    case = CASES[seed]
    expressions = case.other_values if arguments.get("other") else case.values
    return {name: value for name, value in values.items() if quality in expressions[name].has}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("seed", SEEDS)
def test_python(seed, backend, metrics, trial, in_python):
    make = getattr(in_python, metrics[seed].class_name)
    for number in TRIALS:
        arguments, batches, expected = trial(seed, number)
        metric = make(**arguments, backend=backend)
        for batch in batches:
            arrays = {name: HOLDERS[(seed + number) % 3](x) for name, x in batch.items()}
            part = make(**arguments, backend=backend) if number == seed % 4 else metric
            part.update(arrays.pop("label", None), arrays.pop("pred"), **arrays)
            if part is not metric:
                metric.merge(json.loads(json.dumps(part.state_dict())))
        agree(seed, arguments, metric.get()[1], expected)


@pytest.mark.filterwarnings("error:.*CUDA kernel")
@pytest.mark.parametrize("seed", SEEDS if gpus.IS_FULL or CHOSEN else SEEDS[:6])
def test_on_the_emulated_gpu(seed, metrics, trial, in_python):
    with gpus.open_gpu("cupy") as gpu:
        for number in TRIALS if gpus.IS_FULL else TRIALS[-1:]:
            arguments, batches, expected = trial(seed, number)
            metric = getattr(in_python, metrics[seed].class_name)(**arguments)
            before = gpu.launches()
            for batch in batches:
                arrays = {name: gpu.array(x) for name, x in batch.items()}
                metric.update(arrays.pop("label", None), arrays.pop("pred"), **arrays)
            assert gpu.launches() > before
            # Fused kernels work some terms out in float32.
            agree(seed, arguments, metric.get()[1], expected, 1e-6)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("seed", SEEDS)
def test_r(seed, backend, trial, in_r):
    arguments, _, expected = trial(seed, 3)
    agree(seed, arguments, in_r[seed, backend], expected)


# The interpreter reads the IR, so it would repeat the front end's mistakes. These two find them.


def test_a_weight_is_as_many_copies(metrics, trial):
    compared = 0
    for seed in SEEDS:
        arguments, batches, _ = trial(seed, 3)
        if "weights" not in batches[0]:
            continue
        weighted = [batch | {"weights": (batch["weights"] * 2).astype(int)} for batch in batches]
        copied = [
            {
                name: np.repeat(x, batch["weights"], 0)
                for name, x in batch.items()
                if name != "weights"
            }
            for batch in weighted
        ]
        one, other = (interpreter.outputs(metrics[seed], x, arguments) for x in (weighted, copied))
        one = promising("copies", seed, arguments, one)
        one = {name: value for name, value in one.items() if value.shape == other[name].shape}
        agree(seed, arguments, {name: other[name] for name in one}, one)
        compared += len(one)
    assert compared > 3 * len(SEEDS)


def test_what_goes_with_a_missing_label_is_not_read(metrics, trial):
    changed = 0
    for seed, metric in metrics.items():
        arguments, batches, expected = trial(seed, 2)
        if not metric.label:
            continue
        batches, axes = [dict(batch) for batch in batches], metric.label.axes
        for given in (x for x in metric.inputs[1:] if x.axes[: len(axes)] == axes):
            for batch in batches:
                missing = batch["label"] == IGNORED
                batch[given.name] = batch[given.name].copy()
                batch[given.name][missing] = 20 - batch[given.name][missing]
                changed += len(axes) > 1 and missing.any()
        actual = interpreter.outputs(metric, batches, arguments)
        agree(
            seed, arguments, *(promising("skips", seed, arguments, x) for x in (actual, expected))
        )
    assert changed


def test_the_ir_is_sound(catalogue):
    assert [rule for metric in catalogue.forms for rule in violations(metric)] == []


@pytest.mark.skipif(bool(CHOSEN), reason="these are not the suite's seeds")
def test_the_seeds_cover_the_language(catalogue, trial):
    forms = catalogue.forms
    in_slots = {node.op for form in forms for each in form.lowerings for node in each.batch_nodes}
    roots = [case.value for form in forms for each in form.outputs for case in each.cases]
    in_values = {node.op for node in ir.walk(roots)}
    leaves = {op for op in ir.Op if not op.declared.takes}
    value_only = {ir.Op.PREPEND, ir.Op.RUN_SUMS, ir.Op.RUN_KEYS}
    written = set(ir.Op) - SCHEDULED
    assert written - in_slots - in_values == {ir.Op.IGNORED, ir.Op.INCOMPLETE}
    assert written - leaves - in_slots == value_only
    slots = {(slot.kind, bool(slot.index)) for form in forms for slot in form.state}
    indexed = {(kind, True) for kind in ("sum", "max", "min", "moments")}
    assert slots == indexed | {(kind, False) for kind in ir.SlotKind.__args__}
    assert {form.layout for form in forms if not form.has_fast_loops} == set(ir.Layout)
    assert {form.layout for form in forms if form.has_fast_loops} == set(ir.Layout) - {"axes"}
    # NaN would agree with anything that is NaN for a wrong reason.
    values = [value for seed in SEEDS for value in trial(seed, 3)[2].values()]
    assert np.mean([np.isfinite(value).all() for value in values]) > 0.7
