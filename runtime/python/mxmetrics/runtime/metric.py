"""The base class of generated metrics."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, cast

import numpy as np

from . import fused, plots, state
from .batch import Batch
from .errors import BadBatchError, NaNWarning, warn
from .inputs import Inputs, Reader, select
from .mx import is_asked_by_stock_composite
from .padding import Padding
from .protocol import BaseMetric, checked_names
from .routing import score
from .scorer import Scorer
from .settings import Settings
from .spec import Args, Formulas, Spec, State, Value
from .tally import Result, Window


class Metric(BaseMetric):
    """An `mx.metric.EvalMetric` whose value is that of all the samples it has seen."""

    spec: ClassVar[Spec]
    #: Whether a better model has a higher value or a lower one.
    direction: ClassVar[Literal["maximize", "minimize", "none"]]
    #: The least and the greatest value that it can have.
    range: ClassVar[tuple[float, float]]

    def __init__(
        self,
        params: Mapping[str, Any],
        *,
        name: str | None,
        axis: int | None = None,
        num_classes: int | None = None,
        ignore_label: float | None = None,
        context: Any,
        sync: str | int,
        backend: str,
        output_names: Sequence[str] | None,
        label_names: Sequence[str] | None,
    ) -> None:
        # EvalMetric.__init__ would only set these attributes and call reset().
        settings = Settings.check(
            self.spec,
            params,
            axis=axis,
            num_classes=num_classes,
            ignore_label=ignore_label,
            context=context,
            sync=sync,
        )
        self.name = _display_name(self.spec, settings) if name is None else str(name)
        self.output_names = checked_names("output_names", output_names)
        self.label_names = checked_names("label_names", label_names)
        self._start(settings, backend)

    def _start(self, settings: Settings, backend: str) -> None:
        self._asked_backend = backend
        # The class, not the instance: without a cycle, a dropped metric is freed at once.
        self._scorer = Scorer(cast(Formulas, type(self)), settings, backend)
        self._has_label = self.spec.label is not None
        self._pusher = fused.pusher([self._scorer.kernel]) if self._scorer.kernel else None
        self._set_padding(None)

    @staticmethod
    def _batch_state(batch: Batch, args: Args) -> Mapping[str, Any]:
        """The `ndarray` back end: the slots of one batch."""
        raise NotImplementedError

    @staticmethod
    def _value(state: State, args: Args) -> Any:
        raise NotImplementedError

    @staticmethod
    def _per_batch(state: State, args: Args) -> Mapping[str, Any]:
        return {}

    @staticmethod
    def _axis_sizes(args: Args) -> Mapping[str, Any]:
        return {}

    @staticmethod
    def _requirements(args: Args) -> Iterable[tuple[Any, str]]:
        return ()

    @property
    def backend(self) -> str:
        """The back end in use: "ndarray" also if there is no native library."""
        return self._scorer.backend

    def _scorers(self) -> list[Scorer]:
        return [self._scorer]

    def _set_padding(self, padding: Padding | None) -> None:
        self._padding = padding
        self._push = self._pusher if padding is None else None

    def _batches(
        self, reader: Reader, labels: Any, preds: Any, weights: Any, pad: int
    ) -> list[Inputs]:
        batches = reader.batches(labels, preds, weights, pad, self._has_label)
        return batches if self._padding is None else self._padding.apply(batches, labels, self.spec)

    def _update(self, labels: Any, preds: Any, weights: Any, pad: int) -> None:
        score([(self._scorer, self._batches(Reader(), labels, preds, weights, pad))])

    def _select(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> tuple[Any, Any]:
        labels = select(label, self.label_names, "label_names")
        return labels, select(pred, self.output_names, "output_names")

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """`update` with arrays by name, of which `label_names` and `output_names` choose."""
        if self.label_names is None and self.output_names is None:
            self.update([*label.values()], [*pred.values()])
        else:
            self.update(*self._select(label, pred))

    def reset(self) -> None:
        """Forgets everything, queued updates and pending faults too. Does not wait."""
        self._scorer.reset()

    def reset_local(self) -> None:
        """Starts a new window for `get`. `get_global` still covers the earlier samples."""
        with self._scorer.settled() as tally:
            tally.reset_local()

    def _result(self, window: Window) -> Result:
        with self._scorer.settled() as tally:
            if fault := tally.take_fault():
                raise BadBatchError(fault)
            result = tally.result(window)
        if self.spec.outputs[0] and not isinstance(result.value, dict):
            # A state that awaits its number of classes has one NaN for all outputs.
            return result._replace(value=dict.fromkeys(self.spec.outputs, result.value))
        return result

    def _read(self, window: Window) -> Value:
        value, samples, nans = self._result(window)
        if nans:
            warn(
                f"{self.name} is NaN: {nans} of {samples} samples had a NaN prediction", NaNWarning
            )
        return value

    def get(self) -> tuple[str, Value]:
        """The name, and the value of the samples since the last reset of either kind.

        The value is a number, an array, or a dict of those. Waits and raises as `wait` does.
        """
        return self._reported(self._read(Window.LOCAL))

    def get_global(self) -> tuple[str, Value]:
        """`get` for the samples since the last `reset`."""
        return self._reported(self._read(Window.GLOBAL))

    def _reported(self, value: Value) -> tuple[Any, Any]:
        # MXNet's composite would pair an array's cells with the names of the members after it.
        if not isinstance(value, float) and is_asked_by_stock_composite():
            names, numbers = zip(*_flatten(self.name, value), strict=True)
            return list(names), list(numbers)
        return self.name, value

    def get_name_value(self) -> list[tuple[str, float]]:
        return _flatten(*self.get())

    def get_global_name_value(self) -> list[tuple[str, float]]:
        """`get_name_value` for the samples since the last `reset`."""
        return _flatten(*self.get_global())

    @property
    def num_inst(self) -> int:
        """The number of samples that `get` covers."""
        return self._result(Window.LOCAL).samples

    @property
    def global_num_inst(self) -> int:
        return self._result(Window.GLOBAL).samples

    @property
    def sum_metric(self) -> Value:
        """The value times `num_inst`, so that their ratio is the value, as in MXNet."""
        return _total(self._result(Window.LOCAL))

    @property
    def global_sum_metric(self) -> Value:
        return _total(self._result(Window.GLOBAL))

    def get_config(self) -> dict[str, Any]:
        """Plain data from which `mxmetrics.create` makes a new metric like this one."""
        package = self.spec.library.package
        return {
            "metric": self.spec.name if package == "mxmetrics" else f"{package}.{self.spec.name}",
            "name": self.name,
            **self._scorer.settings.config(self.spec),
            "backend": self._asked_backend,
            "output_names": self.output_names,
            "label_names": self.label_names,
        }

    def plot(self, ax: Any = None) -> Any:
        """Draws the value on matplotlib axes, new ones by default, and returns them."""
        if self.spec.plot is None:
            raise TypeError(f"{self.spec.name} has no plot")
        return plots.draw(self.spec.plot, *self.get(), ax)

    def state_dict(self) -> dict[str, Any]:
        self.wait()
        return state.describe(self._scorer)

    def _prepare(self, saved: object, replace: bool) -> state.Restore:
        return state.prepare(self._scorer, saved, replace)

    def __getstate__(self) -> dict[str, Any]:
        # A pending fault stays with the original, which raises it at its next `get`.
        live = ("_scorer", "_pusher", "_push", "_padding")
        attributes = {key: value for key, value in vars(self).items() if key not in live}
        return {**attributes, "_saved": (self._scorer.settings, state.describe(self._scorer))}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        settings, saved = vars(self).pop("_saved")
        self._start(settings, self._asked_backend)
        self._prepare(saved, replace=True)()

    def __repr__(self) -> str:
        params = self._scorer.settings.params
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in params.items())})"


def _display_name(spec: Spec, settings: Settings) -> str:
    # Not str.format: any other brace in the name is text.
    name = spec.display_name
    for key, value in settings.params.items():
        text = f"{value:.15g}" if isinstance(value, float) else str(value)
        name = name.replace(f"{{{key}}}", text)
    return name


def _total(result: Result) -> Value:
    def scale(value: Any) -> Any:
        return value * result.samples if result.samples else np.nan_to_num(value) * 0.0

    if isinstance(result.value, dict):
        return {name: scale(value) for name, value in result.value.items()}
    total: Value = scale(result.value)
    return total


def _flatten(name: str, value: Value) -> list[tuple[str, float]]:
    if isinstance(value, dict):
        return [pair for key, part in value.items() for pair in _flatten(f"{name}.{key}", part)]
    if isinstance(value, np.ndarray):
        cells = np.ndenumerate(value)
        return [(f"{name}[{','.join(map(str, index))}]", float(cell)) for index, cell in cells]
    return [(name, value)]
