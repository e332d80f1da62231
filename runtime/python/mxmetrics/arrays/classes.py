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
