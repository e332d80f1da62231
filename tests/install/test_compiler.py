"""Which compiler a build takes. Zig is too large to fetch here, so a script stands in for it."""

import os
import shlex
import shutil
import subprocess
import sys
import zipfile

import pytest

from metricgen import output, pipeline

SPEC = "{version: 1, metrics: {hit_rate: {doc: Share of hits., use: [match_rate]}}}"
STUB = "#!/bin/sh\nexit 1\n"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """A user's package, with one line in place of its kernels, which take long to compile."""
    folder = tmp_path_factory.mktemp("package")
    (folder / "my.yaml").write_text(SPEC)
    output.apply(output.plan(folder, pipeline.render(pipeline.load([folder], "mine"))))
    for unit in folder.glob("native/*.cc"):
        unit.write_text(f"int {unit.stem};\n")
    return folder


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def call(package, folder, hook, **variables):
    """Calls the back end with nothing on the PATH but CMake, make and `folder`/bin."""
    (folder / "tools").mkdir(exist_ok=True)
    for tool in ("cmake", "make", "uname"):
        (folder / "tools" / tool).symlink_to(shutil.which(tool))
    env = {
        "PATH": f"{folder / 'bin'}{os.pathsep}{folder / 'tools'}",
        "PYTHONPATH": f"{package / 'install'}{os.pathsep}{folder / 'the site'}",
        "CMAKE_GENERATOR": "Unix Makefiles",
    }
    command = [sys.executable, "-c", f"import mxm_backend; print(mxm_backend.{hook})"]
    return subprocess.run(command, cwd=package, env=env | variables, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("programs", "variables", "asks"),
    [
        ({}, {}, True),
        ({"c++": STUB}, {}, True),
        ({"c++": STUB, "clang++": "#!/bin/sh\n"}, {}, False),
        ({}, {"CXX": "my-compiler"}, False),
    ],
)
def test_zig_is_asked_for_only_without_a_compiler(package, tmp_path, programs, variables, asks):
    for name, text in programs.items():
        script(tmp_path / "bin" / name, text)
    done = call(package, tmp_path, "get_requires_for_build_wheel()", **variables)
    assert done.returncode == 0, done.stderr
    assert ("ziglang" in done.stdout) == asks


def test_zig_builds_the_library_for_any_processor(package, tmp_path):
    log, path = shlex.quote(str(tmp_path / "log")), shlex.quote(os.environ["PATH"])
    script(tmp_path / "the site/ziglang/__init__.py", "")
    script(
        tmp_path / "the site/ziglang/zig",
        f'#!/bin/sh\necho "$@" >> {log}\nshift 2\nPATH={path} exec c++ "$@"\n',
    )
    done = call(package, tmp_path, f"build_wheel({str(tmp_path)!r})")
    assert done.returncode == 0, done.stdout + done.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert "mine/libmine.so" in wheel.namelist()
    calls = (tmp_path / "log").read_text().splitlines()
    kernels = [line for line in calls if "mxm_tables.cc" in line]
    assert [line.split()[:2] for line in kernels] == [["c++", "-mcpu=baseline"]] * 2  # and the link


@pytest.mark.parametrize(
    ("variables", "cause"),
    [({}, "The kernels need a C++17 compiler"), ({"CXX": "my-compiler"}, "my-compiler")],
)
def test_there_is_no_wheel_without_the_library(package, tmp_path, variables, cause):
    script(tmp_path / "the site/sitecustomize.py", "import sys; sys.modules['ziglang'] = None")
    done = call(package, tmp_path, f"build_wheel({str(tmp_path)!r})", **variables)
    assert done.returncode == 1
    assert cause in done.stderr
    assert not list(tmp_path.glob("*.whl"))
