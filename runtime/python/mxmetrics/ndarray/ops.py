"""What generated code needs beyond `mx.nd`. All arrays of a formula have as many dimensions.

metricgen's operators.py says what each operator computes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .. import _calls as calls
from ..arrays.transfer import from_host
from ..core.mx import NDArray, nd


def constant(value: ArrayLike, like: NDArray, axes: Sequence[int] = ()) -> NDArray:
    """`value` along the dimensions `axes`. MXNet would parse a scalar from text, and round it."""
    others = [axis for axis in range(like.ndim) if axis not in axes]
    return from_host(np.expand_dims(np.array(value, np.float64, order="C"), others), like.context)


def broadcast(*arrays: NDArray) -> list[NDArray]:
    shape = tuple(map(max, zip(*(array.shape for array in arrays), strict=True)))
    return [
        array if array.shape == shape else nd.broadcast_to(array, shape=shape) for array in arrays
    ]


def where(condition: NDArray, x: NDArray, y: NDArray) -> NDArray:
    """`nd.where`, with broadcasting. The branch not taken may hold NaN."""
    return nd.where(*broadcast(condition, x, y))


def is_nan(x: NDArray) -> NDArray:
    return nd.not_equal(x, x)


def length(x: NDArray, axis: int) -> np.float64:
    return np.float64(x.shape[axis])


def fields(*arrays: NDArray) -> NDArray:
    """The arrays side by side, as the fields of each cell of a slot."""
    return nd.concat(*(array.reshape((-1, 1)) for array in broadcast(*arrays)), dim=1)


def scatter_add(values: NDArray, cells: NDArray, size: float) -> NDArray:
    """The sum of the values that go to each of `size` cells."""
    values, cells = broadcast(values, cells)
    size = int(size)
    # The scatter checks no bounds, and an operator that MXNet skips after a failure upstream leaves
    # stray memory. These indices are in bounds whether `take` runs or not.
    known = nd.arange(size, ctx=cells.context, dtype="float64")
    bounded = nd.zeros((1, cells.size), ctx=cells.context, dtype="float64")
    nd.take(known, cells.reshape((1, -1)), mode="clip", out=bounded)
    # The gradient of gather_nd is the only scatter in MXNet that adds up repeated indices.
    return nd._internal._backward_gather_nd(values.reshape((-1,)), bounded, shape=(size,))


def on_host(name: str, *arrays: NDArray, axis: int | tuple[int, int]) -> NDArray:
    """An operator that NDArray lacks. It waits for the arrays, and the core computes it."""
    result = calls.apply(name, [array.asnumpy() for array in arrays], np.atleast_1d(axis))
    return from_host(result, arrays[0].context)


def part(
    x: NDArray,
    start: float = math.nan,
    stop: float = math.nan,
    step: float = math.nan,
    *,
    axis: int,
) -> NDArray:
    """A slice. The core says which positions the bounds stand for."""
    bounds = np.array([[start], [stop], [step]])
    return _take(x, calls.apply("slice", [np.arange(x.shape[axis]), *bounds], [0]), axis)


def _take(x: NDArray, positions: ArrayLike, axis: int) -> NDArray:
    return nd.take(x, from_host(np.asarray(positions), x.context), axis=axis, mode="clip")


def _nan_where(condition: NDArray, x: NDArray) -> NDArray:
    return where(condition, constant(math.nan, x), x)


def _has_nan(x: NDArray, axis: int) -> NDArray:
    return is_nan(nd.max(x, axis=axis, keepdims=True))


def argmax(x: NDArray, axis: int) -> NDArray:
    return _nan_where(_has_nan(x, axis), nd.argmax(x, axis=axis, keepdims=True))


def pick(x: NDArray, index: NDArray, axis: int = 2) -> NDArray:
    """Unlike `nd.pick`, it broadcasts both, and gives NaN for what is no position."""
    size, stride = x.shape[axis], math.prod(x.shape[axis + 1 :])
    lines = np.arange(x.size // size).reshape((*x.shape[:axis], 1, *x.shape[axis + 1 :]))
    starts = from_host(lines + lines // stride * stride * (size - 1), x.context)
    position = nd.maximum(nd.minimum(nd.floor(index), size - 1), 0)
    places = starts + position * stride
    picked = nd.take(x.reshape((-1,)), places.reshape((-1,)), mode="clip").reshape(places.shape)
    return _nan_where(nd.not_equal(position, index), picked)


def rank(x: NDArray, index: NDArray, axis: int = 2) -> NDArray:
    own = pick(x, index, axis)
    earlier = nd.lesser(constant(np.arange(x.shape[axis]), x, [axis]), index)
    before = where(earlier, nd.greater_equal(x, own), nd.greater(x, own))
    return _nan_where(_has_nan(x, axis) + is_nan(own), nd.sum(before, axis=axis, keepdims=True))


def ranks(x: NDArray, axis: int = 2) -> NDArray:
    size, has_nan = x.shape[axis], _has_nan(x, axis)
    if size == 1:
        return _nan_where(has_nan, nd.zeros_like(x))
    x = nd.where(is_nan(x), nd.zeros_like(x), x)  # Sorting NaN is undefined.
    best, order = nd.topk(x, axis=axis, k=size, ret_typ="both", dtype="float64")
    # MXNet's sort is not stable, so sort again by (run of equal scores, index).
    run = nd.cumsum(nd.not_equal(best, _take(best, np.arange(size) - 1, axis)), axis=axis)
    order = nd.sort(run * size + order, axis=axis) - run * size
    return _nan_where(has_nan, nd.argsort(order, axis=axis, dtype="float64"))
