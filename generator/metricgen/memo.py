"""Work that several targets need, done once."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

_Owner = TypeVar("_Owner")
_Result = TypeVar("_Result")


def once(function: Callable[[_Owner], _Result]) -> Callable[[_Owner], _Result]:
    """Keeps the result on the argument, since equal IR may differ in the names that it prints."""
    key = f"{function.__module__}.{function.__name__}"

    @wraps(function)
    def remembered(owner: _Owner) -> _Result:
        results: dict[str, _Result] = vars(owner)
        if key not in results:
            results[key] = function(owner)
        return results[key]

    return remembered
