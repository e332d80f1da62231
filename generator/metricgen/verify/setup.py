"""Builds a catalogue's packages, and finds the engines that this machine can run."""

from __future__ import annotations

import importlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from metricgen import output, pipeline
from metricgen.ir import CORE_PACKAGE, Catalogue
from metricgen.verify.engines import Engine, PythonEngine, REngine, r_strings
from metricgen.verify.session import RSession, SetupError


@dataclass
class Setup:
    engines: list[Engine] = field(default_factory=list)
    #: What cannot run here, and why.
    missing: list[str] = field(default_factory=list)


@contextmanager
def prepared(catalogue: Catalogue, with_r: bool = True) -> Iterator[Setup]:
    """The core's packages are not built: they are tested as installed."""
    if problem := _import_problem(CORE_PACKAGE):
        raise SetupError(f"Python cannot import {CORE_PACKAGE}: {problem}")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="metricgen-")))
        kernels = None if catalogue.is_core else _build_python(catalogue, folder)
        setup = Setup()
        _add_python(setup, catalogue.package)
        if not with_r:
            setup.missing.append("R, because of --no-r")
        elif not shutil.which("Rscript"):
            setup.missing.append("R, because Rscript is not on the PATH")
        else:
            _add_r(setup, catalogue.package, folder, kernels, stack)
        yield setup


def _build_python(catalogue: Catalogue, folder: Path) -> Path:
    """Generates the packages in `folder`, imports Python's, and returns the kernels' library."""
    from mxmetrics.api import building, caching  # The other commands work without this package.

    output.apply(output.plan(folder, pipeline.render(catalogue)))
    try:
        try:
            kernels = building.kernels(folder / "native", catalogue.package, caching.root())
        except OSError:  # A cache that cannot be written only costs time.
            kernels = building.kernels(folder / "native", catalogue.package, folder)
    except building.CompilerError as error:
        raise SetupError(str(error)) from None
    sys.path.insert(0, str(folder / "python"))
    try:
        building.bind(importlib.import_module(catalogue.package), kernels)
    finally:
        sys.path.remove(str(folder / "python"))
    return kernels


def _add_python(setup: Setup, package: str) -> None:
    problem = _import_problem("mxnet")
    setup.engines.append(PythonEngine("fused", package, use_mxnet=not problem))
    if problem:
        setup.missing.append(
            f"Python's NDArrays, contexts and ndarray back end, because: {problem}"
        )
    else:
        setup.engines.append(PythonEngine("ndarray", package))


def _add_r(
    setup: Setup, package: str, folder: Path, kernels: Path | None, stack: ExitStack
) -> None:
    library = folder / "r-library"
    library.mkdir()
    paths = os.pathsep.join(filter(None, [str(library), os.environ.get("R_LIBS")]))
    # R's compiler takes longer than the few calls that it would speed up.
    environment = {**os.environ, "R_LIBS": paths, "R_ENABLE_JIT": "0", "TMPDIR": str(folder)}

    def attached(*packages: str) -> RSession | None:
        session = stack.enter_context(closing(RSession(folder, environment)))
        try:
            session.evaluate("".join(f"library({name})\n" for name in packages))
        except SetupError:
            return None
        return session

    with_mxnet = attached(CORE_PACKAGE, "mxnet")
    session = with_mxnet or attached(CORE_PACKAGE)
    if session is None:
        setup.missing.append(f"R, because it cannot load {CORE_PACKAGE}; R CMD INSTALL generated/R")
        return
    if kernels:
        _install(session, folder / "R", library / package, kernels)
    setup.engines.append(REngine("fused", session.evaluate, package, bool(with_mxnet)))
    if with_mxnet:
        setup.engines.append(REngine("ndarray", session.evaluate, package))
    else:
        setup.missing.append("R's NDArrays, contexts and ndarray back end, because R has no mxnet")


def _install(session: RSession, source: Path, target: Path, kernels: Path) -> None:
    """Installs an R package on the kernels of Python's, so that only its glue is compiled, once."""
    from mxmetrics.api import building, caching

    glue = source / "src" / "glue_init.c"

    def compile_glue(out: Path) -> None:
        shutil.copy(glue, out.parent)
        environment = {**os.environ, "PKG_CPPFLAGS": building.entry_flag(target.name)}
        _run(["R", "CMD", "SHLIB", "-o", out.name, glue.name], out.parent, environment)

    inputs = (glue.read_text("utf-8"), session.evaluate("cat(R.home(), R.version.string)"))
    compiled = caching.built(kernels.parents[1], f"{target.name}.so", inputs, compile_glue)
    shutil.copytree(source / "inst", target)
    shutil.copytree(compiled.parent, target / "libs")
    shutil.copy(source / "NAMESPACE", target)
    session.evaluate(f"install({r_strings(source, target, kernels)})")


def _import_problem(module: str) -> str | None:
    try:
        importlib.import_module(module)
    except (ImportError, OSError, AttributeError) as error:  # The last: MXNet on a newer NumPy.
        return str(error).partition("\n")[0]
    return None


def _run(command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> None:
    try:
        done = subprocess.run(
            command, capture_output=True, cwd=folder, env=environment, check=False
        )
    except OSError as error:
        raise SetupError(f"cannot run {command[0]} ({error.strerror}); install it") from None
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace")[-4000:]
        raise SetupError(f"{shlex.join(command)} failed:\n{said}")
