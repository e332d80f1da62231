"""Metrics of all the data at once: a value in one call, or a table of groups and intervals."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _calls as calls
from ..arrays import columns
from ..arrays.columns import Column, Key
from ..arrays.inputs import Inputs, Reader
from . import members, registry
from .composite import Composite
from .handle import Handle
from .metric import Metric
from .table import ALL, Table

Missing = Literal["refuse", "drop"]

_ROLES = {"label": "labels", "pred": "predictions", "weights": "weights"}
_QUIET_SECONDS = 2


def score(
    metric: Any,
    labels: Any,
    preds: Any,
    *,
    weights: Any = None,
    query: Any = None,
    missing: Missing = "refuse",
    **arguments: Any,
) -> Any:
    """The value of a metric on these labels and predictions. For several, a dict by name.

    The arguments are those of `evaluate`.

    Example:
        >>> score("f1", ["cat", "dog", "dog"], ["cat", "dog", "cat"], average="macro")
        0.6666666666666666
    """
    given = {"label": labels, "pred": preds, "weights": weights, "query": query, **arguments}
    run = _Run(metric, given, ["query"])
    values = run.finish({"missing": missing}, False)["values"]
    is_several = isinstance(metric, list | tuple | Composite) or registry._names_members(metric)
    return dict(zip(run.names, values, strict=True)) if is_several else values[0]


def evaluate(
    metrics: Any,
    labels: Any,
    preds: Any,
    *,
    weights: Any = None,
    by: Any = None,
    query: Any = None,
    baseline: Any = None,
    intervals: float | None = None,
    replicates: int = 1000,
    seed: int = 0,
    missing: Missing = "refuse",
    progress: bool = True,
    **arguments: Any,
) -> Table:
    """A table of metrics, for all rows and for each group, with bootstrap intervals.

    The classes are taken from the data, and curves are exact, unless the arguments say otherwise.

    Args:
        metrics: A name, a class or a metric, or a list or dict of those. No metric's state changes.
        labels: An array, a list, or a pandas or polars column or frame. Classes may be text.
        preds: Likewise. A frame's columns are matched to the classes by name.
        weights: One for each row.
        by: A column that gives each row's group, or several as a list, a dict or a frame.
        query: For flat ranking data, a column that says which list each row is in.
        baseline: Another model's predictions. Each value is then the difference from theirs.
        intervals: The level of the intervals, such as 0.95.
        replicates: How many resamples they come from.
        seed: Fixes the resamples.
        missing: Whether a row with a missing value is refused or left out.
        progress: Whether a long run shows how far it is, on standard error.
        **arguments: Each goes to the metrics that take it. Further inputs are given here too.

    Example:
        evaluate(["accuracy", "auroc"], y, p, by=site, intervals=0.95)
    """
    given = {"label": labels, "pred": preds, "weights": weights, **arguments}
    own = {"by": by, "query": query, "baseline": baseline}
    run = _Run(metrics, given | own, list(own))
    options = {"intervals": intervals, "replicates": replicates, "seed": seed, "missing": missing}
    found = run.finish({**options, "table": True}, progress)["table"]
    rows = found["group"].astype(int).tolist()
    texts = {row: ", ".join(key.text(row) for key in run.by) for row in set(rows) - {-1}}
    found["group"] = [texts.get(row, ALL) for row in rows]
    return Table.of(found)


class _Run:
    """Metrics and their inputs, as the core takes them.

    Args:
        metrics: As the user gave them.
        given: Inputs and arguments by name.
        own: Those of the names that are the caller's, unless a metric has such an input.
    """

    def __init__(self, metrics: Any, given: dict[str, Any], own: list[str]) -> None:
        wanted = members.wanted(metrics)
        if not wanted:
            raise ValueError("there is no metric to evaluate")
        needed = dict.fromkeys(name for one in wanted for name in one.spec.inputs)
        data = {name: given.pop(name, None) for name in {**_ROLES, **needed}}
        data |= {f":{name}": given.pop(name, None) for name in own}
        self.by = columns.keys(data.pop(":by", None), "by")
        query = columns.keys(data.pop(":query"), "query")
        read = {
            name: columns.read(column, _role(name))
            for name, column in data.items()
            if column is not None and (name in needed or name != "label")
        }
        made = members.make(wanted, given, read)
        batch = _batch(made, read, _numbers("by", self.by) | _numbers("query", query))
        self.metrics = [
            members.with_classes(*pair, batch) for pair in zip(made, wanted, strict=True)
        ]
        self.names = calls.distinct_names([metric.name for metric in self.metrics], False)
        self.batch = _in_order(batch, read, self.metrics)

    def finish(self, options: Mapping[str, Any], shows_progress: bool) -> Any:
        handle = Handle.compose(metric._handle for metric in self.metrics)
        inputs = self.batch.packed()
        calls.evaluate(handle, b"".join(inputs), len(inputs), {**options, "names": self.names})
        start, line = time.monotonic(), ""
        try:
            # Each return to Python lets Ctrl-C through.
            while isinstance(found := calls.proceed(handle), float):
                is_due = shows_progress and time.monotonic() - start > _QUIET_SECONDS
                if is_due and line != (line := f"Evaluating: {int(100 * found):3} %"):
                    print(f"\r{line}", end="", file=sys.stderr, flush=True)
        finally:
            if line:
                print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
        return found


def _role(name: str) -> str:
    return _ROLES.get(name, f"values of {name.removeprefix(':')}")


def _numbers(role: str, keys: list[Key]) -> dict[str, Any]:
    return {f":{role} {number}": key.numbers for number, key in enumerate(keys)}


def _batch(metrics: list[Metric], read: Mapping[str, Column], keys: Mapping[str, Any]) -> Inputs:
    """With text as the positions of its classes."""
    reader, arrays, text = Reader(), {}, None
    for name, column in read.items():
        arrays[name] = column.cells
        if column.levels is None:
            continue
        own = "pred" if name == ":baseline" else name
        texts = [metric._text for metric in metrics if own in metric.spec.inputs]
        if len({each.key for each in texts if each}) > 1:
            raise ValueError(f"the {_role(name)} are text, so every metric needs the same classes")
        text = texts[0] if texts and all(texts) else None
        is_logit = own == "pred" and any(each and each.of_logits for each in texts)
        has_numbers = text and text.values and not isinstance(text.values[0], str)
        numbers = column.spelled() if has_numbers and not is_logit else None
        cells = column.cells if numbers is None else numbers
        arrays[name] = reader.array(cells, _role(name), None if is_logit else text)
    label, pred, weights = (arrays.pop(name, None) for name in _ROLES)
    batch = Inputs(label, pred, weights, 0, {**arrays, **keys})
    if text:
        reader.check_text([batch], text, False)
    return batch


def _in_order(batch: Inputs, read: Mapping[str, Column], metrics: list[Metric]) -> Inputs:
    """With the columns of data frames in the order of the classes, or else of the labels'."""
    orders = [metric._class_names for metric in metrics if metric._class_names]
    frames = {}
    for name, column in read.items():
        if not column.names or column.levels or name == "weights":
            continue
        is_pred = name in ("pred", ":baseline")
        if not is_pred and len(column.names) == 1:
            continue
        role = _role(name) if is_pred or name == "label" else None
        at, *others = [column.class_columns(order, role) for order in orders] or [
            column.class_columns(read["label"].names, None) if "label" in read else []
        ]
        if any(other != at for other in others):
            raise ValueError(f"the {_role(name)} have names, so all metrics need the same classes")
        if orders and at == [0, None]:
            frames[name] = _other_class(column.cells.astype(np.float64), metrics)
        elif None not in at and at != list(range(len(at))):
            frames[name] = column.cells.take(np.array(at), axis=1)
    label, pred = frames.pop("label", batch.label), frames.pop("pred", batch.pred)
    return Inputs(label, pred, batch.weight, 0, {**batch.further, **frames})


def _other_class(scores: NDArray[Any], metrics: list[Metric]) -> NDArray[Any]:
    """The scores of the second of two classes, from those of the first."""
    bounded = set()
    for metric in metrics:
        form = metric.spec.form(metric._arguments)
        kind = form["inputs"]["pred"]["kind"]
        is_logit = kind == "logits" or metric._arguments.get("from_logits")
        has_columns = form.get("accepts_two_columns") or form["layout"] == "classes"
        bounded.add(kind == "probabilities" or bool(has_columns and not is_logit))
    # Any order of probabilities is that of their complements.
    is_bounded = bounded.pop() if len(bounded) == 1 else not np.any((scores < 0) | (scores > 1))
    return np.asarray(1 - scores if is_bounded else -scores)
