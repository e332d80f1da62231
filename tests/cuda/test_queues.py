"""When the launchers launch and wait, which only the emulator can count."""

import ctypes
import os
import re
import subprocess
import sys
import threading
import warnings
from unittest import mock

import mxnet as mx
import numpy as np
import pytest

import mxmetrics
from support import gpus
from support.cuda_emulator.libraries import Stream, emulator, launches, spoil, unused_gpus, variable
from support.engine import failing, gate
from support.specs import CLASSES, spec_text

pytestmark = pytest.mark.filterwarnings("error:.*CUDA kernel")

LABEL, PRED = [0, 1, 1, 0], [[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.6, 0.4]]

#: It changes nothing here but that the general kernel runs.
GENERAL = {"time_major": True}


def warmed_up(gpu, names, **arguments):
    metric = mxmetrics.create(names, **arguments)
    metric.update(gpu.array(LABEL), gpu.array(PRED))
    metric.reset()
    return metric


def test_one_launch_on_the_callers_stream_and_no_wait(cupy):
    metric = warmed_up(cupy, ["accuracy", "top_k_accuracy", "cross_entropy"])
    streams, before = [Stream(), Stream()], launches()
    waits = variable("waits").value
    for stream in streams * 20:
        with stream:
            metric.update(cupy.array(LABEL), cupy.array(PRED))
        assert ctypes.c_void_p.in_dll(emulator(), "emulator_last_stream").value == stream.ptr
    assert (launches() - before, variable("waits").value) == (40, waits)
    assert metric.get()[1][:2] == [0.75, 1] and metric.metrics[0].num_inst == 160
    assert variable("waits").value > waits


@pytest.mark.parametrize(
    "shape, blocks",
    [
        ((700, 10), 3),  # a thread for each row
        ((67, 129), 5),  # teams of 16
        ((9, 1999), 5),  # of 128
        ((1025, 1024), 129),  # of a warp, as there are enough rows
        ((2, 80_000), 2),  # a block for each row
    ],
    ids=str,
)
def test_the_grid(cupy, shape, blocks):
    assert cupy.score("accuracy", np.zeros(shape[0], "f4"), np.zeros(shape, "f4")) == 1
    assert variable("blocks").value == blocks


def test_a_new_stream_for_every_batch(cupy):
    metric = mxmetrics.create("accuracy")
    events = variable("events").value  # One for each stream that the core holds.
    for _ in range(150):
        with Stream():
            metric.update(cupy.array(LABEL), cupy.array(PRED))
    assert 0 < variable("events").value - events <= 64 and metric.num_inst == 600


@pytest.mark.parametrize("arguments", [{}, GENERAL], ids=["fused", "general"])
def test_mxnet_runs_ahead_up_to_the_bound(engine, arguments):
    metric = warmed_up(engine, "accuracy", **arguments)
    label, pred = engine.array(LABEL), engine.array(PRED)
    with gate(pred, on=7):
        for _ in range(16):
            metric.update(label, pred)
        seventeenth = threading.Thread(target=metric.update, args=(label, pred))
        seventeenth.start()
        seventeenth.join(0.2)
        assert seventeenth.is_alive()
    seventeenth.join()
    assert (metric.get()[1], metric.num_inst) == (0.75, 68)


def test_mxnet_reads_a_buffer_before_the_next_batch_overwrites_it(engine):
    metric, label, pred = warmed_up(engine, "accuracy"), mx.nd.array(LABEL), engine.array(PRED)
    with gate(pred, on=7), mx.autograd.record():
        metric.update(label, pred)
        with mx.autograd.pause():
            pred[:] = np.nan
    assert metric.get()[1] == 0.75


@pytest.mark.filterwarnings("ignore:.*was left out")
@pytest.mark.parametrize("arguments", [{}, GENERAL], ids=["fused", "general"])
@pytest.mark.parametrize("later", [0, 3, 40])
def test_batches_that_mxnet_skips_are_reported(engine, later, arguments):
    metric = warmed_up(engine, "accuracy", **arguments)
    label, pred = engine.array(LABEL), engine.array(PRED)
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


def test_host_labels_are_read_before_an_iterator_refills_them(engine):
    metric, label, pred = warmed_up(engine, "accuracy"), mx.nd.array(LABEL), engine.array(PRED)
    label.wait_to_read()
    data = ctypes.c_void_p()
    mx.base.check_call(mx.base._LIB.MXNDArrayGetData(label.handle, ctypes.byref(data)))
    with gate(pred, on=7), gate(mx.nd.zeros(1), on=0):
        metric.update(label, pred)
        ctypes.memset(data, 0, 4 * len(LABEL))
    assert metric.get()[1] == 0.75


@pytest.mark.parametrize("dtype, stype", [("bool", "default"), ("float32", "row_sparse")])
def test_ndarrays_that_a_kernel_cannot_read_are_converted(engine, dtype, stype):
    metric, label = mxmetrics.create("accuracy"), mx.nd.array(LABEL).astype(dtype)
    metric.update(label if stype == "default" else label.tostype(stype), engine.array(PRED))
    assert (metric.get()[1], metric.devices) == (0.75, [mx.gpu(0)])


@pytest.mark.parametrize("first, second", [("cupy", "mxnet"), ("mxnet", "cupy")])
def test_two_libraries_on_two_gpus(first, second):
    metric = mxmetrics.create("accuracy")
    with gpus.open_gpu(first, 0) as one, gpus.open_gpu(second, 1) as other:
        metric.update(one.array(LABEL), other.array(PRED))
        metric.update(other.array(LABEL), one.array(PRED), pad=2)
        assert (metric.get()[1], metric.devices) == (5 / 6, [mx.gpu(0), mx.gpu(1)])


@pytest.mark.parametrize("arguments", [{}, GENERAL], ids=["fused", "general"])
@pytest.mark.parametrize("is_first_use", [True, False])
def test_a_full_gpu_costs_neither_the_batch_nor_the_kernel(monkeypatch, arguments, is_first_use):
    with gpus.open_gpu("cupy", next(unused_gpus)) as gpu:
        metric, label, pred = mxmetrics.Accuracy(**arguments), gpu.array(LABEL), gpu.array(PRED)
        if not is_first_use:
            mxmetrics.Accuracy(**arguments).update(label, pred)
        before = launches()
        with monkeypatch.context() as patch:
            patch.setattr(variable("is_full"), "value", 1)
            metric.update(label, pred)
        assert launches() == before
        metric.update(label, pred)
        assert launches() > before and (metric.get()[1], metric.num_inst) == (0.75, 8)


def test_each_threads_default_stream_has_its_own_accumulator(cupy):
    metric, events = warmed_up(cupy, "accuracy"), variable("events").value

    def update():
        with Stream.ptds:
            metric.update(cupy.array(LABEL), cupy.array(PRED))
            metric.update(cupy.array(LABEL), cupy.array(PRED))

    for _ in range(3):
        thread = threading.Thread(target=update)
        thread.start()
        thread.join()
    assert (variable("events").value - events, metric.num_inst) == (3, 24)


@pytest.mark.parametrize("is_pinned", [False, True])
def test_only_pinned_memory_is_copied_before_its_upload(cupy, monkeypatch, is_pinned):
    metric, pred = mxmetrics.Accuracy(context="gpu(0)"), np.float32(PRED)
    pinned, uploaded = (
        ctypes.c_void_p.in_dll(emulator(), f"emulator_{name}") for name in ("pinned", "last_upload")
    )
    monkeypatch.setattr(pinned, "value", pred.ctypes.data * is_pinned)
    metric.update(np.float32(LABEL), pred)
    assert (uploaded.value != pred.ctypes.data, metric.get()[1]) == (is_pinned, 0.75)


def test_inputs_on_another_stream_are_waited_for(cupy):
    metric = warmed_up(cupy, "accuracy", context="gpu(0)")
    with Stream() as side:
        metric.update(np.float32(LABEL), np.float32(PRED), cupy.array([1, 1, 0, 0]))
    assert ctypes.c_void_p.in_dll(emulator(), "emulator_last_stream").value == side.ptr

    # As when two libraries have a current stream each.
    label, pred = cupy.array(LABEL), cupy.array(PRED)
    streams, waits = iter([Stream(), side]), variable("waits").value
    with mock.patch.object(
        sys.modules["cupy"].cuda, "get_current_stream", lambda *_: next(streams)
    ):
        metric.update(label, pred)
    assert variable("waits").value > waits and metric.get()[1] == 5 / 6


def test_memory_for_results_is_bounded_and_given_back(cupy):
    metric = mxmetrics.create("confusion_matrix", num_classes=1000, **GENERAL)
    before = variable("kilobytes").value
    for _ in range(20):
        metric.update(cupy.array([1, 2]), cupy.array([1, 3]))
    assert 32 << 10 < variable("kilobytes").value - before < 100 << 10
    assert metric.get()[1].trace() == 20 and variable("kilobytes").value - before <= 33 << 10


@pytest.mark.filterwarnings("ignore:.* is NaN")
def test_infinity_in_a_first_batch_does_not_cost_the_kernel():
    with gpus.open_gpu("cupy", next(unused_gpus)) as gpu:
        label, pred = [[1, 1], [2, 2], [3, 3]], [[2, 1], [4, np.inf], [6, 1]]
        got = gpu.score("pearsonr", label, pred, multioutput="raw_values")
        np.testing.assert_allclose(got, [1, np.nan])


def test_mxnets_kernels_are_told_the_card_though_they_are_built_for_an_old_one():
    with gpus.open_gpu("mxnet", next(unused_gpus)) as gpu:
        variable("rtc_card").value = 0
        assert gpu.score("accuracy", LABEL, PRED) == 0.75 and variable("rtc_card").value == 86


def test_without_a_driver_host_arrays_are_scored_on_the_cpu():
    code = f"""
import mxmetrics
metric = mxmetrics.Accuracy(context="gpu(0)")
metric.update({LABEL}, {PRED})
print(metric.get()[1])
"""
    env = {**os.environ, "MXMETRICS_CUDA_DRIVER": "no-such-driver.so"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.stdout == "0.75\n" and "to the CPU: the CUDA driver does not load" in done.stderr


def test_compiled_kernels_are_kept_on_disk(monkeypatch, tmp_path):
    def builds(cache=tmp_path):
        with gpus.open_gpu("cupy", next(unused_gpus)) as gpu, monkeypatch.context() as patch:
            patch.setenv("MXMETRICS_CACHE", str(cache))
            before = variable("builds").value
            assert gpu.score("accuracy", LABEL, PRED) == 0.75
            return variable("builds").value - before

    assert (builds(), builds()) == (1, 0)
    [file] = (tmp_path / "cuda").iterdir()
    for damaged in (file.read_bytes()[:-9], b""):
        file.write_bytes(damaged)
        assert (builds(), builds()) == (1, 0)
    assert (builds(file / "no folder"), builds(file / "no folder")) == (1, 1)


@pytest.mark.parametrize("library", ["cupy", "mxnet"])
@pytest.mark.parametrize(
    "old, new, reason",
    [
        ("namespace mxm {", "#include <none>\n", "compile"),
        ("distance *= 2", "distance *= 4", "disagrees"),
        ("empty ? *x :", "empty ? *x * 1.000004 :", "disagrees"),
        ("return b.score > a.score ||", "return b.position > a.position ||", "disagrees"),
    ],
    ids=["does not build", "is wrong", "is slightly off", "is general and wrong"],
)
def test_a_bad_kernel_warns_once_and_falls_back(monkeypatch, library, old, new, reason):
    spoil(monkeypatch, old, new)
    metric = mxmetrics.create("accuracy", **GENERAL if "score" in old else {})
    with gpus.open_gpu(library, next(unused_gpus)) as gpu:
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always", RuntimeWarning)
            for _ in range(3):
                metric.update(gpu.array(LABEL), gpu.array(PRED))
        assert (metric.get()[1], metric.num_inst) == (0.75, 12)
    [warning] = [str(each.message) for each in said]
    assert warning.startswith(
        "accuracy cannot use its CUDA kernel, so it copies batches to the CPU"
    )
    assert reason in warning


def test_the_general_kernel_waits_only_after_a_thousand_updates(cupy):
    metric = warmed_up(cupy, "accuracy", **GENERAL)
    label, pred = cupy.array(LABEL), cupy.array(PRED)
    metric.wait()
    before, waits = launches(), variable("waits").value
    for _ in range(1024):
        metric.update(label, pred)
    assert (launches() - before, variable("waits").value) == (1024, waits)
    metric.update(label, pred)
    assert variable("waits").value > waits and metric.num_inst == 4100


def test_steps_that_lie_unevenly_are_scored_on_the_host(cupy):
    metric, before = mxmetrics.create("sequence_accuracy", axis=2, classes=[1, 0]), launches()
    pred = np.tile(np.float32([[0.9], [0.1]]), (1, 2, 1, 3))
    metric.update(cupy.array(np.ones((1, 6))), cupy.array(pred))
    assert (metric.get()[1], launches()) == (1, before)


def test_without_mxnet():
    code = f"""
import sys; sys.modules["mxnet"] = None
from support import gpus
with gpus.open_gpu("cupy") as gpu:
    print(gpu.score("accuracy", {LABEL}, {PRED}))
"""
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0.75\n", "")


def test_a_users_metric_shares_a_launch_with_ours(cupy, monkeypatch, tmp_path):
    spec = tmp_path / "own.yaml"
    spec.write_text(spec_text(inputs=CLASSES, state={"s": "sum(square(pick(pred, label)))"}))
    monkeypatch.setenv("MXMETRICS_CACHE", str(tmp_path))
    metric = warmed_up(cupy, [mxmetrics.load(spec).M(), "accuracy"])
    before = launches()
    metric.update(cupy.array(LABEL), cupy.array(PRED))
    assert metric.get()[1] == pytest.approx([0.81 + 0.64 + 0.09 + 0.36, 0.75])
    assert launches() - before == 1
