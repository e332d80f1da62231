"""Records a release for the tests beside this file, which hold every later commit to it.

    git worktree add ../release COMMIT
    make -C ../release test
    R_LIBS=$PWD/../release/build/r/library:$PWD/../release/build/r/standin PYTHONPATH=tests \
        ../release/.venv/bin/python -m released.make tests/released/COMMIT

The tests find the new folder by themselves. Never make a folder again with later code.
"""

import importlib
import inspect
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import mxnet as mx
import numpy as np

import metricgen
import mxmetrics
from mxmetrics import compat
from released import record
from released.build import HERE, build_python, build_r, r_script

PROTOCOLS = (0, 2, 4, 5)
# Few bins keep the states small, and a top_k below the number of classes lets a sample miss.
SMALL = {"bins": 4, "top_k": 2}
COST = [[0, 1, 2], [3, 0.5, 5], [6, 7, 0.25]]
OWN = {
    "gaps": ("gaps", "positive", {}),
    "signed_gaps": ("every_gap", "positive", {"scale": 1.5, "signed": True}),
    "costs": ("costs", "classes", {"cost": COST}),
    "total_cost": ("costs", "classes", {"cost": COST, "form": "total"}),
    "rows": ("rows", "classes", {"top_k": 2}),
    "marks": ("marks", "multilabel", {}),
    "whole": ("whole", "steps", {}),
    "batch_mean": ("batch_mean", "positive", {}),
}
# For each kind of input, the built-in metric that shares a composite with the user's.
PARTNERS = {
    "positive": "mae",
    "classes": "accuracy",
    "steps": "sequence_accuracy",
    "multilabel": "mae",
}
R_STOCK = {
    **dict.fromkeys(["accuracy", "top_k_accuracy", "Perplexity"], "classes"),
    **dict.fromkeys(["mse", "rmse", "mae", "rmsle"], "positive"),
    **dict.fromkeys(["logloss", "logistic_acc"], "binary"),
}
COMPAT = {"Perplexity": {"ignore_label": None}, "TopKAccuracy": {"top_k": 2}}


def make_data():
    """Three batches of each kind of input, in numbers that float32 and JSON hold exactly."""
    rng = np.random.default_rng(0)

    def shares(*shape):
        rows = np.array([[1, 2, 13], [3, 4, 9], [2, 6, 8], [4, 5, 7]]) / 16
        return rng.permuted(rows[rng.integers(4, size=shape)], axis=-1)

    def classes(*shape, right):
        pred = shares(*shape)
        guess = rng.integers(3, size=shape)
        return np.where(rng.random(shape) < right, pred.argmax(-1), guess), pred

    kinds = {
        "positive": lambda: rng.integers(1, 32, (2, 12)) / 8,
        "binary": lambda: (rng.integers(2, size=12), rng.integers(1, 16, 12) / 16),
        "classes": lambda: classes(12, right=0.4),
        "steps": lambda: classes(12, 2, right=0.6),
        "multilabel": lambda: (rng.integers(2, size=(12, 3)), shares(12)),
        "two_classes": lambda: (
            rng.integers(2, size=12),
            rng.permuted([[0.25, 0.75]] * 12, axis=1),
        ),
    }
    return {
        kind: [dict(zip(("label", "pred"), record.plain(make()), strict=True)) for _ in range(3)]
        for kind, make in kinds.items()
    }


def first_fit(make, data):
    """The first kind of input that the metric takes."""
    for kind, batches in data.items():
        try:
            record.fill(make(), batches).get_global()
        except (ValueError, IndexError):
            continue
        return kind
    raise LookupError(f"no input fits {make()}")


def builtin_cases(data):
    cases = {}
    for cls in mxmetrics.metrics.CLASSES:
        taken = inspect.signature(cls).parameters
        arguments = {key: value for key, value in SMALL.items() if key in taken}
        name = cls(**arguments).get_config()["metric"]
        kind = first_fit(lambda: cls(**arguments), data)  # noqa: B023
        cases[name] = {"metric": name, "arguments": arguments, "data": kind}
    return cases


def store_states(cases, data, folder):
    values, dicts = {}, {}
    for name, case in cases.items():
        metric = mxmetrics.create(case["metric"], **case["arguments"])
        record.fill(metric, data[case["data"]]).save(folder / f"{name}.state")
        dicts[name] = metric.state_dict()
        values[name] = record.resume(metric, data[case["data"]])
    (folder / "dicts.pickle").write_bytes(pickle.dumps(dicts, 4))
    return values


def store_pickles(metrics, data, folder):
    seen = {}
    for name, (metric, kind) in metrics.items():
        record.fill(metric, data[kind])
        for protocol in PROTOCOLS:
            (folder / f"{name}.{protocol}.pickle").write_bytes(pickle.dumps(metric, protocol))
        seen[name] = {"data": kind, "seen": record.observe(metric, data[kind])}
    return seen


def compat_classes():
    found = {name: getattr(compat, name) for name in compat.__all__}
    return {
        name: cls
        for name, cls in found.items()
        if isinstance(cls, type) and cls.__module__ == compat.__name__
    }


def objects(data):
    inner = mxmetrics.Composite(
        ["balanced_accuracy", mx.metric.Accuracy(name="stock")], name="inner"
    )
    named = mxmetrics.TopKAccuracy(top_k=2, ignore_label=0, name="top2", output_names=["out"])
    made = {
        "single": (named, "classes"),
        "matrix": (mxmetrics.ConfusionMatrix(), "classes"),
        "curve": (mxmetrics.ROCCurve(bins=4), "binary"),
        "moments": (mxmetrics.PearsonCorrelation(), "positive"),
        "no_label": (mxmetrics.Loss(), "positive"),
        "context": (mxmetrics.Accuracy(context=mx.cpu(2), sync=3), "classes"),
        "on_label": (mxmetrics.Accuracy(context="label", sync="eager", axis=1), "classes"),
        "ndarray": (mxmetrics.F1(average="macro", backend="ndarray", num_classes=3), "classes"),
        "subclass": (record.Doubled("mine", name="doubled"), "positive"),
        "composite": (mxmetrics.create(["accuracy", "cross_entropy"]), "classes"),
        "nested": (mxmetrics.Composite(["accuracy", inner, compat.PCC()]), "classes"),
        "in_stock_composite": (mx.metric.create([mxmetrics.MAE(), "mse"]), "positive"),
        "compat_composite": (compat.create(["acc", "ce"]), "classes"),
        "compat_micro_f1": (compat.F1(average="micro"), "two_classes"),
        "compat_multiclass": (compat.Fbeta(class_type="multiclass", beta=2), "classes"),
    }
    kinds = dict.fromkeys(["F1", "MCC", "Fbeta"], "two_classes") | {"BinaryAccuracy": "binary"}
    kinds |= dict.fromkeys(["MAE", "MSE", "RMSE", "PearsonCorrelation"], "positive")
    kinds |= dict.fromkeys(["MeanPairwiseDistance", "MeanCosineSimilarity"], "multilabel")
    for name, cls in compat_classes().items():
        made[f"compat_{name}"] = cls(**COMPAT.get(name, {})), kinds.get(name, "classes")
    return made


def surface():
    """One entry for each thing that was offered, under a key that begins with its kind."""
    found = {}
    for module in record.MODULES:
        for name in importlib.import_module(module).__all__:
            found[f"export {module}.{name}"] = record.signature(record.locate(f"{module}.{name}"))
    found |= {f"export mxmetrics.runtime.{name}": None for name in mxmetrics.runtime.__all__}
    found |= {
        f"function {path}": record.signature(record.locate(path)) for path in record.FUNCTIONS
    }
    paths = ["mxmetrics.Accuracy", "mxmetrics.Composite", "mxmetrics.compat.CompositeEvalMetric"]
    for path in paths + [f"mxmetrics.compat.{name}" for name in compat_classes()]:
        arguments = COMPAT.get(path.rpartition(".")[2], {})
        metric = record.locate(path)(**arguments)
        found[f"members {path}"] = {"arguments": arguments, "members": record.members(metric)}
    for cls in mxmetrics.metrics.CLASSES:
        metric = cls()
        config = metric.get_config()
        found[f"metric {cls.__name__}"] = {
            "names": [config["metric"], *cls.spec.aliases],
            "direction": cls.direction,
            "range": cls.range,
            "config": config,
        }
    verbs = re.findall(r"^  (\w+)", record.metricgen("--help")[1].partition("Commands:")[2], re.M)
    return found | {f"verb {verb}": record.flags(verb) for verb in verbs}


def write_lines(path, entries):
    """JSON with a line for each entry."""
    lines = (f"{json.dumps(key)}: {json.dumps(part)}" for key, part in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def pack(folder, path):
    def anonymous(entry):
        entry.uid = entry.gid = entry.mtime = 0
        entry.uname = entry.gname = ""
        return None if "__pycache__" in entry.name else entry

    with tarfile.open(path, "w:xz") as archive:
        for part in sorted(folder.iterdir()):
            archive.add(part, part.name, filter=anonymous)


def main(out, scratch):
    stored, package = scratch / "stored", scratch / "package"
    for name in ("python", "r", "own", "pickles", "own_pickles"):
        (stored / name).mkdir(parents=True)
    out.mkdir(exist_ok=True)
    offered = surface()

    data = make_data()
    own = {key: {"metric": m, "data": kind, "arguments": a} for key, (m, kind, a) in OWN.items()}
    names = {key: part["names"] for key, part in offered.items() if key.startswith("metric ")}
    cases = {"data": data, "builtin": builtin_cases(data), "own": own, "r_stock": R_STOCK}
    cases["names"] = sorted(name for part in names.values() for name in part)
    cases |= {"partners": PARTNERS, "weights": [1, 2, 0, 3] * 3}
    (stored / "cases.json").write_text(json.dumps(cases))
    expected = {
        "builtin": store_states(cases["builtin"], data, stored / "python"),
        "pickles": store_pickles(objects(data), data, stored / "pickles"),
    }
    composite = record.fill(mxmetrics.create(["accuracy", "balanced_accuracy"]), data["classes"])
    composite.save(stored / "composite.state")
    expected["composite"] = record.resume(composite, data["classes"])
    errors = (mxmetrics.BadBatchError, mxmetrics.StateError, mxmetrics.NaNWarning)
    (stored / "errors.pickle").write_bytes(pickle.dumps({e.__name__: e("why") for e in errors}, 4))

    generate = ["generate", HERE / "own.yaml", "--out", package, "--package", "own_metrics"]
    assert record.metricgen(*generate)[0] == 0
    shutil.copy(HERE / "own.yaml", package)
    shutil.copytree(Path(metricgen.__file__).parents[2] / "spec", package / "spec")
    sys.path.insert(0, str(build_python(package, scratch / "site")))
    module = importlib.import_module("own_metrics")
    store_states(own, data, stored / "own")
    mixed = mxmetrics.create([module.Rows(), "accuracy"])
    made = {"array": (module.Costs(cost=COST), "classes"), "mixed": (mixed, "classes")}
    expected["own_pickles"] = store_pickles(made, data, stored / "own_pickles")
    for part in expected["own_pickles"].values():
        part["seen"].pop("backend", None)  # it depends on whether the package has its library

    library = build_r(package, scratch / "library", os.environ)
    shutil.copytree(library / "own.metrics" / "R", package / "installed")
    code = "library(mxnet)\nlibrary(mxmetrics)\n" + r_script(stored, (HERE / "make.R").read_text())
    (scratch / "make.R").write_text(code)
    environment = {**os.environ, "R_LIBS": f"{library}:{os.environ['R_LIBS']}"}
    output = subprocess.check_output(["Rscript", scratch / "make.R"], env=environment)
    expected["r"] = json.loads(output)
    assert all(isinstance(seen, dict) for seen in expected["r"]["stock"].values()), "one failed"
    for form, entries in expected["r"].pop("surface").items():
        offered |= {f"r {form} {name}": part for name, part in entries.items()}

    (stored / "expected.json").write_text(json.dumps(expected))
    write_lines(out / "surface.json", offered)
    pack(stored, out / "stored.tar.xz")
    pack(package, out / "package.tar.xz")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
