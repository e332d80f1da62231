"""Runs a formula on one staged batch, and waits for its slots."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.mx import mxnet, nd
from .batch import Batch


class Args(SimpleNamespace):
    """The parameters and `num_classes` as attributes."""


#: From a batch to the cells of its slots, in order, but for the `per_batch` ones.
Formula = Callable[[Batch, Args], Mapping[str, Any]]


def score(formula: Formula, staged: Mapping[str, Any]) -> NDArray[np.float64] | str:
    """The cells of the slots, or what MXNet said if an operator failed."""
    args = Args()
    for name, value in {**staged["arguments"], "num_classes": staged["sizes"]["class"]}.items():
        # As NumPy's numbers, dividing by zero raises nothing.
        setattr(args, name, np.float64(value) if type(value) in (bool, int, float) else value)
    try:
        with mxnet.autograd.pause(), np.errstate(all="ignore"):
            slots = [cells.reshape((-1,)) for cells in formula(Batch(staged), args).values()]
            return np.asarray(nd.concat(*slots, dim=0).asnumpy()) if slots else np.zeros(0)
    except mxnet.MXNetError as error:
        return str(error).strip().rpartition("\n")[2]
