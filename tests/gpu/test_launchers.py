"""What each library's launcher does around the kernels."""

import pickle
import warnings

import numpy as np
import pytest

import mxmetrics
from mxmetrics.runtime.gpu import dispatch, program
from support import gpu_cases

pytestmark = pytest.mark.filterwarnings("error:.*CUDA kernel")

LABEL, PRED = [0, 1, 1, 0], [[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.6, 0.4]]


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_a_composite(gpu, dtype):
    gpu_cases.check_rows(gpu, 67, 129, dtype)


def test_a_large_state(gpu):
    gpu_cases.check_bins(gpu, 300, 90)


def test_members_that_cannot_share_a_launch(gpu):
    members = [gpu.create("accuracy"), gpu.create("accuracy", ignore_label=1, name="kept")]
    members += [gpu.create("binary_precision")]
    members += [gpu.create("top_k_accuracy", top_k=1 + k % 2, name=str(k)) for k in range(8)]
    metric = mxmetrics.create(members)
    metric.update(gpu.array(LABEL), gpu.array(PRED))
    assert metric.get()[1] == [0.75, 1, 1, *[0.75, 1] * 4]


@pytest.mark.parametrize("label", [LABEL, np.array(LABEL, np.int16), np.array(LABEL, np.int64)])
def test_labels_and_weights_from_the_host(gpu, label):
    metric = gpu.create("accuracy")
    metric.update(label, gpu.array(PRED), weights=[1, 1, 2, 0])
    assert metric.get()[1] == 0.5
    assert len(metric.devices) == 1 and str(metric.devices[0]) != "cpu(0)"


def test_windows_resets_and_copies(gpu):
    metric = gpu.create("accuracy")
    for _ in range(40):
        metric.update(gpu.array(LABEL), gpu.array(PRED))
    metric.reset_local()
    metric.update(gpu.array(LABEL), gpu.array(PRED), pad=2)
    copy = pickle.loads(pickle.dumps(metric))
    assert (copy.get()[1], copy.get_global()[1]) == (1, 122 / 162)
    metric.update(gpu.array(LABEL), gpu.array(PRED))
    metric.reset()
    metric.update(gpu.array(LABEL), gpu.array(PRED), pad=1)
    assert (metric.get_global()[1], metric.num_inst) == (2 / 3, 3)


def test_bad_batches_are_named_and_left_out(gpu):
    metric = gpu.create("recall", average="micro")
    for label in (LABEL, [0, 1, 7, 0], LABEL, [0.5, 1, 1, 0]):
        metric.update(gpu.array(label), gpu.array(PRED))
    with pytest.raises(ValueError, match="do not fit"):
        metric.update(gpu.array(LABEL[:3]), gpu.array(PRED))
    with pytest.raises(ValueError, match="got 3 classes, but its state is for 2"):
        metric.update(gpu.array([0]), gpu.array([[1, 0, 0]]))
    with pytest.raises(mxmetrics.BadBatchError, match=r"update 2 .*label 7 in row 2.*1 later"):
        metric.get()
    assert (metric.get()[1], metric.num_inst) == (0.75, 8)


def test_eager_raises_in_the_update(gpu):
    metric = gpu.create("accuracy", sync="eager")
    metric.update(gpu.array(LABEL), gpu.array(PRED))
    with pytest.raises(mxmetrics.BadBatchError, match="update 2"):
        metric.update(gpu.array([0, 1, 2, 0]), gpu.array(PRED))


def test_an_empty_batch(gpu):
    metric = gpu.create("accuracy")
    metric.update(gpu.array(LABEL), gpu.array(PRED), pad=4)
    if gpu.library != "mxnet":
        metric.update(gpu.array(np.zeros(0)), gpu.array(np.zeros((0, 2))))
    assert metric.num_inst == 0


@pytest.fixture
def cpu_kernels():
    if not mxmetrics.Accuracy.spec.library.catalogue:
        pytest.skip("the CPU kernels are not built")


def test_the_policy_can_send_a_batch_to_the_cpu(gpu, cpu_kernels):
    metric = gpu.create("accuracy", context="cpu")
    metric.update(gpu.array(LABEL), gpu.array(PRED))
    assert (metric.get()[1], [*map(str, metric.devices)]) == (0.75, ["cpu(0)"])


@pytest.mark.parametrize(
    "old, new, reason",
    [("namespace mxm {", "namespace {{", ""), ("distance *= 2", "distance *= 4", "disagrees")],
    ids=["does not build", "is wrong"],
)
def test_a_bad_kernel_warns_once_and_falls_back(gpu, cpu_kernels, monkeypatch, old, new, reason):
    source = program.Program.source
    monkeypatch.setattr(program.Program, "source", lambda self: source(self).replace(old, new))
    monkeypatch.setattr(dispatch, "_functions", {})
    metric = gpu.create("accuracy")
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", RuntimeWarning)
        for _ in range(3):
            metric.update(gpu.array(LABEL), gpu.array(PRED))
    [warning] = [str(each.message) for each in said]
    assert warning.startswith("accuracy cannot use its CUDA kernel") and reason in warning
    assert ("ndarray back end" in warning) == (gpu.library == "mxnet")
    assert (metric.get()[1], metric.num_inst) == (0.75, 12)


def test_strided_arrays(gpu):
    if gpu.library == "mxnet":
        pytest.skip("MXNet has no strided arrays")
    metric = gpu.create("accuracy")
    metric.update(gpu.array(np.repeat(LABEL, 2))[::2], gpu.array(np.repeat(PRED, 2, 0))[::2])
    assert metric.get()[1] == 0.75


def test_tensors_as_training_makes_them(gpu):
    if gpu.library != "torch":
        pytest.skip("for PyTorch alone")
    metric = gpu.create("accuracy")
    metric.update(gpu.array(LABEL).long(), gpu.array(PRED).requires_grad_().bfloat16())
    assert metric.get()[1] == 0.75
    with pytest.raises(TypeError, match="must be real numbers"):
        metric.update(gpu.array(LABEL), gpu.array(PRED) * 1j)
