"""PyTorch's and CuPy's arrays on a GPU. Neither library is imported unless the user has done so."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .dtypes import BFLOAT16, TYPE_FLAGS, without_bfloat16


class DeviceArray(NamedTuple):
    """A contiguous array of a type that the kernels read."""

    library: Library
    owner: Any
    gpu: int
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def to_numpy(self) -> NDArray[Any]:
        """A copy, for which it waits."""
        return self.library.download(self.owner)


class Library(ABC):
    """All work is queued on the library's current stream, as its own operators would be."""

    @abstractmethod
    def describe(self, array: Any, role: str) -> DeviceArray:
        """Copies only an array that is strided, sparse or of a type that no kernel reads."""

    @abstractmethod
    def stream(self, gpu: int) -> Any:
        """The current stream, as an object with `synchronize`."""

    @abstractmethod
    def stream_handle(self, gpu: int) -> int: ...

    @abstractmethod
    def zeros(self, size: int, gpu: int) -> Any: ...

    @abstractmethod
    def upload(self, array: NDArray[Any], gpu: int) -> Any: ...

    @abstractmethod
    def move(self, array: Any, gpu: int) -> Any: ...

    @abstractmethod
    def download(self, array: Any) -> NDArray[Any]: ...


def _not_real(role: str, dtype: object) -> TypeError:
    return TypeError(f"the {role} must be real numbers, not of type {dtype}")


class Torch(Library):
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._dtypes = {
            getattr(torch, "bfloat16" if dtype == BFLOAT16 else dtype.name): dtype
            for dtype in TYPE_FLAGS
        }
        # What PyTorch's own compiler calls, as the public way takes longer than a launch.
        self._raw_stream = getattr(torch._C, "_cuda_getCurrentRawStream", None)

    def describe(self, array: Any, role: str) -> DeviceArray:
        if array.layout is not self._torch.strided:
            array = array.detach().to_dense()
        if array.dtype not in self._dtypes:
            if array.is_complex():
                raise _not_real(role, array.dtype)
            array = array.detach().double()
        if array.is_neg() or not array.is_contiguous():
            array = array.detach().resolve_neg().contiguous()
        shape, dtype = tuple(array.shape), self._dtypes[array.dtype]
        return DeviceArray(self, array, array.get_device(), array.data_ptr(), shape, dtype)

    def stream(self, gpu: int) -> Any:
        return self._torch.cuda.current_stream(gpu)

    def stream_handle(self, gpu: int) -> int:
        return int(self._raw_stream(gpu) if self._raw_stream else self.stream(gpu).cuda_stream)

    def zeros(self, size: int, gpu: int) -> Any:
        return self._torch.zeros(size, dtype=self._torch.float64, device=f"cuda:{gpu}")

    def upload(self, array: NDArray[Any], gpu: int) -> Any:
        torch = self._torch
        if array.dtype == BFLOAT16:
            return self.upload(array.view(np.int16), gpu).view(torch.bfloat16)
        # The copy is ours, so the caller may change the array, be it in pinned memory.
        return torch.from_numpy(array.copy()).to(f"cuda:{gpu}", non_blocking=True)

    def move(self, array: Any, gpu: int) -> Any:
        return array.detach().to(f"cuda:{gpu}")

    def download(self, array: Any) -> NDArray[Any]:
        host = array.detach().cpu()
        return np.asarray((host.float() if host.dtype is self._torch.bfloat16 else host).numpy())


class CuPy(Library):
    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy

    def describe(self, array: Any, role: str) -> DeviceArray:
        if array.dtype.kind == "c":
            raise _not_real(role, array.dtype)
        if array.dtype not in TYPE_FLAGS or not array.flags.c_contiguous:
            with array.device:
                array = array.astype(array.dtype if array.dtype in TYPE_FLAGS else "f8", order="C")
        return DeviceArray(self, array, array.device.id, array.data.ptr, array.shape, array.dtype)

    def stream(self, gpu: int) -> Any:
        with self._cupy.cuda.Device(gpu):
            return self._cupy.cuda.get_current_stream()

    def stream_handle(self, gpu: int) -> int:
        return int(self.stream(gpu).ptr)

    def zeros(self, size: int, gpu: int) -> Any:
        with self._cupy.cuda.Device(gpu):
            return self._cupy.zeros(size, "f8")

    def upload(self, array: NDArray[Any], gpu: int) -> Any:
        return self.move(without_bfloat16(array).copy(), gpu)

    def move(self, array: Any, gpu: int) -> Any:
        with self._cupy.cuda.Device(gpu):
            return self._cupy.asarray(array)

    def download(self, array: Any) -> NDArray[Any]:
        with array.device:
            return np.asarray(array.get())


_torch, _cupy = cache(Torch), cache(CuPy)


def on_gpu(given: Any, role: str) -> DeviceArray | None:
    """None for anything but a PyTorch or CuPy array on a GPU."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch is not None and isinstance(given, torch.Tensor):
        return _torch(torch).describe(given, role) if given.is_cuda else None
    if cupy is not None and isinstance(given, cupy.ndarray):
        return _cupy(cupy).describe(given, role)
    return None
