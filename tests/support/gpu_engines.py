"""The cross-language suite's engines, with the batches on a GPU."""

import json
from dataclasses import dataclass, replace

from metricgen.verify.engines import PythonEngine, REngine
from metricgen.verify.judge import judge
from support import gpus, r
from support.cross import oracle


@dataclass(frozen=True)
class PythonOnGpu(PythonEngine):
    gpu: gpus.Gpu = None

    def _held(self, batch, array, device):
        return self.gpu.array(array)


def rscript_on_gpu(code):
    """Runs R code that finds the GPU's context in `gpu`."""
    # The stand-in opens the wheel's libmxnet, which is the one known to see a GPU.
    if gpus.IS_REAL:
        return r.rscript(f"gpu <- mx.gpu(0)\n{code}")
    from support.cuda_emulator import compiler, libraries

    settings = ", ".join(f"{k} = {json.dumps(v)}" for k, v in libraries.environment().items())
    prelude = f"""
gpu <- mx.cpu({libraries.FIRST_MXNET_GPU})
Sys.setenv({settings})
dyn.load({json.dumps(str(compiler.mxnet_library(r.wheel_libmxnet())))})
invisible(.C("emulator_attach", getLoadedDLLs()$mxmetrics[["path"]]))
launches <- function() .C("emulator_count_launches", 0L)[[1]]
"""
    # MXNet's own package takes longer to load than these tests to run.
    return r.rscript(prelude + code, "real" if gpus.IS_FULL and r.has_real_mxnet() else "standin")


@dataclass(frozen=True)
class ROnGpu(REngine):
    backend: str = "fused"
    evaluate: object = rscript_on_gpu

    def play(self, trials):
        there = [replace(it, arguments={**it.arguments, "context": "gpu(0)"}) for it in trials]
        return super().play(there)


def _reference(trial, samples):
    """The metrics behind compat have no reference of their own, so the CPU's value stands in."""
    known = oracle(trial, samples)
    if known is None:
        return PythonEngine("fused", use_mxnet=False).play([trial])[0].result
    return known


def failures(scenarios, engine):
    scenarios = list(scenarios)
    assert scenarios
    return "\n".join(map(str, judge(scenarios, [engine], _reference)))
