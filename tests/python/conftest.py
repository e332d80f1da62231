import importlib
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import mxmetrics
from metricgen import pipeline
from metricgen.targets import python


@pytest.fixture(params=["fused", "ndarray"])
def backend(request):
    in_use = mxmetrics.Accuracy(backend=request.param).backend
    assert in_use == request.param, "the native library is not built"
    return request.param


@pytest.fixture
def data():
    """Labels and probabilities for 22 samples of 3 classes."""
    rng = np.random.default_rng(0)
    return rng.integers(3, size=22).astype("f4"), rng.dirichlet(np.ones(3), 22).astype("f4")


@pytest.fixture(scope="session")
def extra(tmp_path_factory):
    """A user's package without its native library, so on the ndarray back end."""
    folder = tmp_path_factory.mktemp("extra")
    catalogue = pipeline.load([Path(__file__).parent / "fixtures/extra.yaml"], "extrametrics")
    for name, text in python.emit(catalogue).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder / "python")
        package = importlib.import_module("extrametrics")
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        assert [package.PairTable().backend, package.BatchMean().backend] == ["ndarray"] * 2
    assert ["has no native library" in str(warning.message) for warning in said] == [True]
    return package


@pytest.fixture(scope="session")
def shaped(tmp_path_factory):
    """A user's metrics with further inputs, axes of their own and a variant."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MXMETRICS_CACHE", str(tmp_path_factory.mktemp("shaped")))
        return mxmetrics.load(Path(__file__).parent / "fixtures/inputs.yaml")


@pytest.fixture
def run_python():
    """Runs code in a new interpreter, which must succeed, and returns the finished process."""

    def run(code, **environment):
        command = [sys.executable, "-c", code]
        env = {**os.environ, **environment}
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done

    return run
