"""Compiles a CUDA program for the emulator. As a script, it takes a file and prints the library."""

import fcntl
import hashlib
import subprocess
import sys
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[2] / "build" / "emulator"

_EXPORT = """
template <class... Parameter>
constexpr int parameters_of(void (*)(Parameter...)) { return sizeof...(Parameter); }
extern "C" char __start_shared_memory[], __stop_shared_memory[];
extern "C" __attribute__((visibility("default"))) const struct {
  void (*run)(void**);
  char *shared_begin, *shared_end;
  int parameters;
} emulator_kernel = {[](void** addresses) { emulator_call(mxm_update, addresses); },
                     __start_shared_memory, __stop_shared_memory, parameters_of(mxm_update)};
"""


def build(key, arguments, source=None):
    library = BUILD / f"{hashlib.sha256(key).hexdigest()[:20]}.so"
    BUILD.mkdir(parents=True, exist_ok=True)
    with open(library.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            partial = library.with_suffix(".part")
            command = ["g++", "-shared", "-fPIC", "-o", partial, *arguments]
            done = subprocess.run(command, input=source, capture_output=True, encoding="utf-8")
            if done.returncode:
                raise RuntimeError(done.stderr)
            partial.rename(library)
    return library


@cache
def emulator_library():
    """The scheduler, with the functions of the driver and of NVRTC."""
    key = b"".join(path.read_bytes() for path in sorted([*HERE.glob("*.cc"), *HERE.glob("*.h")]))
    units = [HERE / name for name in ("scheduler.cc", "driver.cc", "nvrtc.cc")]
    # Fortified longjmp refuses to change stacks.
    return build(key, ["-std=c++17", "-O2", "-U_FORTIFY_SOURCE", *units, "-ldl"])


def mxnet_library(libmxnet):
    """MXNet with GPUs, for a process that has loaded any copy of `libmxnet`."""
    linked = ["-Wl,--no-as-needed,-Bsymbolic", emulator_library(), libmxnet, "-ldl"]
    return build(bytes(emulator_library()), ["-std=c++17", HERE / "rtc.cc", *linked])


def compile_program(source):
    emulator = emulator_library()
    options = ["-std=c++14", "-ffp-contract=off", "-fno-gnu-unique", "-Wl,-Bsymbolic", "-pipe"]
    arguments = [*options, "-include", HERE / "device.h", "-xc++", "-", "-xnone", emulator]
    return build(source.encode() + bytes(emulator), arguments, source + _EXPORT)


if __name__ == "__main__":
    print(compile_program(Path(sys.argv[1]).read_text(encoding="utf-8")))
