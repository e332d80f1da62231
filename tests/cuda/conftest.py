"""Libraries on the emulator, which alone can count launches and waits or spoil a kernel."""

import pytest

from support import gpus


@pytest.fixture
def cupy():
    with gpus.open_gpu("cupy") as gpu:
        yield gpu


@pytest.fixture
def engine():
    with gpus.open_gpu("mxnet") as gpu:
        yield gpu
