"""What each library's launcher does around the kernels."""

import pickle

import numpy as np
import pytest

import mxmetrics
from support import gpu_cases, gpus

pytestmark = pytest.mark.filterwarnings("error:.*CUDA kernel")

LABEL, PRED = [0, 1, 1, 0], [[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.6, 0.4]]


@pytest.mark.skipif(not gpus.IS_REAL, reason="the emulator is always there")
def test_host_arrays_reach_a_gpu_that_another_library_sees():
    """Otherwise the tests of NumPy, R and compute-sanitizer would only be left out."""
    assert gpus.why_not("numpy") is None


def test_a_composite(gpu):
    gpu_cases.check_rows(gpu, 67, 129)


def test_a_large_state(gpu):
    gpu_cases.check_bins(gpu, 300, 90)


def test_members_that_cannot_share_a_launch(gpu):
    members = [
        gpu.create("accuracy"),
        gpu.create("accuracy", ignore_label=1, name="kept"),
    ]
    members += [gpu.create("binary_precision")]
    members += [gpu.create("accuracy", name=str(k)) for k in range(8)]
    metric = mxmetrics.create(members)
    metric.update(gpu.array(LABEL), gpu.array(PRED))
    assert metric.get()[1] == [0.75, 1, 1, *[0.75] * 8]


@pytest.mark.parametrize("label", [LABEL, np.array(LABEL, np.int16)])
def test_labels_and_weights_from_the_host(gpu, label):
    metric = gpu.create("accuracy")
    metric.update(label, gpu.array(PRED), weights=np.float32([1, 1, 2, 0]))
    assert metric.get()[1] == 0.5
    assert [*map(str, metric.devices)] == ["gpu(0)"]


def test_one_batch_twice_in_an_update(gpu):
    metric, label, pred = gpu.create("accuracy"), gpu.array(LABEL), gpu.array(PRED)
    metric.update([label, label], [pred, pred])
    assert (metric.get()[1], metric.num_inst) == (0.75, 8)


def test_batches_that_were_left_out_do_not_fix_the_classes(gpu):
    metric = gpu.create("confusion_matrix")
    metric.update(gpu.array([0, 1, 7, 0]), gpu.array(PRED))
    metric.update(gpu.array([2]), gpu.array([[1, 0, 0]]))
    with pytest.raises(mxmetrics.BadBatchError, match="update 1 .*label 7"):
        metric.get()
    assert metric.get()[1].tolist() == [[0, 0, 0], [0, 0, 0], [1, 0, 0]]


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
    metric = gpu.create("confusion_matrix")
    for label in (LABEL, [0, 1, 7, 0], LABEL, [0.5, 1, 1, 0]):
        metric.update(gpu.array(label), gpu.array(PRED))
    with pytest.raises(ValueError, match="do not fit"):
        metric.update(gpu.array(LABEL[:3]), gpu.array(PRED))
    with pytest.raises(ValueError, match="got 3 classes, but its state is for 2"):
        metric.update(gpu.array([0]), gpu.array([[1, 0, 0]]))
    with pytest.raises(mxmetrics.BadBatchError, match=r"update 2 .*label 7 in row 2.*1 later"):
        metric.get()
    assert metric.get()[1].tolist() == [[4, 0], [2, 2]]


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


def test_the_policy_can_send_a_batch_to_the_cpu(gpu):
    metric = gpu.create("accuracy", context="cpu")
    metric.update(gpu.array(LABEL), gpu.array(PRED))
    assert (metric.get()[1], [*map(str, metric.devices)]) == (0.75, ["cpu(0)"])


def test_the_ndarray_back_end_takes_a_copy(gpu):
    pytest.importorskip("mxnet", reason="the ndarray back end needs MXNet")
    # The emulator gives only the core a GPU, and not MXNet's operators.
    context = "cpu" if gpu.library == "mxnet" and not gpus.IS_REAL else "pred"
    metric = gpu.create("accuracy", backend="ndarray", context=context)
    metric.update(gpu.array(LABEL), gpu.array(PRED))
    assert metric.get()[1] == 0.75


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
