"""The bucketed language model, on a small network and one of the licences that come with R."""

import re
import shutil

import pytest

from support import r
from support.user import ROOT, run

VERDICT = r"logged (\S+), recomputed (\S+) \(\d+ characters\)"
SMALL = ("--hidden", "16", "--epochs")


@pytest.fixture
def train(tmp_path):
    """Runs the example with one piece of its text replaced."""
    if not shutil.which("Rscript") or not r.has_real_mxnet():
        pytest.skip("mx.model.buckets needs MXNet's R package")

    def start(*flags, edit=(), status=0):
        text = (ROOT / "examples" / "language_model.R").read_text()
        for old, new in [('"GPL-2", "GPL-3", "LGPL-2.1", "Artistic-2.0"', '"GPL-2"'), *edit]:
            assert text.count(old) == 1
            text = text.replace(old, new)
        (tmp_path / "example.R").write_text(text)
        # Threads only wait for each other on a network this small.
        environment = r.r_environment("real") | {"OMP_NUM_THREADS": "1"}
        return run(["Rscript", "example.R", *flags], tmp_path, environment, status)

    return start


def test_it_learns_and_logs_the_perplexity_of_its_predictions(train):
    log = train(*SMALL, "3")
    epochs = [float(value) for value in re.findall(r"Validation-\S+ perplexity=(\S+)", log)]
    assert len(epochs) == 3 and epochs[-1] < 0.9 * epochs[0]
    assert epochs[-1] == pytest.approx(float(re.search(VERDICT, log)[2]), rel=1e-6)


@pytest.mark.parametrize(
    "edit",
    [("ignore_label = mask, monitor", "monitor"), ("mx.metric.unpadded(metric)", "metric")],
    ids=["masked tokens", "padded rows"],
)
def test_it_fails_if_filler_is_scored(train, edit):
    log = train(*SMALL, "1", edit=[edit], status=1)
    assert "The logged perplexity is not that of the predictions." in log


def test_it_refuses_a_text_that_is_absent_or_too_short(train, tmp_path):
    assert "There is no file short.txt" in train("--text", "short.txt", status=1)
    (tmp_path / "short.txt").write_text("One sentence is not enough. Nor are two.")
    assert "too few sentences" in train("--text", "short.txt", status=1)
