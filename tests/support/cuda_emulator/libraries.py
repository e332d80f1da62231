"""Array libraries whose "GPU" is the emulator. The product's own launchers run on them unchanged.

CuPy is a mock over NumPy. PyTorch is the real one, with tensors that claim to be on a GPU. MXNet is
the real one, with cpu(7) counted as a GPU and the emulator's mx.rtc.
"""

import contextlib
import ctypes
import shlex
import sys
import weakref
from functools import cache
from types import SimpleNamespace

import numpy as np

from mxmetrics.runtime import mx as runtime_mx
from mxmetrics.runtime.gpu import arrays, driver, nvrtc, rtc
from support.cuda_emulator import compiler

MXNET_DEVICE = "cpu(7)"
COMPILER = shlex.join([sys.executable, "-S", compiler.__file__])


@cache
def emulator():
    return ctypes.CDLL(str(compiler.emulator_library()))


def launches():
    return ctypes.c_int.in_dll(emulator(), "emulator_launches").value


def _allocation(address, size):
    emulator().emulator_allocation(ctypes.c_void_p(address), ctypes.c_size_t(size))


class Stream:
    """Work is done as it is queued, so only the waits are counted."""

    current = None

    def __init__(self):
        self.ptr = self.cuda_stream = id(self)
        self.waits = 0

    def synchronize(self):
        self.waits += 1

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
    device = _Device(0)

    def __init__(self, values):
        self._values = values
        self.shape, self.dtype, self.flags = values.shape, values.dtype, values.flags

    @property
    def data(self):
        _allocation(self._values.ctypes.data, self._values.nbytes)
        return SimpleNamespace(ptr=self._values.ctypes.data)

    def __getitem__(self, index):
        return CuPyArray(self._values[index])

    def astype(self, dtype, order):
        return CuPyArray(self._values.astype(dtype, order=order))

    def get(self):
        return self._values.copy()


def _on_driver(patch):
    build = SimpleNamespace(
        target=str, compile=lambda source, _: bytes(compiler.compile_program(source))
    )
    patch.setattr(driver, "_libcuda", emulator)
    patch.setattr(driver, "_card", cache(driver.Card))
    patch.setattr(driver, "_launchers", weakref.WeakValueDictionary())
    patch.setattr(nvrtc, "find", lambda newest: build)


def cupy(patch):
    class Module:
        ndarray = CuPyArray
        cuda = SimpleNamespace(Device=_Device, get_current_stream=lambda: Stream.current)
        asarray = staticmethod(lambda values: CuPyArray(np.array(values)))
        zeros = staticmethod(lambda size, dtype: CuPyArray(np.zeros(size, dtype)))

    _on_driver(patch)
    patch.setitem(sys.modules, "cupy", Module)
    return Module.asarray


def torch(patch):
    import torch

    class OnGpu(torch.Tensor):
        is_cuda = True

        def get_device(self):
            return 0

        def cpu(self):
            return self.as_subclass(torch.Tensor).clone()

        def data_ptr(self):
            _allocation(super().data_ptr(), self.nbytes)
            return super().data_ptr()

    to, zeros = torch.Tensor.to, torch.zeros

    def move(tensor, where, **options):
        return tensor.clone().as_subclass(OnGpu) if where == "cuda:0" else to(tensor, where)

    _on_driver(patch)
    patch.setattr(torch.Tensor, "to", move)
    patch.setattr(torch, "zeros", lambda *a, device, **k: zeros(*a, **k).to(device))
    patch.setattr(torch.cuda, "current_stream", lambda gpu: Stream.current)
    patch.setattr(torch._C, "_cuda_getCurrentRawStream", None, raising=False)
    patch.setattr(arrays, "_torch", cache(arrays.Torch))
    return lambda values: torch.from_numpy(np.array(values)).to("cuda:0")


def mxnet(patch):
    import mxnet as mx

    emulator().emulator_attach(ctypes.c_void_p(mx.base._LIB._handle))
    patch.setenv("EMULATOR_COMPILER", COMPILER)
    patch.setattr(rtc, "_libmxnet", emulator)
    patch.setattr(runtime_mx.Device, "is_gpu", property(lambda it: str(it) == MXNET_DEVICE))
    return lambda values: mx.nd.array(values, mx.cpu(7), values.dtype)
