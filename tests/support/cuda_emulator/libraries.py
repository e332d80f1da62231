"""Array libraries whose "GPU" is the emulator. The core's own launchers run on them unchanged.

CuPy is a mock over NumPy. PyTorch is the real one, with tensors that claim to be on a GPU. MXNet is
the real one, behind a library that adds mx.rtc and shows the core cpu(7) as gpu(0).
"""

import contextlib
import ctypes
import itertools
import os
import shlex
import sys
import threading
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
        "MXMETRICS_CACHE": os.environ.get("MXMETRICS_CACHE", str(compiler.BUILD / "cache")),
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


def allocation(address, size):
    """Tells the emulator that kernels may read this memory."""
    emulator().emulator_allocation(ctypes.c_void_p(address), ctypes.c_size_t(size))


class _Thread(threading.local):
    """Both libraries keep the current device and the current streams for each thread."""

    def __init__(self):
        self.devices, self.streams = [], []


_thread = _Thread()


class Device:
    def __init__(self, number):
        self.id = number

    def __enter__(self):
        _thread.devices.append(self.id)
        return self

    def __exit__(self, *_):
        _thread.devices.pop()


class Stream:
    """One that is made inside `with Device(...)` is that GPU's alone. Others serve every GPU."""

    _handles = itertools.count(0x1000)

    def __init__(self, null=False, ptds=False):
        # CUDA's CU_STREAM_PER_THREAD is one handle that names another stream in each thread.
        self.ptr = self.cuda_stream = 0 if null else 2 if ptds else next(self._handles)
        self._gpus = _thread.devices[-1:]

    def use(self):
        _thread.streams.append(self)
        return self

    __enter__ = use

    def __exit__(self, *_):
        _thread.streams.pop()


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)


def current_stream(device_id=-1):
    gpus = [device_id] if device_id >= 0 else _thread.devices[-1:] or [0]
    streams = (each for each in reversed(_thread.streams) if each._gpus in ([], gpus))
    return next(streams, Stream.null)


class CuPyArray:
    #: The type of each copy that was made on the device, and "host" for each download.
    copies = []

    def __init__(self, values, device):
        self._values, self.device = values, device
        self.shape, self.dtype, self.flags = values.shape, values.dtype, values.flags

    @property
    def data(self):
        allocation(self._values.ctypes.data, self._values.nbytes)
        return SimpleNamespace(ptr=self._values.ctypes.data if self._values.size else 0)

    def __array__(self, *_):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __getitem__(self, index):
        return CuPyArray(self._values[index], self.device)

    def astype(self, dtype, order):
        self.copies.append(np.dtype(dtype).name)
        return CuPyArray(self._values.astype(dtype, order=order), self.device)

    def get(self):
        self.copies.append("host")
        return self._values.copy()


def cupy(patch, number):
    cuda = SimpleNamespace(runtime=SimpleNamespace(is_hip=False), Device=Device, Stream=Stream)
    cuda.get_current_stream = current_stream
    patch.setitem(sys.modules, "cupy", SimpleNamespace(ndarray=CuPyArray, cuda=cuda))
    patch.setattr(CuPyArray, "copies", [])
    return lambda values: CuPyArray(np.array(values), Device(number))


def claim_gpu(patch, kind):
    """Makes a class of PyTorch's tensors say that it is on GPU 0. Its memory stays as it is."""
    patch.setattr(kind, "is_cuda", True, raising=False)
    patch.setattr(kind, "get_device", lambda self: 0, raising=False)
    pointer_of = kind.data_ptr

    def data_ptr(self):
        # An offset from null is no memory, so a launch with it fails.
        if (address := pointer_of(self)) > self.storage_offset() * self.element_size():
            allocation(address, self.numel() * self.element_size())
        return address

    patch.setattr(kind, "data_ptr", data_ptr)


def torch(patch, number):
    import torch

    class OnGpu(torch.Tensor):
        is_cuda = True

        def get_device(self):
            return number

        def cpu(self):
            return self.as_subclass(torch.Tensor).clone()

        def data_ptr(self):
            allocation(super().data_ptr(), self.nbytes)
            return super().data_ptr()

    patch.setattr(torch.cuda, "current_stream", current_stream)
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
