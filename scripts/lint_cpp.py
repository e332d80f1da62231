"""Runs clang-format and clang-tidy on the C, C++ and CUDA files of the checkout that it is run in.

Those in generated/ and those that scripts/unlinted.txt lists are left out.
"""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

UNLINTED = Path("scripts/unlinted.txt")
CUDA_SUFFIXES = (".cu", ".cuh")
SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", *CUDA_SUFFIXES)


def output(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@cache
def sources() -> list[Path]:
    names = output("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    paths = {Path(name) for name in names.split("\0") if not name.startswith("generated/")}
    return sorted(path for path in paths if path.suffix in SUFFIXES and path.is_file())


@cache
def includes() -> list[str]:
    core = sorted({path.parent for path in sources() if path.is_relative_to("runtime/core")})
    r_flags = shlex.split(output("R", "CMD", "config", "--cppflags"))
    return [*(f"-I{folder}" for folder in core), "-Igenerated/native", *r_flags]


def compiler_flags(path: Path) -> list[str]:
    if path.suffix == ".c":
        return ["-xc", *includes()]
    flags = ["-xc++-header" if path.suffix in (".h", ".hpp", ".cuh") else "-xc++", "-std=c++17"]
    if path.suffix in CUDA_SUFFIXES:
        # Read as the emulator reads it: as C++, after the parts that the generator puts before it.
        earlier = (
            part for part in sources() if part.is_relative_to("runtime/cuda") and part < path
        )
        flags += [
            f"--include={part}" for part in ("tests/support/cuda_emulator/device.h", *earlier)
        ]
        # The emulator launches with a built-in of GCC's, in a template that is not used here.
        flags.append("-D__integer_pack(count)=sizeof(Parameter)")
    return flags + includes()


def tidy_commands(checked: list[Path]) -> list[list[str]]:
    """A header that its source includes first is checked with it, which halves the parsing."""
    own = {
        path: header
        for path in checked
        if (header := path.with_suffix(".h")) in checked
        and path.suffix == ".cc"
        and re.findall(r"#include (.*)", path.read_text("utf-8"))[:1] == [f'"{header.name}"']
    }
    options = {path: [f"--header-filter=/{re.escape(own[path].name)}$"] for path in own}
    return [
        ["clang-tidy", "--quiet", *options.get(path, ()), str(path), "--", *compiler_flags(path)]
        for path in checked
        if path not in own.values()
    ]


def complaints(command: list[str]) -> str:
    tool = Path(sys.executable).with_name(command[0])
    done = subprocess.run([tool, *command[1:]], capture_output=True, text=True)
    return f"{done.stdout}{done.stderr}{command[0]} failed.\n" if done.returncode else ""


def main() -> int:
    lines = UNLINTED.read_text(encoding="utf-8").splitlines()
    older = {Path(line) for line in lines if line and not line.startswith("#")}
    found = [f"{UNLINTED}: {path} is gone\n" for path in sorted(older.difference(sources()))]
    checked = [path for path in sources() if path not in older]
    commands = [["clang-format", "--dry-run", "--Werror", *map(str, checked)]] if checked else []
    commands += tidy_commands(checked)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found += filter(None, pool.map(complaints, commands))
    print("".join(found) or f"{len(checked)} C, C++ and CUDA files are clean.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
