"""A generated package and its metrics, as the core knows them. All is loaded at first use."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .. import _calls as calls
from .errors import warn
from .library import CORE, core, packaged
from .mx import mxnet


class Library:
    """The catalogue and the kernels of a package, which is imported as `module`."""

    def __init__(self, package: str, module: str) -> None:
        self.package = package
        self.module = module

    @cached_property
    def catalogue(self) -> Any:
        """Its `mxm_catalogue`."""
        return calls.open_catalogue(packaged(self.module, "catalogue.json").read_text("utf-8"))

    @cached_property
    def kernels(self) -> int | None:
        """The address of its `mxm_kernels`; None, with a warning, if it has none that load."""
        try:
            path = packaged(self.module, f"lib{self.package}.so")
            library = core() if self.package == CORE else ctypes.CDLL(str(path))
        except OSError as error:
            if mxnet is not None:
                warn(
                    f"{self.package} has no native library ({error}), so its metrics use the "
                    "slower ndarray back end; install it with pip to build one"
                )
            return None
        function = getattr(library, f"mxm_kernels_{self.package}")
        function.restype = ctypes.c_void_p
        return int(function())


@dataclass(frozen=True)
class Spec:
    """A metric of a package. The keys of its entry in catalogue.json are attributes too."""

    library: Library
    name: str
    #: The names of its inputs, which are needed before the core is loaded.
    inputs: tuple[str, ...]

    @property
    def has_label(self) -> bool:
        return "label" in self.inputs

    @property
    def further(self) -> tuple[str, ...]:
        """The inputs that are keywords of `update`."""
        return tuple(name for name in self.inputs if name not in ("label", "pred"))

    def kind_of(self, name: str) -> str:
        """That of one of its inputs."""
        return str(self._entry["inputs"][name]["kind"])

    @cached_property
    def _entry(self) -> Any:
        return calls.describe(self.library.catalogue, self.name)

    def selection(self, arguments: Mapping[str, Any]) -> dict[str, str]:
        """Those of the arguments that select a variant, each with its flag."""
        return {
            name: f"{name}={arguments[name]}" if "choices" in kind else name
            for name, kind in self.params.items()
            if "selects" in kind and arguments[name] != kind.get("choices", [False])[0]
        }

    def form(self, arguments: Mapping[str, Any]) -> Any:
        """The entry of the variant that these arguments select, or its own."""
        flags = self.selection(arguments).values()
        return self._entry.get("variants", {}).get(" ".join(flags), self._entry)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._entry:
            raise AttributeError(key)
        return self._entry[key]
