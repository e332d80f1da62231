"""How Python hands PyTorch's and CuPy's arrays to the core, which only the mocks can watch."""

import ctypes
import os
import pickle
import subprocess
import sys
from contextlib import contextmanager

import mxnet as mx
import numpy as np
import pytest

import mxmetrics
from support import gpus
from support.cuda_emulator import libraries
from support.cuda_emulator.libraries import CuPyArray, Device, Stream, emulator, launches
from support.engine import failing

pytestmark = pytest.mark.filterwarnings("error:.*CUDA kernel")

LABEL, PRED = [0, 1, 1, 0], [[0.875, 0.125], [0.25, 0.75], [0.75, 0.25], [0.625, 0.375]]
CLASSIFIED = {"labels": LABEL, "preds": PRED}
FORECAST = {"labels": [[1, 2], [10, 20]], "preds": [[2, 5], [10, 30]], "scale": [4, 2]}


@pytest.fixture(params=["cupy", pytest.param("torch", marks=pytest.mark.torch)])
def gpu(request):
    if why := gpus.why_not(request.param):
        pytest.skip(why)
    with gpus.open_gpu(request.param) as opened:
        yield opened


@contextmanager
def our_calls():
    """The package's own Python functions that run. The mocks' stand for compiled ones."""
    names = []

    def note(frame, event, _):
        if event == "call" and frame.f_globals.get("__name__", "").startswith("mxmetrics."):
            names.append(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        yield names
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize(
    "names, given, pad, overhead",
    [
        ("accuracy", CLASSIFIED, 0, 3),
        ("accuracy", {**CLASSIFIED, "weights": [1, 1, 2, 3]}, 1, 3),
        (["accuracy", "top_k_accuracy", "cross_entropy"], CLASSIFIED, 0, 5),
        (["accuracy", "accuracy"], {**CLASSIFIED, "weights": [1, 1, 2, 3]}, 1, 5),
        ("mase", FORECAST, 0, 3),
        (["mae", "mase"], {**FORECAST, "weights": [3, 1]}, 0, 6),
    ],
    ids=["single", "weighted", "composite", "weighted composite", "further", "further for some"],
)
@pytest.mark.filterwarnings("ignore:.*name")
def test_an_update_takes_few_python_calls(gpu, monkeypatch, names, given, pad, overhead):
    if gpu.library == "torch":
        monkeypatch.setattr("torch._C._cuda_getCurrentRawStream", lambda gpu: 0)
    metric, reference = mxmetrics.create(names), mxmetrics.create(names)
    arrays = {name: gpu.array(values) for name, values in given.items()}
    metric.update(**arrays, pad=pad)
    with our_calls() as called:
        metric.update(**arrays, pad=pad)
    assert len(called) <= overhead + len(arrays), called
    reference.update(**given, pad=pad)  # Lists take the general path.
    assert metric.get()[1] == pytest.approx(reference.get()[1])


@pytest.mark.filterwarnings("ignore:.*left out")
def test_a_member_is_handed_only_the_inputs_that_it_takes():
    metric = mxmetrics.create(["mae", "mase"])
    label, pred, scale = map(mx.nd.array, FORECAST.values())
    metric.update(label, pred, scale=failing(scale))
    assert metric.metrics[0].get()[1] == 3.5
    with pytest.raises(mxmetrics.BadBatchError, match="mase: update 1"):
        metric.get()


@pytest.mark.parametrize("is_old", [False, True], ids=["CuPy", "older CuPy"])
def test_the_stream_is_that_of_the_arrays_gpu(monkeypatch, is_old):
    with gpus.open_gpu("cupy", 1) as gpu:
        if is_old:
            cuda = sys.modules["cupy"].cuda
            monkeypatch.setattr(cuda, "get_current_stream", lambda: libraries.current_stream())
        with Device(1):
            stream = Stream()
        with stream:
            assert gpu.score("accuracy", LABEL, PRED) == 0.75
    assert ctypes.c_void_p.in_dll(emulator(), "emulator_last_stream").value == stream.ptr


@pytest.mark.parametrize("step, copies", [(1, []), (2, ["bfloat16"])], ids=["whole", "strided"])
def test_cupys_bfloat16_is_read_as_it_is(cupy, step, copies):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    metric, pred = mxmetrics.create("accuracy"), cupy.array(np.repeat(PRED, step, 0), bfloat16)
    metric.update(cupy.array(LABEL), pred[::step])
    assert (metric.get()[1], CuPyArray.copies) == (0.75, copies)
    assert mxmetrics.score("mae", PRED, pred[::step]) == 0


@pytest.mark.parametrize(
    "name, arguments, label, pred",
    [
        ("multiclass_auroc", {"exact": True}, LABEL, PRED),
        ("accuracy", {"classes": [3, 7]}, [3, 7, 7, 3], PRED),
        ("mae", {"multioutput": "uniform_average"}, np.eye(4, 2), PRED),
        (
            "accuracy",
            {"time_major": "label", "axis": -1},
            [[0, 1], [1, 0]],
            np.reshape(PRED, (2, 2, 2)),
        ),
    ],
    ids=["program", "classes", "groups", "time_major"],
)
def test_python_downloads_nothing(cupy, name, arguments, label, pred):
    metric, reference = (mxmetrics.create(name, **arguments) for _ in range(2))
    # Two outputs take the general path.
    metric.update([cupy.array(label)] * 2, [cupy.array(pred)] * 2)
    reference.update(label, pred)
    assert (metric.get()[1], CuPyArray.copies) == (pytest.approx(reference.get()[1]), [])


def test_host_arrays_go_to_a_gpu_without_mxnet(tmp_path):
    wheel = tmp_path / "nvidia/cuda_nvrtc/lib"
    wheel.mkdir(parents=True)
    settings = libraries.environment()
    (wheel / "libnvrtc.so.11.2").symlink_to(settings.pop("MXMETRICS_NVRTC"))
    code = f"""
import pickle, sys; sys.modules["mxnet"] = None
import mxmetrics, numpy
made = pickle.loads(sys.stdin.buffer.read())
for metric in made, mxmetrics.create(made.get_config()):
    metric.update(numpy.float32({LABEL}), numpy.float32({PRED}))
    print(metric.get()[1], metric.devices)
"""
    path = os.pathsep.join([str(tmp_path), *sys.path])
    env = {**os.environ, **settings, "PYTHONPATH": path, "MXMETRICS_CACHE": str(tmp_path)}
    saved = pickle.dumps(mxmetrics.create("accuracy", context="gpu(0)"))
    done = subprocess.run([sys.executable, "-c", code], input=saved, env=env, capture_output=True)
    assert (done.stdout.decode(), done.stderr.decode()) == ("0.75 ['gpu(0)']\n" * 2, "")


@pytest.mark.torch
@pytest.mark.filterwarnings("ignore:.*prototype stage", "error:.*data pointer")
@pytest.mark.parametrize("is_on_gpu", [False, True], ids=["cpu", "gpu"])
class TestTensorsWithoutStorage:
    @pytest.fixture
    def torch(self):
        return pytest.importorskip("torch", reason="PyTorch is not installed")

    @pytest.fixture
    def update(self, torch, monkeypatch, is_on_gpu):
        """Scores the last three rows, as the pointer of a slice is not even null."""

        def update(pred):
            metric = mxmetrics.create("accuracy")
            with monkeypatch.context() as patch:
                for kind in {type(pred), torch.Tensor} if is_on_gpu else ():
                    libraries.claim_gpu(patch, kind)
                metric.update(np.float32(LABEL[1:]), pred)
            return metric.get()[1]

        with gpus.open_gpu("torch"):
            yield update

    @pytest.fixture
    def refused(self, update):
        def refused(pred, message):
            before = launches()
            with pytest.raises(TypeError, match=f"the predictions are a {message}"):
                update(pred)
            assert launches() == before

        return refused

    def test_a_collective_is_unwrapped(self, torch, update, is_on_gpu):
        from torch.distributed._functional_collectives import AsyncCollectiveTensor

        pred, before = AsyncCollectiveTensor(torch.tensor(PRED))[1:], launches()
        assert type(pred) is AsyncCollectiveTensor
        assert update(pred) == 2 / 3
        assert (launches() > before) == is_on_gpu

    def test_a_dtensor(self, torch, update, refused):
        from torch.distributed.tensor import DTensor, Shard, init_device_mesh

        # This back end opens no socket.
        from torch.testing._internal.distributed.fake_pg import FakeStore

        torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=1)
        try:
            mesh = init_device_mesh("cpu", (1,))
            pred = DTensor.from_local(torch.tensor(PRED[1:]), mesh, [Shard(0)])
            refused(pred, r"DTensor, .*full_tensor\(\).*to_local\(\)")
            assert update(pred.full_tensor()) == update(pred.to_local()) == 2 / 3
        finally:
            torch.distributed.destroy_process_group()

    def test_a_masked_tensor(self, torch, update, refused):
        pred = torch.masked.masked_tensor(torch.tensor(PRED[1:]), torch.ones(3, 2).bool())
        refused(pred, r"MaskedTensor, .*get_data\(\)")
        assert update(pred.get_data()) == 2 / 3

    def test_tensors_without_data(self, torch, refused):
        pred = torch.tensor(PRED)
        refused(pred.to("meta")[1:], "meta tensor")
        refused(torch._subclasses.FakeTensorMode().from_tensor(pred[1:]), "FakeTensor")
        rows = pred[1:]
        pred.untyped_storage().resize_(0)  # as FSDP frees a parameter
        refused(rows, "Tensor, which has no storage")

    def test_nested_tensors(self, torch, refused):
        for layout in (torch.strided, torch.jagged):
            pred = torch.nested.nested_tensor(PRED[1:], layout=layout)
            refused(pred, r"nested tensor, .*unbind\(\)")

    def test_inside_a_transform(self, torch, refused):
        def inside(pred):
            refused(pred, "tensor of torch.func")
            return pred.sum()

        torch.vmap(inside)(torch.tensor([PRED[1:]]))
        torch.func.grad(inside)(torch.tensor(PRED[1:]))
        torch.func.functionalize(inside)(torch.tensor(PRED[1:]))
