"""The examples, on scikit-learn's digits or on a few images in Fashion-MNIST's format."""

import gzip
import re
import shutil
import sys

import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.datasets import load_digits

from support import r
from support.user import ROOT, python, run, user_environment

EXAMPLES = ROOT / "examples"
VERDICT = r"logged (\S+), recomputed (\S+) \((\d+) of (\d+)\)"


@pytest.fixture(params=["train.py", "train.R"])
def train(request, tmp_path):
    """Runs an example, perhaps with a piece of its text replaced."""
    command, environment = sys.executable, user_environment(tmp_path)
    if request.param == "train.R":
        if not shutil.which("Rscript") or not r.has_real_mxnet():
            pytest.skip("mx.model.buckets needs MXNet's R package")
        command, environment = "Rscript", {**r.r_environment("real"), "PATH": environment["PATH"]}

    def start(*flags, edit=lambda text: text, status=0):
        (tmp_path / request.param).write_text(edit((EXAMPLES / request.param).read_text()))
        return run([command, request.param, *flags], tmp_path, environment, status)

    return start


def test_without_fashion_mnist_it_says_so_and_learns_the_digits(train, tmp_path):
    log = train("--data", str(tmp_path), "--epochs", "5")
    assert f"scikit-learn's digits, as Fashion-MNIST is not in {tmp_path}" in log
    assert re.search("Back end: fused|fused back end", log)
    right, total = map(int, re.search(VERDICT, log).groups()[2:])
    assert total == 397 and right > 0.8 * total
    last = re.findall(r"Validation-accuracy=(\S+)", log)[-1]
    assert float(last) == pytest.approx(right / total, abs=1e-6)
    if "Back end: fused" in log:
        rows = re.findall(r"(?m)^recall\[\d\] +(\S+) +(\S+) +(\S+)", log)
        recall, low, high = np.array(rows, float).T
        assert recall @ np.bincount(load_digits().target[1400:]) == pytest.approx(right, abs=0.1)
        assert all(low <= recall) and all(recall <= high) and any(low < high)


def test_it_reads_idx_files_and_fails_if_padding_is_scored(train, tmp_path):
    digits = load_digits()
    images = np.pad(
        digits.images.repeat(3, axis=1).repeat(3, axis=2) * 15, [(0, 0), (2, 2), (2, 2)]
    )
    for part, rows in (("train", slice(1000)), ("t10k", slice(1000, 1067))):
        for name, array in (("images-idx3", images[rows]), ("labels-idx1", digits.target[rows])):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">i4").tobytes()
            content = gzip.compress(header + array.astype(np.uint8).tobytes(), 1)
            (tmp_path / f"{part}-{name}-ubyte.gz").write_bytes(content)

    def score_padding(text):
        return re.sub(r"(?:mxmetrics.skip_padding|mx.metric.unpadded)\(([\w.]+).*?\)", r"\1", text)

    log = train("--data", str(tmp_path), "--epochs", "1", edit=score_padding, status=1)
    assert "Data: Fashion-MNIST" in log
    assert re.search(VERDICT, log)[4] == "67"
    assert "The logged accuracy is not that of the predictions." in log


def test_two_workers_report_what_one_process_does(tmp_path):
    log = run([sys.executable, EXAMPLES / "workers.py", "--predictions", "last.npz"], tmp_path)
    lines = re.findall(r"(?m)^(.+): accuracy=(\S+) f1=(\S+) cross-entropy=(\S+)$", log)
    said = {who: [float(value) for value in values] for who, *values in lines}
    for epoch in range(8):
        first, second = (said[f"Epoch {epoch}, all shards, on worker {rank}"] for rank in (0, 1))
        assert first == second
    saved = np.load(tmp_path / "last.npz")
    label, pred = saved["label"], saved["pred"]
    expected = [
        reference.accuracy_score(label, pred.argmax(axis=1)),
        reference.f1_score(label, pred.argmax(axis=1), average="macro"),
        reference.log_loss(label, pred),
    ]
    assert len(label) == 397 and expected[0] > 0.7
    assert first == pytest.approx(expected, rel=1e-6)
    assert first == pytest.approx(said["All data in one process"], rel=1e-6)


@pytest.mark.parametrize(
    ("worker", "seconds", "message"),
    [("raise SystemExit(3)", 120, "A worker failed with status 3"), ("pass", 1, "in 1 seconds")],
)
def test_the_launcher_leaves_no_process_behind(tmp_path, worker, seconds, message):
    code = f"""
import os, sys
sys.path.insert(0, {str(EXAMPLES)!r})
import loopback
try:
    loopback.launch(["-c", {worker!r}], seconds={seconds})
finally:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        print("no child is left")
"""
    log = python(code, tmp_path, status=1)
    assert message in log and "no child is left" in log
