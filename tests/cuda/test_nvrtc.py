"""Every kernel compiles under NVRTC 11, the release that mxnet-cu112 uses."""

import itertools
import locale
from concurrent.futures import ThreadPoolExecutor

import pytest

from mxmetrics.metrics import CLASSES
from mxmetrics.runtime.gpu import nvrtc
from mxmetrics.runtime.gpu.program import ABSENT, Program, kernel_of
from mxmetrics.runtime.shapes import Form

SPECS = {kernel_of(kind.spec): kind.spec for kind in reversed(CLASSES)}
#: Each architecture with other types of labels, predictions and weights.
TARGETS = {
    "sm_60": (0, 0, ABSENT),
    "sm_70": (4, 2, ABSENT),
    "sm_75": (1, 1, ABSENT),
    "sm_80": (6, 12, ABSENT),
    "sm_86": (0, 0, 0),
}


@pytest.fixture(scope="module")
def compiler():
    try:
        return nvrtc.find(newest=11)
    except RuntimeError as error:
        pytest.skip(str(error))


def program_of(specs, types, form=None):
    label = ABSENT if specs[0].label is None else types[0]
    form = form or (Form.VALUES if specs[0].layout == "values" else Form.ROWS)
    return Program(tuple(map(kernel_of, specs)), (label, *types[1:]), form)


@pytest.mark.parametrize("spec", SPECS.values(), ids=lambda spec: spec.name)
def test_kernel(compiler, spec):
    for target, types in TARGETS.items():
        assert compiler.compile(program_of([spec], types).source(), target)[:4] == b"\x7fELF"


@pytest.mark.parametrize("layout", ["values", "classes", "rows", "sequences"])
def test_a_composite_as_mxnet_builds_it(compiler, layout):
    specs = (spec for spec in SPECS.values() if spec.layout == layout and spec.label)
    program = program_of(list(itertools.islice(specs, 8)), (0, 0, 0))
    assert b".entry mxm_update" in compiler.compile(program.source(), "compute_60")


@pytest.mark.parametrize(
    "form, flag", [(Form.INDICES, "accepts_indices"), (Form.SECOND_COLUMN, "accepts_two_columns")]
)
def test_other_forms_of_predictions(compiler, form, flag):
    specs = [spec for spec in SPECS.values() if getattr(spec, flag) and spec.layout != "sequences"]
    assert compiler.compile(program_of(specs[:8], (6, 0, ABSENT), form).source(), "sm_86")


def test_loads_are_vectorised_and_nothing_spills_to_local_memory(compiler):
    spec = next(spec for spec in SPECS.values() if spec.name == "accuracy")
    ptx = compiler.compile(program_of([spec], (0, 0, ABSENT)).source(), "compute_80")
    assert b"ld.global.nc.v4" in ptx and b"shfl.sync.down" in ptx and b"st.local" not in ptx


def test_an_error_quotes_the_compiler(compiler):
    with pytest.raises(RuntimeError, match="undefined"):
        compiler.compile("__global__ void f() { nothing(); }", "sm_60")


def test_compiling_leaves_the_locale_alone(compiler):
    compiler.compile("__global__ void f() {}", "sm_60")
    ours = locale.nl_langinfo(locale.CODESET)
    with ThreadPoolExecutor() as untouched:
        assert ours == untouched.submit(locale.nl_langinfo, locale.CODESET).result()


def test_a_newer_card_gets_ptx(compiler):
    assert (compiler.target(86), compiler.target(990)[:8]) == ("sm_86", "compute_")
