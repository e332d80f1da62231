"""The cross-language suite's engines, with the batches on a GPU."""

from dataclasses import dataclass, replace

import pytest

import mxmetrics
from metricgen.verify.engines import PythonEngine, REngine
from metricgen.verify.judge import judge
from support import gpus, r
from support.cross import oracle


def _with(options, trials):
    return [replace(trial, arguments={**trial.arguments, **options}) for trial in trials]


@dataclass(frozen=True)
class PythonOnGpu(PythonEngine):
    gpu: gpus.Gpu = None

    def play(self, trials):
        return super().play(_with(self.gpu.options, trials))

    def _held(self, batch, array, device):
        return self.gpu.array(array)


def rscript_on_gpu(code):
    """Runs R code that finds the GPU's name in `gpu`."""
    # The stand-in opens the wheel's libmxnet, which is the one known to see a GPU.
    if gpus.IS_REAL:
        return r.rscript(f'gpu <- "gpu(0)"\n{code}')
    from support.cuda_emulator import compiler, libraries

    prelude = f"""
gpu <- "{libraries.MXNET_DEVICE}"
assignInNamespace("is_gpu", function(device) identical(device, c(1L, 7L)), "mxmetrics")
launches <- function() .C("emulator_count_launches", 0L)[[1]]
dyn.load(Sys.getenv("LD_PRELOAD"))
"""
    mxnet = "real" if r.has_real_mxnet() else "standin"
    r.r_environment(mxnet)  # Installs the packages before the emulator is preloaded.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_PRELOAD", str(compiler.emulator_library()))
        patch.setenv("EMULATOR_COMPILER", libraries.COMPILER)
        return r.rscript(prelude + code, mxnet)


@dataclass(frozen=True)
class ROnGpu(REngine):
    backend: str = "fused"
    evaluate: object = rscript_on_gpu

    def play(self, trials):
        return super().play(_with({"context": "gpu(0)" if gpus.IS_REAL else "cpu(7)"}, trials))


def _reference(trial, samples):
    """The metrics behind compat have no reference of their own, so the CPU's value stands in."""
    known = oracle(trial, samples)
    if known is None and mxmetrics.Accuracy.spec.library.catalogue:
        return PythonEngine("fused", use_mxnet=False).play([trial])[0].result
    return known


def failures(scenarios, engine):
    scenarios = list(scenarios)
    assert scenarios
    return "\n".join(map(str, judge(scenarios, [engine], _reference)))
