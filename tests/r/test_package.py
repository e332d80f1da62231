"""Runs the R package's own tests and R's checkers."""

import json
import re
import subprocess
from pathlib import Path

import mxnet as mx
import pytest

from metricgen import pipeline
from metricgen.frontend import SpecError
from metricgen.targets import r as target
from support import r

HERE = Path(__file__).parent


@pytest.fixture(params=["standin", "real"])
def mxnet(request):
    if request.param == "real" and not r.has_real_mxnet():
        pytest.skip("MXNet's own R package does not load; REAL_MXNET_R may name its library")
    return request.param


@pytest.fixture(scope="module")
def own_source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    specs = [HERE / "fixtures" / "own.yaml", HERE.parent / "python" / "fixtures" / "inputs.yaml"]
    catalogue = pipeline.load(specs, "own_metrics")
    for name, text in target.emit(catalogue).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "R"


@pytest.fixture(scope="module")
def own_library(own_source):
    return r.install(own_source, r.BUILD / "own", needs=[r.r_library()])


def run_testthat(folder, mxnet, libraries=()):
    """The number of tests that were skipped. Any failure or stray warning raises."""
    code = f"""
        results <- testthat::test_dir(
          {json.dumps(str(HERE / folder))}, reporter = "summary", stop_on_warning = TRUE
        )
        cat("\\nskipped:", sum(as.data.frame(results)$skipped), "of", length(results))"""
    output = r.rscript(code, mxnet, libraries)
    print(output)
    skipped, total = map(int, re.search(r"skipped: (\d+) of (\d+)", output).groups())
    assert skipped < total
    return skipped


def test_runtime(mxnet):
    skipped = run_testthat("testthat", mxnet)
    assert skipped == 0 or mxnet == "standin"


def test_a_users_package(mxnet, own_library):
    assert run_testthat("own", mxnet, [own_library]) == 0


def test_plain_arrays_need_no_mxnet():
    code = """
        state <- mx.metric.mae$update(c(1, 2), c(2, 5), mx.metric.mae$init())
        cat(mx.metric.mae$get(state)$value, "mxnet" %in% loadedNamespaces())"""
    assert r.rscript(code, mxnet=None) == "2 FALSE"


def test_the_code_in_the_docs_runs():
    blocks = re.findall(r"```r\n(.*?)```", (r.ROOT / "docs" / "r.md").read_text("utf-8"), re.S)
    assert r.rscript("".join(blocks) + "cat(result$name)", mxnet=None) == "accuracy top2"


def test_a_new_process_restores_a_metric_and_exits_with_updates_queued(mxnet, tmp_path):
    path = json.dumps(str(tmp_path / "metric.rds"))
    r.rscript(f'saveRDS(mx.metric.create(c("mae", "mse")), {path})', mxnet=None)
    code = f"""
        metric <- readRDS({path})
        state <- metric$update(c(1, 2), c(2, 5), metric$init())
        cat(metric$get(state)$value)
        x <- mx.nd.ones(c(1000, 1000))
        for (i in 1:8) metric$update(x, mx.nd.sort(x), state)"""
    assert r.rscript(code, mxnet) == "2 5"


def test_r_and_python_share_a_process():
    score = r.embedded_r()(
        """function(label, pred) {
          metric <- mx.metric.mae
          metric$get(metric$update(mx.nd.array(label), mx.nd.array(pred), metric$init()))$value
        }"""
    )
    assert score(1.0, 4.0)[0] == 3
    assert (mx.nd.ones(2) * 2).sum().asscalar() == 4


@pytest.mark.parametrize("package", ["mxmetrics", "own.metrics"])
def test_r_cmd_check(package, own_source, tmp_path):
    """The user's small package is compiled from its tarball; the core reuses its installation."""
    core = package == "mxmetrics"
    # An empty repository, as the check would otherwise fetch the index of a public one.
    (tmp_path / "src" / "contrib").mkdir(parents=True)
    (tmp_path / "src" / "contrib" / "PACKAGES").touch()
    profile = tmp_path / "profile.R"
    profile.write_text(f'options(repos = c(CRAN = "file://{tmp_path}"))\n')
    offline = {"R_PROFILE_USER": str(profile), "_R_CHECK_XREFS_REPOSITORIES_": f"file://{tmp_path}"}
    env = r.build_environment(r.r_library()) | offline

    def r_cmd(*arguments):
        command = ["R", "CMD", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    # test_load.py builds the vignette, for which R would compile the package again.
    source = r.ROOT / "generated" / "R" if core else own_source
    assert r_cmd("build", "--no-build-vignettes", source).returncode == 0
    (tarball,) = tmp_path.glob("*.tar.gz")
    reuse = [f"--install=check:{r.r_library() / package / 'install.log'}", "-l", r.r_library()]
    check = r_cmd("check", "--no-manual", "--ignore-vignettes", *(reuse if core else []), tarball)
    assert "unable to access index" not in check.stderr
    report = check.stdout
    assert re.search(r"Status: (OK|\d+ NOTEs?)\n", report), report
    assert "checking examples ... OK" in report, report
    assert "checking R code for possible problems ... OK" in report, report


def test_a_users_package_passes_lintr(own_source):
    files = [str(path) for path in sorted((own_source / "R").glob("*.R"))]
    assert files
    code = f"""
        options(lintr.linter_file = {json.dumps(str(r.ROOT / ".lintr"))})
        for (file in c({json.dumps(files)[1:-1].replace(", ", "," + chr(10))})) {{
          for (lint in lintr::lint(file)) print(lint)
        }}"""
    assert r.rscript(code, mxnet=None) == ""


@pytest.mark.parametrize(
    ("name", "param", "package", "message"),
    [
        ("create", "k", "mine", "R already has `mx.metric.create`"),
        ("logger", "k", "mine", "R already has `mx.metric.logger`"),
        ("mine", "repeat", "mine", "`repeat` cannot name an argument in R"),
        ("mine", "monitor", "mine", "an argument of mx.metric.create"),
        ("mine", "k", "stats", "an R package cannot be called `stats`"),
        ("mine", "k", "m", "an R package cannot be called `m`"),
    ],
)
def test_names_that_r_cannot_take_are_refused(name, param, package, message, tmp_path):
    metric = {
        "doc": "A total.",
        "inputs": {"pred": "real[sample]"},
        "params": {param: {"type": "int", "default": 1}},
        "state": {"total": f"sum(pred * {param})"},
        "value": "total",
    }
    spec = tmp_path / "spec.yaml"
    spec.write_text(json.dumps({"version": 1, "metrics": {name: metric}}))
    with pytest.raises(SpecError, match=re.escape(message)):
        pipeline.load([spec], package)
