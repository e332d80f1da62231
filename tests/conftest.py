"""Fixtures for holding both languages and both back ends to the same expectations."""

import shutil

import pytest

pytest.register_assert_rewrite("support.cross")


def pytest_collection_modifyitems(items):
    # It takes longest, and needs no R package, so it runs while the other worker builds that.
    items.sort(key=lambda item: item.path.name != "test_sweep.py")


@pytest.fixture(scope="session")
def r_session():
    """Runs R code in this process, with mxmetrics and MXNet attached."""
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    pytest.importorskip("rpy2", reason="rpy2 is not installed")
    from support.r import embedded_r

    return embedded_r()


@pytest.fixture(scope="session")
def engines(r_session):
    """Python and R, each on the fused and on the ndarray back end."""
    from metricgen.verify.engines import PythonEngine, REngine

    return [
        PythonEngine("fused"),
        REngine("fused", r_session),
        PythonEngine("ndarray"),
        REngine("ndarray", r_session),
    ]


@pytest.fixture(scope="session")
def fused_engines(engines):
    return [engine for engine in engines if engine.backend == "fused"]


@pytest.fixture(scope="session")
def python_engines():
    """The fused and the ndarray back end, without the cost of starting R."""
    from metricgen.verify.engines import PythonEngine

    return [PythonEngine("fused"), PythonEngine("ndarray")]
