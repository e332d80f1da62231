"""`make test-gpu` and `make bench-gpu`, as far as they can run without a GPU."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import jiwer
import numpy as np
import pytest

from benchmarks import cells, gpu, gpu_libraries
from benchmarks.timing import Contender, Effort, microseconds, race
from benchmarks.workload_data import EXACT, WORKLOADS
from metricgen import snapshot
from references.sequences import Textbook
from support import gpu_engines, gpus
from support.cross import ROOT, batch, metrics, scenario
from support.cuda_emulator import libraries

ABSENT = ["click", "jinja2", "jiwer", "mxnet", "pydantic", "ruamel", "torch", "xdist"]


def make(target, arguments="", **environment):
    done = subprocess.run(
        ["make", "--old-file=library", target, f"PYTHON={sys.executable}", f"ARGS={arguments}"],
        cwd=ROOT,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


@pytest.fixture
def bare(tmp_path):
    """The environment of a machine that has little more than scikit-learn and pytest."""
    for name in ABSENT:
        (tmp_path / f"{name}.py").write_text(f"raise ImportError('there is no {name}')")
    settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "MXMETRICS_CACHE": str(tmp_path / "cache")}
    return {"PYTHONPATH": str(tmp_path), **settings}


@pytest.mark.parametrize("target", ["test-gpu", "bench-gpu"])
def test_fails_without_a_gpu_and_says_why(target, bare):
    status, said = make(target, CUDA_VISIBLE_DEVICES="", **bare)
    assert status and "here is no GPU" in said and "there is no mxnet" in said


def test_the_suite_runs_on_a_bare_machine(bare, tmp_path):
    sanitizer = tmp_path / "compute-sanitizer"
    sanitizer.write_text('#!/bin/sh\n[ "$2" = memcheck ] || { echo a planted race; exit 1; }\n')
    sanitizer.chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    chosen = "-k 'test_real_sizes and mase or sanitizer and check-0'"
    status, said = make("test-gpu", chosen, PATH=path, **libraries.environment() | bare)
    assert "1 failed, 2 passed" in said and "a planted race" in said and status, said
    assert "Run on numpy" in said and "The driver: the emulator" in said


def test_the_benchmark_runs_on_a_bare_machine(bare, tmp_path):
    chosen = f"--quick --metric accuracy --shape 16x128 --out {tmp_path}"
    status, said = make("bench-gpu", chosen, **libraries.environment() | bare)
    assert status == 0, said
    [row] = json.loads((tmp_path / "gpu.json").read_text())["cells"]
    assert set(row["us"]) == {"numpy", "r"} - {gpu_engines.why_not("R") and "r"}


def test_the_snapshot_has_what_scenarios_are_made_from():
    loaded = snapshot.loads((ROOT / "generated" / snapshot.FILE).read_text())

    def facts(metric):
        return (
            metric.title,
            metric.fingerprint,
            metric.options,
            metric.example,
            metric.masked_state == (),
        )

    assert [facts(x) for m in loaded for x in m.forms] == [
        facts(x) for m in metrics().values() for x in m.forms
    ]


@pytest.mark.parametrize("rate", ["wer", "cer"])
def test_the_stand_in_for_jiwer(rate):
    rng = np.random.default_rng(0)
    said, heard = (
        [" ".join(rng.choice([*"abc"], n)) for n in rng.integers(6, size=40)] for _ in "12"
    )
    for pair in [(said, heard), *zip(said, heard, strict=True)]:
        assert getattr(Textbook, rate)(*pair) == pytest.approx(getattr(jiwer, rate)(*pair))


@pytest.mark.parametrize("name", ["cupy", "R"])
def test_a_batch_that_is_scored_on_the_cpu_fails(name, monkeypatch):
    if reason := gpu_engines.why_not(name):
        pytest.skip(reason)
    monkeypatch.setattr(gpu_engines, "CONTEXT", "cpu")
    right = scenario("accuracy", batch([1], [[0, 1]]), 1)
    assert "with 0 launches" in gpu_engines.failures([right], [gpu_engines.OnGpu(name)])


def library_of(opened):
    return gpu_libraries.Library(opened.library, 1, opened.upload, lambda source, _: source)


def test_the_benchmark_checks_each_result(cupy):
    library = library_of(cupy)
    bench = gpu.Bench([library], Effort(1, 0))
    small = replace(WORKLOADS[0], shape=(8, 50))
    assert list(bench.cell(cells.Cell("mse", 16, 128))["us"]) == ["cupy"]
    assert list(bench.workload(small)["us"]) == ["cupy"]
    assert gpu.bandwidth(library, 1024, Effort(1, 0)) > 0
    bench.libraries = [library._replace(upload=lambda x: cupy.upload(x * x.ndim))]
    with pytest.raises(ValueError, match="cupy gave"):
        bench.workload(small)


@pytest.mark.torch
@pytest.mark.parametrize("workload", [*WORKLOADS, EXACT], ids=lambda it: it.title)
def test_a_workload_beside_torchmetrics(workload):
    pytest.importorskip("torchmetrics")
    small = replace(
        workload, shape=tuple(3000 if n > 9999 else 16 if n > 21 else n for n in workload.shape)
    )
    with gpus.open_gpu("torch") as opened:
        bench = gpu.Bench([library_of(opened)], Effort(1, 0), torch_device="cpu")
        assert list(bench.workload(small)["us"]) == ["torch", "torchmetrics"], bench.not_run


def test_compiling_is_not_timed():
    """It would leave each timing a single update, which then bears all the cost of `get`."""
    compiling = [0.2]

    def run(count):
        return (compiling.pop() if compiling else 0) + 1e-4 + count * 1e-5, 0

    times = microseconds(race({"ours": Contender(run)}, gpu.effort(quick=True)))
    assert times["ours"] == pytest.approx(10, rel=0.05)


def test_the_benchmarks_summary():
    rows = [
        {"metric": "accuracy", "shape": cells.WIDEST, "bytes": 7e8, "us": {"torch": 1000}},
        {"metric": "mse", "shape": [16, 128], "us": {"torch": 10, "torchmetrics": 20}},
        {"metric": "mae", "shape": [16, 128], "us": {"torch": 10, "torchmetrics": 80}},
    ]
    workloads = [
        {"in_mean": lead > 1, "us": {"torch": 10, "torchmetrics": 10 * lead}} for lead in (1, 4, 9)
    ]
    assert list(gpu.summary(rows, workloads, 1e12)) == [
        "against torchmetrics (all): 4.0x; least 2.0x",
        "against torchmetrics (accuracy, top_k_accuracy, cross_entropy, mse): 2.0x; least 2.0x",
        "2 workloads against torchmetrics: 6.0x; least 4.0x; 5x is met",
        "a copy on the device moves 1000 GB/s",
        "accuracy at 1024x80000 on torch reads at 70% of that; 80% is missed",
    ]
    workloads.append({"in_mean": True, "us": {"torch": 10}})
    assert "5x is not judged" in next(gpu.summary([], workloads, None))
