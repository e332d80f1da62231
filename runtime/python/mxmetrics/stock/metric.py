"""The base of the classes in `mxmetrics.compat`: MXNet's interface on a generated metric."""

from __future__ import annotations

import copy
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from .. import _abi as abi
from .. import metrics as generated
from ..api.handle import update
from ..arrays.inputs import Reader
from ..core.errors import BadBatchError, NaNWarning, warn
from ..core.mx import WHY_NO_MXNET, EvalMetric, mxnet
from .case import Cases, choose
from .inputs import stacked
from .source import Reading, Source

if mxnet is None:
    raise ImportError(f"mxmetrics.compat builds on mx.metric. {WHY_NO_MXNET}")

#: `mx.metric` itself.
stock: Any = mxnet.metric


class Total:
    """`sum_metric`, `num_inst` or a global twin. Reading or writing one waits for the updates."""

    def __init__(self, window: int, is_count: bool) -> None:
        self._window = window
        self._is_count = is_count

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, metric: StockMetric | None, owner: type | None = None) -> Any:
        if metric is None:
            return self
        written = vars(metric).get(self._name, 0 if self._is_count else 0.0)
        source = metric._source
        if source is None:
            return written
        metric._wait()
        reading = source.read(self._window)
        if source.case.sum:
            return written + self._scored(metric.name, source, reading)
        if vars(metric).get(f"_{self._name}_at") == source.read(abi.GLOBAL).samples:
            return written
        return self._scored(metric.name, source, reading)

    def __set__(self, metric: StockMetric, value: Any) -> None:
        source = metric._source
        if source is not None and source.case.sum:
            metric._take_totals()
        else:
            # Stock computes a pooled total anew in each update, so this lasts until the next.
            samples = 0 if source is None else source.read(abi.GLOBAL).samples
            vars(metric)[f"_{self._name}_at"] = samples
        vars(metric)[self._name] = value

    def _scored(self, name: str, source: Source, reading: Reading) -> Any:
        case = source.case
        count = int(reading.slot(case.count)) if case.count else reading.samples
        if self._is_count or not count:
            return count if self._is_count else 0.0
        if case.spans_local_resets:
            reading = source.read(abi.GLOBAL)
        if reading.nans:
            share = f"{reading.nans} of {reading.samples} samples"
            warn(f"{name} is NaN: {share} had a NaN prediction", NaNWarning)
        if not case.sum:
            return reading.output(case.pooled) * count
        return math.nan if reading.nans else reading.slot(case.sum)

    def clear(self, metric: StockMetric) -> None:
        vars(metric).pop(self._name, None)
        vars(metric).pop(f"_{self._name}_at", None)


class Argument:
    """An argument that is also an attribute. As in MXNet, setting it affects later updates."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, metric: StockMetric | None, owner: type | None = None) -> Any:
        if metric is not None and self._name not in metric._arguments:
            raise AttributeError(f"{type(metric).__name__} has no attribute {self._name!r}")
        return self if metric is None else metric._arguments[self._name]

    def __set__(self, metric: StockMetric, value: Any) -> None:
        source = metric._source
        if source is not None:
            if source.case.sum:
                metric._take_totals()
            elif source.read(abi.GLOBAL).samples:
                raise ValueError(f"{metric.name} pools its samples; call reset() first")
            metric._source = None
        metric._arguments = {**metric._arguments, self._name: value}


class Details:
    """The outputs of the metric behind a stock one, by name, and with `global_` before it."""

    def __init__(self, metric: StockMetric) -> None:
        self._metric = metric

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        source, output = self._metric._started(), name.removeprefix("global_")
        known = source.case.metric.spec.outputs
        if output not in known:
            offered = ", ".join(filter(None, known)) or "none with these arguments"
            raise AttributeError(f"mxmetrics.compat has no detail {name!r}; it has {offered}")
        self._metric._wait()
        return source.read(abi.LOCAL if output == name else abi.GLOBAL).output(output)


class StockMetric(EvalMetric):
    """Comes before the stock class among the bases, and replaces all that counts samples."""

    _cases: Cases
    _arguments: Mapping[str, Any] = {}
    #: What `configure` has set. Each metric keeps those of the time when it was made.
    _options: Mapping[str, Any] = {}
    #: None until the first update, so that a subclass with its own `update` pays nothing.
    _source: Source | None = None
    name: str

    sum_metric = Total(abi.LOCAL, is_count=False)
    num_inst = Total(abi.LOCAL, is_count=True)
    global_sum_metric = Total(abi.GLOBAL, is_count=False)
    global_num_inst = Total(abi.GLOBAL, is_count=True)

    def _start(
        self,
        arguments: Mapping[str, Any],
        name: str,
        output_names: Any,
        label_names: Any,
        has_global_stats: bool = True,
    ) -> None:
        self._arguments, self._options = arguments, StockMetric._options
        case = self._new_source().case  # which refuses bad arguments now, not in the first epoch
        config = {key: arguments[key] for key in case.config}
        stock.EvalMetric.__init__(
            self, name, output_names, label_names, has_global_stats=has_global_stats, **config
        )

    def _new_source(self) -> Source:
        return Source(choose(self._cases, self._arguments), self._arguments, self._options)

    def _started(self) -> Source:
        if self._source is None:
            self._source = self._new_source()
        return self._source

    def _wait(self) -> None:
        with errors_of([self]):
            self._started().wait()

    def _take_totals(self) -> None:
        """Moves what the kernels have added up into plain attributes."""
        assert self._source is not None
        totals = {name: getattr(StockMetric, name).__get__(self) for name in _TOTALS}
        self._source.reset()
        vars(self).update(totals)

    def update(self, labels: Any, preds: Any) -> None:
        """Queues a batch, or a list with one for each output, and returns without waiting."""
        source = self._source or self._started()
        direct = source.direct
        if source.case.inputs == "joined" and is_several(preds):
            labels, preds = stacked(labels, preds)
            direct = None if len(preds) > 1 else direct
        if direct is not None:
            try:
                return direct.update(labels, preds)
            except BadBatchError:
                raise
            except (TypeError, ValueError):
                pass  # Nothing was counted, and the inputs may fit once they are rewritten.
        with errors_of([self]):
            return update([source.request(Reader(), labels, preds)])

    def reset(self) -> None:
        for name in _TOTALS:
            getattr(StockMetric, name).clear(self)
        if self._source is not None:
            self._source.reset()

    def reset_local(self) -> None:
        for name in _TOTALS[:2]:
            getattr(StockMetric, name).clear(self)
        if self._source is not None:
            self._source.reset_local()

    def get(self) -> Any:
        # A stock class that pools its samples would read statistics that it no longer keeps.
        adds_up = choose(self._cases, self._arguments).sum
        with self._held():
            return super().get() if adds_up else stock.EvalMetric.get(self)  # type: ignore[misc]

    def get_global(self) -> Any:
        with self._held():
            return super().get_global()  # type: ignore[misc]

    def _held(self) -> AbstractContextManager[None]:
        if self._source is None:
            return nullcontext()
        self._wait()
        return self._source.held()

    def __copy__(self) -> StockMetric:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _source=copy.deepcopy(self._source))
        return twin


class StockMetricWithoutLabels(StockMetric):
    def update(self, _: Any, preds: Any) -> None:
        """Queues the predictions and returns without waiting. The first argument is not read."""
        super().update(None, preds)


_TOTALS = ("sum_metric", "num_inst", "global_sum_metric", "global_num_inst")


@contextmanager
def errors_of(metrics: Iterable[StockMetric]) -> Iterator[None]:
    """Has errors name `metrics`, whose users do not know the generated ones behind them."""
    try:
        yield
    except ValueError as error:
        names: dict[str, list[str]] = {}
        for metric in metrics:
            names.setdefault(metric._started().case.metric.spec.name, []).append(metric.name)
        text = re.sub(
            r"(?m)^\w+(?=: )", lambda at: ", ".join(names.get(at[0], [at[0]])), str(error)
        )
        if names and re.search("ignore_label|num_classes|from_logits", text):
            text += " (The classes of mxmetrics take arguments that those of MXNet lack.)"
        error.args = (text,)
        raise


def is_several(preds: Any) -> bool:
    return isinstance(preds, list | tuple) and len(preds) > 1


def configure(*, backend: str = "fused", context: Any = "pred", sync: str | int = "lazy") -> None:
    """Sets what stock signatures have no room for, for the metrics that are made from now on.

    The arguments are those of every generated metric.
    """
    options = {"backend": backend, "context": context, "sync": sync}
    # Any class that needs no other argument refuses bad ones now.
    next(kind for kind in generated.CLASSES if not kind.spec.params)(**options)
    StockMetric._options = options
