"""What generated code needs beyond `mx.nd`. Arrays have the dimensions (sample, step, class)."""

from __future__ import annotations

from ..core.mx import NDArray, nd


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


def positions(row: NDArray) -> NDArray:
    """0, 1, 2, ... along the class axis of `row`."""
    return nd.arange(row.shape[-1], ctx=row.context, dtype=row.dtype).reshape((1, 1, -1))


def scatter_add(values: NDArray, cells: NDArray, size: int) -> NDArray:
    """The sum of the values that go to each of `size` cells."""
    values, cells = broadcast(values, cells)
    # The scatter checks no bounds, and an operator that MXNet skips after a failure upstream leaves
    # stray memory. These indices are in bounds whether `take` runs or not.
    known = nd.arange(size, ctx=cells.context, dtype="float64")
    bounded = nd.zeros((1, cells.size), ctx=cells.context, dtype="float64")
    nd.take(known, cells.reshape((1, -1)), mode="clip", out=bounded)
    # The gradient of gather_nd is the only scatter in MXNet that adds up repeated indices.
    return nd._internal._backward_gather_nd(values.reshape((-1,)), bounded, shape=(size,))


def pick(scores: NDArray, index: NDArray) -> NDArray:
    return nd.pick(scores, index, axis=-1, keepdims=True)


def rank(scores: NDArray, index: NDArray) -> NDArray:
    """How many classes come before class `index`, best first. Ties go to the lowest index."""
    own = nd.pick(scores, index, axis=-1, keepdims=True)
    earlier = nd.lesser(positions(scores), index)
    before = nd.where(earlier, nd.greater_equal(scores, own), nd.greater(scores, own))
    return nd.sum(before, axis=-1, keepdims=True)


def ranks(scores: NDArray) -> NDArray:
    """That number for every class."""
    classes = scores.shape[-1]
    if classes == 1:
        return nd.zeros_like(scores)
    # Sorting NaN is undefined, and its sample makes the value NaN.
    scores = nd.where(is_nan(scores), nd.zeros_like(scores), scores)
    best, order = nd.topk(scores, axis=-1, k=classes, ret_typ="both", dtype="float64")
    # MXNet's sort is not stable, so sort again by (run of equal scores, index).
    previous = nd.concat(best[:, :, :1], best[:, :, :-1], dim=2)
    run = nd.cumsum(nd.not_equal(best, previous), axis=2)
    order = nd.sort(run * classes + order, axis=-1) - run * classes
    return nd.argsort(order, axis=-1, dtype="float64")
