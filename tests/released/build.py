"""Builds the package that a release generated, unoptimised so that it takes seconds."""

import json
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent


def build_python(package, site, compiled=True):
    shutil.copytree(package / "python", site)
    if compiled:
        flags = ["-std=c++17", "-O0", "-shared", "-fPIC", "-fvisibility=hidden"]
        library = site / "own_metrics" / "libown_metrics.so"
        sources = sorted((package / "native").glob("*.cc"))
        subprocess.run(["c++", *flags, *sources, "-o", library], check=True)
    return site


def build_r(package, library, environment):
    sources = shutil.copytree(package / "R", library / "sources")
    (library / "Makevars").write_text("CFLAGS = -O0\nCXX17FLAGS = -O0\n")
    environment = {**environment, "R_MAKEVARS_USER": str(library / "Makevars")}
    command = ["R", "CMD", "INSTALL", "--no-docs", f"--library={library}", sources]
    subprocess.run(command, env=environment, check=True)
    return library


def r_script(stored, code):
    """`code`, after record.R on the folder `stored`."""
    return (
        f"folder <- {json.dumps(str(stored))}\nsource({json.dumps(str(HERE / 'record.R'))})\n{code}"
    )
