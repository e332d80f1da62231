"""Runs commands as a user would in a folder of their own, with nothing written outside it."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def user_environment(folder):
    """This Python's commands, a cache in `folder`, and a pip that installs there, offline."""

    def before(name, path):
        return os.pathsep.join(filter(None, [str(path), os.environ.get(name)]))

    return {
        **os.environ,
        "PATH": before("PATH", Path(sys.executable).parent),
        "PYTHONPATH": before("PYTHONPATH", folder / ".site"),
        "PYTHONUTF8": "1",
        "MPLBACKEND": "agg",
        "MXMETRICS_CACHE": str(folder / ".cache"),
        "PIP_TARGET": str(folder / ".site"),
        "PIP_NO_INDEX": "1",
        "PIP_NO_DEPS": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as "isolation: no"
        "PIP_NO_CACHE_DIR": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }


def run(command, folder, environment=None, status=0):
    """All that the command printed."""
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment or user_environment(folder),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == status, f"{command} exited with {done.returncode}:\n{done.stdout}"
    return done.stdout


def python(code, folder, environment=None, status=0):
    (folder / "script.py").write_text(code, encoding="utf-8")
    return run([sys.executable, "script.py"], folder, environment, status)
