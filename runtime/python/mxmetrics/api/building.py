"""Runs the generator and the C++ compiler for `load`, and the latter for `metricgen test`."""

from __future__ import annotations

import ctypes
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

from .. import _calls
from . import caching

# Those of the generated CMakeLists.txt.
_FLAGS = ("-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden", "-fvisibility-inlines-hidden")

ENTRY = "mxm_cached_kernels"
_COMMENT = re.compile(r"(?m)^ *//.*\n")


class CompilerError(Exception):
    """There is no C++ compiler, or it failed."""


def generate(specs: Sequence[Path], package: str, out: Path) -> None:
    """Raises ValueError with the generator's report if it refuses the specs."""
    options = [f"--out={out}", f"--package={package}"]
    done = subprocess.run(
        [sys.executable, "-m", "metricgen", "generate", *options, "--", *specs],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        # A notebook asks its children for colour, which is noise in an exception.
        env={**os.environ, "PYTHONIOENCODING": "utf-8", "NO_COLOR": "1", "TERM": "dumb"},
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        report = (done.stdout + done.stderr).strip()
        raise ValueError(f"cannot load {', '.join(map(str, specs))}:\n{report}")


def entry_flag(package: str) -> str:
    """Gives the one function that a package's kernels export the same name in every package."""
    return f"-Dmxm_kernels_{package}={ENTRY}"


def kernels(sources: Path, package: str, cache: Path) -> Path:
    """This processor's library, shared by `sources` that differ only in comments and package."""
    isa = _calls.about()["instruction_set"]
    files = sorted([*sources.glob("*.h"), *sources.glob("*.cc")])
    texts = (file.read_text("utf-8") for file in files)
    code = (_COMMENT.sub("", text).replace(f"_{package}", "\0") for text in texts)
    return caching.built(
        cache,
        "kernels.so",
        [isa, *code],
        lambda out: compile_library(sources, out, entry_flag(package), only_isa=isa),
    )


def bind(module: ModuleType, library: Path | None) -> None:
    """Gives a generated package its `kernels` now, while they are known to be sound, or none."""
    entry = library and ctypes.CFUNCTYPE(ctypes.c_void_p)((ENTRY, ctypes.CDLL(str(library))))
    module._library.LIBRARY.kernels = entry() if entry else None


def compile_library(sources: Path, library: Path, *flags: str, only_isa: str = "") -> None:
    compiler = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    units = set(sources.glob("*.cc"))
    if only_isa:
        units -= set(sources.glob("mxm_kernels_*.cc")) - {sources / f"mxm_kernels_{only_isa}.cc"}
        flags += (f"-DMXM_ONLY_ISA={only_isa}",)
    with tempfile.TemporaryDirectory(dir=library.parent, prefix=".building-") as folder:
        objects = {unit: Path(folder, f"{unit.stem}.o") for unit in sorted(units)}
        commands = [
            [*_FLAGS, *flags, "-c", str(unit), "-o", str(out)] for unit, out in objects.items()
        ]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda arguments: _run(compiler, arguments), commands))
        _run(compiler, ["-shared", *map(str, objects.values()), "-o", str(library)])


def _run(compiler: list[str], arguments: list[str]) -> None:
    try:
        done = subprocess.run(
            [*compiler, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise CompilerError(f"there is no C++ compiler ({compiler[0]}: {error.strerror})") from None
    if done.returncode:
        said = done.stderr.strip()[-1000:] or f"exit status {done.returncode}"
        raise CompilerError(f"{shlex.join(compiler)} could not compile the kernels ({said})")
