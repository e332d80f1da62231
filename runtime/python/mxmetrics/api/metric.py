"""The base class of generated metrics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _abi as abi
from .. import _calls as calls
from ..arrays.classes import Classes, axis_names, check_order, listed
from ..arrays.gpu import suggest_nvrtc
from ..arrays.inputs import Inputs, Reader
from ..core.catalogue import Spec
from ..core.errors import warn
from ..core.library import CORE
from ..core.mx import SPEEDOMETER, STOCK_GETS, WHY_NO_MXNET, is_asked_by, mxnet
from ..core.values import compact, plain
from ..ndarray.batch import Batch
from ..ndarray.scoring import Args
from . import curves, plots, results, summaries
from .handle import Handle, update
from .padding import Padding
from .protocol import BaseMetric
from .roles import Call, InputNames, Named, Place, check_keywords, read_surplus, roles_of

Vector = NDArray[np.float64]
#: A number, an array, or named arrays.
Value = float | Vector | dict[str, float | Vector]

# Speedometer's time grows with the square of the pairs: a minute for so many, hours for a million.
_MOST_LOGGED = 100_000


class Metric(BaseMetric):
    """An `mx.metric.EvalMetric` whose value is that of all the samples it has seen."""

    spec: ClassVar[Spec]
    #: Whether a better model has a higher value or a lower one.
    direction: ClassVar[Literal["maximize", "minimize", "none"]]
    #: The least and the greatest value that it can have.
    range: ClassVar[tuple[float, float]]
    _chosen: tuple[Any, dict[str, list[Place]]] = None, {}
    #: The names along each axis of its arguments.
    _axis_names: Sequence[list[str]] = ()

    def __init__(
        self,
        params: Mapping[str, Any],
        *,
        name: str | None,
        axis: int | None = None,
        num_classes: int | None = None,
        ignore_label: float | str | None = None,
        backend: str,
        output_names: Sequence[str] | None,
        label_names: Sequence[str] | None,
        weight_names: Sequence[str] | None = None,
        input_names: InputNames | None = None,
        **options: Any,
    ) -> None:
        # EvalMetric.__init__ would only set these attributes and call reset().
        self._asked_backend = backend
        options |= {"axis": axis, "num_classes": num_classes, "ignore_label": ignore_label}
        if "classes" in options:
            options["classes"] = listed(options["classes"])
        usual_name = self._start({**params, **options})
        for names in (names for value in params.values() for names in axis_names(value)):
            check_order(names, self._class_names or ())
            self._axis_names = [*self._axis_names, names]
        self.name = usual_name if name is None else str(name)
        self._set_names(output_names, label_names, weight_names, input_names)
        if input_names:
            roles_of(self)  # which refuses them now, not in the first epoch

    def _start(self, arguments: Mapping[str, Any]) -> str:
        """Makes the metric in the core, and returns the name that its arguments give it."""
        arguments = {**arguments, "backend": self._asked_backend}
        # The class, not the instance: without a cycle, a dropped metric is freed at once.
        self._handle = Handle.create(self.spec, arguments, type(self)._batch_state)
        settings = calls.settings(self._handle)
        self._arguments: dict[str, Any] = plain(settings["arguments"])
        self._backend: str = settings["backend"]
        if self._backend == "ndarray" and mxnet is None:
            raise RuntimeError(f"the ndarray back end needs MXNet. {WHY_NO_MXNET}")
        self._class_names: list[Any] | None = settings["classes"]
        self._text = None
        if getattr(self.spec, "takes_classes", None) == "values":
            of_logits = self._arguments.get("from_logits") is True
            self._text = Classes(self._class_names, self._arguments["ignore_label"], of_logits)
        takes_time_major = getattr(self.spec, "takes_time_major", False)
        self._time_major = takes_time_major and self._arguments.get("time_major", False)
        self._has_label = self.spec.has_label
        self._further = self.spec.further
        push = None if self._further else self._handle.pusher()
        self._short_cuts = push, self._handle.direct(self._further)
        if self._arguments["context"].startswith("gpu"):
            suggest_nvrtc()  # The core uploads host arrays itself.
        self._set_padding(None)
        return str(settings["name"])

    @staticmethod
    def _batch_state(batch: Batch, args: Args) -> Mapping[str, Any]:
        """The `ndarray` back end: the slots of one batch."""
        raise NotImplementedError

    @property
    def backend(self) -> str:
        """The back end in use: "ndarray" also if its package has no kernels."""
        return self._backend

    def _generated(self) -> Handle:
        return self._handle

    def _whole(self) -> Handle:
        return self._handle

    def _set_padding(self, padding: Padding | None) -> None:
        self._padding = padding
        self._push, self._direct = self._short_cuts if padding is None else (None, None)

    def _batches(self, reader: Reader, call: Call) -> list[Inputs]:
        labels, preds, weights, pad, inputs = call
        for name in self._further:
            if inputs.get(name) is None:
                raise TypeError(
                    f"{self.name}: {name} is missing; call update(labels, preds, {name}=...)"
                )
        batches = reader.batches(labels, preds, weights, pad, self._has_label, self._text)
        if inputs:
            indices = (name for name in inputs if self.spec.kind_of(name) == "class_index")
            batches = reader.with_further(
                batches, preds, inputs, dict.fromkeys(indices, self._text)
            )
        if self._padding is not None:
            steps_first = self._time_major in ("label", True)
            batches = self._padding.apply(batches, labels, self.spec, steps_first)
        if self._text is not None:
            reader.check_text(batches, self._text, bool(self._time_major))
        return batches

    def _update(self, call: Call) -> None:
        if call.inputs or self._further or self.weight_names:
            check_keywords(self.name, call.inputs, self._further)
            names = self.weight_names or ()
            call, weights = read_surplus(call, self._has_label, self._further, names)
            if weights:
                call = Call(*call[:2], [weights[name] for name in names], *call[3:])
            if self._is_sent(*call):
                return
        update([(self._handle, self._batches(Reader(), call))])

    def _usual(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> tuple[Any, Any] | None:
        """A short cut for `_choose`, where labels are labels and outputs are predictions."""
        if self.weight_names or self.input_names or self._further:
            return None
        labels, outputs = self.label_names, self.output_names
        try:
            return (
                [*label.values()] if labels is None else [label[name] for name in labels],
                [*pred.values()] if outputs is None else [pred[name] for name in outputs],
            )
        except KeyError:
            return None

    def _choose(self, named: Named, inherited: Mapping[str, Any]) -> Call:
        # A module's names are the same for every batch, so the choice is made once.
        names = self.label_names, self.output_names, self.weight_names, self.input_names
        key = [*named.labels], [*named.preds], [*inherited], names
        chosen_for, places = self._chosen
        if key != chosen_for:
            further = {name: [name] for name in self._further if name not in inherited}
            places = named.choose(self.name, further | roles_of(self))
            self._chosen = deepcopy(key), places
        found = {role: inherited[role] for role in inherited if role in (*self._further, "weights")}
        for role, at in places.items():
            found[role] = [named[side][name] for side, name in at]
        if self._padding is not None:
            self._padding.note_labels(named.labels)
        return Call(found.pop("label"), found.pop("pred"), found.pop("weights", None), 0, found)

    def _update_dict(self, named: Named, inherited: Mapping[str, Any]) -> None:
        self._choose(named, inherited).make(self)

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """`update` with a module's labels and outputs by name.

        `label_names`, `output_names`, `weight_names` and `input_names` choose among both. Without
        them, a further input is the array of its own name, and the labels and predictions are the
        labels and outputs that have no other role.
        """
        is_named = self.weight_names or self.input_names or self._further
        if self.label_names is None and self.output_names is None and not is_named:
            self.update([*label.values()], [*pred.values()])
        elif usual := self._usual(label, pred):
            self.update(*usual)
        else:
            self._update_dict(Named(label, pred), {})

    def reset(self) -> None:
        """Forgets everything, queued updates and pending faults too. Does not wait."""
        calls.reset(self._handle)

    def reset_local(self) -> None:
        """Starts a new window for `get`. `get_global` still covers the earlier samples."""
        self._handle.reset_local()

    def _read(self, window: int) -> Value:
        self._handle.wait()
        value: Value = calls.result(self._handle, window, str(self.name))
        return value

    def _samples(self, window: int) -> int:
        self._handle.wait()
        return int(calls.samples(self._handle, window))

    def _total(self, window: int) -> Value:
        samples = self._samples(window)
        total: Value = _scaled(calls.result(self._handle, window, None), samples)
        return total

    def get(self) -> tuple[str, Value]:
        """The name, and the value of the samples since the last reset of either kind.

        The value is a number, an array, or a dict of those. Waits and raises as `wait` does.
        """
        return self._reported(self._read(abi.LOCAL))

    def get_global(self) -> tuple[str, Value]:
        """`get` for the samples since the last `reset`."""
        return self._reported(self._read(abi.GLOBAL))

    def _reported(self, value: Value) -> tuple[Any, Any]:
        # MXNet's composite would pair an array's cells with the names of the members after it.
        if not isinstance(value, float) and is_asked_by(STOCK_GETS):
            names, numbers = zip(*self._pairs(self.name, value), strict=True)
            return list(names), list(numbers)
        return self.name, value

    def get_name_value(self) -> list[tuple[str, float]]:
        return self._pairs(*self.get())

    def get_global_name_value(self) -> list[tuple[str, float]]:
        """`get_name_value` for the samples since the last `reset`."""
        return self._pairs(*self.get_global())

    def _pairs(self, name: str, value: Value) -> list[tuple[str, float]]:
        parts = value.values() if isinstance(value, dict) else [value]
        cells = sum(getattr(part, "size", 1) for part in parts)
        if cells > _MOST_LOGGED and is_asked_by(SPEEDOMETER):
            warn(f"{name} has {cells} numbers, too many for Speedometer's line; read it with get()")
            return []
        return results.flatten(name, value, self._outputs(), self._class_names)

    def _outputs(self) -> Any:
        return self.spec.form(self._arguments)["outputs"]

    @property
    def num_inst(self) -> int:
        """The number of samples that `get` covers."""
        return self._samples(abi.LOCAL)

    @property
    def global_num_inst(self) -> int:
        return self._samples(abi.GLOBAL)

    @property
    def sum_metric(self) -> Value:
        """The value times `num_inst`, so that their ratio is the value, as in MXNet."""
        return self._total(abi.LOCAL)

    @property
    def global_sum_metric(self) -> Value:
        return self._total(abi.GLOBAL)

    def get_config(self) -> dict[str, Any]:
        """Plain data from which `mxmetrics.create` makes a new metric like this one."""
        package = self.spec.library.package
        owns_name = package == CORE and not getattr(self.spec, "gives_way", False)
        return {
            "metric": self.spec.name if owns_name else f"{package}.{self.spec.name}",
            "name": self.name,
            **plain(self._arguments),  # a copy
            **self._names_config(),
        }

    def plot(self, ax: Any = None, label: str | None = None) -> Any:
        """Draws the value on matplotlib axes, new ones by default, and returns them.

        Curves, or bars for the classes, on the same axes share a legend. `label` names these in it.
        """
        outputs = self._outputs()
        return plots.draw(self._plot, outputs, self._class_names, *self.get(), ax, label)

    @property
    def _plot(self) -> curves.Plot | None:
        return curves.Plot(**self.spec.plot) if self.spec.plot else None

    def _summary(self) -> list[str]:
        (name, value), plot = self.get(), self._plot
        if plot is None or plot.kind != "curve":
            return summaries.of_arrays(name, value)
        lines = curves.lines(plot, self._outputs(), self._class_names, value)
        return summaries.of_curves(name, lines, value)

    def __getstate__(self) -> dict[str, Any]:
        # A pending fault stays with the original, which raises it at its next `get`.
        self._handle.settle()
        live = ("_handle", "_arguments", "_backend", "_short_cuts", "_push", "_direct", "_padding")
        derived = (*live, "_chosen", "_class_names", "_text", "_time_major")
        attributes = {key: value for key, value in vars(self).items() if key not in derived}
        return {**attributes, "_saved": (self._arguments, compact(calls.state(self._handle)))}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        arguments, saved = vars(self).pop("_saved")
        self._start(arguments)
        calls.restore(self._handle, saved, True)

    def __repr__(self) -> str:
        chosen = self.spec.selection(self._arguments)
        shown = (k for k, kind in self.spec.params.items() if k in chosen or "selects" not in kind)
        params = (f"{name}={self._arguments[name]!r}" for name in shown)
        return f"{type(self).__name__}({', '.join(params)})"


def _scaled(value: Any, samples: int) -> Any:
    if isinstance(value, dict):
        return {name: _scaled(part, samples) for name, part in value.items()}
    return value * samples if samples else np.nan_to_num(value) * 0.0
