"""The generated metrics behind one stock metric, read as a sum and a count."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import stock_inputs
from .errors import BadBatchError
from .inputs import Inputs, Reader
from .layout import HEADER, NANS, SAMPLES, Layout
from .metric import Metric
from .mx import mxnet
from .scorer import Scorer, wait
from .shapes import Form, Geometry, resolve
from .spec import Vector
from .stock_case import Case
from .tally import Window


class Reading:
    """The state of one window."""

    def __init__(self, layout: Layout, state: Vector) -> None:
        self._layout = layout
        self._state = state
        self.samples = int(state[SAMPLES])
        self.nans = int(state[NANS])

    def slot(self, name: str) -> float:
        return float(self._state[self._layout.cells[name]][0])

    def output(self, name: str) -> Any:
        """0 without samples, as a stock metric's sum starts there."""
        if not self.samples:
            return 0.0
        value: Any = self._layout.value(self._state)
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
        self._held: dict[int, dict[Window, Reading]] = {}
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

    @property
    def scorers(self) -> list[Scorer]:
        return [metric._scorer for metric in self._metrics]

    def request(self, reader: Reader, labels: Any, preds: Any) -> tuple[Scorer, list[Inputs]]:
        """What `score` needs for an update of any form. Counts nothing."""
        case = self.case
        labels, preds = map(stock_inputs.listed, (labels, preds))
        batches = reader.batches(labels, preds, None, 0, case.metric.spec.label is not None)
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
        return metric._scorer, batches

    def _geometry(self, batch: Inputs) -> Geometry:
        spec, axis = self.case.metric.spec, self._keywords.get("axis")
        shapes = batch.label.shape, batch.pred.shape
        if math.prod(shapes[0]) == math.prod(shapes[1]):
            return resolve(spec, *shapes, num_classes=self.case.index_classes)
        return resolve(spec, *shapes, axis=axis)

    def _fitting(self, batch: Inputs) -> Metric:
        geometry = self._geometry(batch)
        classes = self.case.index_classes if geometry.form == Form.INDICES else None
        for metric in self._metrics:
            if metric._scorer.settings.num_classes == classes:
                try:
                    metric._scorer.check([batch])
                except ValueError:
                    continue
                return metric
        self._metrics.append(self.case.metric(**self._keywords, num_classes=classes))
        return self._metrics[-1]

    def wait(self) -> None:
        """Waits for every update, and raises once if batches were left out."""
        if threading.get_ident() in self._held:
            return
        wait(self.scorers)
        for slot, reason in self.case.refuse.items():
            total = self.read(Window.GLOBAL).slot(slot)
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

    def read(self, window: Window) -> Reading:
        held = self._held.get(threading.get_ident(), {})
        if window not in held:
            held[window] = self._fetch(window)
        return held[window]

    def _fetch(self, window: Window) -> Reading:
        parts = []
        for scorer in self.scorers:
            with scorer.settled() as tally:
                state, classes = tally.state(window), tally.classes()
            if state.size:
                parts.append((scorer.layout_for(classes), state))
        if len(parts) == 1:
            return Reading(*parts[0])
        # Classes that a part never had count as zeros.
        layouts = [layout for layout, _ in parts] or [self.scorers[0].layout_for(1)]
        widest = max(layouts, key=lambda layout: layout.size)
        total = np.zeros(widest.size)
        for layout, state in parts:
            total[:HEADER] += state[:HEADER]
            for slot, cells in layout.cells.items():
                total[widest.cells[slot]][: state[cells].size] += state[cells]
        return Reading(widest, total)
