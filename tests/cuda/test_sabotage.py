"""The checks on the emulator fail when a reduction or a barrier is broken on purpose."""

import re

import pytest

from mxmetrics.runtime.gpu import dispatch, program, trial
from support import gpu_cases, gpus

RUNTIME = program.read("mxmetrics", "runtime.cuh")
# One barrier only orders memory fences, which the emulator has no need of.
BARRIERS = re.findall(r"(?<!__threadfence\(\);\n  )__syncthreads\(\);.*", RUNTIME)

FAULTS = {
    "a warp skips a step": ("distance < kWarp;", "distance < kWarp / 2;"),
    "a block forgets a warp": ("int i = 1; i < lanes / kWarp", "int i = 2; i < lanes / kWarp"),
    "the grid forgets a block": ("x = combine(x, parts[block]);", "if (block) x += parts[block];"),
    "ties go to the highest index": ("position < other_position", "position > other_position"),
    "moments lose their cross term": ("cross = a.weight * share", "cross = 0"),
    "the first block commits": ("gridDim.x - 1) == gridDim.x - 1", "gridDim.x - 1) == 0"),
    "a pack is read unaligned": ("head = Pack<Pred, kWidth>::gap(preds)", "head = 0"),
    "a row is read past its end": (
        "run<1, kDepth>(count - body,",
        "run<1, kDepth>(count - body + 1,",
    ),
    "a thread misses a barrier": ("if (lanes > kWarp) {", "if (lanes > kWarp && threadIdx.x) {"),
    **{barrier.partition("// ")[2]: (barrier, ";") for barrier in BARRIERS},
}


def run_checks(gpu):
    for _ in range(3):  # The emulator's order changes from launch to launch.
        gpu_cases.check_rows(gpu, 67, 129)
        gpu_cases.check_values(gpu, 9001, 1)
        gpu_cases.check_bins(gpu, 700, 3)
        gpu_cases.check_two_sweeps(gpu, 9, 1999)


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(dispatch, "_functions", {})
    monkeypatch.setattr(trial, "check", lambda *_: None)
    return gpus.open_gpu("cupy", monkeypatch)


@pytest.mark.filterwarnings("error:.*CUDA kernel", "ignore:.* is NaN")
@pytest.mark.parametrize("old, new", FAULTS.values(), ids=FAULTS.keys())
def test_fault_is_found(gpu, monkeypatch, old, new):
    assert RUNTIME.count(old) == 1
    source = program.Program.source
    monkeypatch.setattr(program.Program, "source", lambda self: source(self).replace(old, new))
    with pytest.raises((AssertionError, RuntimeError, ValueError)):
        run_checks(gpu)


def test_the_same_checks_pass_without_one(gpu):
    run_checks(gpu)
