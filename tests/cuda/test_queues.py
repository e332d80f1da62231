"""When the launchers launch and wait, which only the emulator can count."""

import ctypes
import os
import re
import subprocess
import sys
import threading

import mxnet as mx
import numpy as np
import pytest

import mxmetrics
from support import gpus
from support.cuda_emulator.libraries import Stream, emulator, launches
from support.engine import failing, gate
from support.specs import CLASSES, spec_text

pytestmark = pytest.mark.filterwarnings("error:.*CUDA kernel")

LABEL, PRED = [0, 1, 1, 0], [[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.6, 0.4]]


def warmed_up(gpu, names):
    metric = gpu.create(names)
    metric.update(gpu.array(LABEL), gpu.array(PRED))
    metric.reset()
    return metric


def test_one_launch_on_the_callers_stream_and_no_wait(monkeypatch):
    gpu = gpus.open_gpu("cupy", monkeypatch)
    metric = warmed_up(gpu, ["accuracy", "f1", "cross_entropy"])
    streams, before = [Stream(), Stream()], launches()
    for stream in streams * 20:
        with stream:
            metric.update(gpu.array(LABEL), gpu.array(PRED))
        assert ctypes.c_void_p.in_dll(emulator(), "emulator_last_stream").value == stream.ptr
    assert (launches() - before, [stream.waits for stream in streams]) == (40, [0, 0])
    assert metric.get()[1][:2] == [0.75, 2 / 3] and metric.metrics[0].num_inst == 160
    assert all(stream.waits for stream in streams)


def test_a_new_stream_for_every_batch(monkeypatch):
    gpu = gpus.open_gpu("cupy", monkeypatch)
    metric = gpu.create("accuracy")
    for _ in range(150):
        with Stream():
            metric.update(gpu.array(LABEL), gpu.array(PRED))
    assert len(metric._scorer.gpu._accumulators) <= 64 and metric.num_inst == 600


def test_mxnet_runs_ahead_up_to_the_bound(monkeypatch):
    gpu = gpus.open_gpu("mxnet", monkeypatch)
    metric, label, pred = warmed_up(gpu, "accuracy"), gpu.array(LABEL), gpu.array(PRED)
    with gate(pred, on=7):
        for _ in range(16):
            metric.update(label, pred)
        seventeenth = threading.Thread(target=metric.update, args=(label, pred))
        seventeenth.start()
        seventeenth.join(0.2)
        assert seventeenth.is_alive()
    seventeenth.join()
    assert (metric.get()[1], metric.num_inst) == (0.75, 68)


def test_mxnet_reads_a_buffer_before_the_next_batch_overwrites_it(monkeypatch):
    gpu = gpus.open_gpu("mxnet", monkeypatch)
    metric, label, pred = warmed_up(gpu, "accuracy"), mx.nd.array(LABEL), gpu.array(PRED)
    with gate(pred, on=7), mx.autograd.record():
        metric.update(label, pred)
        with mx.autograd.pause():
            pred[:] = np.nan
    assert metric.get()[1] == 0.75


@pytest.mark.parametrize("later", [0, 3, 40])
def test_batches_that_mxnet_skips_are_reported(monkeypatch, later):
    gpu = gpus.open_gpu("mxnet", monkeypatch)
    metric, label, pred = warmed_up(gpu, "accuracy"), gpu.array(LABEL), gpu.array(PRED)
    metric.update(label, pred)
    metric.update(label, failing(pred))
    for _ in range(later):
        metric.update(label, pred)
    with pytest.raises(mxmetrics.BadBatchError, match="update 2 .*inputs failed.*bound") as raised:
        metric.get()
    lost = int(re.search(r"So were (\d+) later|$", str(raised.value))[1] or 0)
    assert lost < 16
    metric.update(label, pred)
    assert (metric.get()[1], metric.num_inst) == (0.75, 4 * (2 + later - lost))


def test_without_mxnet_and_the_native_library(tmp_path):
    code = f"""
import sys; sys.modules["mxnet"] = None
import pytest
from support import gpus
gpu = gpus.open_gpu("cupy", pytest.MonkeyPatch())
print(gpu.score(["accuracy", "f1"], {LABEL}, {PRED}))
"""
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    env = {**os.environ, **paths, "MXMETRICS_LIBRARY": str(tmp_path / "none.so")}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{[0.75, 2 / 3]}\n", "")


def test_a_users_metric_shares_a_launch_with_ours(monkeypatch, tmp_path):
    spec = tmp_path / "own.yaml"
    spec.write_text(spec_text(inputs=CLASSES, state={"s": "sum(square(pick(pred, label)))"}))
    monkeypatch.setenv("MXMETRICS_CACHE", str(tmp_path))
    gpu = gpus.open_gpu("cupy", monkeypatch)
    metric = warmed_up(gpu, [mxmetrics.load(spec).M(), "accuracy"])
    before = launches()
    metric.update(gpu.array(LABEL), gpu.array(PRED))
    assert metric.get()[1] == pytest.approx([0.81 + 0.64 + 0.09 + 0.36, 0.75])
    assert launches() - before == 1
