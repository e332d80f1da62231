"""MXNet if it imports, and what stands in for its base classes if it does not."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import re
import sys
import warnings
from types import CodeType
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import warn


def _why_not(error: Exception) -> str:
    if sys.version_info >= (3, 12):
        return (
            f"MXNet does not import on Python {sys.version_info[0]}.{sys.version_info[1]}: "
            "to score its arrays, use Python 3.11 or 3.10 with 'numpy<1.24'."
        )
    if _NUMPY_TOO_NEW:
        return (
            f"MXNet does not import with NumPy {np.__version__}: "
            "to score its arrays, run pip install 'numpy<1.24'."
        )
    said = f"MXNet is installed but does not import ({type(error).__name__}: {error})"
    if re.match(r"lib(cu|nccl|nv)\S+: cannot open", str(error)):
        is_driver = str(error).startswith("libcuda.so")
        said += ": install NVIDIA's driver" if is_driver else ": run metricgen link-cuda"
    return f"{said}."


def _import() -> tuple[Any, str]:
    """The module, or None and one sentence that says why."""
    if sys.modules.get("mxnet") is None and importlib.util.find_spec("mxnet") is None:
        return None, "MXNet is not installed: run pip install 'metricgen[cpu]'."
    try:
        if not _NUMPY_TOO_NEW:
            return importlib.import_module("mxnet"), ""
        with warnings.catch_warnings():
            # NumPy's notes on the aliases that it removed would bury the one that helps.
            warnings.simplefilter("ignore")
            return importlib.import_module("mxnet"), ""
    except Exception as error:
        warn(_why_not(error))
        return None, _why_not(error)


_NUMPY_TOO_NEW = tuple(map(int, np.__version__.split(".")[:2])) >= (1, 24)

mxnet, WHY_NO_MXNET = _import()
nd: Any = mxnet.nd if mxnet else None

NDArray = Any
Context = Any
NDARRAY_TYPES: Any = (nd.NDArray,) if mxnet else ()
#: The exact types that are never sparse. Looking one up is cheaper than `isinstance`.
DENSE_TYPES: frozenset[type] = frozenset((nd.NDArray, mxnet.np.ndarray) if mxnet else ())

if TYPE_CHECKING or mxnet is None:

    class EvalMetric:
        """Stands in for `mx.metric.EvalMetric`. Subclasses bring the whole protocol."""

    class CompositeEvalMetric(EvalMetric):
        """Stands in for `mx.metric.CompositeEvalMetric`."""

    class DataIter:
        """Stands in for `mx.io.DataIter`."""

else:
    DataIter = mxnet.io.DataIter
    EvalMetric = mxnet.metric.EvalMetric
    CompositeEvalMetric = mxnet.metric.CompositeEvalMetric

STOCK_GETS = {
    getattr(CompositeEvalMetric, name).__code__ for name in ("get", "get_global") if mxnet
}
SPEEDOMETER = {mxnet.callback.Speedometer.__call__.__code__} if mxnet else set()


def is_asked_by(functions: set[CodeType]) -> bool:
    """Whether one of these functions of MXNet's is among the callers. They have no hook to tell."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code not in functions:
        frame = frame.f_back
    return frame is not None


def context_named(name: str) -> Any:
    """The `mx.Context` that the core calls `name`, or the name where there is no MXNet."""
    kind, _, number = name.rstrip(")").partition("(")
    return name if mxnet is None else mxnet.Context(kind, int(number))
