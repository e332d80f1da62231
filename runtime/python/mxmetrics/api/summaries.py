"""A large value in a few lines."""

from __future__ import annotations

from typing import Any

import numpy as np

from .curves import Line

#: A value of more numbers is summed up when printed.
MOST_CELLS = 100
_MOST_CURVES = 10


def of_curves(name: str, lines: list[Line], value: Any) -> list[str]:
    points = f"{max(len(line.x) for line in lines):,} points"
    if len(lines) == 1:
        shown = [f"{name}: a curve of {lines[0]._replace(name=points).labelled()}"]
    else:
        shown = [f"{name}: {len(lines):,} curves of {points}"]
        shown += [f"  {line.labelled()}" for line in lines[:_MOST_CURVES]]
        shown += [f"  and {len(lines) - _MOST_CURVES:,} more"] * (len(lines) > _MOST_CURVES)
    return [*shown, f"  its value has {', '.join(value)}"]


def of_arrays(name: str, value: Any) -> list[str]:
    if isinstance(value, dict):
        return [line for key, part in value.items() for line in of_arrays(f"{name}.{key}", part)]
    if np.ndim(value) == 0:
        return [f"{name}: {value:.4g}"]
    known = value[~np.isnan(value)]
    parts = [f"{name}: {' x '.join(f'{size:,}' for size in value.shape)} values"]
    parts += [f"from {known.min():.4g} to {known.max():.4g}"] if known.size else []
    parts += [f"{value.size - known.size:,} of them NaN"] * (known.size < value.size)
    return [", ".join(parts)]
