"""`mx.metric.stock`, against worked arithmetic and against MXNet's own R package."""

import shutil
from pathlib import Path

import pytest

from support import r

pytestmark = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")


def run(name, mxnet):
    path = Path(__file__).parent / name
    r.rscript(f'testthat::test_file("{path}", reporter = "check", stop_on_failure = TRUE)', mxnet)


def test_worked_arithmetic():
    run("worked.R", "standin")


def test_the_real_package():
    if not r.has_real_mxnet():
        pytest.skip("MXNet's own R package does not load; REAL_MXNET_R may name its library")
    run("differential.R", "real")
