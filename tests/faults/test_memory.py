"""Memory runs out at every allocation of the core, and for real. starve.py has the trials."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RUNS = [
    f"{trial}-{kind}-{backend}"
    for trial in ("update_numpy", "update_queued", "large_matrix")
    for kind in ("single", "composite")
    for backend in ("fused", "ndarray")
]
RUNS += ["get-composite-ndarray", "reset_local-single-ndarray", "create-single-fused"]
RUNS += ["update_on_threads-composite-fused"]
RUNS += [
    f"{trial}-composite-fused"
    for trial in ("get", "get_of_bad_batch", "reset_local", "merge", "load", "save")
]


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory")
    library = folder / "failing_new.so"
    subprocess.run(["g++", "-shared", "-fPIC", HERE / "failing_new.cc", "-o", library], check=True)
    path = os.pathsep.join(filter(None, [str(HERE.parent), os.environ.get("PYTHONPATH")]))
    settings = {"LD_PRELOAD": str(library), "PYTHONPATH": path, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, HERE / "starve.py", *RUNS],
        cwd=folder,
        env={**os.environ, **settings},
        capture_output=True,
        text=True,
        timeout=600,  # Only a hang takes this long.
    )
    ended = f"the process ended with {done.returncode}:\n{done.stderr}"
    assert done.returncode == 0, done.stdout + ended
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize("run", RUNS)
def test_each_batch_is_counted_or_reported(run, outcomes):
    if isinstance(outcomes[run], str):
        pytest.fail(outcomes[run], pytrace=False)
