"""One batch as the `ndarray` back end sees it: its inputs, its checks and its reductions."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cached_property, reduce

import numpy as np

from . import ops
from .mx import NDArray, nd
from .shapes import Form, Geometry
from .spec import Domain, Spec
from .tally import Fault

_WEIGHTS = Domain("", low=0)
# float32 holds every index and count below this.
_EXACT_IN_FLOAT32 = 2**24


class Batch:
    """Every array here is float64, with the dimensions (sample, step, class).

    An axis that an array lacks has size 1. Padding is already cut off, and the reductions apply
    the weights and skip the samples that are left out, whatever those hold.
    """

    def __init__(
        self,
        spec: Spec,
        geometry: Geometry,
        arrays: tuple[NDArray, NDArray, NDArray],
        ignore_label: float | None,
        sizes: Mapping[str, int],
        constant: Callable[[float], NDArray],
    ) -> None:
        self._spec = spec
        self._geometry = geometry
        self._sizes = sizes
        #: A number as an array. MXNet would parse a scalar argument from text, and round it.
        self.constant = constant
        label, pred, weight = arrays
        self._steps = max(geometry.steps, 1)
        self._count = geometry.scored // self._steps

        is_narrow = pred.dtype in (np.float16, np.float32) and geometry.classes < _EXACT_IN_FLOAT32
        pred = ops.as_type(pred, np.float32 if is_narrow else np.float64)
        if geometry.form == Form.SECOND_COLUMN:
            pred = nd.slice_axis(pred.reshape((-1, 2)), axis=1, begin=1, end=2)
        #: The predictions in float32 where that loses nothing: for comparing, not for arithmetic.
        self.scores = self._arrange(pred, geometry.form == Form.ROWS)

        self.label: NDArray = None
        if label is not None:
            self.label = self._arrange(ops.as_type(label), spec.layout == "rows")
        self._weight = None
        if weight is not None:
            weight = nd.repeat(ops.as_type(weight), geometry.weight_repeat // self._steps)
            self._weight = weight[: self._count].reshape((-1, 1, 1))

        # Which steps and samples count; None if all do.
        kept = [] if self._weight is None else [nd.not_equal(self._weight, 0)]
        if ignore_label is not None:
            if label.dtype == np.float32:
                with np.errstate(over="ignore"):
                    ignore_label = float(np.float32(ignore_label))
            kept.append(nd.max(self._differs(ignore_label), axis=2, keepdims=True))
        self._kept_steps = reduce(nd.logical_and, kept) if kept else None
        self._kept = self._kept_steps
        if kept and self._steps > 1:
            self._kept = nd.max(self._kept_steps, axis=1, keepdims=True)

    def _arrange(self, array: NDArray, has_classes: bool) -> NDArray:
        geometry = self._geometry
        width = geometry.classes if has_classes else 1
        if has_classes and geometry.inner > 1:
            array = nd.swapaxes(array.reshape((-1, width, geometry.inner)), 1, 2)
        array = array.reshape((-1, self._steps, width))
        if geometry.scored < geometry.samples:
            array = array[: self._count]
        return array

    def _differs(self, value: float) -> NDArray:
        if math.isnan(value):
            return nd.equal(self.label, self.label)
        return nd.not_equal(self.label, self.constant(value))

    def _only(self, kept: NDArray | None, x: NDArray, otherwise: float = 0) -> NDArray:
        return x if kept is None else ops.where(kept, x, self.constant(otherwise))

    def _weighted(self, term: NDArray) -> NDArray:
        """`term` for each sample, times its weight, and 0 where it is left out."""
        if term.shape[0] != self._count:
            term = nd.broadcast_axis(term, axis=0, size=self._count)
        return self._only(self._kept, term if self._weight is None else term * self._weight)

    @cached_property
    def pred(self) -> NDArray:
        return ops.as_type(self.scores)

    def argmax(self) -> NDArray:
        """The predicted class. Ties go to the lowest index."""
        if self._geometry.form == Form.INDICES:
            return self.pred
        return nd.cast(nd.argmax(self.scores, axis=-1, keepdims=True), "float64")

    def arange(self) -> NDArray:
        """0, 1, 2, ... along the class axis."""
        classes = nd.arange(self._geometry.classes, ctx=self.scores.context, dtype="float64")
        return classes.reshape((1, 1, -1))

    def sum_steps(self, x: NDArray) -> NDArray:
        """The sum over the steps of each sequence that are not ignored."""
        if x.shape[1] != self._steps:
            x = nd.broadcast_axis(x, axis=1, size=self._steps)
        return nd.sum(self._only(self._kept_steps, x), axis=1, keepdims=True)

    def count(self, cells: Mapping[str, NDArray] | None = None) -> NDArray:
        """The total weight, as `sum` would add it."""
        return self.sum(self.constant(1), cells)

    def sum(self, term: NDArray, cells: Mapping[str, NDArray] | None = None) -> NDArray:
        """The weighted sum over the samples, each in the cell that it has on the named axes."""
        term = self._weighted(term)
        if not cells:
            return nd.sum(term, axis=0)
        cell, size = self.constant(0), 1
        for axis, index in cells.items():
            index = nd.minimum(nd.floor(index), self.constant(self._sizes[axis] - 1))
            index = self._only(nd.greater(index, 0), index)  # NaN goes to 0 too
            cell, size = cell * self._sizes[axis] + index, size * self._sizes[axis]
        return ops.scatter_add(term, cell, size)

    def max(self, term: NDArray) -> NDArray:
        return nd.max(self._only(self._kept, term, -math.inf), axis=0)

    def min(self, term: NDArray) -> NDArray:
        return nd.min(self._only(self._kept, term, math.inf), axis=0)

    def moments(self, x: NDArray, y: NDArray) -> NDArray:
        weight = self.count()
        weights = self._weighted(self.constant(1))
        heaviest = nd.argmax(weights.reshape((-1,)), axis=0, keepdims=True)
        means, centred = [], []
        for term in (x, y):
            # Measured from a sample that counts, constant data has a variance of exactly 0.
            origin = nd.take(term, heaviest)
            offset = self.sum(term - origin) / weight
            means.append(origin.reshape((1, 1)) + offset)
            centred.append(term - origin - offset)
        dx, dy = centred
        products = (self.sum(dx * dx), self.sum(dy * dy), self.sum(dx * dy))
        return nd.concat(weight, *means, *products, dim=0)

    @cached_property
    def _read(self) -> NDArray:
        """The predictions that the metric reads."""
        if self._geometry.form == Form.ROWS and not self._spec.reads_whole_rows:
            return ops.pick(self.scores, self.label)
        return self.scores

    def header(self) -> list[NDArray]:
        """The number of samples scored, and of those with a NaN prediction."""
        # A maximum is NaN if any value is.
        nans = nd.cast(ops.is_nan(nd.max(self._read, axis=2, keepdims=True)), "float64")
        nans = nd.sum(nd.max(self._only(self._kept_steps, nans), axis=1))
        return [self.constant(self._count) if self._kept is None else nd.sum(self._kept), nans]

    def faults(self) -> list[tuple[Fault, int, NDArray]]:
        """For each check, the number of values to a row and (found, position, value)."""
        spec, geometry, checks = self._spec, self._geometry, []
        index = Domain("", 0, (geometry.classes or math.inf) - 1, whole=True)
        if geometry.one_hot_width:
            checks.append((Fault.ONE_HOT, 1, self._one_hot()))
        if self._weight is not None:
            weight = nd.broadcast_axis(self._weight, axis=1, size=self._steps)
            bad = self._only(self._kept_steps, self._outside(weight, _WEIGHTS))
            checks.append((Fault.WEIGHT, 1, _first(bad, weight)))
        if spec.label is not None and self.label is not None:
            bad = self._outside(self.label, index if spec.has_class_index else spec.label)
            first = _first(self._only(self._kept_steps, bad), self.label)
            checks.append((Fault.LABEL, self.label.shape[2], first))
        domain = index if geometry.form == Form.INDICES else spec.pred
        if domain.is_bounded:
            read = ops.as_type(self._read)
            bad = self._outside(read, domain, finite=domain.whole) * nd.equal(read, read)
            first = _first(self._only(self._kept_steps, bad), read)
            checks.append((Fault.PRED, read.shape[2], first))
        return checks

    def _outside(self, x: NDArray, domain: Domain, finite: bool = True) -> NDArray:
        tests = [nd.lesser(nd.abs(x), self.constant(math.inf))] if finite else []
        if domain.low > -math.inf:
            above = nd.greater if domain.low_open else nd.greater_equal
            tests.append(above(x, self.constant(domain.low)))
        if domain.high < math.inf:
            tests.append(nd.lesser_equal(x, self.constant(domain.high)))
        if domain.whole:
            tests.append(nd.equal(nd.floor(x), x))
        return nd.logical_not(reduce(nd.logical_and, tests))

    def _one_hot(self) -> NDArray:
        rows = nd.reshape(self.label, (-1, self._geometry.one_hot_width))
        is_binary = nd.min(nd.logical_or(nd.equal(rows, 0), nd.equal(rows, 1)), axis=1)
        looks = is_binary * nd.equal(nd.sum(rows, axis=1), 1)
        if self._geometry.form == Form.VALUES:
            totals = nd.sum(nd.reshape(self.pred, (-1, 2)), axis=1)
            looks = looks * nd.lesser(nd.abs(totals - 1), self.constant(0.01).reshape((1,)))
        every = nd.min(looks, axis=0, keepdims=True)
        return nd.concat(every, nd.zeros_like(every), nd.zeros_like(every), dim=0)


def _first(bad: NDArray, values: NDArray) -> NDArray:
    bad = bad.reshape((-1,))
    position = nd.argmax(bad, axis=0, keepdims=True)
    found, value = nd.take(bad, position), nd.take(values.reshape((-1,)), position)
    return nd.concat(found, position, value, dim=0)
