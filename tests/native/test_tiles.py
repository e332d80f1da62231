"""A program's memory follows its tiles, not its batch."""

import os
import subprocess
import sys

import pytest

SPEC = """\
version: 1
metrics:
  soft_share:
    doc: Its formula has 4,096 numbers for each one that it reads, and two slots share them.
    use: [real_values]
    axes: {bin: 4096}
    let: {soft: sqrt(pred + arange(bin))}
    state: {hits: sum(soft * label), total: sum(soft)}
    value: mean(hits / total)
"""

PROGRAM = """\
import numpy, mxmetrics
# Unlike getrusage, this does not start from the parent's peak.
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
metric = mxmetrics.load("soft.yaml").SoftShare()
before = peak()
metric.update(numpy.arange(8192) % 4 == 0, numpy.ones(8192))
print(metric.get()[1], peak() - before)
"""


def test_a_long_declared_axis_makes_the_tiles_short(tmp_path):
    (tmp_path / "soft.yaml").write_text(SPEC)
    settings = {**os.environ, "MXMETRICS_CACHE": str(tmp_path), "OMP_NUM_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=settings)
    value, kibibytes = map(float, printed.split())
    assert value == pytest.approx(0.25)
    assert kibibytes < 64 << 10  # The whole batch at once takes 256 MiB.
