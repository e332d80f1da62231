"""Tells metrics about the padding of an iterator's batches, which MXNet never does."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.mx import DataIter
from .composite import leaves
from .metric import Metric
from .padding import Padding


def skip_padding(iterator: Any, metric: Any, *more: Any) -> PaddedIterator:
    """Wraps a `DataIter` so that the metrics leave out the rows that fill up its last batch.

    Example:
        module.score(mxmetrics.skip_padding(validation, metric), metric)
    """
    given = (metric, *more)
    metrics = [m for item in given for m in (item if isinstance(item, list | tuple) else [item])]
    _members(metrics)
    return PaddedIterator(iterator, metrics)


def _members(metrics: list[Any]) -> list[Metric]:
    members = [member for given in metrics for member in leaves(given)]
    for member in members:
        if not isinstance(member, Metric):
            name = getattr(member, "name", member)
            raise TypeError(f"{name!r} is not a generated metric, so it cannot skip padding")
    return list(dict.fromkeys(members))


def _rolls_over(iterator: Any) -> bool:
    """If so, `pad` counts real samples that the previous epoch left over."""
    # These are where PrefetchingIter and ResizeIter keep what they wrap.
    inner = [*getattr(iterator, "iters", ()), getattr(iterator, "data_iter", None)]
    is_own = getattr(iterator, "last_batch_handle", None) == "roll_over"
    return is_own or any(each is not None and _rolls_over(each) for each in inner)


class PaddedIterator(DataIter):
    """Yields the iterator's batches unchanged, and has its attributes."""

    def __init__(self, iterator: Any, metrics: list[Any]) -> None:
        self._iterator = iterator
        self._metrics = metrics
        self._batch: Any = None
        #: Each metric, what it was told, and what it had been told before.
        self._told: list[tuple[Metric, Padding | None, Padding | None]] = []

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._iterator, name)

    def __iter__(self) -> Iterator[Any]:
        self._forget()
        try:
            for batch in self._iterator:
                self._tell(batch)
                yield batch
        finally:
            # Also when a loop breaks off, so that later updates are not taken for this batch.
            self._forget()

    def __next__(self) -> Any:
        self._forget()
        batch = next(self._iterator)
        self._tell(batch)
        return batch

    next = __next__

    def iter_next(self) -> bool:
        return next(self, None) is not None

    def getdata(self) -> Any:
        return self._batch.data

    def getlabel(self) -> Any:
        return self._batch.label

    def getindex(self) -> Any:
        return self._batch.index

    def getpad(self) -> Any:
        return self._batch.pad

    def reset(self) -> None:
        self._forget()
        self._iterator.reset()

    def _forget(self) -> None:
        for metric, padding, before in self._told:
            if padding is not None:
                padding.is_current = False
            if metric._padding is padding:
                # A callback may score another iterator between a batch's fetch and its update.
                metric._set_padding(before if before and before.is_current else None)
        self._told = []

    def _tell(self, batch: Any) -> None:
        self._forget()
        self._batch = batch
        parts = batch if isinstance(batch, list) else [batch]  # one for each context, if sliced
        if not hasattr(parts[0], "pad"):
            raise TypeError(f"skip_padding needs DataBatch objects, not {type(parts[0]).__name__}")
        is_padded = any(part.pad for part in parts) and not _rolls_over(self._iterator)
        # A composite may have gained members.
        for metric in _members(self._metrics):
            padding = self._padding(parts, metric) if is_padded else None
            self._told.append((metric, padding, metric._padding))
            metric._set_padding(padding)

    def _padding(self, parts: list[Any], metric: Metric) -> Padding:
        role = "label" if parts[0].label else "data"
        described = getattr(parts[0], f"provide_{role}", None)
        described = described or getattr(self._iterator, f"provide_{role}", None) or [("", ())]
        axes = {desc[0]: (getattr(desc, "layout", None) or "N").find("N") for desc in described}
        position, axis = next(((i, a) for i, a in enumerate(axes.values()) if a >= 0), (0, 0))
        sizes = [getattr(part, role)[position].shape[axis] for part in parts]
        real = np.concatenate(
            [np.arange(n) < n - (part.pad or 0) for n, part in zip(sizes, parts, strict=True)]
        )
        names = [name for name in metric.label_names or () if name in axes] or axes
        return Padding(real, [max(axes[name], 0) for name in names], (list(axes)[position], axis))
