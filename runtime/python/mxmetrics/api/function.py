"""A function of labels and predictions as a metric."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from ..arrays.dtypes import without_bfloat16
from ..arrays.inputs import Reader, on_host, outputs
from ..core.mx import mxnet


class CustomMetric(mxnet.metric.CustomMetric):  # type: ignore[misc]
    """MXNet's class of this name, for any arrays that generated metrics take."""

    def update(self, labels: Any, preds: Any) -> None:
        listed = outputs(preds)
        count = 0 if listed[0] is preds else len(listed)
        # A module without labels passes an empty list.
        labels = [] if count and isinstance(labels, list) and not labels else outputs(labels, count)
        super().update(_readable(labels, "labels"), _readable(listed, "predictions"))


def _readable(given: list[Any], role: str) -> list[Any]:
    """MXNet asks nothing of an array but `asnumpy`, and the function may change what it gets."""
    arrays = (on_host(Reader().array(each, role)) for each in given if each is not None)
    return [SimpleNamespace(asnumpy=without_bfloat16(array).copy) for array in arrays]
