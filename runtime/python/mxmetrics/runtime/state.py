"""A metric's `state_dict`: making one, and checking one before it is taken in."""

from __future__ import annotations

import numbers
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from .errors import StateError
from .layout import NANS, SAMPLES
from .scorer import Scorer
from .spec import Vector
from .statefile import FORMAT, decode
from .tally import Window

__all__ = ["FORMAT", "Restore", "describe", "field", "header", "prepare"]

Restore = Callable[[], None]
T = TypeVar("T")

_WINDOWS = {"local": Window.LOCAL, "earlier": Window.EARLIER}


def describe(scorer: Scorer) -> dict[str, Any]:
    with scorer.settled() as tally:
        return {
            "format": FORMAT,
            "metric": scorer.spec.name,
            "formula": scorer.spec.formula,
            "arguments": scorer.settings.arguments(),
            "classes": tally.classes(),
            **{key: tally.state(window).tolist() for key, window in _WINDOWS.items()},
        }


def field(saved: Mapping[str, Any], key: str, kind: type[T]) -> T:
    value = saved.get(key)
    if not isinstance(value, kind):
        raise StateError(f"the state is damaged: {key!r} is missing or of the wrong type")
    return value


def _count(saved: Mapping[str, Any], key: str) -> int:
    value: Any = saved.get(key)
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not 0 <= value < 2**53 or value % 1:
        raise StateError(f"the state is damaged: {key!r} is missing or not a whole number")
    return int(value)


def header(saved: object, metric: str) -> Mapping[str, Any]:
    """`saved`, if it is a state of `metric` in a format that this release reads."""
    if not isinstance(saved, Mapping):
        raise StateError(f"expected the result of state_dict(), not a {type(saved).__name__}")
    if (version := _count(saved, "format")) != FORMAT:
        raise StateError(f"the state has format {version}, but this release reads format {FORMAT}")
    if (found := field(saved, "metric", str)) != metric:
        raise StateError(f"the state is of the metric {found!r}, not {metric!r}")
    return saved


def prepare(scorer: Scorer, given: object, replace: bool) -> Restore:
    """Checks all of a state first, so that a refusal leaves the metric as it was."""
    spec = scorer.spec
    saved = header(given, spec.name)
    if field(saved, "formula", str) != spec.formula:
        raise StateError(f"the formula of {spec.name} has changed since the state was saved")
    _check_arguments(scorer, field(saved, "arguments", dict))
    classes = _count(saved, "classes")
    vectors = {window: _vector(saved.get(key), key) for key, window in _WINDOWS.items()}
    size = _size(scorer, classes, replace) if classes or not spec.fixes_classes else 0
    for vector in vectors.values():
        if vector.size != size:
            raise StateError(f"the state is damaged: it has {vector.size} numbers, not {size}")
        if size and not (
            0 <= vector[NANS] <= vector[SAMPLES] < np.inf and vector[SAMPLES] % 1 == 0
        ):
            raise StateError("the state is damaged: its count of samples is impossible")

    def restore() -> None:
        if replace:
            scorer.reset()
        with scorer.settled() as tally:
            for window, vector in vectors.items():
                if vector.size:
                    tally.add_state(window, vector, classes)

    return restore


def _size(scorer: Scorer, classes: int, replace: bool) -> int:
    """The size of a state for `classes`, if the metric can take one."""
    own = scorer.settings.num_classes or 0
    if not scorer.spec.fixes_classes:
        if classes:
            raise StateError(f"the state is damaged: {scorer.spec.name} keeps no classes")
        return scorer.layout_for(own).size
    if not replace:
        own = scorer.held_classes(classes)
    if own and own != classes:
        raise StateError(f"the state has {classes} classes, but this {scorer.spec.name} has {own}")
    try:
        return scorer.layout_for(classes).size
    except ValueError as error:
        raise StateError(f"the state has {classes} classes: {error}") from None


def _vector(value: object, key: str) -> Vector:
    """Numbers from a `state_dict`, or from the text that a file holds for them."""
    if isinstance(value, str):
        return decode(value, key)
    try:
        if value is None or isinstance(value, bool):
            raise TypeError
        return np.array(value, dtype=np.float64).ravel()
    except (TypeError, ValueError, OverflowError):
        raise StateError(f"the state is damaged: {key!r} is missing or not numbers") from None


def _check_arguments(scorer: Scorer, saved: dict[str, Any]) -> None:
    own = scorer.settings.arguments()
    if saved.keys() != own.keys():
        raise StateError(f"the state has the arguments {list(saved)}, not {list(own)}")
    for name, mine in own.items():
        theirs = saved[name]
        if isinstance(mine, str | bool) or theirs is None:
            same = type(theirs) is type(mine) and theirs == mine
        else:
            vector = _vector(theirs, name)
            same = mine is not None and np.array_equal(vector, np.ravel(mine), equal_nan=True)
            theirs = vector.item() if vector.size == 1 else vector.tolist()
        if not same:
            raise StateError(
                f"the state was saved with {name}={reprlib.repr(theirs)}, "
                f"but this {scorer.spec.name} has {name}={reprlib.repr(mine)}"
            )
