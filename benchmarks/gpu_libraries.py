"""The array libraries that see a GPU."""

from __future__ import annotations

import importlib
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import mxmetrics

NAMES = ("cupy", "torch", "mxnet", "numpy")


class Library(NamedTuple):
    name: str
    gpus: int
    #: A NumPy array as the library's, on GPU 0. NumPy's own stay on the host until an update.
    upload: Callable[[Any], Any]
    copy: Callable[[Any, Any], object] | None = None
    synchronize: Callable[[], object] = tuple


def arguments(name: str) -> dict[str, Any]:
    """What a metric needs to score that library's arrays on the GPU."""
    return {"context": "gpu(0)"} if name == "numpy" else {}


def _open(name: str) -> Library:
    if name == "numpy":
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*CUDA kernel")
            metric = mxmetrics.create("mae", sync="eager", **arguments(name))
            metric.update(np.ones(1, np.float32), np.ones(1, np.float32))
        return Library(name, 1, np.array)
    module = importlib.import_module(name)
    if name == "cupy":
        runtime = module.cuda.runtime
        return Library(
            name,
            runtime.getDeviceCount(),
            module.asarray,
            lambda source, target: module.copyto(target, source),
            runtime.deviceSynchronize,
        )
    if name == "torch":
        return Library(
            name,
            module.cuda.device_count(),
            lambda values: module.from_numpy(np.array(values)).cuda(),
            lambda source, target: target.copy_(source),
            module.cuda.synchronize,
        )
    return Library(
        name,
        module.context.num_gpus(),
        lambda values: module.nd.array(values, module.gpu(), values.dtype),
        lambda source, target: source.copyto(target),
        module.nd.waitall,
    )


def attempt(name: str) -> Library | str:
    """The library, or why it is of no use."""
    try:
        library = _open(name)
        if not library.gpus:
            return f"{name} sees no GPU"
        # MXNet sees cards that it has no machine code for.
        library.upload(np.ones(1, np.float32)).sum()
        library.synchronize()
    except Exception as error:  # A missing driver or too new a NumPy raises anything.
        return f"{name} is not usable ({type(error).__name__}: {error})"
    return library


def find() -> tuple[list[Library], list[str]]:
    """Those that work, and why the others do not."""
    found = [attempt(name) for name in NAMES]
    return [x for x in found if isinstance(x, Library)], [x for x in found if isinstance(x, str)]
