"""Fixtures for holding both languages and both back ends to the same expectations."""

import os
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support.cross")


#: A worker takes a file at a time, so these go first and both workers finish together.
LONGEST = (
    "tests/native/test_sweep.py",
    "tests/cross/test_catalogue.py",
    "tests/install/test_installs.py",
    "tests/r/test_package.py",
    "tests/conformance/test_conformance.py",
    "tests/cross/test_random_specs.py",
    "tests/workers/test_kvstore.py",
)


def pytest_configure():
    paths = [str(Path(__file__).parent / "support" / "startup"), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))


def pytest_collection_modifyitems(items):
    ranks = {name: rank for rank, name in enumerate(LONGEST)}
    items.sort(key=lambda item: ranks.get(item.nodeid.partition("::")[0], len(ranks)))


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
