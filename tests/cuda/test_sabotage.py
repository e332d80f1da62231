"""The checks on the emulator fail when a reduction or a barrier is broken on purpose."""

import re
from functools import partial

import pytest

from metricgen.targets.cuda import loops
from support import gpu_cases, gpus
from support.cuda_emulator.libraries import spoil, unused_gpus

RUNTIME = loops()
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
        "run<1, 2 * kDepth>(count - body,",
        "run<1, 2 * kDepth>(count - body + 1,",
    ),
    "a doubtful term is taken": ("return is_close & is_small;", "return is_small;"),
    "what floats left is forgotten": ("left != 0; left &=", "false; left &="),
    "places beyond the room are forgotten": ("most > room;) {", "most == room + 1;) {"),
    "a thread misses a barrier": ("if (lanes > kWarp) {", "if (lanes > kWarp && threadIdx.x) {"),
    **{barrier.partition("// ")[2]: (barrier, ";") for barrier in BARRIERS},
}


ROWS = partial(gpu_cases.check_rows, count=67, width=129)
VALUES = partial(gpu_cases.check_values, count=9001, offset=1)
BINS = partial(gpu_cases.check_bins, count=700, width=3)
SWEEPS = partial(gpu_cases.check_two_sweeps, count=9, width=1999)
TINY = partial(gpu_cases.check_values, count=99, scale=1e-25)
HUGE = partial(gpu_cases.check_values, count=99, scale=1e25)
PLACES = partial(gpu_cases.check_places, width=1100, top_k=10)
CROWD = partial(gpu_cases.check_places, width=12000, top_k=128)
TILES = partial(gpu_cases.check_places, width=4100, top_k=4100)
#: The check that finds a fault, where that is not ROWS.
FOUND_BY = {
    "moments lose their cross term": VALUES,
    "The first thread has written.": SWEEPS,
    "All have read.": SWEEPS,
    "a doubtful term is taken": TINY,
    "what floats left is forgotten": HUGE,
    "places beyond the room are forgotten": CROWD,
    "All know the bar.": PLACES,
    "All that pass are listed.": PLACES,
    "The places are filled.": PLACES,
    "The step is complete.": PLACES,
    "The whole row is counted.": TILES,
    "The tile has its ranks.": TILES,
    "The shared bins are empty.": BINS,
    "The shared bins are complete.": BINS,
}


@pytest.mark.filterwarnings("error:.*CUDA kernel", "ignore:.* is NaN")
@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_found(cupy, monkeypatch, name):
    (old, new), check = FAULTS[name], FOUND_BY.get(name, ROWS)
    assert RUNTIME.count(old) == 1
    check(cupy)
    spoil(monkeypatch, old, new)
    with pytest.raises((AssertionError, ValueError)):
        for _ in range(5):  # The emulator's order changes from launch to launch.
            check(cupy)


@pytest.mark.filterwarnings("error:.*CUDA kernel")
def test_ordinary_data_needs_no_float64_terms(monkeypatch):
    spoil(monkeypatch, *FAULTS["what floats left is forgotten"])
    with gpus.open_gpu("cupy", next(unused_gpus)) as gpu:
        VALUES(gpu)


@pytest.mark.filterwarnings("error:.*CUDA kernel")
def test_cards_with_fast_float64_need_no_pairs(monkeypatch):
    assert RUNTIME.count("kMostFloats = kInPairs") == 1
    spoil(monkeypatch, "kMostFloats = kInPairs", "kMostFloats = kExactly")
    with gpus.open_gpu("cupy", next(unused_gpus)) as gpu:
        VALUES(gpu)
