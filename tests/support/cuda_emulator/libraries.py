"""Array libraries whose "GPU" is the emulator. The core's own launchers run on them unchanged.

CuPy is a mock over NumPy. PyTorch is the real one, with tensors that claim to be on a GPU. MXNet is
the real one, behind a library that adds mx.rtc and shows the core cpu(7) as gpu(0).
"""

import contextlib
import ctypes
import itertools
import shlex
import sys
from functools import cache
from types import SimpleNamespace

import numpy as np

from mxmetrics.core.library import core
from support.cuda_emulator import compiler

FIRST_MXNET_GPU = 7

#: The core builds and tries a program once for each GPU, so a test that spoils one takes a new GPU.
unused_gpus = itertools.count(2)


def environment():
    library = str(compiler.emulator_library())
    command = shlex.join([sys.executable, "-S", compiler.__file__])
    return {
        "MXMETRICS_CUDA_DRIVER": library,
        "MXMETRICS_NVRTC": library,
        "EMULATOR_COMPILER": command,
    }


@cache
def emulator():
    return ctypes.CDLL(str(compiler.emulator_library()))


def variable(name):
    """One of the emulator's counters and settings."""
    return ctypes.c_int.in_dll(emulator(), f"emulator_{name}")


def launches():
    return variable("launches").value


def spoil(patch, old, new):
    patch.setenv("EMULATOR_REPLACE", old)
    patch.setenv("EMULATOR_WITH", new)


def _allocation(address, size):
    emulator().emulator_allocation(ctypes.c_void_p(address), ctypes.c_size_t(size))


class Stream:
    current = None
    _handles = itertools.count(0x1000)

    def __init__(self):
        self.ptr = self.cuda_stream = next(self._handles)

    def __enter__(self):
        self._outer, Stream.current = Stream.current, self
        return self

    def __exit__(self, *_):
        Stream.current = self._outer


Stream.current = Stream()


class _Device(contextlib.nullcontext):
    def __init__(self, number):
        super().__init__()
        self.id = number


class CuPyArray:
    def __init__(self, values, device):
        self._values, self.device = values, device
        self.shape, self.dtype, self.flags = values.shape, values.dtype, values.flags

    @property
    def data(self):
        _allocation(self._values.ctypes.data, self._values.nbytes)
        return SimpleNamespace(ptr=self._values.ctypes.data)

    def __getitem__(self, index):
        return CuPyArray(self._values[index], self.device)

    def astype(self, dtype, order):
        return CuPyArray(self._values.astype(dtype, order=order), self.device)

    def get(self):
        return self._values.copy()


def cupy(patch, number):
    runtime = SimpleNamespace(is_hip=False)
    cuda = SimpleNamespace(runtime=runtime, get_current_stream=lambda: Stream.current)
    patch.setitem(sys.modules, "cupy", SimpleNamespace(ndarray=CuPyArray, cuda=cuda))
    return lambda values: CuPyArray(np.array(values), _Device(number))


def torch(patch, number):
    import torch

    class OnGpu(torch.Tensor):
        is_cuda = True

        def get_device(self):
            return number

        def cpu(self):
            return self.as_subclass(torch.Tensor).clone()

        def data_ptr(self):
            _allocation(super().data_ptr(), self.nbytes)
            return super().data_ptr()

    patch.setattr(torch.cuda, "current_stream", lambda gpu: Stream.current)
    patch.setattr(torch._C, "_cuda_getCurrentRawStream", None, raising=False)
    return lambda values: torch.from_numpy(np.array(values)).as_subclass(OnGpu)


def mxnet(patch, number):
    import mxnet as mx

    library = ctypes.CDLL(str(compiler.mxnet_library(mx.base._LIB._name)))
    assert core().mxm_attach_mxnet(library._handle) == 0
    context = mx.cpu(FIRST_MXNET_GPU + number)
    return lambda values: mx.nd.array(values, context, values.dtype)


@contextlib.contextmanager
def opened(library, patch, number):
    """Gives the function that makes a NumPy array one of that library on that GPU."""
    for name, value in environment().items():
        patch.setenv(name, value)
    try:
        yield globals()[library](patch, number)
    finally:
        if library == "mxnet":
            core().mxm_attach_mxnet(sys.modules["mxnet"].base._LIB._handle)
