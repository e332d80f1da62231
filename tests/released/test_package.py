"""A user's spec, and the packages that a release generated from it, beside today's mxmetrics.

They may be slower, and may warn. The values are worked out here, from own.yaml's formulas.
"""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy import special

from released import record
from released.build import HERE, build_python, build_r
from support import r


def gaps(label, pred, scale=0.5, signed=False):
    def squash(x):
        return x / (1 + abs(x))

    gap = pred - label
    terms = np.sqrt(pred) + np.exp(-pred) + np.log(pred) + np.log1p(label) + pred**scale
    terms += special.expit(gap) + np.logaddexp(0, gap) + gap**2 + gap**3
    terms += np.floor(gap) + 2 * np.ceil(gap) + np.sign(gap) + gap.clip(0) + gap.clip(-1, 1)
    terms += np.where((gap > 0) & (label >= 1) | (pred > 3), gap.clip(1), gap.clip(None, 0))
    return {
        "average": np.mean(squash(gap) if signed else abs(gap) * scale),
        "terms": terms.sum(),
        "spread": squash(np.ptp(gap)),
        "single": gap.mean() + gap.var() + len(gap),
        "pair": label.mean() - pred.mean() + np.corrcoef(label, pred)[0, 1],
    }


def costs(label, pred, cost, form="cells"):
    cells = np.eye(3)[label].T @ np.eye(3)[pred.argmax(1)] * cost
    return cells if form == "cells" else cells.sum()


def ranks(pred):
    return (-pred).argsort(1).argsort(1)


def rows(label, pred, top_k):
    hot = np.eye(3)[label]
    hits = (ranks(pred) * hot).sum(1) < top_k
    terms = (special.log_softmax(pred, 1) * hot).sum(1) + np.linalg.norm(pred, axis=1) + pred.max(1)
    return (special.softmax(pred, 1) * hot).sum(0) + np.mean(hits + terms)


def marks(label, pred):
    edges = np.arange(4) / 4
    return {
        "edge": edges,
        "above": [(label * (1 + ranks(pred)))[pred >= e].sum() for e in edges[::-1]],
    }


FORMULAS = {
    "gaps": gaps,
    "every_gap": gaps,
    "costs": costs,
    "rows": rows,
    "marks": marks,
    "whole": lambda label, pred: (pred.argmax(2) == label).all(1).mean(),
    "mae": lambda label, pred: abs(pred - label).mean(),
    "accuracy": lambda label, pred: (pred.argmax(-1) == label).mean(),
    "sequence_accuracy": lambda label, pred: (pred.argmax(2) == label).all(1).mean(),
}


def worked_out(metric, arguments, batches, counts):
    """The value if each sample of each batch is repeated as often as `counts` says."""
    labels, preds = (
        [np.repeat(batch[key], n, axis=0) for batch, n in zip(batches, counts, strict=True)]
        for key in ("label", "pred")
    )
    if metric == "batch_mean":
        return np.mean([pred.mean() for pred in preds])
    return FORMULAS[metric](np.concatenate(labels), np.concatenate(preds), **arguments)


@pytest.fixture(scope="module")
def values(release):
    """The second batch has weights and the third two padded rows, unless the state is resumed."""
    weights = release.cases["weights"]
    counts = [1, weights, [1] * (len(weights) - 2) + [0, 0]]
    found = {}
    for name, case in release.cases["own"].items():
        batches = release.cases["data"][case["data"]]
        alone = worked_out(case["metric"], case["arguments"], batches, counts)
        partner = worked_out(release.cases["partners"][case["data"]], {}, batches, counts)
        resumed = worked_out(case["metric"], case["arguments"], batches, [1, 1, 1])
        found[name] = {"alone": alone, "together": [alone, partner], "resumed": resumed}
    assert found
    return record.plain(found)


def check_python(release, values, *spec, site="", **environment):
    paths = filter(None, [str(site), str(HERE.parent), os.environ.get("PYTHONPATH")])
    output = subprocess.check_output(
        [sys.executable, "-m", "released.use_package", release.stored, *spec],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths), **environment},
    )
    facts = dict.fromkeys(["hidden", "refuses", "refuses_shape", "from_config"], True)
    facts |= {"name": "gaps_1.5", "direction": "maximize"}
    found = json.loads(output)
    assert record.differences(found, {"fused": values, "ndarray": values, "facts": facts}) == []
    return found


@pytest.mark.parametrize("compiled", [True, False], ids=["with its library", "without"])
def test_python_package(release, values, tmp_path, compiled):
    site = build_python(release.package, tmp_path / "site", compiled)
    report = check_python(release, values, site=site, MPLBACKEND="agg" if compiled else "")
    assert not compiled or report["plotted"] == [0, 0.25, 0.5, 0.75]
    assert report["pickles"]
    for file, found in report["pickles"].items():
        expected = release.expected["own_pickles"][file.partition(".")[0]]["seen"]
        assert record.differences(found, expected, file) == []


def test_the_spec_generates_the_same_formulas(release, values, tmp_path):
    """A state loads only if its fingerprint is the metric's. No compiler is needed for that."""
    spec = release.package / "own.yaml"
    check_python(release, values, spec, CXX=str(tmp_path / "none"), MXMETRICS_CACHE=str(tmp_path))


USE_IN_R = """
suppressMessages(library(own.metrics))
run <- function(metric, data) {
  state <- feed(metric, metric$init(), data, 1)
  metric$save(feed(metric, state, data, 2, weights = as_input(cases$weights)), "own.state")
  value_of(metric, feed(metric, metric$load("own.state"), data, 3, pad = 2))
}
use <- function(backend) {
  each(cases$own, function(case, name) {
    metric <- make_case(case, backend = backend)
    state <- metric$load(stored("own", paste0(name, ".state")))
    together <- mx.metric.create(list(metric, cases$partners[[case$data]]))
    list(
      alone = run(metric, case$data),
      together = unname(run(together, case$data)),
      resumed = resume(metric, state, case$data)$resumed
    )
  })
}
refuses <- function(code) inherits(try(code, silent = TRUE), "try-error")
curve <- mx.metric.marks$get(feed(mx.metric.marks, mx.metric.marks$init(), "multilabel", 1))
pdf(NULL)
invisible(plot(curve))
has_mxnet <- "package:mxnet" %in% search()
report(list(
  fused = use("fused"),
  ndarray = if (has_mxnet) use("ndarray"),
  objects = if (has_mxnet) read_objects("own.rds"),
  function_form = run(mx.metric.whole, "steps"),
  by_package = run(mx.metric.create("own.metrics::whole"), "steps"),
  direction = mx.metric.rows$direction,
  refuses = refuses(mx.metric.gaps(scale = 0)) && refuses(mx.metric.rows(top_k = 0))
))
"""


@pytest.fixture(scope="module")
def r_libraries(release, run_r, tmp_path_factory):
    """The package installed now, and with the R objects of an install under the release."""
    folder = tmp_path_factory.mktemp("libraries")
    now = build_r(release.package, folder / "now", r.r_environment(mxnet=None))
    then = shutil.copytree(now / "own.metrics", folder / "then" / "own.metrics")
    shutil.copytree(release.package / "installed", then / "R", dirs_exist_ok=True)
    return {"now": now, "then": then.parent}


@pytest.mark.parametrize(
    ("installed", "mxnet"), [("now", "standin"), ("now", None), ("then", "standin")]
)
def test_r_package(release, values, run_r, r_libraries, installed, mxnet):
    expected = {"fused": values, "direction": "maximize", "refuses": True}
    expected |= dict.fromkeys(["function_form", "by_package"], values["whole"]["alone"])
    if mxnet:
        expected |= {"ndarray": values, "objects": release.expected["r"]["own_objects"]}
    found = run_r(USE_IN_R, mxnet=mxnet, libraries=[r_libraries[installed]])
    assert record.differences(found, expected) == []
