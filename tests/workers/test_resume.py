"""A run that is killed in mid-epoch and resumed from saved state, in either language.

A run saves its metric under the number of batches done, every fifth batch. Told to, it says so and
stalls three batches after a save, and the test kills it there.
"""

import contextlib
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from support import r
from support.shards import CLASSES, LABEL, PRED, WEIGHT, assert_is_of_first, composite, fed

BATCH, BATCHES, STALL = 100, 30, 13

PYTHON = f"""
import glob, sys, time
import mxmetrics, mxnet as mx, numpy as np

table = np.fromfile("samples").reshape(-1, {CLASSES + 2})
metric = mxmetrics.create(["accuracy", "f1", "cross_entropy", "confusion_matrix"], average="macro")
start = max((int(name[:-6]) for name in glob.glob("*.state")), default=0)
if start:
    metric.load(f"{{start}}.state")
print("from", start, flush=True)
for done in range(start + 1, {BATCHES + 1}):
    rows = table[(done - 1) * {BATCH} : done * {BATCH}]
    parts = rows[:, 0], rows[:, 2:], rows[:, 1]
    metric.update(*(mx.nd.array(part, dtype="float64") for part in parts))
    if done % 5 == 0:
        metric.save(f"{{done}}.state")
    if done == int(sys.argv[1]):
        print("stalled", flush=True)
        time.sleep(120)
"""
R = f"""
library(mxmetrics)
table <- matrix(readBin("samples", "double", file.size("samples") / 8), {CLASSES + 2})
names <- c("accuracy", "f1", "cross_entropy", "confusion_matrix")
metric <- mx.metric.create(names, average = "macro")
start <- max(0, as.integer(sub(".state", "", Sys.glob("*.state"))))
state <- if (start > 0) metric$load(paste0(start, ".state")) else metric$init()
writeLines(paste("from", start))
for (done in (start + 1):{BATCHES}) {{
  rows <- table[, (done - 1) * {BATCH} + 1:{BATCH}]
  state <- metric$update(rows[1, ], rows[-(1:2), ], state, weights = rows[2, ])
  if (done %% 5 == 0) metric$save(state, paste0(done, ".state"))
  if (done == as.integer(commandArgs(TRUE))) {{
    writeLines("stalled")
    flush(stdout())
    Sys.sleep(120)
  }}
}}
"""


@contextlib.contextmanager
def running(language, folder, stall):
    if language == "r" and not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    (folder / language).write_text(R if language == "r" else PYTHON)
    command = ["Rscript" if language == "r" else sys.executable, language, str(stall)]
    # A killed R cannot remove its temporary folder.
    environment = {**r.r_environment(None), "TMPDIR": str(folder)} if language == "r" else None
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module", params=["python", "r"])
def killed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed")
    np.column_stack([LABEL, WEIGHT, PRED]).tofile(folder / "samples")
    with running(request.param, folder, STALL) as process:
        assert [process.stdout.readline() for _ in range(2)] == ["from 0\n", "stalled\n"]
        process.send_signal(signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
    return folder


@pytest.mark.parametrize("language", ["python", "r"])
def test_a_resumed_run_ends_like_an_unbroken_one(killed, language, tmp_path):
    folder = shutil.copytree(killed, tmp_path / "run")
    with running(language, folder, stall=0) as process:
        assert process.communicate(timeout=120)[0] == "from 10\n"
        assert process.returncode == 0
    resumed, unbroken = composite(), composite()
    resumed.load(folder / f"{BATCHES}.state")
    for start in range(0, BATCH * BATCHES, BATCH):
        fed(unbroken, start, start + BATCH)
    np.testing.assert_equal(resumed.get(), unbroken.get())
    assert_is_of_first(BATCH * BATCHES, resumed.get()[1])
