"""What is recorded of a release, by public calls alone. make.py and the tests both use it."""

import contextlib
import importlib
import inspect
import io
import math
import re
import runpy
from unittest import mock

import mxnet as mx
import numpy as np

import mxmetrics

MODULES = ("mxmetrics", "mxmetrics.metrics", "mxmetrics.compat")
FUNCTIONS = ("metricgen.pipeline.load", "metricgen.pipeline.render")


class Doubled(mxmetrics.MAE):
    """A user's subclass. Stored pickles name it, so it stays in this module."""

    def __init__(self, note, **arguments):
        super().__init__(**arguments)
        self.note = note

    def update(self, labels, preds):
        super().update(labels, [2 * pred for pred in preds])


def plain(value):
    """`value` as JSON holds it."""
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def differences(found, expected, path=""):
    """Where `found` falls short. It may have more keys, and numbers agree as the docs promise."""
    if isinstance(expected, dict) and isinstance(found, dict):
        missing = [f"{path}/{key} is missing" for key in expected if key not in found]
        parts = [(found[key], part, key) for key, part in expected.items() if key in found]
    elif isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        missing, parts = [], zip(found, expected, range(len(found)), strict=True)
    else:
        return [] if _same(found, expected) else [f"{path} is {found!r}, not {expected!r}"]
    return missing + [line for a, b, key in parts for line in differences(a, b, f"{path}/{key}")]


def _same(found, expected):
    found = float(found) if found in ("NaN", "Inf", "-Inf") else found  # as R writes them
    expected = float(expected) if expected in ("NaN", "Inf", "-Inf") else expected
    if not (isinstance(found, int | float) and isinstance(expected, int | float)):
        return found == expected
    if math.isnan(expected):
        return math.isnan(found)
    return math.isclose(found, expected, rel_tol=1e-6, abs_tol=1e-9)


def feed(metric, batch, **more):
    metric.update([mx.nd.array(batch["label"])], [mx.nd.array(batch["pred"])], **more)
    return metric


def fill(metric, batches):
    """Leaves the first batch in the global window alone, and the second in both."""
    feed(metric, batches[0]).reset_local()
    return feed(metric, batches[1])


def windows(metric):
    return plain({"local": metric.get()[1], "global": metric.get_global()[1]})


def resume(metric, batches):
    """The values of a filled metric, and then those after the third batch."""
    return {"stored": windows(metric), "resumed": windows(feed(metric, batches[2]))}


def observe(metric, batches):
    """All that a program can tell of a filled metric. It is used up."""
    config = metric.get_config()
    config.pop("metrics", None)
    seen = {
        "class": type(metric).__name__,
        "names": [name for name, _ in metric.get_name_value()],
        "config": {key: str(part) for key, part in config.items()},
        **{key: getattr(metric, key, None) for key in ("note", "backend")},
    }
    if not isinstance(metric, mx.metric.CompositeEvalMetric):
        seen |= {key: getattr(metric, key) for key in ("num_inst", "global_num_inst", "sum_metric")}
    seen |= resume(metric, batches)
    metric.reset()
    seen["afresh"] = windows(feed(metric, batches[0]))
    return {key: plain(part) for key, part in seen.items() if part is not None}


def locate(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def signature(function):
    """[name, kind, default] of each parameter, or None for what has no signature."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in parameters
    ]


def members(metric):
    """The signature of each public method, and None for each other attribute."""
    names = [name for name in dir(metric) if name[0] != "_" and hasattr(metric, name)]
    found = {name: getattr(metric, name) for name in names}
    return {name: signature(it) if inspect.ismethod(it) else None for name, it in found.items()}


def metricgen(*arguments):
    """The exit status and the output of the command, run in this process."""
    output = io.StringIO()
    with mock.patch("sys.argv", ["metricgen", *map(str, arguments)]):
        try:
            with contextlib.redirect_stdout(output):
                runpy.run_module("metricgen", run_name="__main__")
        except SystemExit as stop:
            return stop.code or 0, output.getvalue()
    return 0, output.getvalue()


def flags(*verb):
    """The flags in the help of a verb, and the words that they offer."""
    status, text = metricgen(*verb, "--help")
    assert status == 0, f"metricgen {verb} has no help"
    options = text.partition("Options:")[2]
    words = re.findall(r"\[(\w+(?:\|\w+)+)\]", options)
    named = re.findall(r"(?<![\w-])--?[a-z][\w-]*", options)
    return sorted({*named, *(word for choice in words for word in choice.split("|"))})
