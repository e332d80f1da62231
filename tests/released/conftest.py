"""Each test here runs once for each release that make.py recorded in a folder beside this file."""

import json
import shutil
import tarfile
from types import SimpleNamespace

import pytest

from released.build import HERE, r_script
from support.r import rscript

RELEASES = sorted(path.parent.name for path in HERE.glob("*/surface.json"))
assert RELEASES, "no release is recorded"


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    folder, unpacked = HERE / request.param, tmp_path_factory.mktemp(request.param)
    for name in ("stored", "package"):
        with tarfile.open(folder / f"{name}.tar.xz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(unpacked / name)
    stored = unpacked / "stored"
    return SimpleNamespace(
        stored=stored,
        package=unpacked / "package",
        surface=json.loads((folder / "surface.json").read_text()),
        cases=json.loads((stored / "cases.json").read_text()),
        expected=json.loads((stored / "expected.json").read_text()),
    )


@pytest.fixture(scope="session")
def run_r(release):
    """Runs code after record.R in a new R, and gives what it reports."""
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    return lambda code, **options: json.loads(rscript(r_script(release.stored, code), **options))
