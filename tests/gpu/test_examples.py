"""Each metric's worked example, on a GPU. It needs nothing but NumPy."""

import doctest

import numpy as np
import pytest

import mxmetrics
from mxmetrics.metrics import CLASSES
from support import gpus

DOCUMENTED = [kind for kind in CLASSES if ">>>" in (kind.__doc__ or "")]
# By default, test_references.py has the covering kernels.
TESTED = DOCUMENTED if gpus.IS_FULL else [mxmetrics.Accuracy, mxmetrics.MSE, mxmetrics.MASE]

pytestmark = pytest.mark.filterwarnings("error:.*CUDA kernel")


def test_the_catalogue_has_examples():
    assert {mxmetrics.Accuracy, mxmetrics.MSE} < set(DOCUMENTED)


@pytest.mark.parametrize("kind", TESTED, ids=lambda kind: kind.spec.name)
def test_worked_example(kind, any_gpu):
    made = []

    class OnGpu(kind):
        def update(self, *arrays, **further):
            made.append(self)
            there = {name: any_gpu.array(array, np.float64) for name, array in further.items()}
            super().update(*(any_gpu.array(array, np.float64) for array in arrays), **there)

    example = doctest.DocTestParser().get_doctest(kind.__doc__, {kind.__name__: OnGpu}, "", "", 0)
    assert doctest.DocTestRunner().run(example).failed == 0
    assert [str(device) for device in made[0].devices] == ["gpu(0)"]
