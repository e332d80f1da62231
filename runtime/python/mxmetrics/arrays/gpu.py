"""PyTorch's and CuPy's arrays on a GPU. Neither library is imported unless the user has done so."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _calls as calls
from .dtypes import BFLOAT16, TYPE_FLAGS

_NVRTC_IN_WHEELS = ("nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib", "torch/lib")


class DeviceArray(NamedTuple):
    """A contiguous array of a type that the kernels read."""

    owner: Any
    gpu: int
    #: Its library's current stream, on which the core queues its work as an operator would.
    stream: int
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    download: Callable[[Any], NDArray[Any]]

    def to_numpy(self) -> NDArray[Any]:
        """A copy, for which it waits."""
        return self.download(self.owner)


def on_gpu(given: Any, role: str) -> DeviceArray | NDArray[Any] | None:
    """None for anything but a PyTorch or CuPy array on a GPU.

    It copies only one that is strided, sparse, of a type that no kernel reads, or on AMD's GPU.
    """
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch is not None and isinstance(given, torch.Tensor) and given.is_cuda:
        array, is_amd = _from_torch(torch, given, role), torch.version.hip
    elif cupy is not None and isinstance(given, cupy.ndarray):
        array, is_amd = _from_cupy(cupy, given, role), cupy.cuda.runtime.is_hip
    else:
        return None
    _suggest_nvrtc()
    return array.to_numpy() if is_amd else array


def _not_real(role: str, dtype: object) -> TypeError:
    return TypeError(f"the {role} must be real numbers, not of type {dtype}")


@cache
def _torch_types(torch: Any) -> dict[Any, np.dtype[Any]]:
    return {getattr(torch, "bfloat16" if t == BFLOAT16 else t.name): t for t in TYPE_FLAGS}


def _from_torch(torch: Any, array: Any, role: str) -> DeviceArray:
    types = _torch_types(torch)
    if array.layout is not torch.strided:
        array = array.detach().to_dense()
    if array.dtype not in types:
        if array.is_complex():
            raise _not_real(role, array.dtype)
        array = array.detach().double()
    if array.is_neg() or not array.is_contiguous():
        array = array.detach().resolve_neg().contiguous()
    gpu = array.get_device()
    # What PyTorch's own compiler calls, as the public way takes longer than a launch.
    raw_stream = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    stream = raw_stream(gpu) if raw_stream else torch.cuda.current_stream(gpu).cuda_stream
    shape, dtype = tuple(array.shape), types[array.dtype]
    return DeviceArray(array, gpu, stream, array.data_ptr(), shape, dtype, _download_tensor)


def _download_tensor(array: Any) -> NDArray[Any]:
    host = array.detach().cpu()
    is_bfloat16 = host.dtype is sys.modules["torch"].bfloat16
    return np.asarray((host.float() if is_bfloat16 else host).numpy())


def _from_cupy(cupy: Any, array: Any, role: str) -> DeviceArray:
    if array.dtype.kind == "c":
        raise _not_real(role, array.dtype)
    with array.device:
        if array.dtype not in TYPE_FLAGS or not array.flags.c_contiguous:
            array = array.astype(array.dtype if array.dtype in TYPE_FLAGS else "f8", order="C")
        stream = cupy.cuda.get_current_stream().ptr
    gpu, address = array.device.id, array.data.ptr
    return DeviceArray(array, gpu, stream, address, array.shape, array.dtype, _download_cupy)


def _download_cupy(array: Any) -> NDArray[Any]:
    with array.device:
        return np.asarray(array.get())


@cache
def _suggest_nvrtc() -> None:
    """Tells the core of the copies that wheels and conda have installed."""
    folders = [Path(entry, folder) for entry in sys.path if entry for folder in _NVRTC_IN_WHEELS]
    paths: list[Path] = []
    for folder in (*folders, Path(sys.prefix, "lib")):
        found = [*folder.glob("libnvrtc.so.*"), *folder.glob("libnvrtc-[0-9a-f]???????.so.*")]
        paths += sorted(found, reverse=True)
    calls.suggest_nvrtc([os.fsencode(path) for path in paths])
