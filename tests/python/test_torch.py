"""PyTorch's tensors as inputs."""

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error

import mxmetrics
from mxmetrics.arrays.inputs import Reader

pytestmark = pytest.mark.torch
torch = pytest.importorskip("torch", reason="PyTorch is not installed")

LABEL, PRED = [[0, 1], [1, 0]], [[0.5, 3], [-2, 8]]

KINDS = {
    "torch": torch.tensor,
    "bfloat16": lambda x: torch.tensor(x, dtype=torch.bfloat16),
    "requires_grad": lambda x: torch.tensor(x, dtype=torch.float32, requires_grad=True) * 1,
    "transposed": lambda x: torch.tensor(x, dtype=torch.bfloat16).T.contiguous().T,
    "offset": lambda x: torch.tensor([[9, 9], *x])[1:],
    "negated view": lambda x: (-1j * torch.tensor(x)).conj().imag,
}


@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_tensor(backend, kind):
    metric = mxmetrics.MAE(backend=backend)
    metric.update(KINDS[kind](LABEL), KINDS[kind](PRED))
    assert metric.get()[1] == mean_absolute_error(LABEL, PRED)


def test_boolean_labels(backend):
    metric = mxmetrics.MAE(backend=backend)
    metric.update(torch.tensor(LABEL).bool(), PRED)
    assert metric.get()[1] == mean_absolute_error(LABEL, PRED)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_contiguous_arrays_are_not_copied(dtype):
    label, pred = np.array(LABEL), torch.ones(2, 2, dtype=dtype, requires_grad=True)
    label.flags.writeable = False
    (batch,) = Reader().batches(label, pred, None, 0, has_label=True)
    assert batch.label is label
    assert batch.pred.ctypes.data == pred.data_ptr()


def test_a_sparse_tensor_is_refused():
    with pytest.raises(TypeError, match="dense"):
        mxmetrics.MAE().update([1, 2], torch.ones(2).to_sparse())
