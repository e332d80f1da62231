"""Runs the generator and the C++ compiler for `load`, and the latter for `metricgen test`."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Those of the generated CMakeLists.txt.
_FLAGS = ("-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden", "-fvisibility-inlines-hidden")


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


def compile_library(sources: Path, library: Path) -> None:
    compiler = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    with tempfile.TemporaryDirectory(dir=library.parent, prefix=".building-") as folder:
        objects = {unit: Path(folder, f"{unit.stem}.o") for unit in sorted(sources.glob("*.cc"))}
        commands = [[*_FLAGS, "-c", str(unit), "-o", str(out)] for unit, out in objects.items()]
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
