"""Each way to install, into an environment outside the checkout. Needs pip's index."""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy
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
    # With these, and with Ninja, ccache has the kernels from `make native` already.
    env |= {"SKBUILD_BUILD_DIR": "build/wheel", "CCACHE_BASEDIR": str(base), "TMPDIR": str(base)}

    def run(*command, cwd):
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    return run


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    litter = shutil.ignore_patterns(".*", "build", "dist", "__pycache__", "*.so", "*.o", "tests")
    shutil.copytree(ROOT, source, ignore=litter, dirs_exist_ok=True)
    return source


@pytest.fixture(scope="module")
def requirements(source, run):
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


@pytest.fixture(scope="module")
def with_mxnet(tmp_path_factory, requirements, run):
    """One environment for all ways to install, as the dependencies take longest."""
    folder = tmp_path_factory.mktemp("with_mxnet")
    install(run, folder, f"metricgen[cpu] @ {requirements['wheel']}")
    return folder


def installed(folder):
    """The content of each file of the two packages, but for the library's."""
    (site,) = folder.glob("venv/lib/*/site-packages")
    files = (path for name in ("metricgen", "mxmetrics") for path in (site / name).rglob("*"))
    return {
        path.relative_to(site).as_posix(): path.suffix == ".so" or path.read_bytes()
        for path in files
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.fixture(scope="module")
def from_wheel(with_mxnet):
    return installed(with_mxnet)


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_generates_and_scores(kind, requirements, run, with_mxnet, from_wheel, tmp_path):
    install(run, with_mxnet, "--force-reinstall", "--no-deps", f"metricgen @ {requirements[kind]}")
    assert installed(with_mxnet) == from_wheel
    (tmp_path / "my.yaml").write_text(SPEC)
    commands = with_mxnet / "venv/bin"
    run(commands / "metricgen", "generate", "my.yaml", "--out=out", "--package=mine", cwd=tmp_path)
    assert "class MissRate" in (tmp_path / "out/python/mine/metrics/my.py").read_text()
    assert (tmp_path / "out/R/DESCRIPTION").exists()
    scored = run(commands / "python", "-c", SCORE.format(module="mxnet.ndarray"), cwd=tmp_path)
    assert scored == "fused 0.75 1\n"


def test_a_wheel_generates_what_the_checkout_holds(run, with_mxnet, tmp_path):
    check = ["generate", "--check", f"--out={ROOT / 'generated'}"]
    # The formatter that came with the wheel may be newer than the one that generated/ pins.
    install(run, with_mxnet, f"ruff=={importlib.metadata.version('ruff')}")
    assert "is up to date" in run(with_mxnet / "venv/bin/metricgen", *check, cwd=tmp_path)


def test_an_editable_install_sees_new_files_in_both_halves(source, run, tmp_path):
    shutil.copytree(source, tmp_path / "clone", ignore=shutil.ignore_patterns("build", "dist"))
    options = re.findall(r"--config-settings=\S+", (ROOT / "Makefile").read_text())
    install(run, tmp_path, "--no-deps", *options, "--editable", "clone")
    for half in ("generated", "runtime"):
        (tmp_path / f"clone/{half}/python/mxmetrics/new_{half}.py").write_text(f"print({half!r})")
    code = (
        f"import sys; sys.path.append({str(Path(numpy.__file__).parents[1])!r})\n"
        "import mxmetrics.new_generated, mxmetrics.new_runtime, metricgen\n"
        "print(metricgen.shipped('spec'))"
    )
    said = run("venv/bin/python", "-c", code, cwd=tmp_path)
    assert said.splitlines() == ["generated", "runtime", str(tmp_path / "clone/spec")]


def test_current_numpy_without_mxnet_and_then_beside_it(requirements, run, tmp_path):
    install(run, tmp_path, f"metricgen @ {requirements['wheel']}", "numpy>=2")
    score = ["venv/bin/python", "-c", SCORE.format(module="numpy")]
    assert run(*score, cwd=tmp_path) == "fused 0.75 2\n"

    install(run, tmp_path, "--no-deps", "mxnet==1.9.1")
    done = subprocess.run(score, cwd=tmp_path, env={}, capture_output=True, text=True)
    assert done.stdout == "fused 0.75 2\n"
    assert "numpy<1.24" in done.stderr
    assert "Traceback" not in done.stderr
