"""Inputs that only stock classes take, rewritten with queued operators into what kernels take."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .inputs import Inputs, dense, device_of
from .mx import NDARRAY_TYPES, Device, NDArray, mxnet, nd
from .shapes import Form, Geometry
from .transfer import copy_to, legacy


def _on(array: Any, device: Device) -> NDArray:
    return copy_to(dense(legacy(array)), device)


def _reshaped(array: Any, *shape: int) -> Any:
    return dense(legacy(array)).reshape(shape)


def listed(arrays: Any) -> Any:
    """Any collection of outputs, such as a dict's values, as a list."""
    is_collection = isinstance(arrays, Iterable) and not hasattr(arrays, "shape")
    return list(arrays) if is_collection else arrays


def flattened(batch: Inputs) -> Inputs:
    """One row for each entry of the first dimension."""
    label, pred = (
        _reshaped(array, array.shape[0] if array.shape else 1, -1)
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
    column = nd.slice_axis(_on(pred, device_of(pred)), axis=-1, begin=1, end=2)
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
    device = device_of(pred)
    exact = nd.cast(_on(pred, device), "float64")
    return batch._replace(pred=nd.broadcast_sub(exact, _on(offsets, device)))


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


def joined(batches: Sequence[Inputs], geometries: Sequence[Geometry]) -> list[Inputs]:
    """Several outputs with a class index for each sample, as one batch."""
    parts = [part for part in zip(batches, geometries, strict=True) if part[1].samples]
    if len(parts) < 2:
        return [batch for batch, _ in parts]
    device = device_of(parts[0][0].pred)
    # Rows of different lengths have only their best class in common.
    is_uniform = len({(geometry.form, geometry.classes) for _, geometry in parts}) == 1
    labels, preds = [], []
    for batch, geometry in parts:
        labels.append(_on(batch.label, device).reshape((-1,)))
        pred = _on(batch.pred, device)
        if geometry.form != Form.ROWS:
            preds.append(pred.reshape((-1,)))
            continue
        if geometry.inner > 1:
            pred = nd.swapaxes(pred.reshape((-1, geometry.classes, geometry.inner)), 1, 2)
        pred = pred.reshape((-1, geometry.classes))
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
