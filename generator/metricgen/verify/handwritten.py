"""A user's own function or `EvalMetric`, and the ways in which such code expects to be called."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import inspect
import io
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, Literal

import numpy as np

from metricgen.ir import INPUT_NAMES, Metric
from metricgen.verify.model import Arguments, Array, Batch


class PortError(Exception):
    """The hand-written metric cannot be run, or compared."""


@contextlib.contextmanager
def guarded(doing: str) -> Iterator[None]:
    """Runs a user's code in silence, and turns whatever it raises into a PortError."""
    try:
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    except PortError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = getattr(sys.modules.get(_MODULE), "__file__", None)
        places = [f" ({Path(f.filename).name}:{f.lineno})" for f in frames if f.filename == own]
        said = str(error).strip().partition("\n")[0]
        raise PortError(f"{doing} {type(error).__name__}: {said}{''.join(places[-1:])}") from None


_MODULE = "metricgen_against"


def find(path: Path, expression: str) -> Any:
    """Imports the file as a script beside it would, and evaluates `expression` in it."""
    loader = SourceFileLoader(_MODULE, str(path.resolve()))
    found = importlib.util.spec_from_file_location(_MODULE, loader.path, loader=loader)
    assert found is not None
    module = sys.modules[_MODULE] = importlib.util.module_from_spec(found)
    sys.path.insert(0, str(path.resolve().parent))
    with guarded(f"importing {path} raised"):
        exec(loader.source_to_code(path.read_bytes(), loader.path), vars(module))
    if expression.isidentifier() and expression not in vars(module):
        own = (n for n, x in vars(module).items() if getattr(x, "__module__", "") == _MODULE)
        raise LookupError(f"{path} has no `{expression}`; it defines {', '.join(own) or 'nothing'}")
    with guarded(f"`{expression}` raised"):
        value = eval(expression, vars(module))
    if not _is_metric(value) and not callable(value):
        raise LookupError(f"`{expression}` is neither a function nor an EvalMetric")
    return value


def _is_metric(value: Any) -> bool:
    """Whether it is an EvalMetric class or instance, or acts as one."""
    return all(hasattr(value, method) for method in ("update", "get", "reset"))


@dataclass(frozen=True)
class Handwritten:
    """One way to call a hand-written metric."""

    code: Any
    metric: Metric
    #: What it shares with the spec's parameters.
    arguments: Arguments
    #: Which of several values to take.
    output: str | None
    arrays: Literal["NumPy arrays", "NumPy arrays with integer labels", "NDArrays"]
    #: An EvalMetric gets lists, and may look for further inputs in one of them.
    further: Literal["keywords", "labels", "preds"] = "keywords"

    def __str__(self) -> str:
        if not _is_metric(self.code):
            renamed = [f"{name} as `{to}`" for name, to in self._places.items() if name != to]
            return ", ".join([self.arrays, *renamed])
        text = f"lists of {self.arrays}"
        names = ", ".join(x.name for x in self.metric.inputs if x.name not in ("label", "pred"))
        place = "by keyword" if self.further == "keywords" else f"at the end of `{self.further}`"
        return f"{text}, and {names} {place}" if names else text

    def held(self, batch: Batch) -> dict[str, Any]:
        """Copies, since it may write to its arguments."""
        if self.arrays == "NDArrays":
            nd = importlib.import_module("mxnet").nd
            return {name: nd.array(x, dtype=x.dtype) for name, x in batch.inputs.items()}
        whole = [x.name for x in self.metric.inputs if x.domain.whole and "integer" in self.arrays]
        return {n: x.astype(np.int64 if n in whole else x.dtype) for n, x in batch.inputs.items()}

    def value(self, batches: Sequence[Mapping[str, Any]]) -> dict[str, Array]:
        """By name, after `held` batches. Raises PortError."""
        with guarded("it raised"):
            values = self._of_metric(batches) if _is_metric(self.code) else self._summed(batches)
            return self._chosen({name: _numbers(value) for name, value in values.items()})

    def accumulates(self, batch: Batch) -> bool:
        """False for a function that gives a value, and not a sum and a count."""
        with guarded("it raised"):
            return _is_metric(self.code) or self._is_pair(self._call(self.held(batch)))

    def _of_metric(self, batches: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        made = self.code(**self.arguments) if isinstance(self.code, type) else self.code
        made.reset()
        for batch in batches:
            keywords = dict(batch)
            lists = {f"{n}s": [keywords.pop(n)] if n in batch else [] for n in ("label", "pred")}
            if self.further != "keywords":
                lists[self.further] += [keywords.pop(name) for name in list(keywords)]
            made.update(lists["labels"], lists["preds"], **keywords)
        match made.get():
            case str(), dict(values):
                return values
            case str(name), value:
                return {name: value}
            case [str(), *_] as names, values:
                return dict(zip(names, values, strict=True))
            case unnamed:
                return self._named(unnamed)

    def _named(self, result: Any) -> dict[str, Any]:
        """Values that come without names are known by their place."""
        if isinstance(result, tuple) or (isinstance(result, list) and len(self.metric.outputs) > 1):
            return {str(place): value for place, value in enumerate(result)}
        return result if isinstance(result, dict) else {"": result}

    @cached_property
    def _places(self) -> dict[str, str]:
        """A function's parameter for each input: its namesake, or else the next required one."""
        takes = {n: need for n, need in _parameters(self.code).items() if n not in self.arguments}
        names = list(dict.fromkeys([*INPUT_NAMES, *(given.name for given in self.metric.inputs)]))
        places = {name: to for name in names for to in (f"{name}s", name) if to in takes}
        free = [to for to, required in takes.items() if required and to not in places.values()]
        rest = [name for name in names if name not in places]
        if self.metric.label is None and "label" in rest and len(free) < len(rest):
            rest.remove("label")
        return places | dict(zip(rest, free, strict=False))

    def _call(self, batch: Mapping[str, Any]) -> Any:
        keywords = {to: batch.get(name) for name, to in self._places.items()}
        rest = {name: array for name, array in batch.items() if name not in self._places}
        first = [rest.pop(name) for name in INPUT_NAMES if name in rest]
        return self.code(*first, **keywords, **rest, **self.arguments)

    def _is_pair(self, result: Any) -> bool:
        return isinstance(result, tuple) and len(result) == 2 and len(self.metric.outputs) != 2

    def _summed(self, batches: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """As `mx.metric.CustomMetric` adds up a function's results."""
        totals: dict[str, Any] = {}
        count: Any = 0
        for result in map(self._call, batches):
            result, more = result if self._is_pair(result) else (result, 1)
            totals = {n: totals.get(n, 0) + _numbers(x) for n, x in self._named(result).items()}
            count = count + _numbers(more)
        return {name: total / count for name, total in totals.items()}

    def _chosen(self, values: dict[str, Array]) -> dict[str, Array]:
        """Those that the spec computes, in its order: by name, or else all of them."""
        if self.output is not None:
            if self.output not in values:
                raise PortError(f"it has no value `{self.output}`, only {', '.join(values)}")
            return {self.output: values[self.output]}
        by_key = {key(name): name for name in values}
        wanted = [by_key.get(key(x.name or self.metric.name)) for x in self.metric.outputs]
        return values if None in wanted else {str(name): values[str(name)] for name in wanted}


def key(name: str) -> str:
    """What `TopKAccuracy` and `top_k_accuracy` have in common."""
    return re.sub("[^a-z0-9]", "", name.lower())


def _numbers(value: Any) -> Array:
    if value is None:
        raise PortError("it gave None, not a number")
    if isinstance(value, list | tuple):
        return np.concatenate([_numbers(part) for part in value])
    return np.array(value.asnumpy() if hasattr(value, "asnumpy") else value, np.float64).ravel()


def _parameters(code: Callable[..., Any]) -> dict[str, bool]:
    """Whether each named parameter is required."""
    found = inspect.signature(code).parameters.values()
    named = (p for p in found if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
    return {p.name: p.default is p.empty for p in named}


def ways(
    code: Any, metric: Metric, arguments: Arguments, output: str | None
) -> Iterator[Handwritten]:
    """The usual way first. `code` gets the `arguments` that it takes, and defaults it needs."""
    with guarded("reading its signature raised"):
        is_made = _is_metric(code) and not isinstance(code, type)
        takes = {} if is_made else _parameters(code)
    needed = {
        p.name: p.default for p in metric.params if p.default is not None and takes.get(p.name)
    }
    shared = needed | {name: value for name, value in arguments.items() if name in takes}
    shared = {k: np.array(v) if isinstance(v, tuple) else v for k, v in shared.items()}  # type: ignore[misc]
    if not _is_metric(code):
        yield Handwritten(code, metric, shared, output, "NumPy arrays")
        if any(given.domain.whole for given in metric.inputs):
            yield Handwritten(code, metric, shared, output, "NumPy arrays with integer labels")
        yield Handwritten(code, metric, shared, output, "NDArrays")
        return
    if lacking := [name for name, required in takes.items() if required and name not in shared]:
        call = f"{code.__name__}({', '.join(f'{name}=...' for name in lacking)})"
        raise PortError(f"{code.__name__} needs arguments; give them as in --against 'FILE:{call}'")
    yield Handwritten(code, metric, shared, output, "NDArrays")
    if len(metric.inputs) > 1 + bool(metric.label):
        yield Handwritten(code, metric, shared, output, "NDArrays", "labels")
        yield Handwritten(code, metric, shared, output, "NDArrays", "preds")
    yield Handwritten(code, metric, shared, output, "NumPy arrays")
