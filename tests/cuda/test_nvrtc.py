"""The kernels compile under NVRTC 11, the release that mxnet-cu112 uses.

The core finds and calls the real compiler. The emulator's driver keeps the code and cannot run it.
"""

import ctypes
import importlib.util
import itertools
import locale
from concurrent.futures import ThreadPoolExecutor

import pytest

import mxmetrics
from metricgen.targets.native.lowering import kernels_by_metric
from metricgen.verify import data
from metricgen.verify.scenarios import trial_of
from metricgen.verify.settings import settings
from mxmetrics.arrays.dtypes import BFLOAT16
from support import gpu_cover, gpus
from support.cuda_emulator.libraries import emulator, unused_gpus, variable

pytestmark = pytest.mark.skipif(
    not (importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.cuda_nvrtc")),
    reason="nvidia-cuda-nvrtc-cu11 is not installed",
)

KERNELS = {kernel.key: kernel for kernel in kernels_by_metric(gpu_cover.chosen().values()).values()}
METRICS = [kernel.metric for kernel in KERNELS.values()]
#: Each architecture with other types of labels, predictions and weights.
TARGETS = {
    60: ("f4", "f4", None),
    70: ("i4", "f2", None),
    75: ("f8", "f8", None),
    80: ("i8", "bfloat16", None),
    86: ("f4", "f4", "f4"),
}
CUBIN = b"\x7fELF"


def built(capability, metric, label, pred, weights=None, says="this is NVRTC's code"):
    """The code that the core gives the driver for that update, up to its first zero byte."""
    with gpus.open_gpu("cupy", next(unused_gpus)) as gpu, pytest.MonkeyPatch.context() as patch:
        patch.delenv("MXMETRICS_NVRTC")
        patch.setattr(variable("capability"), "value", capability)
        with pytest.warns(RuntimeWarning, match=says) as said:
            metric.update(gpu.array(label), gpu.array(pred), gpu.array(weights))
    assert all(says in str(each.message) for each in said)
    emulator().emulator_last_image.restype = ctypes.c_char_p
    return emulator().emulator_last_image()


def typed(array, dtype):
    if array is None or dtype is None:
        return None
    if dtype == "bfloat16":
        return (array.astype("f4").view("u4") >> 16).astype("u2").view(BFLOAT16)
    return array.astype(dtype)


def pairs():
    if gpus.IS_FULL:
        return list(itertools.product(METRICS, TARGETS))
    return list(zip(METRICS, itertools.cycle(TARGETS)))


@pytest.mark.parametrize("metric, capability", pairs(), ids=lambda it: getattr(it, "name", it))
def test_kernel(metric, capability):
    setting = settings(metric)[-1]
    batch = data.samples(metric, 5, setting.sizes)
    made = mxmetrics.create(metric.name, **trial_of(metric, setting.arguments).arguments)
    arrays = map(typed, (batch.label, batch.pred, data.weights(5)), TARGETS[capability])
    assert built(capability, made, *arrays).startswith(CUBIN)


@pytest.mark.parametrize(
    "names, pred",
    [
        (["accuracy", "confusion_matrix"], [0, 1, 1]),
        (["binary_precision", "auroc"], [[0.9, 0.1], [0.2, 0.8], [0.4, 0.6]]),
    ],
    ids=["class indices", "two columns"],
)
def test_composites_on_other_forms_of_predictions(names, pred):
    metric = mxmetrics.create(names, **{"num_classes": 2} if "accuracy" in names else {})
    assert built(86, metric, [0, 1, 0], pred).startswith(CUBIN)


def test_a_newer_card_gets_ptx_with_vector_loads_and_nothing_in_local_memory():
    ptx = built(990, mxmetrics.create("accuracy"), [0], [[0.9, 0.1]])
    assert b".entry mxm_update" in ptx
    assert b"ld.global.nc.v4" in ptx and b"shfl.sync.down" in ptx and b"st.local" not in ptx
    ours = locale.nl_langinfo(locale.CODESET)
    with ThreadPoolExecutor() as untouched:
        assert ours == untouched.submit(locale.nl_langinfo, locale.CODESET).result()


def test_a_card_that_is_too_old():
    built(20, mxmetrics.create("accuracy"), [0], [[0.9, 0.1]], says="no longer builds for sm_20")
