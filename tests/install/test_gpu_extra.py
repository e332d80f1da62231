"""`pip install ".[gpu]"` and `metricgen link-cuda` leave MXNet lacking only the driver."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LINK = "from metricgen.cli import main; main(['link-cuda'])"


def run(*command, check=True, **env):
    hidden = ("PYTHONPATH", "MXMETRICS_LIBRARY", "VIRTUAL_ENV", "LD_LIBRARY_PATH")
    env = {name: value for name, value in os.environ.items() if name not in hidden} | env
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout[-3000:] + done.stderr[-3000:]
    return done


def lacking(library):
    return set(re.findall(r"(\S+) => not found", run("ldd", library).stdout))


def build(library, *needed, functions=()):
    """A library that, like libmxnet, searches only its own folder. Its functions all fail."""
    library.parent.mkdir(parents=True, exist_ok=True)
    linking = f"-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN,-soname,{library.name}"
    source = "".join(f"int {name}(void) {{ return 100; }}\n" for name in functions)
    command = ["cc", "-shared", "-fPIC", linking, "-o", library, *needed, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return library


def installed(site, name, *files):
    info = site / f"{name.replace('-', '_')}-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    paths = (*files, info / "METADATA", info / "RECORD")
    (info / "RECORD").write_text("".join(f"{path.relative_to(site)},,\n" for path in paths))


def test_links_with_small_stand_ins(tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    python, [site] = tmp_path / "bin/python", tmp_path.glob("lib/*/site-packages")
    # Named so that no machine has them.
    part = build(site / "nvidia/cudnn/lib/libcudnn_part.so.0")
    cudnn = build(site / "nvidia/cudnn/lib/libcudnn.so.0", part)
    nccl = build(site / "nvidia/nccl/lib/libnccl.so.0")
    library = build(site / "mxnet/libmxnet.so", cudnn, nccl, build(tmp_path / "libcuda.so.1"))
    (site / "mxnet/__init__.py").write_text(f"import ctypes; ctypes.CDLL({str(library)!r})")

    def say(code):
        path = os.pathsep.join([str(site), *sys.path])
        done = run(sys.executable, "-c", code, check=False, PYTHONPATH=path)
        return done.returncode, done.stdout + done.stderr

    installed(site, "mxnet-cu112", library, site / "mxnet/__init__.py")
    installed(site, "nvidia-cudnn-cu11", cudnn, part)
    installed(site, "nvidia-nccl-cu12", nccl)
    assert "run metricgen link-cuda." in say("import mxmetrics")[1]
    status, said = say(LINK)
    assert status == 1 and "still lacks libnccl.so.0; run pip install" in said

    installed(site, "nvidia-nccl-cu11", nccl)
    assert say(LINK)[0] == 0 and lacking(library) <= {"libcuda.so.1"}

    run(sys.executable, "-m", "pip", "--python", python, "uninstall", "--yes", "mxnet-cu112")
    assert not library.parent.exists() and cudnn.exists()


@pytest.mark.skipif(
    os.environ.get("TEST_GPU_INSTALL") != "1",
    reason="it downloads 2 GB and installs 4 GB; set TEST_GPU_INSTALL=1",
)
def test_the_documented_install(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path)
    run(tmp_path / "bin/pip", "install", "--no-compile", f"{ROOT}[gpu]")
    run(tmp_path / "bin/metricgen", "link-cuda")
    [library] = tmp_path.glob("lib/*/site-packages/mxnet/libmxnet.so")
    assert lacking(library) <= {"libcuda.so.1"}

    wanted = re.findall(r" U (cu[A-Z]\w*)", run("nm", "-D", library).stdout)
    driver = build(tmp_path / "driver/libcuda.so.1", functions=wanted)
    # NVRTC needs no driver, and opens its built-ins only when it compiles.
    code = """
import mxnet as mx, mxmetrics
mx.rtc.CudaModule('extern "C" __global__ void nothing() {}')
print(mxmetrics.score("accuracy", mx.nd.array([0, 1]), mx.nd.array([[2, 1], [2, 1]])))
"""
    done = run(tmp_path / "bin/python", "-c", code, LD_LIBRARY_PATH=str(driver.parent))
    assert done.stdout == "0.5\n"
