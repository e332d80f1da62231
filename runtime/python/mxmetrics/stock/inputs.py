"""Inputs that only stock classes take, rewritten with queued operators into what kernels take."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays.inputs import Inputs
from ..arrays.transfer import from_host
from ..core.mx import NDARRAY_TYPES, Context, NDArray, mxnet, nd


def _context_of(array: Any) -> Context:
    if not isinstance(array, NDARRAY_TYPES):
        return mxnet.cpu()
    return (
        array.context if array.context.device_type == "gpu" else mxnet.cpu(array.context.device_id)
    )


def _dense(array: Any) -> Any:
    """Any of MXNet's arrays as a dense `mx.nd` one; anything else as it is."""
    if isinstance(array, mxnet.np.ndarray):
        return array.as_nd_ndarray()
    is_sparse = isinstance(array, NDARRAY_TYPES) and array.stype != "default"
    return array.tostype("default") if is_sparse else array


def _on(array: Any, context: Context) -> NDArray:
    """A dense copy, in the plain layout, that nobody else will write to."""
    array = _dense(array)
    if isinstance(array, np.ndarray):
        return from_host(array, context)
    # Unlike `copy`, `cast` undoes MKLDNN's layout and takes no scratch memory from the engine.
    is_plain_float = array.dtype in (np.float16, np.float32)
    return nd.cast(array, array.dtype if is_plain_float else np.float64).as_in_context(context)


def listed(arrays: Any) -> Any:
    """Any collection of outputs, such as a dict's values, as a list."""
    is_collection = isinstance(arrays, Iterable) and not hasattr(arrays, "shape")
    return list(arrays) if is_collection else arrays


def flattened(batch: Inputs) -> Inputs:
    """One row for each entry of the first dimension."""
    label, pred = (
        _dense(array).reshape((array.shape[0] if array.shape else 1, -1))
        if len(array.shape) != 2 and array.size
        else array
        for array in (batch.label, batch.pred)
    )
    return batch._replace(label=label, pred=pred)


def second_column(batch: Inputs) -> Inputs:
    """Of two scores for each label, that of class 1."""
    label, pred = batch.label, batch.pred
    if pred.shape[-1:] != (2,) or pred.size != 2 * label.size or not label.size:
        return batch
    column = nd.slice_axis(_on(pred, _context_of(pred)), axis=-1, begin=1, end=2)
    return batch._replace(pred=column)


def shifted(batch: Inputs, argument: str, offsets: Any) -> Inputs:
    """The predictions less one offset for each entry of their last dimension."""
    pred = batch.pred
    if pred.shape[-1:] != offsets.shape:
        raise ValueError(
            f"{argument} has {offsets.size} values, but the predictions have shape {pred.shape}; "
            "give one number, or one for each entry of the last dimension"
        )
    if not pred.size:
        return batch
    context = _context_of(pred)
    exact = nd.cast(_on(pred, context), "float64")
    return batch._replace(pred=nd.broadcast_sub(exact, _on(offsets, context)))


def stacked(labels: Any, preds: Any) -> tuple[Any, Any]:
    """`joined` for the usual outputs, a matrix and a vector each. Others come back as they are."""
    if not isinstance(labels, list | tuple) or len(labels) != len(preds):
        return labels, preds
    # An iterator may refill the arrays that it marks as not writable.
    if not all(type(array) is nd.NDArray and array.writable for array in (*labels, *preds)):
        return labels, preds
    columns = preds[0].shape[1:]
    for label, pred in zip(labels, preds, strict=True):
        rows = label.shape
        if len(rows) != 1 or len(columns) != 1 or not rows[0] or pred.shape != rows + columns:
            return labels, preds
    context = preds[0].context
    with mxnet.autograd.pause():
        label, pred = (
            _concat([array.as_in_context(context) for array in arrays])
            for arrays in (labels, preds)
        )
    return [label], [pred]


def joined(batches: Sequence[Inputs], geometries: Sequence[Mapping[str, Any]]) -> list[Inputs]:
    """Several outputs with a class index for each sample, as one batch."""
    parts = [part for part in zip(batches, geometries, strict=True) if part[1]["samples"]]
    if len(parts) < 2:
        return [batch for batch, _ in parts]
    context = _context_of(parts[0][0].pred)
    # Rows of different lengths have only their best class in common.
    is_uniform = len({(geometry["indices"], geometry["classes"]) for _, geometry in parts}) == 1
    labels, preds = [], []
    for batch, geometry in parts:
        labels.append(_on(batch.label, context).reshape((-1,)))
        pred = _on(batch.pred, context)
        if geometry["indices"]:
            preds.append(pred.reshape((-1,)))
            continue
        if geometry["inner"] > 1:
            pred = nd.swapaxes(pred.reshape((-1, geometry["classes"], geometry["inner"])), 1, 2)
        pred = pred.reshape((-1, geometry["classes"]))
        preds.append(pred if is_uniform else _best(nd.cast(pred, "float64")))
    return [Inputs(_concat(labels), _concat(preds), None, 0)]


def _best(rows: NDArray) -> NDArray:
    top = nd.max(rows, axis=1)
    return nd.where(nd.equal(top, top), nd.argmax(rows, axis=1), top)  # NaN stays NaN


def _concat(arrays: list[NDArray]) -> NDArray:
    if {array.dtype for array in arrays} != {np.float32}:
        arrays = [nd.cast(array, "float64") for array in arrays]
    return nd.concat(*arrays, dim=0)


def offsets_of(argument: str, value: Any) -> Any:
    """`value` as a float64 vector if it is an array, and None if it is not."""
    if isinstance(value, NDARRAY_TYPES):
        value = value.asnumpy()
    if not np.ndim(value):
        return None
    offsets = np.array(value, dtype=np.float64)
    if math.prod(offsets.shape[:-1]) != 1 or not np.isfinite(offsets).all():
        raise ValueError(f"{argument} must be a number, or a vector of finite numbers")
    return offsets.ravel()
