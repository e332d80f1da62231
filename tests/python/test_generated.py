"""The generated classes as code, and the features that a user's own spec needs."""

import doctest
import math
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import mxmetrics
from metricgen import pipeline
from metricgen.frontend import SpecError

matplotlib.use("agg")


def test_the_docstrings_examples_hold(extra):
    for package in (mxmetrics, extra):
        modules = {sys.modules[cls.__module__] for cls in package.metrics.CLASSES}
        results = [doctest.testmod(module) for module in modules]
        assert sum(result.failed for result in results) == 0
        assert sum(result.attempted for result in results) >= len(package.metrics.CLASSES)


def test_a_users_package_is_clean_and_holds_only_its_own(extra):
    folder = Path(extra.__file__).parents[2]
    assert not list(folder.rglob("runtime"))
    assert 'name = "extrametrics"' in (folder / "pyproject.toml").read_text()
    for command in (["check", "--select=E,F,W,I,B,UP,SIM,C4,RET,PIE"], ["format", "--check"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--isolated", "--line-length=100", "."]
        done = subprocess.run(ruff, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


def test_text_stays_text(extra):
    assert r'''""" \n {braces} 100% $x$ é ''' in extra.PairTable.__doc__
    assert extra.PairTable().name == "pairs {as text} $"


def test_a_users_metrics_are_found_by_name_and_compose(extra):
    assert not hasattr(extra, "Spread")
    assert mxmetrics.create("spread").get_config()["metric"] == "extrametrics.spread"
    metric = mxmetrics.create(["acc", "extrametrics.pair_table"])
    metric.update([0, 1], [[2, 1], [2, 1]])
    assert [value for _, value in metric.get_name_value()] == [0.5, 1, 0, 1, 0]
    assert (extra.PairTable.direction, extra.PairTable.range) == ("maximize", (0, 1))


NAMESAKES = """
version: 1
definitions:
  own: {doc: Mine., use: [real_values], value: seen}
metrics:
  mae: {use: [own]}
  mase: {use: [own]}
  by_alias: {use: [own], aliases: [wer]}
  by_class: {use: [own], class_name: CRPS}
"""


def test_a_built_in_metric_that_gives_way_leaves_a_user_the_name(run_python, tmp_path):
    """In a process of its own, as the names stay known."""
    (tmp_path / "my.yaml").write_text(NAMESAKES)
    code = f"""
import mxmetrics
from mxmetrics import create
config = create("mase").get_config()
my = mxmetrics.load({str(tmp_path / "my.yaml")!r})
assert [type(create(name)) for name in ("mase", "WER", "crps")] == [my.Mase, my.ByAlias, my.CRPS]
assert type(create("mae")) is mxmetrics.MAE
assert type(create("word_error_rate")) is mxmetrics.WordErrorRate
assert type(create("mxmetrics.mase")) is type(create(config)) is mxmetrics.MASE
"""
    run_python(code, MXMETRICS_CACHE=str(tmp_path / "cache"), CXX=str(tmp_path / "none"))


def test_named_outputs(extra):
    metric = extra.ScoreHistogram(name="h")
    assert np.isnan(metric.get()[1]["below"]).all()
    metric.update([1, 1], [[0.9, 0.1], [0.2, 0.8]])
    flat = [("h.edge[0]", 0.5), ("h.edge[1]", 1), ("h.below[0]", 1), ("h.below[1]", 2)]
    assert metric.get_name_value() == flat


def test_means_over_batches(extra):
    metric = extra.BatchMean()
    metric.update(None, [1, 3])
    metric.update(None, [math.nan], weights=[0])
    metric.update(0, [8])
    assert metric.get()[1] == 5


def test_ties_rank_by_index(extra):
    rng = np.random.default_rng(0)
    label, pred = rng.integers(2, size=(5, 70)), rng.integers(3, size=(5, 70))
    ranks = np.argsort(np.argsort(-pred, kind="stable"))
    metric = extra.RankSum()
    metric.update(label, pred)
    assert metric.get()[1] == (ranks * label).sum() / 5


def test_sequences_skip_ignored_steps(extra):
    metric = extra.WholeRows(ignore_label=-1)
    pred = np.array([[[2, 1], [math.nan] * 2], [[2, 1], [2, 1]], [[2, 1], [2, 1]]])
    metric.update([[0, -1], [0, 1], [-1, -1]], pred, weights=[3, 1, 5])
    assert (metric.get()[1], metric.num_inst) == (0.75, 2)


@pytest.mark.parametrize("price", [[0, 1, 1, 0], np.ones((2, 8)), [[0, -1], [1, 0]], "free"])
def test_a_bad_array_argument(extra, price):
    with pytest.raises((ValueError, TypeError), match="price"):
        extra.PricedErrors(price=price)


def test_an_argument_that_names_the_classes_in_another_order_is_refused(extra):
    def priced(rows, columns):
        return {"price": pd.DataFrame([[0, 1], [5, 0]], rows, columns)}

    label, pred, kind = ["no", "yes"], [0.1, 0.1], extra.PricedErrors
    for names in (label, None):
        metric = kind(classes=label, **priced(names, names))
        metric.update(label, [[2, 1], [2, 1]])
        assert metric.get()[1] == 2.5
    for given in (priced(label[::-1], label), priced(label, label[::-1])):
        with pytest.raises(ValueError, match="one order"):
            mxmetrics.score(kind, label, pred, **given)
    with pytest.raises(ValueError, match="one order"):
        kind(classes=[1, 2], **priced([2, 1], [2, 1]))


def test_plots(extra):
    table, curve = extra.PairTable(), extra.ScoreHistogram()
    with pytest.raises(ValueError, match="nothing to plot"):
        table.plot()
    table.update([0, 1, 1], [[2, 1], [2, 1], [2, 1]])
    ax = table.plot()
    ax.figure.canvas.draw()
    assert ax.images[0].get_array().tolist() == [[1, 0], [2, 0]]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Predicted $", "Actual")
    curve.update([1, 1], [0.1, 0.8])
    ax = Figure().subplots()
    assert curve.plot(ax) is ax
    assert ax.lines[0].get_xydata().tolist() == [[0.5, 1], [1, 2]]
    with pytest.raises(TypeError, match="has no plot"):
        mxmetrics.MAE().plot()


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("none", ""),
        ("metric", ""),
        ("mine", "class_name: create"),
        ("mine", "aliases: [composite]"),
        ("mine", "params: {self: {type: int, default: 1}}"),
    ],
)
def test_names_that_python_cannot_use(tmp_path, name, more):
    body = f"doc: Mine., use: [real_values], value: seen, {more}"
    (tmp_path / "my.yaml").write_text(f"version: 1\nmetrics:\n  {name}: {{{body}}}\n")
    with pytest.raises(SpecError, match=r"in Python|list of metrics"):
        pipeline.load([tmp_path / "my.yaml"], "mine")
