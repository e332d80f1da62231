"""The generated metrics behind one stock metric, read as a sum and a count."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from .. import _abi as abi
from .. import _calls as calls
from ..api.handle import Handle
from ..api.metric import Metric
from ..arrays.inputs import Inputs, Reader
from ..core.errors import BadBatchError
from ..core.mx import mxnet
from . import inputs as stock_inputs
from .case import Case


class Reading:
    """One window of a metric that has been waited for."""

    def __init__(self, metric: Metric, window: int) -> None:
        self._metric, self._window = metric, window
        found = calls.slots(metric._handle, window)
        self._slots = found["slots"]
        self.samples: int = found["samples"]
        self.nans: int = found["nans"]

    def slot(self, name: str) -> float:
        return float(self._slots[name][0]) if self._slots else 0.0

    def output(self, name: str) -> Any:
        """0 without samples, as a stock metric's sum starts there."""
        if not self.samples:
            return 0.0
        value = calls.result(self._metric._handle, self._window, None)
        return value[name] if name else value


class Source:
    """Has one metric or, if the case lets the number of classes change, one for each number."""

    def __init__(
        self, case: Case, arguments: Mapping[str, Any], options: Mapping[str, Any]
    ) -> None:
        self.case = case
        given = {name: arguments[name] for name in case.passed if arguments.get(name) is not None}
        self._keywords = {**given, **case.fixed, **options}
        self._offsets = None
        if case.per_class in given:
            self._offsets = stock_inputs.offsets_of(case.per_class, given[case.per_class])
            if self._offsets is not None:
                self._keywords[case.per_class] = 0
        self._metrics = [case.metric(**self._keywords)]
        #: The readings so far of each thread that is in `held`.
        self._held: dict[int, dict[int, Reading]] = {}
        self.reset()

    def reset(self) -> None:
        del self._metrics[1:]
        self._metrics[0].reset()
        self._use(self._metrics[0])
        self._refused = dict.fromkeys(self.case.refuse, 0.0)

    def _use(self, metric: Metric) -> None:
        #: The metric that most likely takes the next batch as it comes; None if none would.
        self.direct = metric if self._offsets is None else None

    def reset_local(self) -> None:
        for metric in self._metrics:
            metric.reset_local()

    def request(self, reader: Reader, labels: Any, preds: Any) -> tuple[Handle, list[Inputs]]:
        """What `update` needs for an update of any form. Counts nothing."""
        case = self.case
        labels, preds = map(stock_inputs.listed, (labels, preds))
        batches = reader.batches(labels, preds, None, 0, case.metric.spec.has_label)
        if case.inputs != "plain" or self._offsets is not None:
            # They are rewritten with MXNet's operators.
            batches = [batch.without_device_arrays() for batch in batches]
        with mxnet.autograd.pause():
            if case.inputs == "flattened":
                batches = [stock_inputs.flattened(batch) for batch in batches]
            elif case.inputs == "second_column":
                batches = [stock_inputs.second_column(batch) for batch in batches]
            elif case.inputs == "joined" and len(batches) > 1:
                batches = stock_inputs.joined(batches, [self._geometry(b) for b in batches])
            if case.per_class and self._offsets is not None:
                batches = [stock_inputs.shifted(b, case.per_class, self._offsets) for b in batches]
        metric = self._fitting(batches[0]) if case.index_classes and batches else self._metrics[0]
        self._use(metric)
        return metric._handle, batches

    def _geometry(self, batch: Inputs) -> dict[str, Any]:
        """How the batch would line up for a metric that has seen none."""
        are_indices = math.prod(batch.label.shape) == math.prod(batch.pred.shape)
        classes = self.case.index_classes if are_indices else None
        return self.case.metric(**self._keywords, num_classes=classes)._handle.check(batch)[0]

    def _fitting(self, batch: Inputs) -> Metric:
        classes = self.case.index_classes if self._geometry(batch)["indices"] else None
        for metric in self._metrics:
            if metric._arguments["num_classes"] == classes:
                try:
                    metric._handle.check(batch)
                except ValueError:
                    continue
                return metric
        self._metrics.append(self.case.metric(**self._keywords, num_classes=classes))
        return self._metrics[-1]

    def wait(self) -> None:
        """Waits for every update, and raises once if batches were left out."""
        if threading.get_ident() in self._held:
            return
        Handle.compose(metric._handle for metric in self._metrics).wait()
        for slot, reason in self.case.refuse.items():
            total = self.read(abi.GLOBAL).slot(slot)
            count, self._refused[slot] = total - self._refused[slot], total
            if count:
                name = self.case.metric.spec.name
                raise BadBatchError(f"{name}: {count:.0f} batch(es) left out: {reason}")

    @contextmanager
    def held(self) -> Iterator[None]:
        """For a block that only reads, after a `wait`: it fetches each window once."""
        self._held[threading.get_ident()] = {}
        try:
            yield
        finally:
            self._held.pop(threading.get_ident(), None)

    def read(self, window: int) -> Reading:
        held = self._held.get(threading.get_ident(), {})
        if window not in held:
            held[window] = self._fetch(window)
        return held[window]

    def _fetch(self, window: int) -> Reading:
        for metric in self._metrics:
            metric._handle.settle()
        if len(self._metrics) == 1:
            return Reading(self._metrics[0], window)
        parts = [calls.slots(metric._handle, window) for metric in self._metrics]
        widest = max(parts, key=lambda part: (part["classes"], len(part["slots"])))
        # Classes that a part never had count as zeros.
        slots = {name: np.zeros_like(cells) for name, cells in widest["slots"].items()}
        for part in parts:
            for name, cells in part["slots"].items():
                slots[name][: cells.size] += cells
        total = self.case.metric(**self._keywords, num_classes=widest["classes"] or None)
        counts = [sum(part[key] for part in parts) for key in ("samples", "nans")]
        if slots:
            total.merge(
                calls.state(total._handle) | {"local": np.hstack([counts, *slots.values()])}
            )
        return Reading(total, abi.LOCAL)
