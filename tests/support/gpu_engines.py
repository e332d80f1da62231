"""The cross-language suite's engines, with the batches on a GPU."""

import atexit
import json
import os
import shutil
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from metricgen.verify import engines
from metricgen.verify.judge import difference, judge
from metricgen.verify.model import Outcome
from metricgen.verify.session import RSession, SetupError
from support import gpus, r
from support.cross import oracle

#: R's plain arrays go through the driver, and its NDArrays through mx.rtc.
R_LIBRARIES = {"R": "numpy", "R-mxnet": "mxnet"}
NAMES = (*gpus.LIBRARIES, *R_LIBRARIES)
CONTEXT = "gpu(0)"

# Gives each outcome its launches, as a last piece of advice.
_COUNT_IN_R = """
source({driver}, local = (.metricgen_driver <- new.env()))
.metricgen_driver$play <- local({{
  play <- .metricgen_driver$play
  function(trial) {{
    before <- launches()
    outcome <- play(trial)
    outcome$advice <- c(outcome$advice, as.character(launches() - before))
    outcome
  }}
}})
"""


def why_not(name):
    if name in R_LIBRARIES and not shutil.which("Rscript"):
        return "R is not installed"
    reason = gpus.why_not(R_LIBRARIES.get(name, name))
    return reason and f"R has no GPU where {reason}" if name in R_LIBRARIES else reason


def _emulated():
    from support.cuda_emulator import libraries

    return libraries.environment()


def _r_with_mxnet():
    """Which package to attach, and code that defines `gpu` and `launches`."""
    # The stand-in opens the wheel's libmxnet, which is the one known to see a GPU.
    if gpus.IS_REAL:
        return "standin", "gpu <- mx.gpu(0)\nlaunches <- function() -Inf\n"
    from support.cuda_emulator import compiler, libraries

    settings = ", ".join(f"{k} = {json.dumps(v)}" for k, v in _emulated().items())
    prelude = f"""
gpu <- mx.cpu({libraries.FIRST_MXNET_GPU})
Sys.setenv({settings})
dyn.load({json.dumps(str(compiler.mxnet_library(r.wheel_libmxnet())))})
invisible(.C("emulator_attach", getLoadedDLLs()$mxmetrics[["path"]]))
launches <- function() .C("emulator_count_launches", 0L)[[1]]
"""
    # MXNet's own package takes longer to load than these tests to run.
    return "real" if gpus.IS_FULL and r.has_real_mxnet() else "standin", prelude


def _r_alone():
    settings = dict(os.environ if gpus.IS_REAL else _emulated())
    if not gpus.IS_REAL:
        settings["MXMETRICS_CUDA_DRIVER"] = gpus.counting(settings["MXMETRICS_CUDA_DRIVER"])
    prelude = 'dyn.load(Sys.getenv("MXMETRICS_CUDA_DRIVER"))\n'
    return settings, prelude + 'launches <- function() .C("count_launches", 0L)[[1]]\n'


def rscript_on_gpu(code):
    """Runs R code that finds the GPU's context in `gpu`."""
    mxnet, prelude = _r_with_mxnet()
    return r.rscript(prelude + code, mxnet)


#: One R of each name for all tests, as each would take seconds to start and to open the GPU.
_sessions = {}


def _start(name):
    mxnet, prelude = _r_with_mxnet() if name == "R-mxnet" else (None, None)
    environment = r.r_environment(mxnet)
    if not mxnet:
        settings, prelude = _r_alone()
        environment |= {k: v for k, v in settings.items() if k != "R_LIBS"}
    folder = tempfile.mkdtemp()
    session = RSession(Path(folder), environment)
    atexit.register(shutil.rmtree, folder)
    atexit.register(session.close)
    counting = _COUNT_IN_R.format(driver=engines.r_strings(engines.DRIVER))
    session.evaluate(r.attach(mxnet) + prelude + counting)
    return session


def _evaluate(name, code):
    if name not in _sessions:
        _sessions[name] = _start(name)
    try:
        _sessions[name].evaluate(code)
    except SetupError:
        del _sessions[name]  # An error ends it.
        raise


@dataclass(frozen=True)
class _Python(engines.PythonEngine):
    gpu: gpus.Gpu = None

    def _held(self, batch, array, device):
        return array if batch.holder == "host" else self.gpu.array(array)


def _as_doubles(trial):
    """As R's plain arrays hold it."""

    def widened(_, array):
        return array if array is None or array.dtype.kind == "U" else array.astype(np.float64)

    batches = (replace(x.map(widened), weight=widened("", x.weight)) for x in trial.batches)
    return replace(trial, batches=tuple(batches))


def _off_the_gpu(trial, outcome, launches):
    """Why the outcome is not a GPU's, if it is not."""
    if said := [warning for warning in outcome.warnings if "CUDA kernel" in warning]:
        return said[0]
    scored = sum(len(x) > x.pad and x.pred.size > 0 for x in trial.batches) - len(outcome.errors)
    if launches is not None and launches < scored:
        return f"{scored} batches were scored with {launches} launches"
    return None


@dataclass(frozen=True)
class OnGpu:
    """Plays with `context="gpu(0)"`, and fails a trial of which any batch is scored elsewhere."""

    name: str
    # Not "fused", which the judge holds to the same bits. Atomic sums have no fixed order.
    backend = "cuda"

    def play(self, trials):
        trials = [replace(it, arguments={**it.arguments, "context": CONTEXT}) for it in trials]
        played = self._in_r(trials) if self.name in R_LIBRARIES else self._in_python(trials)
        outcomes = []
        for trial, (outcome, launches) in zip(trials, list(played), strict=True):
            problem = _off_the_gpu(trial, outcome, launches) or self._unlike_python(trial, outcome)
            outcomes.append(Outcome(None, (problem, *outcome.errors)) if problem else outcome)
        return outcomes

    def _in_python(self, trials):
        with gpus.open_gpu(self.name) as gpu:
            for trial in trials:
                before = gpu.launches()
                [outcome] = _Python("fused", gpu=gpu).play([trial])
                yield outcome, None if before is None else gpu.launches() - before

    def _in_r(self, trials):
        engine = engines.REngine("fused", partial(_evaluate, self.name), use_mxnet=self.name != "R")
        for outcome in engine.play(trials):
            *advice, count = outcome.advice
            yield replace(outcome, advice=tuple(advice)), int(count) if count.isdigit() else None

    def _unlike_python(self, trial, outcome):
        if self.name != "R" or outcome.result is None:
            return None
        [theirs] = OnGpu("numpy").play([_as_doubles(trial)])
        unlike = difference(outcome.result, theirs.result or {}, tolerance=1e-9)
        return unlike and f"differs from Python: {unlike} {' '.join(theirs.errors)}"


def _reference(trial, samples):
    """The metrics behind compat have no reference of their own, so the CPU's value stands in."""
    known = oracle(trial, samples)
    if known is None:
        return engines.PythonEngine("fused", use_mxnet=False).play([trial])[0].result
    return known


def failures(scenarios, players):
    scenarios = list(scenarios)
    assert scenarios
    return "\n".join(map(str, judge(scenarios, players, _reference)))
