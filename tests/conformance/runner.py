"""Plays the cases of one file in Python, and writes what each step did to another."""

import importlib
import pickle
import sys
import warnings
from pathlib import Path

import mxnet as mx
import numpy as np
import pytest

import mxmetrics
from support.cuda_emulator import libraries

# The first that fits names an error's kind.
KINDS = {
    mxmetrics.BadBatchError: "bad_batch",
    mxmetrics.StateError: "bad_state",
    OSError: "bad_file",
    TypeError: "wrong_type",
    ValueError: "refused",
    Exception: "failed",
}
HOLDERS = {"host": np.asarray, "mxnet": mx.nd.array}


def item(given):
    if isinstance(given, list):
        return [item(each) for each in given]
    if isinstance(given, dict) and "made" in given:
        return mxmetrics.create(given["made"], **given["with"])
    return {name: item(each) for name, each in given.items()} if isinstance(given, dict) else given


def array(given):
    if not isinstance(given, dict):
        return given
    cells = np.empty([int(size) for size in given["shape"]])
    cells.flat[:] = given["cells"]
    return HOLDERS[given["holder"]](cells)


class Player:
    def create(self, given):
        self.metric = mxmetrics.create(item(given["metric"]), **given["with"])

    def update(self, given):
        given = {key: array(value) for key, value in given.items()}
        launches = libraries.launches()
        self.metric.update(given.pop("label", None), given.pop("pred"), **given)
        return libraries.launches() - launches

    def get(self, _):
        names, values = self.metric.get()
        return [[names], [values]] if isinstance(names, str) else [names, values]

    def scored(self, _):
        return importlib.import_module("mxmetrics._calls").samples(self.metric._handle, 0)

    def threads(self, given):
        mxmetrics.set_num_threads(given)

    def load_state_dict(self, given):
        self.metric.load_state_dict(given)

    def merge(self, given):
        self.metric.merge(given)

    def save(self, given):
        self.metric.save(given)

    def load(self, given):
        self.metric.load(given)

    def step(self, verb, given):
        done = {}
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always", RuntimeWarning)
            try:
                done["gave"] = getattr(self, verb)(given)
            except Exception as error:
                done["kind"] = next(KINDS[each] for each in KINDS if isinstance(error, each))
                done["text"] = getattr(error, "strerror", None) or str(error)
        return {**done, "warnings": [str(each.message) for each in said]}


def play(steps):
    player = Player()
    return [player.step(*step) for step in steps]


if __name__ == "__main__":
    package, source, target = sys.argv[1:]
    importlib.import_module(package)
    cases = pickle.loads(Path(source).read_bytes())
    with libraries.opened("cupy", pytest.MonkeyPatch(), 0) as HOLDERS["gpu"]:
        Path(target).write_bytes(pickle.dumps([play(steps) for steps in cases]))
