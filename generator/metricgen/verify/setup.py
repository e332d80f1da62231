"""Builds a catalogue's packages in a folder, and finds the engines that this machine can run."""

from __future__ import annotations

import importlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from metricgen.ir import CORE_PACKAGE, Catalogue
from metricgen.verify.engines import Engine, PythonEngine, REngine


class SetupError(Exception):
    """A tool that the checks need is missing, or failed."""


@dataclass
class Setup:
    engines: list[Engine] = field(default_factory=list)
    #: What cannot run here, and why.
    missing: list[str] = field(default_factory=list)


def prepare(catalogue: Catalogue, folder: Path, with_r: bool = True) -> Setup:
    """`folder` holds the generated files. The core's are not built: it is tested as installed."""
    setup = Setup()
    _add_python(setup, catalogue, folder)
    if not with_r:
        setup.missing.append("R, because of --no-r")
    elif not shutil.which("Rscript"):
        setup.missing.append("R, because Rscript is not on the PATH")
    elif not _r_loads(CORE_PACKAGE):
        setup.missing.append(f"R, because it cannot load {CORE_PACKAGE}; R CMD INSTALL generated/R")
    else:
        _add_r(setup, catalogue, folder)
    return setup


def _add_python(setup: Setup, catalogue: Catalogue, folder: Path) -> None:
    package = catalogue.package
    if problem := _import_problem(CORE_PACKAGE):
        raise SetupError(f"Python cannot import {CORE_PACKAGE}: {problem}")
    if not catalogue.is_core:
        from mxmetrics.api import building  # The other commands work without this package.

        try:
            library = folder / "python" / package / f"lib{package}.so"
            building.compile_library(folder / "native", library)
        except building.CompilerError as error:
            raise SetupError(str(error)) from None
        sys.path.insert(0, str(folder / "python"))
        try:
            importlib.import_module(package)
        finally:
            sys.path.remove(str(folder / "python"))
    problem = _import_problem("mxnet")
    setup.engines.append(PythonEngine("fused", package, use_mxnet=not problem))
    if problem:
        setup.missing.append(
            f"Python's NDArrays, contexts and ndarray back end, because: {problem}"
        )
    else:
        setup.engines.append(PythonEngine("ndarray", package))


def _add_r(setup: Setup, catalogue: Catalogue, folder: Path) -> None:
    library = folder / "r-library"
    library.mkdir()
    paths = os.pathsep.join(filter(None, [str(library), os.environ.get("R_LIBS")]))
    environment = {**os.environ, "R_LIBS": paths}
    if not catalogue.is_core:
        install = ["R", "CMD", "INSTALL", "--no-docs", f"--library={library}", str(folder / "R")]
        _run(install, environment)
    use_mxnet = _r_loads("mxnet")

    def evaluate(code: str) -> None:
        script = folder / "play.R"
        script.write_text("library(mxnet)\n" * use_mxnet + code, encoding="utf-8")
        _run(["Rscript", str(script)], environment)

    setup.engines.append(REngine("fused", evaluate, catalogue.package, use_mxnet))
    if use_mxnet:
        setup.engines.append(REngine("ndarray", evaluate, catalogue.package))
    else:
        setup.missing.append("R's NDArrays, contexts and ndarray back end, because R has no mxnet")


def _import_problem(module: str) -> str | None:
    try:
        importlib.import_module(module)
    except (ImportError, OSError, AttributeError) as error:  # The last: MXNet on a newer NumPy.
        return str(error).partition("\n")[0]
    return None


def _r_loads(package: str) -> bool:
    command = ["Rscript", "-e", f"library({package})"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def _run(command: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
    try:
        done = subprocess.run(command, capture_output=True, env=environment, check=False)
    except OSError as error:
        raise SetupError(f"cannot run {command[0]} ({error.strerror}); install it") from None
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace")[-4000:]
        raise SetupError(f"{shlex.join(command)} failed:\n{said}")
