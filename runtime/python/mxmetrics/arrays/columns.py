"""Whole columns of data as NumPy arrays: those of pandas and polars, categoricals and text too."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .classes import NotNumbersError, places, spelled_numbers
from .inputs import Reader, on_host


class Column(NamedTuple):
    #: Numbers, of which a missing one is NaN, or else objects.
    cells: NDArray[Any]
    #: The distinct values, if it holds objects: a categorical's in its order, others sorted.
    levels: list[Any] | None
    #: Those of a data frame's columns.
    names: list[str]

    def unmarked(self, classes: Sequence[Any]) -> list[str]:
        """Its names, without the mark that tidymodels puts before a class."""
        known = set(classes)
        return [name if name in known else name.removeprefix(".pred_") for name in self.names]

    def class_columns(self, classes: Sequence[Any], role: str | None) -> list[int | None]:
        """Where each class is, if the names speak of classes. Of two, one column will do.

        With a `role`, names that fit only in part are refused.
        """
        names = self.unmarked(classes)
        at = places(names, classes)
        found = len(set(at) - {None})
        if found == len(names) and (None not in at or len(at) == 2):
            return at
        # Columns that are merely numbered may share some of their numbers with the classes.
        is_numbered = any(names == [str(k + i) for i in range(len(names))] for k in (0, 1))
        if role and (names != self.names or (found and not is_numbered)):
            raise ValueError(
                f"the names of the {role}, {self.names!r:.200}, fit the classes, {classes!r:.200}, "
                "only in part; give them one column for each class, and no others"
            )
        return []

    def spelled(self) -> NDArray[np.float64] | None:
        """Its text as the numbers that it spells, or None."""
        levels = self.levels or []
        if not (numbers := spelled_numbers(levels)):
            return None
        found = _looked_up(dict(zip(levels, numbers, strict=True)), self.cells.ravel().tolist())
        return found.reshape(self.cells.shape)


def read(given: Any, role: str) -> Column:
    titles = list(getattr(given, "columns", ()))
    # pandas calls a column without a name 0, which is not to say that it scores the class 0.
    names = [] if titles == [0] else [str(title) for title in titles]
    try:
        return Column(on_host(Reader().array(given, role)), None, names)
    except NotNumbersError:
        cells = np.asarray(given, object)
    levels = _levels(given, cells.ravel().tolist(), role)
    if not all(isinstance(level, Real | np.bool_) for level in levels):
        return Column(cells, levels, names)
    numbers = _looked_up({level: level for level in levels}, cells.ravel().tolist())
    return Column(numbers.reshape(cells.shape), None, names)


class Key(NamedTuple):
    """A column that says which rows belong together."""

    #: Equal where the values are, and in their order.
    numbers: NDArray[Any]
    values: NDArray[Any]

    def text(self, row: int) -> str:
        value = self.values[row]
        if isinstance(value, np.datetime64):
            return str(np.datetime_as_string(value, unit="auto"))
        is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
        return str(int(value) if is_whole else value)


def keys(given: Any, role: str) -> list[Key]:
    """From one column, or from several as a list, a dict or a data frame."""
    if given is None:
        return []
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        return [_key(given[name], role) for name in getattr(given, "columns", given)]
    is_listed = isinstance(given, list | tuple) and len(given) > 0 and np.ndim(given[0]) > 0
    return [_key(column, role) for column in (given if is_listed else [given])]


def _key(given: Any, role: str) -> Key:
    if isinstance(given, list | tuple):
        values = np.asarray(given, object)
    elif hasattr(given, "asnumpy") or hasattr(given, "detach"):
        values = read(given, role).cells
    else:
        values = np.asarray(given)
    if values.ndim != 1:
        raise ValueError(f"{role} must be a column or a list of columns, not shape {values.shape}")
    if values.dtype == np.uint64:  # Hashes, which float64 would not tell apart.
        return Key((values ^ np.uint64(1 << 63)).view(np.int64), values)
    if values.dtype.kind in "biuf" and _categories(given) is None:
        return Key(read(values, role).cells, values)
    cells = values.tolist()
    ranks = {level: rank for rank, level in enumerate(_levels(given, cells, role))}
    return Key(_looked_up(ranks, cells), values)


def _categories(given: Any) -> list[Any] | None:
    """Of pandas' Categorical or polars' Enum."""
    categories = getattr(getattr(given, "dtype", None), "categories", None)
    listed = getattr(categories, "to_list", None)
    return list(listed()) if listed else None


def _levels(given: Any, cells: list[Any], role: str) -> list[Any]:
    try:
        found = [cell for cell in set(cells) if not _is_missing(cell)]
        categories = _categories(given) or []
        return categories if set(categories).issuperset(found) else sorted(found)
    except TypeError as error:
        raise TypeError(f"{role}: the values must be all text or all numbers ({error})") from None


def _is_missing(cell: Any) -> bool:
    # pandas' NA is neither equal nor unequal to itself.
    return cell is None or not isinstance(same := cell == cell, bool | np.bool_) or not same


def _looked_up(table: Mapping[Any, Any], cells: list[Any]) -> NDArray[np.float64]:
    return np.fromiter(map(table.get, cells, [math.nan] * len(cells)), np.float64, len(cells))
