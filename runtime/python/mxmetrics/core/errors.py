"""The package's own exceptions and warnings."""

from __future__ import annotations

import inspect
import warnings


class BadBatchError(ValueError):
    """Earlier batches held bad data and were left out. Every other batch still counts."""


class StateError(ValueError):
    """Saved state is damaged, or belongs to another metric, formula or set of arguments."""


class NaNWarning(RuntimeWarning):
    """A metric's value is NaN because a prediction was."""


class MisleadingWarning(RuntimeWarning):
    """A value may not be the one that was meant, or lacks a batch. The text says what to pass."""


def warn(message: str, category: type[Warning] = RuntimeWarning) -> None:
    """Warns at the nearest caller outside this package, however deep the call went."""
    level, frame = 1, inspect.currentframe()
    inside = (__name__.partition(".")[0], "functools", "importlib")
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in inside:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
