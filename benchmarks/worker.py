"""A Python process that times what it is told to, in an environment or on a release of its own.

It needs only NumPy, and so should the modules of the functions that it is given.
"""

from __future__ import annotations

import os
import pickle
import pkgutil
import subprocess
import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import Run

ROOT = Path(__file__).resolve().parents[1]


def from_tests(module: str) -> Any:
    """A module of the folder `tests`, which is no package."""
    if (tests := str(ROOT / "tests")) not in sys.path:
        sys.path.append(tests)
    return pkgutil.resolve_name(module)


class Worker:
    """It starts on first use, and again after a crash.

    With `path`, it imports from those folders alone, which an editable install would override.
    """

    def __init__(self, python: Path | str, folder: Path, path: Sequence[Path] = ()) -> None:
        self._python, self._folder, self._path = python, folder, path
        self._process: subprocess.Popen[bytes] | None = None
        self._loaded: Mapping[str, Any] | None = None

    def call(self, function: str, *arguments: Any) -> Any:
        """The result of `function`, named as "module:name"."""
        return self._ask("call", function, arguments)

    def run(self, function: str, arrays: Mapping[str, Any], *arguments: Any) -> Run | None:
        """The `Run`, or None, that `function(*arguments, **arrays)` makes in the worker.

        The runs of one mapping of arrays share it, and last until another is given.
        """
        if arrays is not self._loaded:
            path = self._folder / "arrays.npz"
            np.savez(path, **arrays)
            self._ask("load", path)
            path.unlink()
            self._loaded = arrays
        number = self._ask("make", function, arguments)
        return None if number is None else lambda count: self._ask("run", number, count)

    def close(self) -> None:
        if self._process:
            self._process.kill()
            with suppress(BrokenPipeError):
                self._process.communicate()
        self._process = self._loaded = None

    def _ask(self, *request: Any) -> Any:
        if self._process is None:
            path = {"PYTHONPATH": os.pathsep.join(map(str, self._path))} if self._path else {}
            self._process = subprocess.Popen(
                [self._python, *["-S"] * bool(path), "-m", "benchmarks.worker"],
                cwd=ROOT,
                env=os.environ | path,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            failure, reply = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError):
            self.close()
            raise RuntimeError(f"the worker on {self._python} died") from None
        if failure:
            raise RuntimeError(failure)
        return reply


class _Served:
    """What `Worker` can ask for."""

    def __init__(self) -> None:
        self._arrays: dict[str, Any] = {}
        self._runs: list[Run] = []

    def call(self, function: str, arguments: tuple[Any, ...]) -> Any:
        return pkgutil.resolve_name(function)(*arguments)

    def load(self, path: Path) -> None:
        self._arrays, self._runs = {}, []
        with np.load(path) as arrays:
            self._arrays = dict(arrays)

    def make(self, function: str, arguments: tuple[Any, ...]) -> int | None:
        run = pkgutil.resolve_name(function)(*arguments, **self._arrays)
        if run is None:
            return None
        self._runs.append(run)
        return len(self._runs) - 1

    def run(self, number: int, count: int) -> tuple[float, float]:
        seconds, result = self._runs[number](count)
        return float(seconds), float(result)


def _serve() -> None:
    # What a library prints must not get among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    served = _Served()
    with suppress(EOFError):
        while True:
            name, *arguments = pickle.load(sys.stdin.buffer)
            try:
                pickle.dump((None, getattr(served, name)(*arguments)), replies)
            except Exception as error:
                pickle.dump((f"{type(error).__name__}: {error}", None), replies)
            replies.flush()


if __name__ == "__main__":
    _serve()
