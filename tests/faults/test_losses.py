"""Other ways to lose something in silence: a member's line, a file's permissions, or memory."""

import json
import stat
import warnings

import mxnet as mx
import numpy as np
import pytest

import mxmetrics
from support import r


def two_heads():
    return [mxmetrics.MAE(output_names=[f"{head}_output"], label_names=["y"]) for head in "ab"]


def scores(metric):
    """Of a network whose heads are 1 and 5 above the label."""
    data = mx.sym.var("data")
    label = mx.sym.var("y")
    heads = [
        mx.sym.LinearRegressionOutput(data + offset, label, name=name)
        for name, offset in (("a", 1), ("b", 5))
    ]
    batches = mx.io.NDArrayIter(np.zeros((4, 1)), {"y": np.zeros((4, 1))}, batch_size=2)
    module = mx.mod.Module(mx.sym.Group(heads), label_names=["y"])
    module.bind(batches.provide_data, batches.provide_label, for_training=False)
    module.init_params()
    return dict(module.score(batches, metric))


@pytest.mark.parametrize("make", [mxmetrics.create, mxmetrics.Composite])
def test_two_members_with_one_name_are_both_shown(make):
    with pytest.warns(RuntimeWarning, match="two members are named 'mae'") as said:
        metric = make(two_heads())
        assert scores(metric) == {"mae": 1, "mae#2": 5}
        assert metric.get() == metric.get_global() == (["mae", "mae#2"], [1, 5])
        assert metric.get_name_value() == [("mae", 1), ("mae#2", 5)]
        assert str(metric) == "EvalMetric: {'mae': 1.0, 'mae#2': 5.0}"
    assert [each.category for each in said].count(RuntimeWarning) == 1


@pytest.mark.parametrize("make", [mxmetrics.create, mxmetrics.Composite])
def test_a_dict_names_members(make):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        metric = make(dict(zip(("near", "far"), two_heads(), strict=True)))
        assert scores(metric) == {"near": 1, "far": 5}


def test_two_members_with_one_name_are_both_shown_in_r():
    code = """
        options(warn = 1)
        sink(stdout(), type = "message")
        metric <- mx.metric.create(list("mae", mx.metric.mae(ignore_label = 0)))
        result <- metric$get(metric$update(c(0, 1), c(1, 6), metric$init()))
        message("Train-", result$name, "=", result$value)
        print(result$value)"""
    warning, line, *printed = r.rscript(code, mxnet=None).splitlines()
    assert warning.startswith("Warning: two members are named 'mae'")
    assert line == "Train-mae/mae#2=3/5"
    assert [each.split() for each in printed] == [["mae", "mae#2"], ["3", "5"]]


def save_in_python(paths):
    metric = mxmetrics.MAE()
    metric.update([0], [3])
    for path in paths:
        metric.save(path)


def save_in_r(paths):
    code = "state <- mx.metric.mae$update(0, 3, mx.metric.mae$init())"
    code += "".join(f"; mx.metric.mae$save(state, {json.dumps(str(path))})" for path in paths)
    r.rscript(code, mxnet=None)


@pytest.mark.parametrize("save", [save_in_python, save_in_r])
def test_save_keeps_permissions_and_links(save, tmp_path):
    modes = {tmp_path / f"{i}": mode for i, mode in enumerate([0o600, 0o664, 0o440] * 2)}
    for file, mode in modes.items():
        file.write_text("old")
        file.chmod(mode)
    files = list(modes)
    links = [file.with_suffix(".link") for file in files[3:]]
    for link in links:
        link.symlink_to(link.stem)
    save(files[:3] + links)
    assert {file: stat.S_IMODE(file.stat().st_mode) for file in files} == modes
    assert all(link.is_symlink() for link in links) and {*tmp_path.iterdir()} == {*files, *links}
    for file in files:
        metric = mxmetrics.MAE()
        metric.load(file)
        assert metric.get()[1] == 3


@pytest.mark.parametrize("make", [np.array, mx.nd.array, list], ids=["NumPy", "NDArray", "list"])
def test_a_function_is_a_metric_on_any_array(make):
    def worst(label, pred):
        return np.abs(pred - label).max()

    alone, beside = mxmetrics.create(worst), mxmetrics.create(["mae", worst])
    for metric in (alone, beside):
        metric.update(make([1, 2]), make([2, 5]))
        metric.update([make([0, 0])], [make([1, 1])])
    assert alone.get() == ("worst", 2)
    assert beside.get() == (["mae", "worst"], [1.5, 2])


@pytest.mark.parametrize("classes", ["NULL", 1400], ids=["found", "given"])
def test_dropped_states_do_not_pile_up_in_r(classes):
    """Forty states of 16 MB, measured by the system and not by the core."""
    code = f"""
        peak <- function() {{
          line <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
          as.double(gsub("[^0-9]", "", line)) / 1024
        }}
        metric <- mx.metric.confusion_matrix(num_classes = {classes})
        scores <- matrix(0, 1400, 1)
        before <- peak()
        for (i in 1:40) metric$update(0, scores, metric$init())
        cat(peak() - before)"""
    assert 10 < float(r.rscript(code, mxnet=None)) < 160
