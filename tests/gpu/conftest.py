"""`make test` runs these on the emulator, and `make test-gpu` on every library that sees a GPU."""

import pytest

from support import gpu_engines, gpus

# The summary says once why a library has no GPU.
LIBRARIES = [name for name in gpus.LIBRARIES if not (gpus.IS_REAL and gpus.why_not(name))]


def pytest_configure():
    if not LIBRARIES:
        reasons = "; ".join(map(gpus.why_not, gpus.LIBRARIES))
        pytest.exit(f"there is no GPU to test on: {reasons}", returncode=1)


def pytest_terminal_summary(terminalreporter, config):
    if not gpus.IS_REAL:
        return
    say = terminalreporter.write_line
    say(f"The driver: {gpus.DRIVER if gpus.IS_LARGE else 'the emulator, on small sizes'}")
    for name in gpu_engines.NAMES:
        reason = gpu_engines.why_not(name)
        say(f"Not run on {name}: {reason}" if reason else f"Run on {name}")
    if not config.pluginmanager.has_plugin("xdist"):
        say("With pytest-xdist, the kernels would compile in parallel.")


def _open(library):
    if reason := gpus.why_not(library):
        pytest.skip(reason)
    with gpus.open_gpu(library) as opened:
        yield opened


def _name(library):
    return library if gpus.IS_REAL else f"emulated-{library}"


def _marked(library):
    return pytest.param(library, marks=[pytest.mark.torch] * (library == "torch"))


@pytest.fixture(params=list(map(_marked, LIBRARIES)), ids=_name)
def gpu(request):
    yield from _open(request.param)


@pytest.fixture(params=LIBRARIES if gpus.IS_REAL else ["cupy"], ids=_name)
def any_gpu(request):
    """For tests of the kernels alone, which one emulated library runs as well as four."""
    yield from _open(request.param)


@pytest.fixture(scope="session")
def every_engine():
    """On the emulator, each launcher from each language."""
    names = gpu_engines.NAMES if gpus.IS_REAL else ("cupy", "mxnet", "R", "R-mxnet")
    return [gpu_engines.OnGpu(name) for name in names if not gpu_engines.why_not(name)]


@pytest.fixture
def engines(every_engine):
    return every_engine if gpus.IS_FULL else every_engine[:1]


@pytest.fixture
def fused_engines(engines):
    return engines


@pytest.fixture
def python_engines(engines):
    return engines
