"""`metricgen test --against`, with hand-written metrics of the kinds that people have."""

import re
import sys

import mxnet as mx
import numpy as np
import pytest
from click.testing import CliRunner

import mxmetrics
from metricgen.cli import main
from metricgen.verify.against import compare
from metricgen.verify.handwritten import PortError
from support.cross import ROOT, metrics


def compared(old, name, output=None, **arguments):
    found = compare(old, metrics()[name], "mxmetrics", arguments, output, seed=0)
    return found.agrees, "\n".join(found.lines)


def pasted(report):
    """The variables that the report's code sets."""
    names = {"np": np}
    exec(report.split("\n\n")[1], names)
    return names


def mean_error(label, pred):
    return np.abs(label - pred).mean()


def on_ndarrays(label, pred):
    return mx.nd.abs(label - pred).sum(), len(label)


def overwrites_its_input(label, pred):
    print("debugging")
    pred -= label
    return np.abs(pred).sum(), label.size


class Errors(mx.metric.EvalMetric):
    """Two names and values, of sums in float32."""

    def __init__(self):
        super().__init__("errors")

    def reset(self):
        self.sums = np.zeros(3, np.float32)

    def update(self, labels, preds):
        for label, pred in zip(labels, preds, strict=True):
            error = label.asnumpy() - pred.asnumpy()
            self.sums += [np.abs(error).sum(), np.square(error).sum(), error.size]

    def get(self):
        return ["l1", "MSE"], list(self.sums[:2] / self.sums[2])


class TopK(mx.metric.TopKAccuracy):
    def __init__(self, top_k):
        super().__init__(top_k)


SAME = [
    (mean_error, "mae"),
    (on_ndarrays, "mae"),
    (overwrites_its_input, "mae"),
    (Errors, "mse"),
    (mx.metric.Accuracy, "accuracy"),
    (mx.metric.Accuracy(), "accuracy"),
    (lambda label, pred: -np.log(pred[np.arange(len(label)), label]).mean(), "cross_entropy"),
    (lambda preds, truth: np.mean(preds.argmax(1) == truth), "accuracy"),
    (lambda a, b, /: np.mean(b.argmax(1) == a), "accuracy"),
    (lambda y, p, naive: np.mean(np.abs(y - p).mean(1) / naive), "mase"),
    (lambda label, pred: 1 - np.square(label - pred).mean() / label.var(), "r2"),
]


@pytest.mark.parametrize(("old", "name"), SAME)
def test_the_same_formula_agrees_and_is_timed(old, name, capsys):
    agrees, report = compared(old, name)
    assert agrees, report
    assert re.search(r"is [\d,.]+ times (faster|slower): .* for a batch of 4,096 samples", report)
    assert not capsys.readouterr().out


def test_a_boundary_is_found_and_shrunk_to_one_plain_sample():
    def inclusive(label, pred):
        return np.mean((pred >= 0.5) == label)

    agrees, report = compared(inclusive, "binary_accuracy")
    found = pasted(report)
    assert not agrees and "several batches" not in report
    assert (found["label"].tolist(), found["pred"].tolist()) == ([0], [0.5])
    assert "# old: 0\n# new: 1\n" in report


def test_samples_and_classes_shrink_as_far_as_the_difference_allows():
    def last_of_ties(label, pred):
        return np.mean(pred.shape[1] - 1 - pred[:, ::-1].argmax(1) == label)

    assert pasted(compared(last_of_ties, "accuracy")[1])["pred"].shape == (1, 2)

    # A median is a mean for up to two samples.
    found = pasted(compared(lambda label, pred: np.median(np.abs(label - pred)), "mae")[1])
    assert sorted([*found["label"], *found["pred"]]) == [0, 0, 0, 0, 0, 1]


def test_a_mean_over_batches_is_named_and_the_pasted_input_shows_it():
    agrees, report = compared(mx.metric.MAE, "mae")
    assert not agrees
    assert "only over several batches: the old value is the mean over batches" in report
    batches = pasted(report)["batches"]
    assert sorted(len(batch["pred"]) for batch in batches) == [1, 2]
    old, new = mx.metric.MAE(), mxmetrics.MAE()
    for metric in (old, new):
        for batch in batches:
            metric.update([mx.nd.array(batch["label"])], [mx.nd.array(batch["pred"])])
    assert f"# old: {old.get()[1]:.7g}\n# new: {new.get()[1]:.7g}\n" in report
    assert old.get()[1] != pytest.approx(new.get()[1])


def test_failing_on_tiny_input_is_a_note_and_nan_on_ordinary_input_a_difference():
    agrees, report = compared(lambda label, pred: mean_error(label, pred) + 0 * pred[1], "mae")
    assert agrees
    assert "Note: only one has a value" in report and "# old: it raised IndexError" in report
    assert len(pasted(report)["pred"]) == 1
    agrees, report = compared(lambda label, pred: np.log(-mean_error(label, pred)), "mae")
    assert not agrees and re.search("# old: (nan|-inf)", report)


def test_one_of_several_values_is_chosen():
    with pytest.raises(PortError, match="size 2, and the spec's 1; choose one of l1, MSE with"):
        compared(Errors, "mae")
    assert compared(Errors, "mae", output="l1")[0]
    assert not compared(Errors, "mae", output="MSE")[0]

    class Unnamed(Errors):
        def get(self):
            return tuple(super().get()[1])

    assert compared(Unnamed, "mae", output="0")[0]


def test_ignored_labels_are_drawn_on_request():
    def careful(label, pred):
        return np.sum(pred.argmax(1) == label), np.sum(label != -1)

    assert compared(careful, "accuracy", ignore_label=-1)[0]
    agrees, report = compared(mx.metric.Accuracy, "accuracy", ignore_label=-1)
    assert not agrees and sorted(pasted(report)["label"])[0] == -1
    assert pasted(report)["pred"].shape == (2, 2)


def test_arguments_reach_both():
    def top_k(label, pred, top_k):
        return np.mean((np.argsort(-pred, kind="stable")[:, :top_k] == label[:, None]).any(1))

    assert compared(top_k, "top_k_accuracy")[0]
    assert compared(top_k, "top_k_accuracy", top_k=2)[0]
    assert not compared(lambda label, pred: top_k(label, pred, 1), "top_k_accuracy", top_k=2)[0]
    with pytest.raises(PortError, match=r"--against 'FILE:TopK\(top_k=\.\.\.\)'"):
        compared(TopK, "accuracy")


def test_sizes_come_from_the_example():
    classes = np.shape(metrics()["accuracy"].example.pred)[1]
    agrees, report = compared(lambda y, p: np.mean(p[:, :classes].argmax(1) == y), "accuracy")
    assert agrees and "Note: at other sizes than the example's they differ" in report
    pred = pasted(report)["pred"]
    assert (pred.shape, pred.argmax()) == ((1, classes + 1), classes)


def test_a_size_that_the_old_code_has_built_in_does_not_shrink():
    steps = np.shape(dict(metrics()["mase"].example.inputs)["pred"])[1]

    def old(label, pred, scale):
        error = np.abs(label - pred)
        return np.mean(np.where(error == 0, 1, error).sum(1) / steps / scale)

    assert steps > 1
    assert pasted(compared(old, "mase")[1])["pred"].shape == (1, steps)


def test_state_that_outlives_reset_is_named():
    class Leaky(Errors):
        sums = np.ones(3)

        def reset(self):
            pass

    with pytest.raises(PortError, match="does `reset` clear all its state"):
        compared(Leaky, "mse")


SPEC = """
version: 1
metrics:
  largest: {doc: Largest error., use: [real_values], state: {top: max(error)}, value: top}
  least: {doc: Least error., use: [real_values], state: {low: min(error)}, value: low}
"""
FILES = {
    "my.yaml": SPEC,
    "old.py": "def Largest(label, pred): return max(pred - label)\n"
    "def broken(label, pred): return label.nothing\n"
    "limit = 3\n"
    "if __name__ == '__main__': raise SystemExit(3)\n",
    "failing.py": "\nimport no_such_module\n",
    "exiting.py": "raise SystemExit('usage: train.py')\n",
}


@pytest.fixture
def run(tmp_path, tmp_path_factory, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MXMETRICS_CACHE", str(tmp_path_factory.getbasetemp() / "against"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    return lambda *options: CliRunner().invoke(main, ["test", "--no-r", *options])


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--against old.py", 2, "write FILE:NAME"),
        ("--against absent.py:largest", 2, "there is no file absent.py"),
        ("--against old.py:largest", 2, "old.py has no `largest`; it defines Largest, broken"),
        ("--against old.py:broken", 2, "choose with --metric from largest, least"),
        ("--against old.py:limit --metric least", 2, "neither a function nor an EvalMetric"),
        ("--against failing.py:least", 1, "No module named 'no_such_module' (failing.py:2)"),
        ("--against exiting.py:least", 1, "importing exiting.py raised SystemExit: usage"),
        ("--against old.py:Largest --param k=1", 2, "largest has no parameter `k`"),
        ("--against old.py:Largest --param ignore_label=no", 2, "cannot read `no`"),
        ("--output l1", 2, "go with --against"),
    ],
)
def test_mistakes_are_named_before_anything_is_built(run, options, status, message):
    done = run("my.yaml", *options.split())
    assert (done.exit_code, "Building" in done.output) == (status, False), done.output
    assert message in done.output


@pytest.mark.parametrize(
    ("old", "status", "message"),
    [
        ("Largest", 1, "FAIL  mae against old.py:Largest"),
        ("broken", 1, "given NumPy arrays, it raised AttributeError"),
        ("lambda y, p, k: 0", 1, "missing 1 required positional argument: 'k'"),
        ("lambda y, p: abs(y - p).mean()", 0, "NumPy arrays, label as `y`, pred as `p`"),
    ],
)
def test_the_status_tells_a_difference(run, old, status, message):
    done = run("--metric", "mae", "--against", f"old.py:{old}")
    assert done.exit_code == status and message in done.output, done.output


def test_the_docs_show_what_is_printed(run, tmp_path):
    page = (ROOT / "docs" / "porting.md").read_text("utf-8")
    for name, text in re.findall(r"(?s)<!-- file: (\S+) -->\n```\w+\n(.*?)```", page):
        (tmp_path / name).write_text(text)
    done = run("relative.yaml", "--against", "old.py:RelativeError")
    assert done.exit_code == 1
    assert done.output.partition("The new one is")[0] in page
