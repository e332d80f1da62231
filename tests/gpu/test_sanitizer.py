"""The covering kernels under compute-sanitizer, which sees the races that the emulator cannot."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import gpu_cover, gpus

TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
SANITIZER = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=TOOLKIT)
TITLES = list(gpu_cover.covering())
PARTS = 6


@pytest.mark.skipif(not gpus.IS_REAL, reason="compute-sanitizer needs a GPU")
@pytest.mark.skipif(not SANITIZER, reason="compute-sanitizer is not installed")
@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_sanitizer(tool, part):
    pytest.importorskip("sklearn", reason="the references need scikit-learn")
    if reason := gpus.why_not("numpy"):
        pytest.skip(reason)
    paths = os.pathsep.join(filter(None, sys.path))
    program = [sys.executable, "-m", "support.gpu_scenarios", *TITLES[part::PARTS]]
    done = subprocess.run(
        [SANITIZER, "--tool", tool, "--error-exitcode", "1", *program],
        env=os.environ | {"PYTHONPATH": paths, "MXMETRICS_CUDA_DRIVER": gpus.DRIVER},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if "Device not supported" in done.stdout:
        pytest.skip("compute-sanitizer does not support this device")
    assert done.returncode == 0, done.stdout[-8000:]
