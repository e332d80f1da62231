"""PyTorch's and CuPy's arrays on a GPU. Neither library is imported unless the user has done so."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _calls as calls
from .dtypes import BFLOAT16, TYPE_FLAGS, readable

_NVRTC_IN_WHEELS = ("nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib", "torch/lib")

#: The first fields of an array's DeviceArray, or None unless a kernel can read it as it is.
Locate = Callable[[Any], tuple[int, np.dtype[Any], tuple[int, ...], int, int] | None]


class DeviceArray(NamedTuple):
    """A contiguous array of a type that the kernels read."""

    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    gpu: int
    #: Its library's current stream, on which the core queues its work as an operator would.
    stream: int
    owner: Any
    download: Callable[[Any], NDArray[Any]]

    def to_numpy(self) -> NDArray[Any]:
        """A copy, for which it waits."""
        return self.download(self.owner)


@lru_cache(64)
def locator(kind: Any) -> Locate | None:
    """None for a class whose arrays are never on an NVIDIA GPU."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch is not None and issubclass(kind, torch.Tensor) and not torch.version.hip:
        # A class with operators of its own may object to being asked for a pointer.
        if kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            return None
        locate = _torch_locator(torch)
    elif cupy is not None and issubclass(kind, cupy.ndarray) and not cupy.cuda.runtime.is_hip:
        locate = _locate_cupy
    else:
        return None
    suggest_nvrtc()
    return locate


def on_gpu(given: Any, role: str) -> DeviceArray | NDArray[Any] | None:
    """None for anything but a PyTorch or CuPy array on a GPU.

    It copies only one that is strided, sparse, of a type that no kernel reads, or on AMD's GPU.
    """
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch is not None and isinstance(given, torch.Tensor) and given.is_cuda:
        kind, array, download = torch.Tensor, _plain_tensor(torch, given, role), _download_tensor
    elif cupy is not None and isinstance(given, cupy.ndarray):
        kind, array, download = cupy.ndarray, _plain_cupy(given, role), _download_cupy
    else:
        return None
    locate = locator(kind)
    if locate is None or (found := locate(array)) is None:
        return download(array)
    address, dtype, shape, gpu, stream = found
    return DeviceArray(address, dtype, tuple(shape), gpu, stream, array, download)


def _not_real(role: str, dtype: object) -> TypeError:
    return TypeError(f"the {role} must be real numbers, not of type {dtype}")


@cache
def _torch_types(torch: Any) -> dict[Any, np.dtype[Any]]:
    return {getattr(torch, "bfloat16" if t == BFLOAT16 else t.name): t for t in TYPE_FLAGS}


def _torch_locator(torch: Any) -> Locate:
    types = _torch_types(torch)
    # What PyTorch's own compiler calls, as the public way takes longer than a launch.
    stream_of = getattr(torch._C, "_cuda_getCurrentRawStream", None) or (
        lambda gpu: torch.cuda.current_stream(gpu).cuda_stream
    )

    def locate(tensor: Any) -> Any:
        if not tensor.is_cuda or (dtype := types.get(tensor.dtype)) is None:
            return None
        try:
            if tensor.is_neg() or not tensor.is_contiguous():
                return None
            address, shape = tensor.data_ptr(), tensor.shape
        except RuntimeError:  # It is sparse, nested or one of torch.func's.
            return None
        if address == tensor.storage_offset() * dtype.itemsize and 0 not in shape:
            return None  # `with_storage` says why.
        gpu = tensor.get_device()
        return address, dtype, shape, gpu, stream_of(gpu)

    return locate


def _plain_tensor(torch: Any, array: Any, role: str) -> Any:
    if array.layout is not torch.strided:
        array = array.detach().to_dense()
    if array.dtype not in _torch_types(torch):
        if array.is_complex():
            raise _not_real(role, array.dtype)
        array = array.detach().double()
    if array.is_neg() or not array.is_contiguous():
        array = array.detach().resolve_neg().contiguous()
    return array


def _download_tensor(array: Any) -> NDArray[Any]:
    host = array.detach().cpu()
    is_bfloat16 = host.dtype is sys.modules["torch"].bfloat16
    return np.asarray((host.float() if is_bfloat16 else host).numpy())


def _locate_cupy(array: Any) -> Any:
    if (dtype := readable(array.dtype)) is None or not array.flags.c_contiguous:
        return None
    gpu, cuda = array.device.id, sys.modules["cupy"].cuda
    try:
        stream = cuda.get_current_stream(gpu)
    except TypeError:  # Older releases tell only that of the current device.
        with array.device:
            stream = cuda.get_current_stream()
    return array.data.ptr, dtype, array.shape, gpu, stream.ptr


def _plain_cupy(array: Any, role: str) -> Any:
    if array.dtype.kind == "c":
        raise _not_real(role, array.dtype)
    is_read = readable(array.dtype) is not None
    if is_read and array.flags.c_contiguous:
        return array
    with array.device:
        return array.astype(array.dtype if is_read else "f8", order="C")


def _download_cupy(array: Any) -> NDArray[Any]:
    with array.device:
        host = np.asarray(array.get())
    return host if host.dtype in TYPE_FLAGS else host.astype(np.float32)  # from bfloat16


@cache
def suggest_nvrtc() -> None:
    """Tells the core of the copies that wheels and conda have installed."""
    folders = [Path(entry, folder) for entry in sys.path if entry for folder in _NVRTC_IN_WHEELS]
    paths: list[Path] = []
    for folder in (*folders, Path(sys.prefix, "lib")):
        found = [*folder.glob("libnvrtc.so.*"), *folder.glob("libnvrtc-[0-9a-f]???????.so.*")]
        paths += sorted(found, reverse=True)
    calls.suggest_nvrtc([os.fsencode(path) for path in paths])
