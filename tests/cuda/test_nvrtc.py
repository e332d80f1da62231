"""The kernels compile under NVRTC: the installed one, or those whose paths TEST_NVRTC lists.

The core finds and calls the real compiler. The emulator's driver keeps the code and cannot run it.
"""

import ctypes
import importlib.util
import locale
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mxmetrics
from metricgen.ir import Layout
from metricgen.targets.cuda import general
from metricgen.targets.native.lowering import lower
from metricgen.verify import data
from metricgen.verify.scenarios import trial_of
from metricgen.verify.settings import settings
from mxmetrics.arrays.dtypes import BFLOAT16
from support import gpu_cover, gpu_scenarios, gpus
from support.cross import metrics
from support.cuda_emulator.libraries import emulator, unused_gpus, variable

#: With an empty path, the core looks for it.
COMPILERS = os.environ.get("TEST_NVRTC", "").split(os.pathsep)
ARCHITECTURES = (60, 61, 70, 75, 80, 86, 89, 90)
#: Of labels, predictions and weights.
TYPES = [
    ("f4", "f4", None),
    ("i4", "f2", None),
    ("f8", "f8", "f8"),
    ("i8", "bfloat16", None),
    ("f4", "f4", "f4"),
    ("i8", "f4", "f4"),
    ("u1", "f2", "f2"),
]
CUBIN = b"\x7fELF"

IS_INSTALLED = importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.cuda_nvrtc")
pytestmark = pytest.mark.skipif(
    not (COMPILERS[0] or IS_INSTALLED), reason="nvidia-cuda-nvrtc-cu11 is not installed"
)
each_compiler = pytest.mark.parametrize("nvrtc", COMPILERS, ids=lambda path: Path(path).name)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty one, so that the compiler runs."""
    monkeypatch.setenv("MXMETRICS_CACHE", str(tmp_path))
    return tmp_path


def architectures(nvrtc):
    """Those that it builds for."""
    if not nvrtc:
        return ARCHITECTURES
    library, count = ctypes.CDLL(nvrtc), ctypes.c_int()
    library.nvrtcGetNumSupportedArchs(ctypes.byref(count))
    known = (ctypes.c_int * count.value)()
    library.nvrtcGetSupportedArchs(known)
    return [number for number in ARCHITECTURES if number in known]


def built(nvrtc, capability, metric, *arrays, says="this is NVRTC's code", **further):
    """The code that the core gives the driver for that update, up to its first zero byte."""
    with gpus.open_gpu("cupy", next(unused_gpus)) as gpu, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MXMETRICS_NVRTC", nvrtc)
        patch.setattr(variable("capability"), "value", capability)
        with pytest.warns(RuntimeWarning, match="CUDA kernel") as said:
            metric.update(*map(gpu.array, arrays), **{k: gpu.array(x) for k, x in further.items()})
    for message in (str(each.message) for each in said):
        assert says in message or "CUDA kernel" not in message, message
    emulator().emulator_last_image.restype = ctypes.c_char_p
    return emulator().emulator_last_image()


def typed(array, dtype):
    if array is None or dtype is None:
        return None
    if dtype == "bfloat16":
        return (array.astype("f4").view("u4") >> 16).astype("u2").view(BFLOAT16)
    return array.astype(dtype)


def kernels(forms):
    """A form and a kind for each kernel of these forms. Every form has a general one."""
    found = {lower(form).key: (form, "fused") for form in forms if form.has_fast_loops}
    for form in forms:
        found.setdefault(general.key(form), (form, "general"))
    return list(found.values())


def beyond_fast_loops(form, batch):
    """A batch and arguments that only the general kernel takes."""
    options = metrics()[form.name].options
    more = {"ignore_label": -1} if form.label else {}
    if form.masked:
        entries = np.ones_like(batch.label) if form.takes_entry_weights else batch.weight
        return replace(batch, weight=entries), more
    if not form.has_fast_loops:
        return batch, more
    if "time_major" in options:
        return gpu_scenarios.turned(form, batch), more | {"time_major": "pred"}
    if form.layout is Layout.VALUES:  # A flat batch has no entries to score apart.
        batch = replace(batch.map(lambda _, x: x.reshape(4, 2)), weight=batch.weight[:4])
    return batch, more | {"samplewise": True}


def matrix():
    """Each kernel for one architecture, and the covering few for all. By default, fewer for one."""
    few = [(x, "fused" if x.has_fast_loops else "general") for x in gpu_cover.covering().values()]
    # A general kernel takes longest, and they differ little.
    usual = [kernel for kernel in few if kernel[1] == "fused"]
    usual += [(metrics()[name], "general") for name in ("mase", "ctc_error_rate", "multilabel_f1")]
    for shift, nvrtc in enumerate(COMPILERS):
        known = architectures(nvrtc)
        chosen = kernels(gpu_cover.forms().values()) if gpus.IS_FULL else usual
        builds = [(*kernel, known[k % len(known)]) for k, kernel in enumerate(chosen)]
        builds += [(*kernel, number) for kernel in few for number in known if gpus.IS_FULL]
        named = {f"{form.title}-{kind}-sm_{n}": (form, kind, n) for form, kind, n in builds}
        for k, (name, build) in enumerate(named.items(), shift):
            title = f"{Path(nvrtc).name or 'installed'}-{name}"
            yield pytest.param(nvrtc, *build, TYPES[k % len(TYPES)], id=title)


@pytest.mark.parametrize("nvrtc, form, kind, capability, types", list(matrix()))
def test_kernel(nvrtc, form, kind, capability, types, cache):
    setting = settings(form)[-1]
    arguments = trial_of(form, setting.arguments).arguments
    batch = replace(data.samples(form, 8, setting.sizes), weight=data.weights(8))
    if kind == "general":
        batch, more = beyond_fast_loops(form, batch)
        arguments = arguments | more
    arrays = map(typed, (batch.label, batch.pred, batch.weight), types)
    metric = mxmetrics.create(form.name, **arguments)
    assert built(nvrtc, capability, metric, *arrays, **batch.further).startswith(CUBIN)
    [image] = (cache / "cuda").iterdir()
    assert (b"general" in image.read_bytes()) == (kind == "general")


@each_compiler
@pytest.mark.parametrize(
    "names, pred",
    [
        (["accuracy", "confusion_matrix"], [0, 1, 1]),
        (["binary_precision", "auroc"], [[0.9, 0.1], [0.2, 0.8], [0.4, 0.6]]),
    ],
    ids=["class indices", "two columns"],
)
def test_composites_on_other_forms_of_predictions(nvrtc, names, pred):
    metric = mxmetrics.create(names, **{"num_classes": 2} if "accuracy" in names else {})
    assert built(nvrtc, 86, metric, [0, 1, 0], pred).startswith(CUBIN)


@each_compiler
def test_a_newer_card_gets_ptx_with_vector_loads_and_nothing_in_local_memory(nvrtc):
    ptx = built(nvrtc, 990, mxmetrics.create("accuracy"), [0], [[0.9, 0.1]])
    assert b".entry mxm_update" in ptx
    assert b"ld.global.nc.v4" in ptx and b"shfl.sync.down" in ptx and b"st.local" not in ptx
    ours = locale.nl_langinfo(locale.CODESET)
    with ThreadPoolExecutor() as untouched:
        assert ours == untouched.submit(locale.nl_langinfo, locale.CODESET).result()


@each_compiler
def test_a_card_that_is_too_old(nvrtc):
    built(
        nvrtc,
        20,
        mxmetrics.create("accuracy"),
        [0],
        [[0.9, 0.1]],
        says="no longer builds for sm_20",
    )
