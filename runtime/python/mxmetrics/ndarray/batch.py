"""One batch as a generated formula sees it: its inputs, and the reductions that fill slots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.transfer import from_host
from ..core.mx import NDArray, context_named, nd
from . import ops


class Batch:
    """Every array here is float64, with the dimensions (sample, step, class), unless the formula
    names others.

    An axis that an array lacks has size 1. Only samples that count are here, and the reductions
    apply their weights.

    Args:
        staged: What `mxm_next_batch` gave.
    """

    def __init__(self, staged: Mapping[str, Any]) -> None:
        context = context_named(staged["device"])
        self.sizes = {axis: np.float64(size) for axis, size in staged["sizes"].items()}
        self._has_indices = staged["indices"]
        self.inputs = {name: from_host(each, context) for name, each in staged["arrays"].items()}
        self.label: NDArray = self.inputs.get("label")
        # Packages that release 52ff666 generated read `scores`.
        self.pred = self.scores = self.inputs["pred"]
        self.weight = self.inputs["weight"]
        #: Which entries of the label are not missing.
        self.present: NDArray = self.inputs.get("present", self.inputs.get("counted"))
        #: Of each entry of a row of labels.
        self.entry_weight: NDArray = self.inputs.get("entry weight")

    def constant(self, value: ArrayLike, axes: Sequence[int] = ()) -> NDArray:
        """A number as an array, or an array parameter along the dimensions `axes`."""
        return ops.constant(value, self.weight, axes)

    def argmax(self, x: NDArray = None, axis: int = 2) -> NDArray:
        """By default the predicted class, which the caller may have given in place of scores."""
        x = self.pred if x is None else x
        return x if x is self.pred and self._has_indices else ops.argmax(x, axis)

    def arange(self, name: str = "class", axis: int = 2) -> NDArray:
        return self.constant(np.arange(self.sizes[name]), [axis])

    def sum_steps(self, x: NDArray) -> NDArray:
        """The sum over the steps of each sequence that are not ignored."""
        return nd.sum(ops.where(self.present, x, self.constant(0)), axis=1, keepdims=True)

    def count(self, cells: Mapping[str, NDArray] | None = None) -> NDArray:
        """The total weight, as `sum` would add it."""
        return self.sum(self.constant(1), cells)

    def sum(self, term: NDArray, cells: Mapping[str, NDArray] | None = None) -> NDArray:
        """The weighted sum over the samples, each in the cell that it has on the named axes."""
        term = term * self.weight
        if not cells:
            return nd.sum(term, axis=0)
        cell = zero = self.constant(0)
        size = 1
        for axis, index in cells.items():
            index = nd.minimum(nd.floor(index), self.constant(self.sizes[axis] - 1))
            index = ops.where(nd.greater(index, 0), index, zero)  # NaN goes to 0 too
            cell, size = cell * int(self.sizes[axis]) + index, size * int(self.sizes[axis])
        return ops.scatter_add(term, cell, size)

    def max(self, term: NDArray) -> NDArray:
        return nd.max(term, axis=0)

    def min(self, term: NDArray) -> NDArray:
        return nd.min(term, axis=0)

    def moments(self, x: NDArray, y: NDArray) -> NDArray:
        weight = self.count()
        heaviest = nd.argmax(self.weight.reshape((-1,)), axis=0, keepdims=True)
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
