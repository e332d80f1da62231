"""One batch as a generated formula sees it: its inputs, and the reductions that fill slots."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays.transfer import from_host
from ..core.mx import NDArray, context_named, nd
from . import ops


class Batch:
    """Every array here is float64, with the dimensions (sample, step, class).

    An axis that an array lacks has size 1. Only samples that count are here, and the reductions
    apply their weights.

    Args:
        staged: What `mxm_next_batch` gave.
    """

    def __init__(self, staged: Mapping[str, Any]) -> None:
        self._context = context_named(staged["device"])
        self._sizes = staged["sizes"]
        self._has_indices = staged["indices"]
        arrays = {name: from_host(each, self._context) for name, each in staged["arrays"].items()}
        self.label: NDArray = arrays.get("label")
        self.pred = self.scores = arrays["pred"]
        self._weight, self._counted = arrays["weight"], arrays["counted"]

    def constant(self, value: float) -> NDArray:
        """A number as an array. MXNet would parse a scalar argument from text, and round it."""
        return from_host(np.full((1, 1, 1), value, np.float64), self._context)

    def argmax(self) -> NDArray:
        """The predicted class. Ties go to the lowest index."""
        return self.pred if self._has_indices else nd.argmax(self.pred, axis=-1, keepdims=True)

    def arange(self) -> NDArray:
        """0, 1, 2, ... along the class axis."""
        return ops.positions(self.pred)

    def sum_steps(self, x: NDArray) -> NDArray:
        """The sum over the steps of each sequence that are not ignored."""
        return nd.sum(ops.where(self._counted, x, self.constant(0)), axis=1, keepdims=True)

    def count(self, cells: Mapping[str, NDArray] | None = None) -> NDArray:
        """The total weight, as `sum` would add it."""
        return self.sum(self.constant(1), cells)

    def sum(self, term: NDArray, cells: Mapping[str, NDArray] | None = None) -> NDArray:
        """The weighted sum over the samples, each in the cell that it has on the named axes."""
        term = term * self._weight
        if not cells:
            return nd.sum(term, axis=0)
        cell = zero = self.constant(0)
        size = 1
        for axis, index in cells.items():
            index = nd.minimum(nd.floor(index), self.constant(self._sizes[axis] - 1))
            index = ops.where(nd.greater(index, 0), index, zero)  # NaN goes to 0 too
            cell, size = cell * self._sizes[axis] + index, size * int(self._sizes[axis])
        return ops.scatter_add(term, cell, size)

    def max(self, term: NDArray) -> NDArray:
        return nd.max(term, axis=0)

    def min(self, term: NDArray) -> NDArray:
        return nd.min(term, axis=0)

    def moments(self, x: NDArray, y: NDArray) -> NDArray:
        weight = self.count()
        heaviest = nd.argmax(self._weight.reshape((-1,)), axis=0, keepdims=True)
        means, centred = [], []
        for term in (x, y):
            # Measured from one of the samples, constant data has a variance of exactly 0.
            origin = nd.take(term, heaviest)
            offset = self.sum(term - origin) / weight
            means.append(origin.reshape((1, 1)) + offset)
            centred.append(term - origin - offset)
        dx, dy = centred
        products = (self.sum(dx * dx), self.sum(dy * dy), self.sum(dx * dy))
        return nd.concat(weight, *means, *products, dim=0)
