"""The names of a value's cells."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np


def axis_names(array: Any, cases: Any, classes: Sequence[Any] | None) -> list[list[str] | None]:
    """For each dimension of an output, the classes if it has those.

    Args:
        array: The output.
        cases: Its forms, from the metric's entry in the catalogue.
        classes: The argument of that name.
    """
    shape = np.shape(array)
    forms = [case for case in cases if len(case["axes"]) == len(shape)] if classes else []
    named = forms[0].get("classes", ()) if forms else ()
    names = [str(each) for each in classes or ()] if named else []
    return [names if k in named and size == len(names) else None for k, size in enumerate(shape)]


def flatten(
    name: str, value: Any, outputs: Any, classes: Sequence[Any] | None, key: str = ""
) -> list[tuple[str, float]]:
    """A name and a number for each cell."""
    if isinstance(value, dict):
        parts = (flatten(f"{name}.{key}", value[key], outputs, classes, key) for key in value)
        return [pair for part in parts for pair in part]
    if not isinstance(value, np.ndarray):
        return [(name, value)]
    axes = axis_names(value, outputs.get(key, ()), classes)
    places = [
        names or [*map(str, range(size))] for names, size in zip(axes, value.shape, strict=True)
    ]
    # A matrix may have a million cells, so each name costs one concatenation.
    heads = [name + "[" + "".join(f"{at}," for at in row) for row in product(*places[:-1])]
    tails = [f"{at}]" for at in places[-1]] if places else ["]"]
    cells = [head + tail for head in heads for tail in tails]
    return list(zip(cells, value.astype(float, copy=False).ravel().tolist(), strict=True))
