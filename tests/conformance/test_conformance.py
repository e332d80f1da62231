"""Holds every language and back end to cases/*.yaml and operators.yaml. See README.md."""

import itertools
import os
import re
import shutil
from functools import cache
from unittest import mock

import numpy as np
import pytest
from ruamel.yaml import YAML

from conformance import engines, operators
from conformance.engines import Engine
from metricgen import ir, pipeline
from metricgen.operators import SCHEDULED, Op
from support import gpus, r

LANGUAGES, BACKENDS = ("python", "r"), ("fused", "ndarray")
ENGINES = [Engine(*each) for each in itertools.product(LANGUAGES, BACKENDS, ("host", "mxnet"))]
# NDArrays would round the edge values to float32.
OPERATOR_ENGINES = [each for each in ENGINES if each.holder == "host"]
OPERATOR_ENGINES += [Engine(isa, "fused") for isa in ("portable", "avx2")]
ON_HOST, ON_GPU = Engine("python", "fused"), Engine("python", "fused", "gpu")
OPERATOR_ENGINES += [ON_GPU]
#: Each kernel takes a second to build, so the other files are left to TEST_ALL_KERNELS=1.
ALWAYS_ON_GPU = ("groups",)

#: Each kind of refusal, with the class of R's condition.
KINDS = {
    "refused": "error",
    "wrong_type": "error",
    "bad_batch": "mxmetrics_bad_batch",
    "bad_state": "mxmetrics_state_error",
    "bad_file": "mxmetrics_state_error",
}
KEYS = {*engines.VERBS, *KINDS, "with", "holding", "times", "gives", "warns", "in_r"}


def read_cases():
    """The steps of each case, by its name and an engine that it is for."""
    cases = {}
    for path in sorted((engines.HERE / "cases").glob("*.yaml")):
        for title, steps in YAML(typ="safe").load(path).items():
            only = set(steps.pop(0)["only"] if "only" in steps[0] else ())
            chosen = [engine for engine in ENGINES if only <= set(engine)]
            if ON_HOST in chosen and (gpus.IS_FULL or path.stem in ALWAYS_ON_GPU):
                chosen.append(ON_GPU)
            assert chosen and all(step.keys() <= KEYS for step in steps), f"{title} has a typo"
            steps = [step for step in steps for _ in range(step.get("times", 1))]
            cases |= {(f"{path.stem}: {title}", engine): steps for engine in chosen}
    return cases


CASES = read_cases()


@pytest.fixture(scope="module")
def folder():
    """The same one for each run, so that ccache knows the kernels."""
    folder = r.BUILD.with_name("conformance")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    engines.build({place.name: place.metric() for place in operators.PLACES}, folder)
    return folder


@pytest.fixture(scope="module")
def outcome(folder):
    """What the steps of a case did. Each process plays all of its cases when it is first needed."""
    cases = dict(CASES)
    for place, engine in itertools.product(operators.PLACES, OPERATOR_ENGINES):
        cases |= {((place.name, i), engine): steps for i, steps in enumerate(place.cases())}

    @cache
    def played(process):
        keys = [key for key in cases if key[1].process == process]
        try:
            # More threads would only spin between these small operators.
            with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
                done = engines.play(process, [(key[1], cases[key]) for key in keys], folder)
        except Exception as error:  # Kept, or every test would play them again.
            return error
        return dict(zip(keys, done, strict=True))

    def find(name, engine):
        if engine.process == "r" and not shutil.which("Rscript"):
            pytest.skip("R is not installed")
        if isinstance(done := played(engine.process), Exception):
            pytest.fail(str(done), pytrace=False)
        return done[name, engine]

    return find


def in_r(text):
    """R reverses shapes, counts rows from 1, and has its own words for a few things."""

    def reverse(found):
        return f"shape ({', '.join(re.findall('[0-9]+', found[1])[::-1])})"

    text = re.sub(r"shape \((.*?)\)", reverse, text)
    text = re.sub(r"in row (\d+)", lambda found: f"in row {int(found[1]) + 1}", text)
    words = {"None": "NULL", "True": "TRUE", "False": "FALSE", "metricgen list": "mx.metric.list()"}
    return re.sub(rf"\b({'|'.join(words)})\b", lambda found: words[found[1]], text)


def check(step, done, is_r):
    def text(key):
        return step.get("in_r", in_r(step[key])) if is_r else step[key]

    refusals = [(KINDS[kind] if is_r else kind, text(kind)) for kind in KINDS if kind in step]
    assert ([(done["kind"], done["text"])] if "kind" in done else []) == refusals, step
    # Which update first knows of a bad batch depends on the back end. test_advice.py covers that.
    warnings = [each for each in done["warnings"] if not each.endswith("raises this as an error.")]
    assert warnings == ([text("warns")] if "warns" in step else []), step
    if "gives" not in step:
        return
    if "get" in step:
        names, values = done["gave"]
        assert names == list(step["gives"]), step
        for value, expected in zip(values, step["gives"].values(), strict=True):
            if not isinstance(expected, dict):
                value, expected = {"": value}, {"": expected}
            assert list(value) == list(expected), step
            for name, cells in expected.items():
                cells = np.array(cells, float, ndmin=1)
                np.testing.assert_array_equal(np.atleast_1d(value[name]), cells, name)
    else:
        assert done["gave"] == step["gives"], step


@pytest.mark.parametrize(("name", "engine"), CASES, ids=str)
def test_case(name, engine, outcome):
    for step, done in zip(CASES[name, engine], outcome(name, engine), strict=True):
        check(step, done, engine.process == "r")


@pytest.mark.parametrize("engine", OPERATOR_ENGINES, ids=str)
@pytest.mark.parametrize("place", operators.PLACES, ids=lambda place: place.name)
def test_operators_at_their_edge_values(place, engine, outcome):
    values = []
    for i, steps in enumerate(place.cases()):
        for step, done in zip(steps, outcome((place.name, i), engine), strict=True):
            check(step, done, engine.process == "r")
            if "update" in step and engine.holder == "gpu":
                assert done["gave"] > 0, "a kernel was launched"
        values.append(done["gave"][1][0])
    found = {name: operators.mistakes(place, name, values) for name in place.operators}
    report = [f"{name}: {each}" for name in found for each in found[name][:12]]
    assert not report, "\n".join(report)


def test_every_operator_has_a_case_that_uses_it(folder):
    assert set(operators.ENTRIES) == {op.value for op in set(Op) - SCHEDULED if op.declared.takes}
    assert set(operators.ENTRIES) == {name for each in operators.PLACES for name in each.operators}
    metrics = pipeline.load([folder / "operators.yaml"], engines.PACKAGE).metrics
    for place in operators.PLACES:
        (metric,) = (each for each in metrics if each.name == place.name)
        assert metric.has_fast_loops == place.has_kernel, place.name
        if place.in_slots:
            roots = {slot.name: slot.nodes for slot in metric.state}
        else:
            roots = {out.name: [case.value for case in out.cases] for out in metric.outputs}
        for name in place.operators:
            assert Op(name) in {node.op for node in ir.walk(roots[f"of_{name}"])}, place.name
