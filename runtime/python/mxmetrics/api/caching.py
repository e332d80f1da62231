"""The cache of builds, which `load`, `metricgen build` and `metricgen test` share.

An entry is a folder. Its files are used only if it has a seal, an empty file, that is named after
their digest. Repairs rename whole files into place, so processes need no lock, and a library that
one has mapped stays as it is.
"""

from __future__ import annotations

import hashlib
import importlib.util
import os
import platform
import re
import runpy
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

_SEALS = ".seals"
_LITTER = re.compile(r"\.|__pycache__$")


def digest(files: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            # The generator refuses a spec far below this size.
            content = stream.read(2**26)
        total.update(os.fsencode(file.name) + b"\0" + hashlib.sha256(content).digest())
    return total.hexdigest()[:16]


def files_under(folder: Path) -> list[Path]:
    """Without hidden files and bytecode, which others leave in any folder."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = (path for path in found if not any(map(_LITTER.match, path.parts)))
    return sorted(folder / path for path in kept)


@cache
def toolchain() -> str:
    """Stands for all but the specs that a build depends on. Finds the generator unimported."""
    found = importlib.util.find_spec("metricgen")
    if found is None or found.origin is None:
        raise RuntimeError("mxmetrics.load needs the generator: install metricgen")
    shipped = runpy.run_path(found.origin)["shipped"]
    folders = (Path(found.origin).resolve().parent, shipped("runtime"), shipped("spec"))
    sources = dict.fromkeys(file for folder in folders for file in files_under(folder))
    return f"{sys.platform}-{platform.machine()}-{digest(sources)}"


def root() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = Path(os.environ.get("MXMETRICS_CACHE") or Path(base, "mxmetrics"))
    return folder.expanduser().absolute() / toolchain()


def staging(entry: Path) -> tempfile.TemporaryDirectory[str]:
    try:
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=entry.parent, prefix=".building-")
    except OSError as error:
        raise OSError(
            error.errno,
            f"cannot write to the cache ({error.strerror}); set MXMETRICS_CACHE to another folder",
            str(entry.parent),
        ) from None


def is_sealed(entry: Path, files: Sequence[Path]) -> bool:
    try:
        return (entry / _SEALS / digest(files)).exists()
    except OSError:
        return False


def store(entry: Path, staged: Path, files: Sequence[Path]) -> None:
    """Seals `files`, and moves them from under `staged` to the same places under `entry`."""
    (entry / _SEALS).mkdir(parents=True, exist_ok=True)
    (entry / _SEALS / digest(files)).touch()
    for file in files:
        target = entry / file.relative_to(staged)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)


def built(folder: Path, name: str, inputs: Iterable[str], build: Callable[[Path], object]) -> Path:
    """The file that `build` writes from `inputs`. It runs only if `folder` has no sound copy."""
    key = hashlib.sha256(ascii([*inputs]).encode()).hexdigest()[:16]
    entry = folder / f"{Path(name).stem}-{key}"
    if not is_sealed(entry, [entry / name]):
        with staging(entry) as staged:
            build(Path(staged, name))
            store(entry, Path(staged), [Path(staged, name)])
    return entry / name
