"""`make test` runs these on the emulator, and `make test-gpu` on every library that sees a GPU."""

import pytest

from support import gpus


def pytest_configure():
    if gpus.IS_REAL and all(map(gpus.why_not, gpus.LIBRARIES)):
        reasons = "; ".join(map(gpus.why_not, gpus.LIBRARIES))
        pytest.exit(f"there is no GPU to test on: {reasons}", returncode=1)


def _open(library):
    if reason := gpus.why_not(library):
        pytest.skip(reason)
    with gpus.open_gpu(library) as opened:
        yield opened


def _name(library):
    return library if gpus.IS_REAL else f"emulated-{library}"


def _marked(library):
    return pytest.param(library, marks=[pytest.mark.torch] * (library == "torch"))


@pytest.fixture(params=list(map(_marked, gpus.LIBRARIES)), ids=_name)
def gpu(request):
    yield from _open(request.param)


@pytest.fixture(params=gpus.LIBRARIES if gpus.IS_REAL else ["cupy"], ids=_name)
def any_gpu(request):
    """For tests of the kernels alone, which one emulated library runs as well as three."""
    yield from _open(request.param)
