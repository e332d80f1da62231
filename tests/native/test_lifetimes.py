"""No crash, hang or lost batch, however a process treats a metric."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCENARIOS = Path(__file__).with_name("scenarios.py")


@pytest.mark.parametrize(
    ("scenarios", "environment"),
    [
        ("freed_with_updates_queued reset_with_updates_queued interrupted overwritten_labels", {}),
        ("forked data_loader_workers", {}),
        ("upstream_failure in_bulk exit_with_updates_queued", {}),
        ("several_threads", {"MXNET_CPU_WORKER_NTHREADS": "3"}),
        ("naive_engine", {"MXNET_ENGINE_TYPE": "NaiveEngine"}),
        ("several_threads", {"MXNET_ENGINE_TYPE": "ThreadedEngine"}),
    ],
    ids=lambda value: "-".join(value.values()) if isinstance(value, dict) else value,
)
def test_survives(scenarios, environment):
    done = subprocess.run(
        [sys.executable, SCENARIOS, *scenarios.split()],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stdout) == (0, "survived\n"), done.stderr
