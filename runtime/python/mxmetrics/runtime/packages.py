"""A generated package whose classes describe themselves, as the catalogue that it lacks."""

from __future__ import annotations

import ctypes
import math
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

from .. import _calls as calls
from .. import api
from ..core.library import packaged
from .tracing import formulas


class Domain(NamedTuple):
    text: str
    low: float = -math.inf
    high: float = math.inf
    low_open: bool = False
    whole: bool = False


class Param(NamedTuple):
    name: str
    type: str
    minimum: float = -math.inf
    maximum: float = math.inf
    choices: tuple[str, ...] = ()
    axes: tuple[str, ...] = ()


class Slot(NamedTuple):
    name: str
    kind: str
    axes: tuple[str, ...] = ()


class Plot(NamedTuple):
    kind: str
    x: str = ""
    y: str = ""
    x_label: str = ""
    y_label: str = ""
    diagonal: bool = False


class Spec(api.Spec):
    def __init__(self, library: Library, name: str, **facts: Any) -> None:
        super().__init__(library, name, ("label", "pred") if facts["label"] else ("pred",))
        self._facts = {"aliases": (), "params": (), "plot": None, **facts}


class Library(api.Library):
    def __init__(self, package: str, fingerprint: str, module: str) -> None:
        super().__init__(package, module)
        self.fingerprint = fingerprint

    @cached_property
    def _compiled(self) -> int | None:
        try:
            library = ctypes.CDLL(str(packaged(self.module, f"lib{self.package}.so")))
        except OSError:
            return None
        function = getattr(library, f"mxm_catalogue_{self.package}")
        function.restype = ctypes.c_void_p
        return int(function())

    @cached_property
    def catalogue(self) -> Any:
        classes = import_module(f"{self.module}.metrics").CLASSES
        metrics = {cls.spec.name: _entry(cls) for cls in classes}
        data = {"package": self.package, "fingerprint": self.fingerprint, "metrics": metrics}
        return calls.open_released(data, self._compiled)

    @cached_property
    def kernels(self) -> int | None:
        """The catalogue has them. Without a library, the base class warns."""
        return None if self._compiled else super().kernels


def _entry(cls: Any) -> dict[str, Any]:
    facts = cls.spec._facts
    picks = facts["layout"] != "rows" and not facts.get("reads_whole_rows")
    entry = {
        **{key: fact for key, fact in facts.items() if key not in ("label", "pred")},
        "name": cls.spec.name,
        "class_name": cls.__name__,
        "direction": cls.direction,
        "range": cls.range,
        "plot": facts["plot"] and facts["plot"]._asdict(),
        "inputs": {name: facts[name]._asdict() for name in cls.spec.inputs},
        "reads": None if facts["layout"] == "values" else "label" if picks else "rows",
        "params": {
            p.name: {**p._asdict(), "min": p.minimum, "max": p.maximum} for p in facts["params"]
        },
        "slots": {slot.name: slot._asdict() for slot in facts["slots"]},
    }
    return entry | formulas(cls, entry["params"], entry["slots"])
