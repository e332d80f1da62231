"""What a release wrote to disk gives the values that it gave then, and goes on counting."""

import pickle

import numpy as np
import pytest

import mxmetrics
from released import record


def builtin(release):
    assert release.cases["builtin"].keys() == release.expected["builtin"].keys() != set()
    return release.cases["builtin"].items()


def in_one_window(values):
    """R has one window, which is Python's global one."""
    return {when: windows["global"] for when, windows in values.items()}


@pytest.mark.parametrize("backend", ["fused", "ndarray"])
def test_python_resumes_its_own_files(release, backend):
    found = {}
    for name, case in builtin(release):
        metric = mxmetrics.create(name, **case["arguments"], backend=backend)
        metric.load(release.stored / "python" / f"{name}.state")
        found[name] = record.resume(metric, release.cases["data"][case["data"]])
    assert record.differences(found, release.expected["builtin"]) == []


@pytest.mark.parametrize("method", ["load_state_dict", "merge"])
def test_python_resumes_plain_data(release, method):
    found, dicts = {}, pickle.loads((release.stored / "python" / "dicts.pickle").read_bytes())
    for name, case in builtin(release):
        metric = mxmetrics.create(name, **case["arguments"])
        getattr(metric, method)(dicts[name])
        assert dicts[name].keys() <= metric.state_dict().keys()
        found[name] = record.resume(metric, release.cases["data"][case["data"]])
    assert record.differences(found, release.expected["builtin"]) == []


def test_python_resumes_the_files_of_r(release):
    for name, case in builtin(release):
        metric = mxmetrics.create(name, **case["arguments"])
        metric.load(release.stored / "r" / f"{name}.state")
        found = in_one_window(record.resume(metric, release.cases["data"][case["data"]]))
        assert (
            record.differences(found, in_one_window(release.expected["builtin"][name]), name) == []
        )


def test_python_resumes_a_composite(release):
    metric = mxmetrics.create(["accuracy", "balanced_accuracy"])
    metric.load(release.stored / "composite.state")
    found = record.resume(metric, release.cases["data"]["classes"])
    assert record.differences(found, release.expected["composite"]) == []


def test_pickled_metrics(release):
    assert release.expected["pickles"]
    for name, old in release.expected["pickles"].items():
        paths = sorted((release.stored / "pickles").glob(f"{name}.*.pickle"))
        assert paths
        copies = [pickle.loads(path.read_bytes()) for path in paths]
        copies.append(pickle.loads(pickle.dumps(copies[0])))
        for metric in copies:
            found = record.observe(metric, release.cases["data"][old["data"]])
            assert record.differences(found, old["seen"], name) == []


def test_pickled_errors(release):
    errors = pickle.loads((release.stored / "errors.pickle").read_bytes())
    assert errors
    for name, error in errors.items():
        assert type(error) is getattr(mxmetrics, name) and str(error) == "why"


@pytest.fixture(scope="module")
def in_r(run_r):
    return run_r("""
dicts <- readRDS(stored("dicts.rds"))
from <- function(restore) {
  each(cases$builtin, function(case, name) {
    metric <- make_case(case)
    resume(metric, restore(metric, name), case$data)
  })
}
composite <- mx.metric.create(c("accuracy", "balanced_accuracy"))
state <- composite$load(stored("composite.state"))
# Each use reads the metric afresh, as its first call is the one that finds it to be an old one.
old <- function(name) readRDS(stored("objects.rds"))[[name]]$metric
new <- mx.metric.top_k_accuracy(top_k = 2, ignore_label = 0)
part <- function(metric, which, ...) feed(metric, metric$init(), "classes", which, ...)
beside <- mx.metric.create(list(renamed = old("single"), old("composite")))
in_loop <- local({
  train.data <- eval.data <- list(num.pad = function() 2)
  batch <- cases$data$classes[[1]]
  labels <- list(as_input(batch$label))
  i <- 1
  metric <- old("unpadded")
  train.metric <- metric$init()
  value_of(metric, metric$update(labels[[1]], as_input(batch$pred), train.metric))
})
report(list(
  mixed = list(
    new = value_of(new, part(new, 1:3)),
    old_state = value_of(new, feed(new, part(old("single"), 1), "classes", 2:3)),
    new_state = value_of(old("single"), feed(old("single"), part(new, 1), "classes", 2:3)),
    merged = value_of(new, new$merge(part(new, 1), part(old("single"), 2:3))),
    merged_by_old = value_of(new, old("single")$merge(part(new, 1), part(new, 2:3))),
    member = value_of(beside, part(beside, 1:3))$renamed
  ),
  other_state = tryCatch(old("single")$get(mx.metric.top_k_accuracy$init()), error = class),
  in_loop = in_loop$accuracy,
  python = from(function(metric, name) metric$load(stored("python", paste0(name, ".state")))),
  r = from(function(metric, name) metric$load(stored("r", paste0(name, ".state")))),
  dict = from(function(metric, name) metric$load_state_dict(dicts[[name]])),
  composite = lapply(resume(composite, state, "classes"), unname),
  objects = read_objects("objects.rds"),
  stock = stock_values()
))
""")


@pytest.mark.parametrize("source", ["python", "r", "dict"])
def test_r_resumes(release, in_r, source):
    expected = {name: in_one_window(old) for name, old in release.expected["builtin"].items()}
    assert record.differences(in_r[source], expected) == []


def test_r_resumes_a_composite(release, in_r):
    assert record.differences(in_r["composite"], in_one_window(release.expected["composite"])) == []


@pytest.mark.parametrize("kind", ["objects", "stock"])
def test_r_metrics_from_saverds_and_by_stock_name(release, in_r, kind):
    assert release.expected["r"][kind]
    assert record.differences(in_r[kind], release.expected["r"][kind]) == []


def test_r_stored_metrics_mix_with_new_ones(release, in_r):
    batches = release.cases["data"]["classes"]
    label, pred = (np.concatenate([batch[key] for batch in batches]) for key in ("label", "pred"))
    top_two = (pred.argmin(1) != label)[label != 0].mean()
    assert record.differences(in_r["mixed"], dict.fromkeys(in_r["mixed"], top_two)) == []
    assert "mxmetrics_state_error" in in_r["other_state"]
    assert in_r["in_loop"] == pytest.approx((pred.argmax(1) == label)[:10].mean())
