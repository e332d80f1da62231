"""Counts what the CUDA kernels' hot loops issue for each element. It needs no GPU.

    python -m benchmarks.instructions [--arch 86] [metric ...]

NVRTC builds each kernel for float32 inputs, and `cuobjdump`, which must be on the PATH with
`nvdisasm`, lists the machine code. A hot loop is an innermost one with 16-byte loads. Both sides of
its branches count, but not the loops inside it, which redo single elements in float64. Neither does
the work for each row, or the selection of a row's first places. Conversions to and from float64 run
on its units, and so count as float64.
"""

from __future__ import annotations

import argparse
import ctypes
import importlib.util
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from metricgen.ir import Layout, Metric
from metricgen.pipeline import load
from metricgen.targets.cuda import describe, loops
from metricgen.targets.native.lowering import lower

METRICS = (
    "mse",
    "mae",
    "huber",
    "r2",
    "logloss",
    "logloss_with_logits",
    "binary_f1",
    "auroc",
    "accuracy",
    "mean_iou",
    "cross_entropy_with_logits",
    "soft_cross_entropy",
    "kl_divergence",
    "multilabel_f1",
    "cosine_similarity",
    "ndcg",
    "recall_at_k",
)

_OPTIONS = ("--std=c++14", "--device-as-default-execution-space", "--fmad=false")
_ENTRY = """
struct Numbers {{ double at[16]; }};
extern "C" __global__ void __launch_bounds__(mxm::kThreads)
mxm_update(mxm::Arguments arguments, double* state, Numbers numbers) {{
  mxm::update<mxm::Batch<{label}, 0, -1, {form}>, mxm::{kernel}::Kernel>(
      arguments, &state, numbers.at);
}}
"""
_FLOAT64 = re.compile(r"\bD(ADD|MUL|FMA|SETP|MNMX)\b|\b(F2F|I2F|F2I|FRND)\S*\.F64|MUFU\.\w+64H")


def source(metric: Metric) -> str:
    kernel = lower(metric)
    entry = _ENTRY.format(
        label=0 if metric.label else -1,
        form=int(metric.layout is not Layout.VALUES),
        kernel=describe.namespace(kernel),
    )
    return "\n".join([loops(), describe.render(kernel), entry])


def build(code: str, architecture: int) -> bytes:
    package = importlib.util.find_spec("nvidia.cuda_nvrtc")
    assert package and package.submodule_search_locations
    folder = Path(package.submodule_search_locations[0], "lib")
    ctypes.CDLL(str(next(folder.glob("libnvrtc-builtins.so*"))))
    nvrtc = ctypes.CDLL(str(next(folder.glob("libnvrtc.so*"))))
    program, size = ctypes.c_void_p(), ctypes.c_size_t()

    def fetch(what: str) -> bytes:
        nvrtc[f"nvrtcGet{what}Size"](program, ctypes.byref(size))
        nvrtc[f"nvrtcGet{what}"](program, found := ctypes.create_string_buffer(size.value))
        return found.raw

    options = [x.encode() for x in (*_OPTIONS, f"--gpu-architecture=sm_{architecture}")]
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), code.encode(), b"mxm.cu", 0, None, None)
    if nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options)):
        raise RuntimeError(fetch("ProgramLog").decode())
    return fetch("CUBIN")


def listing(cubin: bytes) -> str:
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        Path(file.name).write_bytes(cubin)
        return subprocess.check_output(
            ["cuobjdump", "-sass", "-res-usage", file.name], text=True, stderr=subprocess.STDOUT
        )


def hot_loops(text: str) -> Iterator[list[str]]:
    """The instructions of each."""
    code = {int(at, 16): line for at, line in re.findall(r"/\*([0-9a-f]{4,})\*/\s+(.*?);", text)}
    jumps = {at: re.search(r"\bBRA\b.*0x([0-9a-f]+)", line) for at, line in code.items()}
    ends = {int(jump[1], 16): at for at, jump in jumps.items() if jump and int(jump[1], 16) < at}
    loops = [{at for at in code if start <= at <= end} for start, end in ends.items()]
    for loop in loops:
        inner = set[int]().union(*(other for other in loops if other < loop))
        own = [code[at] for at in sorted(loop - inner)]
        if _wide_loads(own) and not _wide_loads([code[at] for at in inner]):
            yield own


def _wide_loads(lines: list[str]) -> int:
    return sum(bool(re.search(r"\bLDG\S*\.128", line)) for line in lines)


def row(metric: Metric, architecture: int) -> str:
    text = listing(build(f"#define MXM_CARD {architecture}\n{source(metric)}", architecture))
    loops, doubles, every = list(hot_loops(text)), 0.0, 0.0
    inputs = sum(given.axes == metric.pred.axes for given in metric.inputs)
    for loop in loops:
        # A sweep that has no use for the labels leaves them unread, but no other is uneven.
        elements = 4 * max(_wide_loads(loop) // inputs, 1)
        doubles += sum(bool(_FLOAT64.search(line)) for line in loop) / elements
        every += len(loop) / elements
    usage = dict(re.findall(r"\b(REG|STACK):(\d+)", text))
    cells = [len(loops), f"{doubles:.2f}", f"{every:.0f}", usage["REG"], usage["STACK"]]
    return f"| `{metric.name}` | {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("metrics", nargs="*", default=METRICS)
    parser.add_argument("--arch", type=int, default=86)
    arguments = parser.parse_args()
    metrics = {metric.name: metric for metric in load([Path("spec")]).metrics}
    print("| metric | sweeps | float64 | all | registers | stack bytes |\n|---" + "|--:" * 5 + "|")
    for name in arguments.metrics:
        print(row(metrics[name], arguments.arch), flush=True)


if __name__ == "__main__":
    main()
