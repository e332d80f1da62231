"""Every launch shape and element type, against NumPy."""

import numpy as np
import pytest

from support import gpu_cases, gpus

pytestmark = pytest.mark.filterwarnings("error:.*CUDA kernel")

# More rows than the most blocks take at once. They would keep the emulator for minutes.
LARGE = [(1024, 80_000), (300_000, 10), (9000, 1024)] if gpus.IS_LARGE else [(1025, 1024)]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("shape", gpu_cases.ROW_SHAPES, ids=str)
def test_rows(any_gpu, shape, dtype):
    gpu_cases.check_rows(any_gpu, *shape, dtype)


@pytest.mark.parametrize("shape", LARGE, ids=str)
def test_many_rows(any_gpu, shape):
    gpu_cases.check_rows(any_gpu, *shape)


@pytest.mark.parametrize("width", [3, 30, 50, 90])
def test_bins_in_shared_memory_in_global_memory_and_with_a_second_launch(any_gpu, width):
    gpu_cases.check_bins(any_gpu, 700, width)


@pytest.mark.parametrize("shape", [(40, 10), (9, 500), (9, 1999)], ids=str)
def test_a_column_that_needs_another(any_gpu, shape):
    gpu_cases.check_two_sweeps(any_gpu, *shape)


@pytest.mark.parametrize(
    "width, top_k",
    [(7, 3), (50, 10), (50, 50), (700, 10), (700, 200), (12000, 128), (5000, 2000), (4200, 4200)],
)
def test_the_first_places_of_a_row_in_any_order(any_gpu, width, top_k):
    gpu_cases.check_places(any_gpu, width, top_k)


@pytest.mark.parametrize("offset", [0, 1, 3])
@pytest.mark.parametrize("count", [2, 5, 1023, 9001])
def test_values_at_any_alignment(any_gpu, count, offset):
    gpu_cases.check_values(any_gpu, count, offset)


def test_fewer_blocks_than_the_work(any_gpu, monkeypatch):
    if gpus.IS_REAL:
        pytest.skip("only the emulator can be held to fewer blocks")
    from support.cuda_emulator import libraries

    monkeypatch.setattr(libraries.variable("most_blocks"), "value", 2)
    gpu_cases.check_rows(any_gpu, 67, 129)
    gpu_cases.check_bins(any_gpu, 700, 90)
    gpu_cases.check_values(any_gpu, 9001)


@pytest.mark.parametrize("shape", [(2, 21, 9, 11), (3, 300, 2)], ids=str)
def test_a_class_axis_that_is_not_last(any_gpu, shape):
    rng = np.random.default_rng(0)
    pred = rng.random(shape, np.float32)
    label = np.where(rng.random(pred[:, 0].shape) < 0.5, pred.argmax(axis=1), 1)
    expected = (label[:-1] == pred[:-1].argmax(axis=1)).mean()
    assert any_gpu.score("accuracy", label, pred, pad=1, axis=1) == expected


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "i4", "i8", "?", "f2"])
def test_class_indices_of_any_type(any_gpu, dtype):
    if any_gpu.library == "mxnet" and dtype in ("i2", "?"):
        pytest.skip("mx.nd has no such type")
    label, pred = np.array([0, 1, 1, 0, 1], dtype), np.array([0, 1, 0, 0, 0], dtype)
    assert any_gpu.score("accuracy", label, pred) == 0.6


def test_a_two_class_softmax_for_a_binary_metric(any_gpu):
    pred = [[0.9, 0.1], [0.2, 0.8], [0.4, 0.6]]
    assert any_gpu.score("binary_precision", [0, 1, 0], pred) == 0.5


def test_one_hot_labels_are_refused(any_gpu):
    with pytest.raises(ValueError, match="one-hot"):
        any_gpu.score("accuracy", np.eye(3), [[2, 1, 0]] * 3)
    softmax = np.array([[0.25, 0.75]] * 20)
    with pytest.raises(ValueError, match="two-class softmax"):
        any_gpu.score("binary_recall", [[0, 1]] * 20, softmax)
    assert any_gpu.score("binary_recall", [[0, 1]] * 20, softmax * 0.9) == 1


def test_what_float16_has_rounded(any_gpu):
    step = 2.0**-10
    label, pred = np.array([1, 0, 1, -9999], "f2"), np.array([1 + step, -step, 0.5, 7], "f2")
    assert any_gpu.score("binary_brier", label, pred, ignore_label=-9999) == 0.25 / 3
    rows = np.array([[-step, 1 + step], [0.5, 0.5]], "f2")
    assert any_gpu.score("brier", np.array([1, 0], "f4"), rows) == 0.125
    surprise = any_gpu.score("cross_entropy", np.array([1, 0], "f4"), rows)
    assert surprise == pytest.approx(np.log(2) / 2)
