"""Any of our metrics as a `torchmetrics.Metric`."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
import torchmetrics

from .api import Metric, create, gather
from .core.values import compact

_SAVED = "counted"


def wrap(metric: Any, **arguments: Any) -> Wrapped:
    """A `torchmetrics.Metric`, which takes the predictions first.

    Args:
        metric: A name, a class, or a metric, which it then updates.
        **arguments: The metric's, and those that every `torchmetrics.Metric` takes.

    Example:
        f1 = mxmetrics.torch.wrap("f1", average="macro")
        f1(preds, target)  # this batch's value
        f1.compute()  # that of all batches, on all processes
    """
    shared = {name: arguments.pop(name) for name in _SHARED if name in arguments}
    made = create(metric, **arguments)
    if not isinstance(made, Metric):
        raise TypeError(
            f"wrap takes one metric that comes from a spec, not {metric!r}; "
            "put several in a torchmetrics.MetricCollection"
        )
    return _class(str(made.name), made.direction, made.range)(made, **shared)


_SHARED = (
    *("compute_on_cpu", "compute_with_cache", "dist_sync_fn", "dist_sync_on_step"),
    *("distributed_available_fn", "process_group", "sync_on_compute"),
)


class Wrapped(torchmetrics.Metric):  # type: ignore[misc]
    """The state stays in `metric`, whose local window is the last call's batch."""

    is_differentiable = False
    full_state_update = False

    def __init__(self, metric: Metric, **shared: Any) -> None:
        super().__init__(**shared)
        self.metric = metric
        self._unsynced: Metric | None = None
        self._is_saved = False

    def update(self, preds: Any, target: Any = None, weights: Any = None, **inputs: Any) -> None:
        """Adds a batch. Further inputs of the spec are keywords."""
        self.metric.update(target, preds, weights, **inputs)

    def forward(self, *arguments: Any, **inputs: Any) -> Any:
        """Adds a batch and returns its own value. It is scored once."""
        if self._is_synced:
            raise RuntimeError("the metric is synced, so it takes no batch; call unsync() first")
        self.metric.reset_local()
        self.update(*arguments, **inputs)
        with self.sync_context(self.dist_sync_fn, should_sync=self.dist_sync_on_step):
            self._forward_cache = self._tensors(self.metric.get()[1])
        return self._forward_cache

    def compute(self) -> Any:
        """A float64 tensor, or a dict of them."""
        return self._tensors(self.metric.get_global()[1])

    def reset(self) -> None:
        self.unsync(self._is_synced)
        super().reset()
        self.metric.reset()

    def merge_state(self, incoming_state: Wrapped) -> None:
        self.metric.merge(incoming_state.metric)
        self._note_samples()

    def unsync(self, should_unsync: bool = True) -> None:
        super().unsync(should_unsync)
        if should_unsync and self._unsynced is not None:
            self.metric, self._unsynced = self._unsynced, None

    def persistent(self, mode: bool = False) -> None:
        """Whether `state_dict` holds what it has counted."""
        self._is_saved = mode

    def _sync_dist(self, dist_sync_fn: Callable[..., Any], process_group: Any = None) -> None:
        def all_gather(message: bytes) -> list[bytes]:
            group = process_group or self.process_group
            return [_bytes(each) for each in dist_sync_fn(self._tensor_of(message), group=group)]

        self.metric, self._unsynced = gather(self.metric, all_gather), self.metric

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        if self._is_saved:
            # As a tensor, it loads with `weights_only`.
            saved = json.dumps(compact(self.metric._exported()))
            destination[prefix + _SAVED] = self._tensor_of(saved.encode())

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any) -> None:
        if prefix + _SAVED in state_dict:
            self.metric.load_state_dict(json.loads(_bytes(state_dict.pop(prefix + _SAVED))))
            self._note_samples()
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def _filter_kwargs(self, **given: Any) -> dict[str, Any]:
        """A collection offers each member all its keywords."""
        names = "preds", "target", "weights", *self.metric.spec.further
        return {name: given[name] for name in names if name in given}

    def _note_samples(self) -> None:
        self._computed = None
        self._update_count += 1

    def _tensor_of(self, message: bytes) -> Any:
        return torch.frombuffer(bytearray(message), dtype=torch.uint8).to(self.device)

    def _tensors(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._tensors(part) for name, part in value.items()}
        return torch.as_tensor(value, dtype=torch.float64, device=self.device)

    def __reduce_ex__(self, protocol: Any) -> Any:
        described = type(self).__name__, self.metric.direction, self.metric.range
        return _blank, described, self.__getstate__()


@cache
def _class(name: str, direction: str, limits: tuple[float, float]) -> type[Wrapped]:
    """torchmetrics reads these from the class, and a collection names its members by theirs."""
    low, high = (limit if math.isfinite(limit) else None for limit in limits)
    better = {"maximize": True, "minimize": False}.get(direction)
    facts = {"higher_is_better": better, "plot_lower_bound": low, "plot_upper_bound": high}
    return type(name, (Wrapped,), facts)


def _blank(*described: Any) -> Wrapped:
    return object.__new__(_class(*described))


def _bytes(tensor: Any) -> bytes:
    return bytes(tensor.cpu().numpy().tobytes())
