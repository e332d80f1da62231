"""The metrics whose CUDA kernels the tests build: a covering few, or all if `gpus.IS_FULL`."""

from functools import cache

from metricgen.targets.native.lowering import kernels_by_metric, stage_of
from support import gpus
from support.cross import metrics

#: These have no CUDA kernel. One has a further input, and one keeps its samples.
_ON_THE_HOST = ["mase", "spearmanr"]


def _traits(kernel):
    """Its operators, its layout, and its kinds of slot and of column."""
    return {
        *(node.op for node in kernel.nodes),
        (kernel.metric.layout, kernel.metric.label is None),
        *((slot.kind, bool(slot.axes), stage_of(slot)) for slot in kernel.slots),
        *((column.kind, column.generated) for column in kernel.columns),
    }


@cache
def chosen():
    if gpus.IS_FULL:
        return {k: m for k, m in metrics().items() if m.has_fast_loops or k in _ON_THE_HOST}
    kernels = kernels_by_metric(metrics().values())
    traits = {title: _traits(kernel) for title, kernel in kernels.items()}
    missing, titles = set().union(*traits.values()), []
    while missing:
        titles.append(max(traits, key=lambda title: len(traits[title] & missing)))
        missing -= traits[titles[-1]]
    names = [kernels[title].metric.name for title in titles]
    return {name: metrics()[name] for name in names + _ON_THE_HOST}
