"""Each way to install, into an environment of its own outside the checkout. Needs pip's index."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

SPEC = """
version: 1
metrics:
  miss_rate:
    doc: Share of samples whose highest score is not the label's.
    use: [scored_classes]
    state: {misses: sum(argmax(pred) != label), seen: count()}
    value: misses / seen
"""

SCORE = """
import mxmetrics, numpy
from {module} import array
metric = mxmetrics.Accuracy()
metric.update(array([0, 1, 1, 1]), array([[2, 1], [1, 2], [2, 1], [1, 2]]))
print(metric.backend, metric.get()[1], numpy.__version__[0])
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    hidden = ("PYTHONPATH", "MXMETRICS_LIBRARY", "VIRTUAL_ENV")
    env = {name: value for name, value in os.environ.items() if name not in hidden}
    base = tmp_path_factory.getbasetemp()
    # With these, ccache (if it is on the PATH) compiles the kernels once for all the installs.
    env |= {"SKBUILD_BUILD_DIR": "build/wheel", "CCACHE_BASEDIR": str(base), "TMPDIR": str(base)}

    def run(*command, cwd):
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    return run


@pytest.fixture(scope="module")
def requirements(tmp_path_factory, run):
    source = tmp_path_factory.mktemp("source")
    litter = shutil.ignore_patterns(".*", "build", "dist", "__pycache__", "*.so", "*.o", "tests")
    shutil.copytree(ROOT, source, ignore=litter, dirs_exist_ok=True)
    author = ["-c", "user.name=metricgen", "-c", "user.email=metricgen@example.invalid"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "--message=Snapshot"]):
        run("git", *arguments, cwd=source)
    run(sys.executable, "-m", "build", "--no-isolation", "--sdist", "--wheel", cwd=source)
    return {
        "wheel": next(source.glob("dist/*.whl")).as_uri(),
        "sdist": next(source.glob("dist/*.tar.gz")).as_uri(),
        "git": f"git+{source.as_uri()}",
    }


def install(run, folder, *requirements):
    if not (folder / "venv").exists():
        run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    pip = [sys.executable, "-m", "pip", "--python", "venv/bin/python"]
    run(*pip, "install", "--no-compile", *requirements, cwd=folder)


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_generates_and_scores(kind, requirements, run, tmp_path):
    install(run, tmp_path, f"metricgen[cpu] @ {requirements[kind]}")
    (tmp_path / "my.yaml").write_text(SPEC)
    run("venv/bin/metricgen", "generate", "my.yaml", "--out=out", "--package=mine", cwd=tmp_path)
    assert "class MissRate" in (tmp_path / "out/python/mine/metrics/my.py").read_text()
    assert (tmp_path / "out/R/DESCRIPTION").exists()
    scored = run("venv/bin/python", "-c", SCORE.format(module="mxnet.ndarray"), cwd=tmp_path)
    assert scored == "fused 0.75 1\n"


def test_current_numpy_without_mxnet_and_then_beside_it(requirements, run, tmp_path):
    install(run, tmp_path, f"metricgen @ {requirements['wheel']}", "numpy>=2")
    score = ["venv/bin/python", "-c", SCORE.format(module="numpy")]
    assert run(*score, cwd=tmp_path) == "fused 0.75 2\n"

    install(run, tmp_path, "--no-deps", "mxnet==1.9.1")
    done = subprocess.run(score, cwd=tmp_path, env={}, capture_output=True, text=True)
    assert done.stdout == "fused 0.75 2\n"
    assert "numpy<1.24" in done.stderr
    assert "Traceback" not in done.stderr
