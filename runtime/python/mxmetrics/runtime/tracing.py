"""Turns a class's NumPy formulas into a catalogue's nodes, by calling them on symbols."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_MOMENTS = ("weight", "mean_x", "mean_y", "xx", "yy", "xy")
#: NumPy's names, where the catalogue has others.
_RENAMED = {"absolute": "abs", "true_divide": "divide", "amax": "max", "amin": "min"}
_RANKS = {"squeeze": 0, "ravel": 1}


class State(SimpleNamespace):
    """The slots as attributes."""


@dataclass(eq=False)
class _Symbol(NDArrayOperatorsMixin):
    trace: _Trace
    position: int
    #: Its number of dimensions in NumPy.
    rank: int
    needs_classes: bool
    #: The axis of its second dimension, if it has one. The first is the class axis.
    declared: str

    def __array_ufunc__(self, ufunc: Any, method: Any, *args: Any, **_: Any) -> _Symbol:
        return self.__array_function__(ufunc, (), args, {})

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> _Symbol:
        name = _RENAMED.get(function.__name__, function.__name__.removeprefix("logical_"))
        if name in _RANKS:
            return replace(self, rank=_RANKS[name])
        axis = [("class", self.declared)[options["axis"]]] if options else []
        result = self.trace.node(name, *axis, args=args)
        is_gone = options.get("keepdims") and options["axis"] == 1
        return replace(result, declared="") if is_gone else result

    def __bool__(self) -> bool:
        return self.trace.answers.setdefault(self.position, True)


@dataclass
class _Trace:
    positions: dict[tuple[Any, ...], int] = field(default_factory=dict)
    #: For each condition that the running formula has branched on, the branch to take.
    answers: dict[int, bool] = field(default_factory=dict)

    def node(self, *head: Any, args: Any = (), axes: Any = ()) -> _Symbol:
        args = [self.symbol(arg) for arg in args]
        return _Symbol(
            self,
            self.add(*head, *(arg.position for arg in args)),
            max([2 if axes else 0, *(arg.rank for arg in args)]),
            head[0] == "num_classes" or any(arg.needs_classes for arg in args),
            max(["", *(set(axes) - {"class"}), *(arg.declared for arg in args)]),
        )

    def add(self, *node: Any) -> int:
        return self.positions.setdefault(node, len(self.positions))

    def symbol(self, value: Any) -> _Symbol:
        if isinstance(value, _Symbol):
            return value
        # 0.0 and -0.0 would be one key.
        if value == 0 and np.signbit(value):
            return self.node("negative", args=[0])
        return self.node("const", float(value))

    def branches(self, formula: Callable[[], Any]) -> Iterator[tuple[int, Any]]:
        """The result of each way through `formula`, after the node that says when it is taken."""
        self.answers = {}
        while True:
            result = formula()
            # An earlier way is taken wherever a condition that was answered False here holds.
            held = (position for position, answer in self.answers.items() if answer)
            yield reduce(partial(self.add, "and"), held, self.symbol(1).position), result
            while self.answers and not next(reversed(self.answers.values())):
                self.answers.popitem()
            if not self.answers:
                return
            self.answers[next(reversed(self.answers))] = False

    def param(self, name: str, param: dict[str, Any]) -> Any:
        if param["choices"]:
            return _Choice(lambda word: self.node("is_choice", name, param["choices"].index(word)))
        symbol = self.node("param", name, axes=param["axes"])
        vars(symbol)["size"] = self.node("param_size", name)
        return symbol

    def slot(self, name: str, slot: dict[str, Any]) -> Any:
        if slot["kind"] == "moments":
            return State(**{part: self.node("state", name, k) for k, part in enumerate(_MOMENTS)})
        return self.node("state", name, 0, axes=slot["axes"])


@dataclass(eq=False)
class _Choice:
    test: Callable[[Any], _Symbol]

    def __eq__(self, word: object) -> Any:
        return self.test(word)


def formulas(cls: Any, params: dict[str, Any], slots: dict[str, Any]) -> dict[str, Any]:
    """The keys of a catalogue's entry that hold formulas."""
    trace = _Trace()
    args = SimpleNamespace(
        num_classes=trace.node("num_classes"),
        arange=lambda axis: trace.node("arange", axis, axes=[axis]),
    )
    vars(args).update({name: trace.param(name, param) for name, param in params.items()})
    state = State(**{name: trace.slot(name, slot) for name, slot in slots.items()})

    def run(method: str, *given: Any) -> Any:
        return getattr(cls, method)(*given) if hasattr(cls, method) else {}

    axes = {name: trace.symbol(size).position for name, size in run("_axis_sizes", args).items()}
    terms = {
        name: {**slots[name], "term": trace.symbol(term).position}
        for name, term in run("_per_batch", state, args).items()
    }
    needs = [(trace.symbol(holds), message) for holds, message in run("_requirements", args)]
    outputs = defaultdict(list)
    for condition, result in trace.branches(lambda: cls._value(state, args)):
        for name, part in (result if isinstance(result, dict) else {"": result}).items():
            value = trace.symbol(part)
            case = {"if": condition, "value": value.position, "axes": [""] * value.rank}
            outputs[name].append(case)
    return {
        "axes": axes,
        "slots": slots | terms,
        "require": [
            {"that": holds.position, "else": message, "needs_classes": holds.needs_classes}
            for holds, message in needs
        ],
        "outputs": outputs,
        "nodes": list(trace.positions),
    }
