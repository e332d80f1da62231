"""`metricgen link-cuda`."""

from __future__ import annotations

import os
import re
import subprocess
from importlib import metadata
from pathlib import Path

import click

_MXNET = "mxnet-cu112"
_DRIVER = "libcuda.so.1"
_INSTALL = "run pip install 'metricgen[gpu]'"


@click.command("link-cuda")
def command() -> None:
    """Make mxnet-cu112 find the CUDA libraries that pip installed."""
    try:
        mxnet = metadata.distribution(_MXNET)
    except metadata.PackageNotFoundError:
        raise click.ClickException(f"{_MXNET} is not installed; {_INSTALL}") from None
    library = Path(str(mxnet.locate_file("mxnet/libmxnet.so")))
    try:
        _note_in_record(mxnet, _link(library.parent.resolve()))
    except OSError as error:
        raise click.ClickException(f"{error}; run this as the user who ran pip") from None
    listing = subprocess.run(["ldd", library], capture_output=True, text=True).stdout
    missing = set(re.findall(r"(\S+) => not found", listing))
    if lacking := sorted(missing - {_DRIVER}):
        raise click.ClickException(f"MXNet still lacks {', '.join(lacking)}; {_INSTALL}")
    click.echo(f"MXNet lacks only NVIDIA's driver, {_DRIVER}." if missing else "MXNet is ready.")


def _link(folder: Path) -> list[str]:
    """libmxnet searches only its own folder, and a wheel can hold no links.

    All the libraries go there, as cuDNN and NVRTC open their other parts at run time.
    """
    targets: dict[str, Path] = {}
    for wheel in metadata.distributions():
        if re.fullmatch(r"nvidia[-_].+[-_]cu11", wheel.metadata["Name"] or ""):
            for file in wheel.files or ():
                if file.match("lib/lib*.so.*"):
                    targets.setdefault(file.name, Path(file.locate()).resolve())
    for name, target in targets.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(os.path.relpath(target, folder))
    return [f"{folder.name}/{name}" for name in targets]


def _note_in_record(mxnet: metadata.Distribution, links: list[str]) -> None:
    """So that pip removes them with MXNet. Left behind, its folder would still import."""
    files = {str(file): file for file in mxnet.files or ()}
    for record in (file for file in files.values() if file.match("*.dist-info/RECORD")):
        with open(record.locate(), "a", encoding="utf-8") as lines:
            lines.writelines(f"{link},,\n" for link in links if link not in files)
