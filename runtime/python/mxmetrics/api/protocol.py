"""The part of `mx.metric.EvalMetric` that single metrics and composites share."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from .. import _abi as abi
from .. import _calls as calls
from ..arrays.inputs import packed_singly
from ..core.library import checked
from ..core.mx import DENSE_TYPES, EvalMetric, context_named
from ..core.values import plain
from .handle import Direct, Handle, Push
from .roles import Call, InputNames, Named, checked_input_names, checked_names
from .summaries import MOST_CELLS


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename = os.fspath(path)
        raise


class BaseMetric(EvalMetric):
    name: str
    output_names: list[str] | None
    label_names: list[str] | None
    weight_names: list[str] | None = None
    input_names: InputNames | None = None
    _has_global_stats = True

    def _set_names(
        self,
        output_names: Sequence[str] | None,
        label_names: Sequence[str] | None,
        weight_names: Sequence[str] | None,
        input_names: InputNames | None,
    ) -> None:
        self.output_names = checked_names("output_names", output_names)
        self.label_names = checked_names("label_names", label_names)
        self.weight_names = checked_names("weight_names", weight_names)
        self.input_names = checked_input_names(input_names)

    def _names_config(self) -> dict[str, Any]:
        # Not every class takes these two: a spec's parameter of the same name comes first.
        optional = {"weight_names": self.weight_names, "input_names": self.input_names}
        return {
            "output_names": self.output_names,
            "label_names": self.label_names,
            **{key: plain(names) for key, names in optional.items() if names is not None},
        }

    @abstractmethod
    def _generated(self) -> Handle:
        """All of it that is in the core."""

    @abstractmethod
    def _whole(self) -> Handle:
        """The same, nested as its state is. Raises StateError if that is not all of it."""

    @abstractmethod
    def _update(self, call: Call) -> None:
        """`update` for any input."""

    @abstractmethod
    def _update_dict(self, named: Named, inherited: Mapping[str, Any]) -> None:
        """`update_dict`. A composite's weights and inputs serve where a member names none."""

    @abstractmethod
    def reset(self) -> None:
        """Forgets everything."""

    @abstractmethod
    def get_name_value(self) -> list[tuple[str, float]]:
        """The result of `get` as a list of names and single numbers, ready for a log."""

    #: Updates with the handles of two NDArrays; None while anything else has to be done first.
    _push: Push | None = None
    #: Likewise for any arrays, with weights and further inputs.
    _direct: Direct | None = None
    _has_label = True
    #: The inputs that are keywords of `update`.
    _further: tuple[str, ...] = ()

    def update(
        self, labels: Any, preds: Any, weights: Any = None, pad: int = 0, **inputs: Any
    ) -> None:
        """Queues a batch and, unless `sync` says otherwise, returns without waiting for it.

        Args:
            labels: An array, or a list with one for each output.
            preds: Likewise. Arrays may be MXNet's, NumPy's, any with DLPack, or lists of numbers.
            weights: One for each sample, or each entry of a row of labels; 0 leaves it out.
            pad: Leaves out the last so many rows.
            **inputs: The spec's other inputs. They, and then the arrays of `weight_names`, may
                instead end the list of labels or that of predictions.

        Raises:
            ValueError, TypeError: Shapes or types do not fit. Nothing is counted.
        """
        # This runs for every batch. It reads no shape or context: the native library does.
        push = self._push
        if push is not None and weights is None and not pad and not inputs:
            label = labels[0] if type(labels) is list and len(labels) == 1 else labels
            pred = preds[0] if type(preds) is list and len(preds) == 1 else preds
            if type(pred) in DENSE_TYPES:
                if not self._has_label:
                    status = abi.BUSY if self.weight_names else push(None, pred.handle)
                elif type(label) in DENSE_TYPES:
                    status = push(label.handle, pred.handle)
                else:
                    status = abi.BUSY  # Either way, the general path takes it.
                if not status or self._is_queued(checked(status)):
                    return
        if not self._is_sent(labels, preds, weights, pad, inputs):
            self._update(Call(labels, preds, weights, pad, inputs))

    def _is_sent(
        self, labels: Any, preds: Any, weights: Any, pad: int, inputs: Mapping[str, Any]
    ) -> bool:
        """Updates with the arrays as they are, if they need no conversion and there is room."""
        if (direct := self._direct) is None or (pad and type(pad) is not int):
            return False
        send, further = direct
        if self._has_label:
            arrays = {"label": labels, "pred": preds}
        elif weights is None and self.weight_names:
            return False  # What came as labels may be the weights.
        else:
            arrays = {"pred": preds}
        if inputs or further:
            if inputs.keys() != {*further}:
                return False
            for name in further:
                arrays[name] = inputs[name]
        if weights is not None:
            arrays["weights"] = weights
        if (packed := packed_singly(arrays)) is None:
            return False
        status = send(packed, len(arrays), pad or 0)
        return not status or self._is_queued(checked(status))

    def _is_queued(self, status: int) -> bool:
        if status == abi.WAIT:
            self.wait()
        return status != abi.BUSY

    def wait(self) -> None:
        """Waits until every queued update has been scored.

        Raises:
            BadBatchError: Once, if batches were left out for their data. All others still count.
        """
        self._generated().wait()

    @property
    def devices(self) -> list[Any]:
        """The contexts that have an accumulator, once every queued update has been scored."""
        handle = self._generated()
        handle.settle()
        return [context_named(name) for name in calls.devices(handle)]

    def state_dict(self) -> dict[str, Any]:
        """All that the metric has counted, as plain data. Waits, as `get` does."""
        return dict(plain(self._state()))

    def _state(self) -> dict[str, Any]:
        handle = self._whole()
        handle.wait()
        return dict(calls.state(handle))

    def _exported(self) -> dict[str, Any]:
        """A subclass's `state_dict`, or else the same with arrays: kept samples may be many."""
        is_own = type(self).state_dict is BaseMetric.state_dict
        return self._state() if is_own else self.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Replaces what the metric has counted with the result of a `state_dict`.

        Raises:
            StateError: It is damaged, or from another metric, formula or arguments.
        """
        calls.restore(self._whole(), state, True)

    def merge(self, other: BaseMetric | Mapping[str, Any]) -> None:
        """Adds the samples of another metric like this one, or of its `state_dict`."""
        state = other._exported() if isinstance(other, BaseMetric) else other
        handle = self._whole()
        handle.settle()
        calls.restore(handle, state, False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes `state_dict` to a file that Python and R can load, whole or not at all."""
        with _naming(path):
            calls.save(self._exported(), os.fsencode(path))

    def load(self, path: str | os.PathLike[str]) -> None:
        """`load_state_dict` from a file that `save` wrote in either language."""
        with _naming(path):
            if type(self).load_state_dict is BaseMetric.load_state_dict:
                calls.load(self._whole(), os.fsencode(path))
            else:
                self.load_state_dict(calls.read(os.fsencode(path)))

    @abstractmethod
    def _summary(self) -> list[str]:
        """The value in a few lines."""

    def __str__(self) -> str:
        pairs = self.get_name_value()
        return (
            f"EvalMetric: {dict(pairs)}" if len(pairs) <= MOST_CELLS else "\n".join(self._summary())
        )
