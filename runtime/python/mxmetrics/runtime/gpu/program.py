"""The CUDA source for a list of metrics, and its launch's shape. R's gpu-program.R mirrors it."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import NamedTuple

from ..shapes import Form, Geometry
from ..spec import Spec

# These are also in runtime.cuh.
THREADS, MAX_BLOCKS = 256, 1024
SCORE_AND_COMMIT, SCORE, COMMIT_BINS = range(3)
#: The integer arguments of `mxm_update`, `phase` first.
INTEGERS = 10

ENTRY = b"mxm_update"
#: A fused multiply-add could move a value across the edge of a bin that the CPU keeps it in.
OPTIONS = ("--std=c++14", "--device-as-default-execution-space", "--fmad=false")
#: The type flag of an input that is not there.
ABSENT = -1

# Above this many cells, a second launch commits the bins.
_LARGE_STATE = 4096
# What a thread reads of a row before more threads share it.
_PER_THREAD = 16


class Kernel(NamedTuple):
    """A row of kernels.tsv, with its text."""

    name: str
    source: str
    whole_rows: bool
    bins: bool
    parts: int
    params: tuple[str, ...]


def read(module: str, name: str) -> str:
    return (resources.files(module) / "cuda" / name).read_text(encoding="utf-8")


@cache
def _kernels(module: str) -> dict[str, Kernel]:
    lines = read(module, "kernels.cuh").splitlines(keepends=True)
    return {
        row["metric"]: Kernel(
            row["kernel"],
            "".join(lines[int(row["first_line"]) - 1 : int(row["last_line"])]),
            row["whole_rows"] == "1",
            row["bins"] == "1",
            int(row["parts"]),
            () if row["params"] == "-" else tuple(row["params"].split(",")),
        )
        for row in csv.DictReader(read(module, "kernels.tsv").splitlines()[1:], delimiter="\t")
    }


def kernel_of(spec: Spec) -> Kernel:
    return _kernels(spec.library._module)[spec.name]


class Program(NamedTuple):
    """All that a build depends on. Shapes and parameters are arguments, so they need no new one."""

    kernels: tuple[Kernel, ...]
    #: The type flags of the labels, the predictions and the weights.
    types: tuple[int, ...]
    form: int

    @property
    def numbers(self) -> int:
        """For each kernel: this update's number, the previous one's, and the parameters."""
        return sum(2 + len(kernel.params) for kernel in self.kernels)

    def source(self) -> str:
        accumulators = [f"accumulator{i}" for i in range(len(self.kernels))]
        numbers = [f"number{i}" for i in range(self.numbers)]
        entry = read("mxmetrics", "entry.cu")
        for name, parts in {
            "accumulator_parameters": [f"double* {name}" for name in accumulators],
            "number_parameters": [f"double {name}" for name in numbers],
            "accumulators": accumulators,
            "numbers": numbers,
            "types_and_form": [str(int(number)) for number in (*self.types, self.form)],
            "kernels": [kernel.name for kernel in self.kernels],
        }.items():
            entry = entry.replace(f"@{name}@", ", ".join(parts))
        kernels = {kernel.name: kernel.source for kernel in self.kernels}
        return "".join([read("mxmetrics", "runtime.cuh"), *kernels.values(), entry])


class Shape(NamedTuple):
    blocks: int
    #: The threads that read one row, and those that share the steps of one sequence.
    lanes: int
    crew: int
    #: The blocks of a second launch that commits the bins; 0 if there is none.
    commit_blocks: int


def shape_of(batch: Geometry, kernels: Sequence[Kernel], sizes: Sequence[int]) -> Shape:
    """Depends on no card, so neither does the order in which sums are taken."""
    lanes, sequences = 1, batch.scored // batch.steps
    if batch.form == Form.ROWS and any(kernel.whole_rows for kernel in kernels):
        lanes = _team(batch.classes / _PER_THREAD)
        if batch.inner > 1:
            # Neighbouring samples lie side by side, so sharing a row pays only while they are few.
            lanes = min(lanes, _team(max(64 * THREADS / batch.scored, 32 / batch.inner)))
        elif lanes in (64, 128) and batch.scored >= MAX_BLOCKS:
            # Enough rows to fill the card with teams that need no barrier.
            lanes = 32
    crew = _team(lanes * batch.steps)
    has_rows = batch.form in (Form.ROWS, Form.INDICES)
    threads = sequences * crew if has_rows else batch.scored // 4
    binned = max(size * kernel.bins for kernel, size in zip(kernels, sizes, strict=True))
    return Shape(
        _blocks(threads), lanes, crew, _blocks(binned // 4) if binned > _LARGE_STATE else 0
    )


def _team(threads: float) -> int:
    """The least power of two that is enough, up to a block."""
    team = 1
    while team < min(threads, THREADS):
        team *= 2
    return team


def _blocks(threads: int) -> int:
    return min(max(-(-threads // THREADS), 1), MAX_BLOCKS)
