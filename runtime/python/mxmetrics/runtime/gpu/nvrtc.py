"""NVIDIA's run-time compiler, 11 to 13, as PyTorch and CuPy install it. It needs no GPU."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import sys
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

from .program import OPTIONS

_SONAMES = {13: "libnvrtc.so.13", 12: "libnvrtc.so.12", 11: "libnvrtc.so.11.2"}
_IN_WHEELS = ("nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib", "torch/lib")


@contextlib.contextmanager
def keeping_locale() -> Iterator[None]:
    """NVRTC 11 leaves its thread in the C locale, in which Python opens text files as ASCII."""
    use = ctypes.CFUNCTYPE(c_void_p, c_void_p)(("uselocale", ctypes.CDLL(None)))
    before = use(None)
    try:
        yield
    finally:
        use(before)


class Compiler:
    def __init__(self, path: str) -> None:
        self._lib = ctypes.CDLL(path)
        self._lib.nvrtcGetErrorString.restype = c_char_p
        major, minor, count = c_int(), c_int(), c_int()
        self._call("nvrtcVersion", byref(major), byref(minor))
        self.version = major.value, minor.value
        # NVRTC opens this by name, and a wheel's folder is not on the search path.
        for builtins in Path(path).parent.glob("libnvrtc-builtins.so.*") if "/" in path else ():
            with contextlib.suppress(OSError):
                ctypes.CDLL(str(builtins))
        self._call("nvrtcGetNumSupportedArchs", byref(count))
        architectures = (c_int * count.value)()
        self._call("nvrtcGetSupportedArchs", architectures)
        self.architectures = list(architectures)

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._lib, name)(*arguments):
            raise RuntimeError(f"{name}: {self._lib.nvrtcGetErrorString(status).decode()}")

    def _fetch(self, program: c_void_p, what: str) -> bytes:
        size = c_size_t()
        self._call(f"nvrtcGet{what}Size", program, byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        self._call(f"nvrtcGet{what}", program, buffer)
        return buffer.raw

    def target(self, capability: int) -> str:
        """Machine code if this release knows the card, else PTX for the driver to translate."""
        if capability in self.architectures:
            return f"sm_{capability}"
        older = [each for each in self.architectures if each < capability]
        if not older:
            raise RuntimeError(f"NVRTC {self.version[0]} no longer builds for sm_{capability}")
        return f"compute_{max(older)}"

    def compile(self, source: str, target: str) -> bytes:
        """A cubin for a target sm_*, and PTX for compute_*."""
        program = c_void_p()
        self._call("nvrtcCreateProgram", byref(program), source.encode(), b"mxm.cu", 0, None, None)
        try:
            options = [text.encode() for text in (*OPTIONS, f"--gpu-architecture={target}")]
            array = (c_char_p * len(options))(*options)
            try:
                with keeping_locale():
                    self._call("nvrtcCompileProgram", program, len(options), array)
            except RuntimeError as error:
                log = self._fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
                raise RuntimeError(f"{error}\n{log}") from None
            return self._fetch(program, "CUBIN" if target.startswith("sm_") else "PTX")
        finally:
            self._lib.nvrtcDestroyProgram(byref(program))


def _candidates() -> Iterator[str]:
    """The copy that the process already uses, then those of wheels, conda and a toolkit."""
    with contextlib.suppress(OSError):
        maps = Path("/proc/self/maps").read_text(errors="replace")
        yield from re.findall(r"/.*/libnvrtc(?:-[0-9a-f]+)?\.so[.\d]*$", maps, re.MULTILINE)
    folders = [Path(entry, folder) for entry in sys.path if entry for folder in _IN_WHEELS]
    folders.append(Path(sys.prefix, "lib"))
    for folder in folders:
        found = [*folder.glob("libnvrtc.so.*"), *folder.glob("libnvrtc-[0-9a-f]???????.so.*")]
        yield from map(str, sorted(found, reverse=True))
    yield from _SONAMES.values()
    for root in (os.environ.get("CUDA_PATH"), os.environ.get("CUDA_HOME"), "/usr/local/cuda"):
        if root:
            yield str(Path(root, "lib64", "libnvrtc.so"))


def find(newest: int = max(_SONAMES)) -> Compiler:
    """An NVRTC whose major version is at most `newest`, as a driver runs no later one's code."""
    if path := os.environ.get("MXMETRICS_NVRTC"):
        return Compiler(path)
    for path in dict.fromkeys(_candidates()):
        # Before 11.2 it lacks a function that the constructor calls.
        with contextlib.suppress(OSError, AttributeError):
            compiler = Compiler(path)
            if compiler.version[0] <= newest:
                return compiler
    raise RuntimeError(
        f"found no NVRTC from 11.2 to {newest}; run pip install nvidia-cuda-nvrtc-cu12, or set "
        "MXMETRICS_NVRTC to the path of libnvrtc.so"
    )
