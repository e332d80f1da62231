"""Prints what a user's metrics give, as JSON. Its own process keeps their names out of `create`.

    python -m released.use_package STORED [SPEC]

The metrics are those of the package own_metrics or, if there is one, of SPEC. It plots, which
takes a second, only if MPLBACKEND is set.
"""

import importlib
import json
import os
import pickle
import sys
import tempfile
from pathlib import Path

import mxnet as mx

import mxmetrics
from released import record

# Before anything else can import them: `import mxmetrics` alone reaches these modules.
assert mxmetrics.metrics.CLASSES and mxmetrics.runtime.register

stored = Path(sys.argv[1])
own = mxmetrics.load(sys.argv[2]) if sys.argv[2:] else importlib.import_module("own_metrics")
cases = json.loads((stored / "cases.json").read_text())


def run(make, batches):
    metric = record.feed(make(), batches[0])
    record.feed(metric, batches[1], weights=mx.nd.array(cases["weights"]))
    with tempfile.TemporaryDirectory() as folder:
        metric.save(Path(folder, "own.state"))
        metric = make()
        metric.load(Path(folder, "own.state"))
    return record.plain(record.feed(metric, batches[2], pad=2).get()[1])


def use(name, case, backend):
    def make():
        return mxmetrics.create(case["metric"], **case["arguments"], backend=backend)

    batches, resumed = cases["data"][case["data"]], make()
    resumed.load(stored / "own" / f"{name}.state")
    partner = cases["partners"][case["data"]]
    return {
        "alone": run(make, batches),
        "together": run(lambda: mxmetrics.create([make(), partner]), batches),
        "resumed": record.plain(record.feed(resumed, batches[2]).get_global()[1]),
    }


def refuses(make):
    try:
        make()
    except ValueError:
        return True
    return False


found = {
    backend: {name: use(name, case, backend) for name, case in cases["own"].items()}
    for backend in ("fused", "ndarray")
}
found["facts"] = {
    "name": own.Gaps(scale=1.5).get()[0],
    "direction": own.Rows.direction,
    "hidden": "BatchMean" not in own.__all__,
    "refuses": refuses(lambda: own.Gaps(scale=0)) and refuses(lambda: own.Rows(top_k=0)),
    "refuses_shape": refuses(lambda: own.Costs(cost=[[1, 2, 3, 4]], num_classes=2)),
    "from_config": type(mxmetrics.create(own.Rows().get_config())) is own.Rows,
}
if not sys.argv[2:]:
    found["pickles"] = {}
    for path in sorted((stored / "own_pickles").iterdir()):
        metric = pickle.loads(path.read_bytes())
        found["pickles"][path.name] = record.observe(metric, cases["data"]["classes"])
if os.environ.get("MPLBACKEND"):
    axes = record.feed(own.Marks(), cases["data"]["multilabel"][0]).plot()
    found["plotted"] = list(map(float, axes.lines[0].get_xdata()))
print(json.dumps(found))
