"""Builds the suite's own package, and has a runner play cases on it in one process."""

import hashlib
import json
import os
import pickle
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from metricgen import pipeline
from metricgen.verify import wire
from mxmetrics.api.building import compile_library
from support import r, user

HERE = Path(__file__).parent
PACKAGE = "suite"
VERBS = ["create", "update", "get", "scored", "threads", "load_state_dict", "merge", "save", "load"]


class Engine(NamedTuple):
    #: "python", "r", or "portable" or "avx2" for Python on that instruction set.
    process: str
    backend: str
    #: Batches are "host" arrays of float64, "mxnet" arrays of float32, or on the emulated "gpu".
    holder: str = "host"

    def __str__(self):
        return "-".join(self)


def build(metrics, folder):
    """Generates the package of metrics.yaml and `metrics`, with its kernels for Python."""
    (folder / "operators.yaml").write_text(json.dumps({"version": 1, "metrics": metrics}))
    catalogue = pipeline.load([HERE / "metrics.yaml", folder / "operators.yaml"], PACKAGE)
    for name, text in pipeline.render(catalogue).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    compile_library(folder / "native", folder / "python" / PACKAGE / f"lib{PACKAGE}.so")


def play(process, cases, folder):
    """What each step did, for `cases`: pairs of an engine and steps."""
    calls = [[_call(engine, step, folder) for step in steps] for engine, steps in cases]
    source, target = folder / f"{process}.cases", folder / f"{process}.outcomes"
    if process == "r":
        source.write_bytes(wire.encode(calls))
        library = r.install(folder / "R", r.BUILD / PACKAGE, needs=[r.r_library()])
        paths = Path(wire.__file__).with_name("driver.R"), HERE / "runner.R", folder, source, target
        code = 'source({}); source({}); setwd({}); play_cases("{package}", {}, {})'
        code = code.format(*(json.dumps(str(path)) for path in paths), package=PACKAGE)
        # It calls the same operators as MXNet's own package, which takes longer to load than this.
        r.rscript(code, "standin", [library])
        return wire.decode(target.read_bytes())
    source.write_bytes(pickle.dumps(calls))
    paths = str(folder / "python"), str(HERE.parent), os.environ.get("PYTHONPATH")
    path = os.pathsep.join(filter(None, paths))
    environment = {**os.environ, "PYTHONPATH": path}
    if process != "python":
        environment["MXMETRICS_ISA"] = process
    user.run([sys.executable, HERE / "runner.py", PACKAGE, source, target], folder, environment)
    return pickle.loads(target.read_bytes())


def _call(engine, step, folder):
    """A step as the runners take it: a verb and its argument."""
    (verb,) = (key for key in step if key in VERBS)
    given = step[verb]
    if verb == "create":
        arguments = _plain(step.get("with", {}))
        if not (isinstance(given, dict) and "made" in given):
            arguments = {"backend": engine.backend, **arguments}
        return [verb, {"metric": _item(engine, given), "with": arguments}]
    if verb == "update":
        return [verb, {k: v if k == "pad" else _array(engine, v) for k, v in given.items()}]
    if "holding" in step:
        head, _, body = step["holding"].partition("\n")
        head = head.replace("MD5", hashlib.md5(body.encode()).hexdigest())
        (folder / given).write_text(f"{head}\n{body}" if head else "", encoding="utf-8")
    return [verb, _plain(given)]


def _item(engine, given):
    if isinstance(given, list):
        return [_item(engine, each) for each in given]
    if isinstance(given, dict) and "made" in given:
        return {"made": given["made"], "with": {"backend": engine.backend, **given.get("with", {})}}
    return {k: _item(engine, v) for k, v in given.items()} if isinstance(given, dict) else given


def _array(engine, given):
    if not isinstance(given, dict):
        given = {"shape": np.shape(given), "cells": given}
    shape, cells = np.array(given["shape"], float), np.array(given.get("cells", 0), float).ravel()
    return {"shape": shape, "cells": cells, "holder": engine.holder}


def _plain(given):
    """Lists of numbers become arrays, which R reads as vectors and matrices."""
    if isinstance(given, dict):
        return {key: _plain(value) for key, value in given.items()}
    if not isinstance(given, list):
        return given
    items = [_plain(each) for each in given]
    is_numeric = items and all(type(each) in (int, float, np.ndarray) for each in items)
    return np.array(items, float) if is_numeric else items
