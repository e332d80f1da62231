"""What a small update costs the host with arrays on a GPU, beside the same with NumPy's.

    python -m benchmarks.overhead

It needs no GPU: the driver does nothing, so the time is Python's and the core's. PyTorch's tensors
are real ones that claim to be on a GPU, and CuPy's arrays are stand-ins.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

import mxmetrics
from benchmarks.timing import Contender, Effort, microseconds, paired_ratio, race, timed
from benchmarks.worker import from_tests
from mxmetrics.core.mx import mxnet

TARGET = 3
SAMPLES, CLASSES = 16, 10
#: The metrics, and whether they are given weights.
CASES: dict[str, tuple[str | list[str], bool]] = {
    "accuracy": ("accuracy", False),
    "accuracy, weighted": ("accuracy", True),
    "composite of 3": (["accuracy", "top_k_accuracy", "cross_entropy"], False),
    "composite of 3, weighted": (["accuracy", "top_k_accuracy", "cross_entropy"], True),
}

Upload = Callable[[Any], Any]


def _idle_driver(emulated: Any, folder: str) -> ctypes.c_int:
    """Puts it in the driver's place, and returns its switch."""
    os.environ.update(emulated.environment())
    library, source = Path(folder, "idle.so"), Path(__file__).with_name("idle_driver.c")
    linked = ["-Wl,--no-as-needed", os.environ["MXMETRICS_CUDA_DRIVER"], "-ldl"]
    flags = ["-O2", "-D_GNU_SOURCE", "-shared", "-fPIC"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library, *linked], check=True)
    os.environ["MXMETRICS_CUDA_DRIVER"] = str(library)
    return ctypes.c_int.in_dll(ctypes.CDLL(str(library)), "idle")


def _cupy() -> Upload:
    """With no Python behind its attributes, as CuPy's are compiled."""

    class Array:
        def __init__(self, values: Any) -> None:
            self.shape, self.dtype, self.flags = values.shape, values.dtype, values.flags
            self.data, self.device = SimpleNamespace(ptr=values.ctypes.data), SimpleNamespace(id=0)

    cuda = SimpleNamespace(
        runtime=SimpleNamespace(is_hip=False), get_current_stream={0: SimpleNamespace(ptr=0)}.get
    )
    sys.modules["cupy"] = ModuleType("cupy")
    vars(sys.modules["cupy"]).update(ndarray=Array, cuda=cuda)
    return Array


def _torch() -> Upload:
    torch = importlib.import_module("torch")
    # Compiled functions that return 0, for the GPU's number and for its stream.
    torch._C._cuda_getCurrentRawStream = int
    claims = {"is_cuda": True, "get_device": int}
    claims["__torch_function__"] = torch._C._disabled_torch_function_impl
    kind = type("OnGpu", (torch.Tensor,), claims)
    return lambda values: torch.from_numpy(values).as_subclass(kind)


def _contender(names: str | list[str], arrays: list[Any]) -> Contender:
    metric = mxmetrics.create(names)
    metric.update(*arrays)

    def work(count: int) -> float:
        for _ in range(count):
            metric.update(*arrays)
        return 0

    return Contender(timed(work))


def main() -> int:
    warnings.simplefilter("error", RuntimeWarning)  # such as that of a fall back to the CPU
    emulated = from_tests("support.cuda_emulator.libraries")
    with tempfile.TemporaryDirectory() as folder:
        idle = _idle_driver(emulated, folder)
    uploads = {"cupy": _cupy()} | ({"torch": _torch()} if importlib.util.find_spec("torch") else {})

    random = np.random.default_rng(0)
    label = random.integers(CLASSES, size=SAMPLES)
    pred = random.dirichlet(np.ones(CLASSES), SAMPLES).astype(np.float32)
    weights = random.random(SAMPLES, np.float32)
    for array in (label, pred, weights):
        emulated.allocation(array.ctypes.data, array.nbytes)

    print(f"Microseconds for an update of {SAMPLES} x {CLASSES}, and the ratio to NumPy's")
    worst = 0.0
    for title, (names, is_weighted) in CASES.items():
        arrays = [label, pred, weights][: 2 + is_weighted]
        idle.value = 0
        contenders = {"numpy": _contender(names, arrays)}
        contenders |= {name: _contender(names, [*map(to, arrays)]) for name, to in uploads.items()}
        if mxnet is not None:
            contenders["mx.nd"] = _contender(names, [*map(mxnet.nd.array, arrays)])
        idle.value = 1
        times = race(contenders, Effort(rounds=25, seconds=0.01))
        best = microseconds(times)
        ratios = {name: paired_ratio(times[name], times["numpy"]) for name in uploads}
        on_cpu = (f"{name} {best[name]:5.1f}" for name in best if name not in ratios)
        on_gpu = (f"{name} {best[name]:5.1f} ({ratio:.1f}x)" for name, ratio in ratios.items())
        print(f"{title:24}", *on_cpu, *on_gpu, sep="   ")
        worst = max(worst, *ratios.values())
    print(f"The worst is {worst:.1f}x, and the target at most {TARGET}x.")
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
