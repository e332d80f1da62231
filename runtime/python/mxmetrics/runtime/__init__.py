"""What release 52ff666 had under this name, for its pickles and the packages that it generated.

It only translates old things into new ones, and the rest of mxmetrics does not import it.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from ..api import (
    Args,
    BadBatchError,
    Batch,
    Composite,
    Context,
    Metric,
    NaNWarning,
    StateError,
    create,
    gather,
    load,
    nd,
    ops,
    register,
    set_num_threads,
    skip_padding,
)
from .packages import Domain, Library, Param, Plot, Slot, Spec
from .tracing import State

__all__ = [
    "Args",
    "BadBatchError",
    "Batch",
    "Composite",
    "Context",
    "Domain",
    "Library",
    "Metric",
    "NaNWarning",
    "Param",
    "Plot",
    "Slot",
    "Spec",
    "State",
    "StateError",
    "create",
    "gather",
    "load",
    "nd",
    "ops",
    "register",
    "set_num_threads",
    "skip_padding",
]

#: For each module that a pickle may name, the one that now has its classes and functions.
_MOVED = {
    **{old: f"..api.{old}" for old in ("iterators", "loading", "metric", "registry", "workers")},
    **{
        f"stock_{old}": f"..stock.{old}"
        for old in ("case", "composite", "metric", "registry", "source")
    },
    **dict.fromkeys(("composite", "mx", "settings"), ".pickles"),
    "errors": "..core.errors",
    "native": "..api",
    "ops": "..ndarray.ops",
}


class _Moved(ModuleType):
    """Imports its successor at first use, as some need MXNet."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # Tools ask every module for these.
            raise AttributeError(name)
        return getattr(import_module(_MOVED[self.__name__.rpartition(".")[2]], __name__), name)


for _old in _MOVED:
    sys.modules[f"{__name__}.{_old}"] = globals().setdefault(_old, _Moved(f"{__name__}.{_old}"))
