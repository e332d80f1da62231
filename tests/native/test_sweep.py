"""Every kernel gives the same on any instruction set and thread count, and the sanitizers agree."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mxmetrics._calls import about
from support.cross import metrics

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def run(script, *arguments, **environment):
    command = [sys.executable, HERE / script, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-6000:]


def sweep(folder, threads, **environment):
    run("sweep.py", folder / "results", threads, **environment)
    return pickle.loads((folder / "results").read_bytes())


def differences(first, second, tolerance):
    def same(a, b):
        if isinstance(a, str) or isinstance(b, str):
            return isinstance(a, str) and isinstance(b, str) and a == b
        return np.allclose(a, b, rtol=tolerance, atol=tolerance, equal_nan=True)

    assert first.keys() == second.keys()
    return {key: (first[key], second[key]) for key in first if not same(first[key], second[key])}


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("usual"), threads=1)[1]


@pytest.fixture(scope="module")
def sanitized():
    build = ROOT / "build" / "sanitized"
    flags = ["-DCMAKE_BUILD_TYPE=Sanitized", f"-DMXMETRICS_CORE={ROOT}/runtime/core"]
    flags.append(f"-DCMAKE_PROJECT_INCLUDE={HERE}/sanitized.cmake")
    flags += [f"-DNATIVE={ROOT}/build/native", f"-DWIDEST={about()['instruction_set']}"]
    subprocess.run(["cmake", "-S", ROOT / "generated" / "native", "-B", build, *flags], check=True)
    subprocess.run(["cmake", "--build", build, "--parallel", "2"], check=True)
    runtimes = (
        subprocess.check_output(["c++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    )
    return {
        "MXMETRICS_LIBRARY": str(build / "libmxmetrics.so"),
        "LD_PRELOAD": " ".join(runtimes),
        # Python frees little at exit. The benchmark's long run is the check for leaks.
        "ASAN_OPTIONS": "detect_leaks=0",
    }


def test_the_sweep_scores_and_refuses(usual):
    plain = [value for key, value in usual.items() if key[2] == "plain" and key[1][1] == 2]
    assert plain
    assert not [value for value in plain if isinstance(value, str)]
    bad_labels = [value for key, value in usual.items() if key[2] in ("label nan", "label inf")]
    assert bad_labels
    assert all(isinstance(value, str) for value in bad_labels)


def test_threads_change_no_bit(usual, tmp_path):
    assert not differences(usual, sweep(tmp_path, threads=3)[1], tolerance=0)


def test_sanitizers_find_nothing_in_the_kernels(usual, sanitized, tmp_path):
    assert not differences(usual, sweep(tmp_path, threads=2, **sanitized)[1], tolerance=0)


@pytest.mark.parametrize("isa", ["portable", "avx2"])
def test_narrower_builds_agree_under_the_sanitizers(isa, usual, sanitized, tmp_path):
    if isa == "avx2" and (widest := about()["instruction_set"]) != "avx512":
        pytest.skip(f"this processor's widest instruction set is {widest}")
    name, results = sweep(tmp_path, threads=2, MXMETRICS_ISA=isa, **sanitized)
    assert name == isa
    forms = {form.title: form for metric in metrics().values() for form in metric.forms}
    for key, (ours, theirs) in differences(usual, results, tolerance=1e-9).items():
        # Exponentials in float32 round apart, and so may a softmax's ties between samples.
        form = forms[key[0]]
        is_tied = form.keeps_samples and "from_logits" in form.flags and key[2] == "tied"
        assert form.rough_sum or is_tied, key
        assert theirs == pytest.approx(ours, rel=1e-5 if is_tied else 5e-7), key


def test_sanitizers_find_nothing_on_the_engine(sanitized):
    scenarios = "freed_with_updates_queued reset_with_updates_queued overwritten_labels"
    run("scenarios.py", *scenarios.split(), "several_threads", "upstream_failure", **sanitized)
