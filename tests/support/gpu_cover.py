"""The metrics whose CUDA kernels the tests build: a covering few, or all if `gpus.IS_FULL`."""

from functools import cache

from metricgen.targets.native.lowering import kernels_by_metric, stage_of
from support import gpus
from support.cross import metrics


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
        return metrics()
    traits = {name: _traits(k) for name, k in kernels_by_metric(metrics().values()).items()}
    missing, names = set().union(*traits.values()), []
    while missing:
        names.append(max(traits, key=lambda name: len(traits[name] & missing)))
        missing -= traits[names[-1]]
    return {name: metrics()[name] for name in names}
