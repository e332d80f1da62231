"""Every form's CUDA kernels, held to the scenarios and references of the other back ends."""

import pytest

pytest.importorskip("sklearn", reason="the references need scikit-learn")

from support import gpu_cover, gpu_scenarios, gpus
from support.gpu_engines import failures


def each(forms):
    return pytest.mark.parametrize("form", forms.values(), ids=forms.keys())


def all_or(*titles):
    forms = gpu_cover.forms()
    return each(forms if gpus.IS_FULL else {title: forms[title] for title in titles})


@each(gpu_cover.chosen())
def test_launch_shapes(form, engines):
    assert not failures(gpu_scenarios.launch_shapes(form), engines)


# The loops around a formula decide these, so by default each layout and kind of state has one.
@all_or(
    "pearsonr",
    "max_error",
    "calibration_error",
    "multilabel_accuracy",
    "sequence_accuracy",
    "stock_likelihood",
    "loss",
    "mase",
    "multiclass_auroc, exact",
)
def test_scenarios(form, engines):
    assert not failures(gpu_scenarios.usual(form), engines)


# By default, both launchers from both languages on a fused kernel and on a general one.
@all_or("calibration_error", "mase")
def test_real_sizes(form, every_engine):
    assert not failures(gpu_scenarios.real_sizes(form), every_engine)
