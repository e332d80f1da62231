"""Labels that are text, as their positions among the argument `classes`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import repeat
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The core's position for an ignore_label that is none of the classes.
_NO_CLASS = -1


class NotNumbersError(TypeError):
    """An input holds text, or other objects."""


def listed(classes: Any) -> Any:
    """The argument as a list, so that an array of digits stays text."""
    return np.asarray(classes).tolist() if hasattr(classes, "__array__") else classes


def spelled_numbers(values: Sequence[Any]) -> list[float] | None:
    """The numbers that these all are or spell, or None."""
    flags = {"false": 0, "true": 1}
    try:
        numbers = [float(flags.get(str(value).lower(), value)) for value in values]
    except (TypeError, ValueError):
        return None
    return numbers if all(map(math.isfinite, numbers)) else None


def places(names: Sequence[str], classes: Sequence[Any]) -> list[int | None]:
    """Where each class is among `names`. Numbers match however they are spelled."""
    keys: tuple[Any, Any] = spelled_numbers(names), spelled_numbers(classes)
    if not all(keys) or len(set(keys[1])) < len(classes):
        keys = names, [f"{x:.15g}" if isinstance(x, float) else str(x) for x in classes]
    found = {name: place for place, name in enumerate(keys[0])}
    return [found.get(each) for each in keys[1]]


def axis_names(argument: Any) -> list[list[str]]:
    """Of a pandas or polars argument, without pandas' default ones."""
    axes = getattr(argument, "axes", [getattr(argument, "columns", ())])
    return [[*map(str, x)] for x in axes if len(x) and getattr(x, "start", None) != 0]


def check_order(names: Sequence[str], classes: Sequence[Any]) -> None:
    """An argument goes by position, so the names of the classes in another order are a mistake."""
    at = places(names, classes)
    if len(at) == len(names) and None not in at and at != list(range(len(at))):
        raise ValueError(
            "an argument and the classes have the same names in different orders, "
            f"{names!r:.200} and {list(classes)!r:.200}; put them in one order"
        )


def has_text(given: Any) -> bool:
    return any(isinstance(cell, str | bytes) for cell in np.asarray(given, object).flat)


class Classes:
    """What one metric makes of text.

    Args:
        values: Its classes, or None if it was given none.
        ignored: Its `ignore_label`.
        of_logits: Whether its predictions are logits, which the position of a class is not.
    """

    def __init__(self, values: Sequence[Any] | None, ignored: object, of_logits: bool) -> None:
        self.values = values
        self.of_logits = of_logits
        #: Equal for metrics that read text alike.
        self.key = repr((values, ignored))
        positions = {ignored: _NO_CLASS} | {value: k for k, value in enumerate(values or ())}
        self._positions: dict[object, float] = {
            spelled: k
            for value, k in positions.items()
            if isinstance(value, str)
            for spelled in (value, value.encode())
        }

    def hide_in(self, given: Any) -> bool:
        """Whether a list has text that NumPy could take for numbers, as in [nan, "1"]."""
        return bool(self._positions) and isinstance(given, list | tuple) and has_text(given)

    def positions(self, given: Any, role: str) -> NDArray[np.float64]:
        """Text that is no class gives infinity, and a missing value NaN."""
        if not self._positions:
            fix = "pass their values as classes=[...]"
            if self.values is not None:
                fix = "classes has numbers, so convert one to the other"
            raise TypeError(f"the {role} must be real numbers, not text or objects; {fix}")
        cells = np.asarray(given, object)
        try:
            found = np.fromiter(map(self._positions.get, cells.flat, repeat(math.inf)), float)
        except TypeError as error:
            raise ValueError(f"the {role} are not in rows of equal length: {error}") from None
        for at in np.flatnonzero(np.isinf(found)):
            if not isinstance(cell := cells.flat[at], str | bytes):
                found[at] = cell if isinstance(cell, Real) else math.nan
        return found.reshape(cells.shape)

    def refuse_strays(self, given: Any, role: str, strays: NDArray[np.bool_]) -> None:
        """The core would refuse them too, but it cannot show their text."""
        for row in np.flatnonzero(strays)[:1]:
            stray = np.asarray(given, object).flat[row]
            known = ", ".join(f"{value!r:.60}" for value in (self.values or ())[:6])
            more = ", ..." * (len(self.values or ()) > 6)
            raise ValueError(
                f"the {role} have {stray!r:.60} in row {row}, "
                f"which is not among the classes [{known}{more}]"
            )
