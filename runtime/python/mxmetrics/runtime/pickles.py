"""The classes that a pickled metric names and that have no successor."""

from __future__ import annotations

from collections import UserDict
from typing import Any, NamedTuple

from ..api import Composite

__all__ = ["Composite", "Device", "Settings", "_Plan"]


class Device(NamedTuple):
    #: As MXNet numbers them.
    type: int
    id: int

    def __str__(self) -> str:
        return f"{'gpu' if self.type == 2 else 'cpu'}({self.id})"


class Settings(UserDict[str, Any]):
    """Unpickles as the map of arguments that a metric now keeps in its place."""

    def __setstate__(self, fields: dict[str, Any]) -> None:
        self.data = {
            **fields["params"],
            **{key: fields[key] for key in ("axis", "num_classes", "ignore_label")},
            "context": str(fields["compute"]),
            "sync": fields["sync"] or "lazy",
        }


class _Plan(NamedTuple):
    """A composite was pickled with an empty one, which nothing reads."""

    members: list[Any]
    push: None
