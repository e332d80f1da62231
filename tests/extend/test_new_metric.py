"""An entry added to a copy of the spec reaches mxmetrics in both languages, with no other edit.

To save minutes of compiling, the copy is of one spec file, and it starts from the object files of
the suite's R package, so that only what the spec decides is compiled again.
"""

import shutil
import sys

import pytest

from support import r
from support.user import ROOT, python, run, user_environment

ENTRY = """
  mean_cubed_error:
    doc: Mean of the cubed absolute error.
    inputs:
      label: real[sample]
      pred: real[sample]
    state:
      total: sum(abs(pred - label) ** 3)
      seen: count()
    value: total / seen
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_a_new_entry_works_in_both_languages(tmp_path):
    (tmp_path / "spec").mkdir()
    copied = (ROOT / "spec" / "sequences.yaml").read_text(encoding="utf-8")
    (tmp_path / "spec" / "sequences.yaml").write_text(copied + ENTRY, encoding="utf-8")
    run([sys.executable, "-m", "metricgen", "generate"], tmp_path)
    generated = tmp_path / "generated"

    r.r_library()
    sources = shutil.copytree(r.BUILD / "sources" / "mxmetrics", tmp_path / "sources" / "mxmetrics")
    library = r.install(generated / "R", tmp_path / "library")
    code = """
for (backend in c("fused", "ndarray")) {
  metric <- mx.metric.mean_cubed_error(backend = backend)
  state <- metric$update(mx.nd.array(c(0, 1)), mx.nd.array(c(1, 4)), metric$init())
  cat(backend, metric$get(state)$value, "")
}
"""
    assert r.rscript(code, libraries=[library]).split() == ["fused", "14", "ndarray", "14"]

    # Python's library has the same sources as R's, so it can have the same objects.
    units = sorted((generated / "native").glob("*.cc"))
    assert all(unit.read_bytes() == (sources / "src" / unit.name).read_bytes() for unit in units)
    objects = sorted((sources / "src").glob("mxm_*.o"))
    run(["c++", "-shared", "-fopenmp", *objects, "-o", "libmxmetrics.so"], tmp_path)
    shutil.move(tmp_path / "libmxmetrics.so", generated / "python" / "mxmetrics")
    code = """
import sys
# An editable install would answer for mxmetrics before any folder on the path.
sys.meta_path[:] = [each for each in sys.meta_path if "editable" not in each.__module__]
sys.path.insert(0, "generated/python")
import mxmetrics, mxnet as mx
for backend in ("fused", "ndarray"):
    metric = mxmetrics.MeanCubedError(backend=backend)
    metric.update(mx.nd.array([0, 1]), mx.nd.array([1, 4]))
    print(metric.backend, metric.get()[1])
"""
    environment = {**user_environment(tmp_path), "MXMETRICS_LIBRARY": ""}
    assert python(code, tmp_path, environment).split() == ["fused", "14.0", "ndarray", "14.0"]
