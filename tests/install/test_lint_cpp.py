"""scripts/lint_cpp.py, on a small checkout with planted faults."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.skipif(not shutil.which("R"), reason="the lint needs R's headers")

FAULTY = "inline double half(int count) { return 1.0 * (count / 2); }\n"
SOUND = {
    "scripts/unlinted.txt": "# Older.\nruntime/core/kernel/old.h\n",
    "runtime/core/kernel/old.h": FAULTY.replace(" ", "  "),
    "generated/native/made.h": FAULTY.replace(" ", "  "),
    "runtime/core/state/one.h": '#include "old.h"\n',
    "runtime/core/state/one.cc": '#include "one.h"\n\ndouble one() { return half(2); }\n',
    "runtime/cuda/1_first.cuh": "__device__ inline unsigned lane() { return threadIdx.x; }\n",
    "runtime/cuda/2_second.cuh": "__device__ inline bool leads() { return lane() == 0; }\n",
}


def lint(folder, files):
    for name in (".clang-format", ".clang-tidy", "tests/support/cuda_emulator/device.h"):
        files = {name: (ROOT / name).read_text(), **files}
    files["scripts/unlinted.txt"] += "tests/support/cuda_emulator/device.h\n"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    command = [sys.executable, ROOT / "scripts/lint_cpp.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_older_and_generated_files_are_left_out(tmp_path):
    assert lint(tmp_path, SOUND) == (0, "4 C, C++ and CUDA files are clean.\n")


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("runtime/core/new.h", FAULTY, "bugprone-integer-division"),
        ("runtime/core/state/one.h", FAULTY, "bugprone-integer-division"),
        ("runtime/cuda/3_third.cuh", FAULTY, "bugprone-integer-division"),
        ("elsewhere/new.c", "int  x;\n", "clang-format-violations"),
        ("scripts/unlinted.txt", "runtime/core/kernel/old.h\nlost.cc\n", "lost.cc is gone"),
    ],
)
def test_a_planted_fault_fails(tmp_path, name, text, complaint):
    status, said = lint(tmp_path, SOUND | {name: text})
    assert status == 1
    assert any(name in line and complaint in line for line in said.splitlines()), said
