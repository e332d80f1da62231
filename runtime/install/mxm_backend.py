"""The build back end: scikit-build-core, with PyPI's Zig where there is no C++ compiler."""

from __future__ import annotations

import importlib.util
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

Settings = dict[str, list[str] | str] | None

_COMPILERS = ("c++", "g++", "clang++")
# Zig's options change between releases, so this is the one that has been tried.
_ZIG = "ziglang>=0.17,<0.18"
# By default Zig compiles for this processor alone. With -O2, CMake's trial programs share the
# library's build of libc++.
_ZIG_ARGUMENTS = "c++ -mcpu=baseline -O2 -g0"


def _system_compiler() -> str | None:
    """$CXX, or else the first that runs: a name on the PATH may be a stub, as ccache's are."""
    if named := os.environ.get("CXX"):
        return named
    for name in _COMPILERS:
        with suppress(OSError):
            if subprocess.run([name, "--version"], capture_output=True).returncode == 0:
                return name
    return None


def _zig() -> str:
    found = importlib.util.find_spec("ziglang")
    if found is None or found.origin is None:
        raise SystemExit(
            f"The kernels need a C++17 compiler, and none of {', '.join(_COMPILERS)} runs. "
            f"Install one, name one in CXX, or run: pip install '{_ZIG}'"
        )
    return f'"{Path(found.origin).with_name("zig")}" {_ZIG_ARGUMENTS}'


def _compiler_requirements() -> list[str]:
    return [] if _system_compiler() else [_ZIG]


def _choose_compiler() -> None:
    os.environ["CXX"] = _system_compiler() or _zig()


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    return build.get_requires_for_build_wheel(config_settings) + _compiler_requirements()


def get_requires_for_build_editable(config_settings: Settings = None) -> list[str]:
    return build.get_requires_for_build_editable(config_settings) + _compiler_requirements()


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    _choose_compiler()
    return build.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    _choose_compiler()
    return build.build_editable(wheel_directory, config_settings, metadata_directory)
