"""The ndarray back end resolves shapes on its own, and has to agree with the native library."""

import math
import random

import numpy as np
import pytest

from mxmetrics.metrics import CLASSES
from mxmetrics.runtime.inputs import Inputs

RULES = ("layout", "accepts_indices", "accepts_two_columns", "needs_classes", "has_label")


def one_of_each_kind():
    kinds = {}
    for cls in CLASSES:
        if not cls.spec.params:
            facts = {**vars(cls.spec), "has_label": cls.spec.label is not None}
            kinds.setdefault(tuple(facts[rule] for rule in RULES), cls)
    return list(kinds.values())


def variant(rng, shape):
    """Often a shape that lines up with `shape`, and otherwise a near miss."""
    shape = list(shape)
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
        at, change = rng.randrange(len(shape) + 1), rng.randrange(4)
        if change == 0:
            shape[at : at + 2] = [math.prod(shape[at : at + 2])]
        elif change == 1:
            shape.insert(at, 1)
        elif change == 2:
            rng.shuffle(shape)
        else:
            del shape[at:]
    return shape


def random_case(rng, spec):
    samples = [rng.choice([1, 2, 2, 3, 3, 4, 6] * 4 + [0]) for _ in range(rng.randint(1, 3))]
    pred = variant(rng, samples)
    if rng.random() < (0.7 if spec.has_class_index else 0.2):
        pred.insert(rng.choice([len(pred), len(pred), 1, 0]), rng.randint(1, 4))
    weight = variant(rng, samples[: rng.randint(1, 3)]) if rng.random() < 0.3 else None
    arrays = (variant(rng, samples) if spec.label else None, pred, weight)
    inputs = Inputs(*(a if a is None else np.empty(a) for a in arrays), rng.choice([0, 0, 0, 1, 3]))
    options = {}
    if spec.layout != "values":
        options["axis"] = rng.choice([None, None, None, -1, 0, 1, 2])
        options["num_classes"] = rng.choice([None, None, None, 2, 3])
    return inputs, options


def outcome(cls, backend, inputs, options):
    try:
        with cls(backend=backend, **options)._scorer.settled() as tally:
            geometry, _ = tally.begin(inputs)
    except ValueError:
        return "refused"
    return geometry if geometry.samples else "empty"


@pytest.mark.parametrize("cls", one_of_each_kind(), ids=lambda cls: cls.spec.name)
def test_both_back_ends_line_batches_up_alike(cls):
    assert cls().backend == "fused", "the native library is not built"
    rng, accepted = random.Random(0), 0
    for _ in range(1500):
        inputs, options = random_case(rng, cls.spec)
        ours, native = (outcome(cls, name, inputs, options) for name in ("ndarray", "fused"))
        shapes = [getattr(array, "shape", None) for array in inputs.arrays]
        assert ours == native, (shapes, inputs.pad, options)
        accepted += not isinstance(ours, str)
    assert accepted > 100
