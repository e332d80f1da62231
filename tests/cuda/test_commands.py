"""`make test-gpu` and `make bench-gpu`, as far as they can run without a GPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import cells, gpu, gpu_libraries
from benchmarks.timing import Effort

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("target", ["test-gpu", "bench-gpu"])
def test_fails_without_a_gpu_and_says_why(target):
    done = subprocess.run(
        ["make", "--old-file=library", target, f"PYTHON={sys.executable}", "ARGS="],
        cwd=ROOT,
        env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    said = done.stdout + done.stderr
    assert done.returncode and "here is no GPU" in said and "mxnet sees no GPU" in said


@pytest.mark.parametrize("metric", ["accuracy", "mse"])
def test_the_benchmark_checks_and_times_a_cell(cupy, metric):
    library = gpu_libraries.Library("cupy", 1, cupy.upload, lambda source, _: source.get(), tuple)
    row = gpu.measure(cells.Cell(metric, 16, 128), [library], None, Effort(1, 0))
    assert list(row["us"]) == ["cupy"] and gpu.bandwidth(library, 1024, Effort(1, 0)) > 0


def test_the_benchmarks_summary():
    rows = [
        {"metric": "accuracy", "shape": cells.WIDEST, "bytes": 8e8, "us": {"torch": 1000}},
        {"metric": "mse", "shape": [16, 128], "us": {"torch": 10, "torchmetrics": 20}},
        {"metric": "mae", "shape": [16, 128], "us": {"torch": 10, "torchmetrics": 80}},
    ]
    assert list(gpu.summary(rows, 1e12)) == [
        "against torchmetrics (all): 4.0x; least 2.0x",
        "against torchmetrics (accuracy, top_k_accuracy, cross_entropy, mse): 2.0x; least 2.0x",
        "a copy on the device moves 1000 GB/s",
        "accuracy at 1024x80000 on torch reads at 80% of that",
    ]
