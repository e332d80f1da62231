"""Arrays that are not MXNet's, and interpreters that lack MXNet or the native library."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.metrics import mean_absolute_error

import mxmetrics
from mxmetrics import _calls
from mxmetrics.core.library import packaged

LABEL, PRED = [[0, 1], [1, 0]], [[0.5, 3], [-2, 8]]


class OnlyDLPack:
    """What JAX and others have in common."""

    def __init__(self, array, device=1):
        self.shape = array.shape
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = lambda: (device, 0)


def read_only(values):
    array = np.array(values)
    array.flags.writeable = False
    return array


KINDS = {
    "list": lambda x: x,
    "tuple": lambda x: tuple(map(tuple, x)),
    "float16": lambda x: np.array(x, "f2"),
    "big-endian": lambda x: np.array(x, ">f4"),
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "backwards": lambda x: np.array(x[::-1])[::-1],
    "unaligned": lambda x: np.frombuffer(b"." + np.array(x, "f8").tobytes(), offset=1),
    "scipy": scipy.sparse.csr_matrix,
    "dlpack": lambda x: OnlyDLPack(np.array(x)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_array(backend, kind):
    metric = mxmetrics.MAE(backend=backend)
    metric.update(KINDS[kind](LABEL), KINDS[kind](PRED))
    assert metric.get()[1] == mean_absolute_error(LABEL, PRED)


def test_unsigned_labels(backend):
    metric = mxmetrics.MAE(backend=backend)
    metric.update(np.array(LABEL, "u8"), PRED)
    assert metric.get()[1] == mean_absolute_error(LABEL, PRED)


def test_a_list_of_arrays_is_several_outputs(backend):
    metric = mxmetrics.MAE(backend=backend)
    preds = [np.array([1.0]), np.array([4.0, 100.0])]
    metric.update([[0], [0, 0]], preds, weights=[[2], [1, 0]])
    assert (metric.get()[1], metric.num_inst) == (2, 2)
    with pytest.raises(ValueError, match="a list of arrays counts as several outputs"):
        metric.update([0, 0], preds)


@pytest.mark.parametrize(
    ("pred", "message"),
    [
        (None, "missing"),
        (["1", "2"], "not text"),
        ([[1], [2, 3]], "rows of equal length"),
        (np.ones(2, complex), "real numbers"),
        (OnlyDLPack(np.ones(2, complex)), "convert them to float32"),
        (np.ma.masked_equal([1, 2], 2), "weights of 0"),
        (OnlyDLPack(np.ones(2), device=2), "not in host memory"),
    ],
)
def test_what_is_not_an_array_of_numbers(pred, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mxmetrics.MAE().update([1, 2], pred)


def test_a_library_from_another_spec_is_refused(monkeypatch):
    text = packaged("mxmetrics", "catalogue.json").read_text()
    stale = _calls.open_catalogue(text.replace('"fingerprint": "', '"fingerprint": "0'))
    monkeypatch.setattr(mxmetrics.MAE.spec.library, "catalogue", stale)
    with pytest.raises(ValueError, match="generated from another spec"):
        mxmetrics.MAE()


def test_without_mxnet(run_python):
    code = """
import sys; sys.modules["mxnet"] = None
import pickle, mxmetrics
metric = mxmetrics.create(["acc", "f1"])
metric.update([0, 1, 1], [[2, 1], [1, 2], [2, 1]], weights=[2, 1, 1])
print(pickle.loads(pickle.dumps(metric)).get()[1][0], metric.devices)
try:
    mxmetrics.Accuracy(backend="ndarray")
except RuntimeError as error:
    print(error)
"""
    done = run_python(code)
    assert done.stdout.startswith("0.75 ['cpu(0)']\nthe ndarray back end needs MXNet.")
    assert done.stderr == ""


def test_a_numpy_too_new_for_mxnet_gets_one_sentence(run_python):
    code = """
import numpy
numpy.__version__ = "1.26.4"
del numpy.__deprecated_attrs__["bool"]
import mxmetrics
metric = mxmetrics.MAE()
metric.update([1], [3])
print(metric.get()[1])
"""
    done = run_python(code)
    assert done.stdout == "2.0\n"
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith(" ")]
    assert "MXNet does not import with NumPy 1.26.4" in line and "numpy<1.24" in line


def test_mxnet_is_left_untouched(run_python):
    code = """
import mxnet as mx
before = dict(vars(mx.metric)), mx.registry.get_registry(mx.metric.EvalMetric)
import mxmetrics
metric = mxmetrics.create(["mae", "mse"])
metric.update([1], [3])
print(metric.get()[1])
assert before == (vars(mx.metric), mx.registry.get_registry(mx.metric.EvalMetric))
"""
    assert run_python(code).stdout == "[2.0, 4.0]\n"


def test_a_missing_native_library_is_named(run_python, tmp_path):
    code = """
import mxmetrics
try:
    mxmetrics.MAE()
except RuntimeError as error:
    print(error)
"""
    done = run_python(code, MXMETRICS_LIBRARY=str(tmp_path / "missing.so"))
    assert done.stdout.startswith("mxmetrics has no native library") and "missing.so" in done.stdout
