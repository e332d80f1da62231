"""Sends each batch where the context policy wants it: to CPU kernels, CUDA kernels or a lane."""

from __future__ import annotations

from collections.abc import Sequence

from . import fused, native
from .gpu import dispatch
from .inputs import Inputs, dense, device_of
from .mx import HOST, NDARRAY_TYPES, Device, mxnet
from .scorer import Scorer, wait
from .transfer import legacy


def score(requests: Sequence[tuple[Scorer, list[Inputs]]]) -> None:
    """Queues all the batches or, if the shapes of one are wrong, none.

    Metrics that are given the same arrays share one call.
    """
    groups: dict[object, tuple[Inputs, list[Scorer]]] = {}
    for scorer, batches in requests:
        kind = scorer.settings.compute, scorer.native is None, scorer.gpu.has_kernels
        for position, inputs in enumerate(batches):
            key = (kind, position, inputs.pad, *map(id, inputs.arrays))
            groups.setdefault(key, (inputs, []))[1].append(scorer)
    if len(groups) > 1:
        for scorer, batches in requests:
            scorer.check(batches)
    due = [scorer for inputs, group in groups.values() for scorer in _queue(group, inputs)]
    if due:
        wait(due)


def _queue(group: list[Scorer], inputs: Inputs) -> list[Scorer]:
    """Queues one batch, and returns the scorers that `sync` has wait."""
    is_foreign = inputs.has_device_arrays
    if group[0].kernel and not is_foreign and (due := _on_cpu(group, inputs)) is not None:
        return due
    device = inputs.device(group[0].settings.compute)
    if device.is_gpu and group[0].gpu.has_kernels:
        try:
            return _on_gpu(group, inputs, device)
        except dispatch.Unavailable:
            return [due for scorer in group for due in _queue([scorer], inputs)]
    if is_foreign:
        inputs = inputs.without_device_arrays()
        # MXNet's operators cannot stand in for a kernel on another library's GPU.
        if device.is_gpu and not isinstance(inputs.pred, NDARRAY_TYPES):
            device = HOST
    if group[0].native and not device.is_gpu:
        due = _on_cpu(group, _in_host_memory(inputs, device))
        assert due is not None
        return due
    for scorer in group[1:]:
        scorer.check([inputs])
    return [scorer for scorer in group if scorer.submit(inputs, device)]


def _on_cpu(group: list[Scorer], inputs: Inputs) -> list[Scorer] | None:
    """None if an NDArray is sparse or on a GPU."""
    status = fused.update([scorer.native for scorer in group if scorer.native], inputs)
    if status == native.CONVERT:
        return None
    return group if status == native.WAIT else []


def _on_gpu(group: list[Scorer], inputs: Inputs, device: Device) -> list[Scorer]:
    def check() -> None:
        for scorer in group:
            scorer.check([inputs])

    held = []
    try:
        for scorer in sorted(group, key=id):
            scorer.lock.acquire()
            held.append(scorer.lock)
        waits = dispatch.submit([scorer.gpu for scorer in group], inputs, device, check)
    finally:
        for lock in held:
            lock.release()
    return group if True in waits else []


def _in_host_memory(inputs: Inputs, device: Device) -> Inputs:
    if mxnet is None:
        return inputs
    with mxnet.autograd.pause():
        label, pred, weight = (
            array.as_in_context(device.context) if device_of(array).is_gpu else array
            for array in map(dense, map(legacy, inputs.arrays))
        )
    return Inputs(label, pred, weight, inputs.pad)
