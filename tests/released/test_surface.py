"""The names, arguments, flags and kinds of error of each release are all still there."""

import importlib

import mxnet as mx
import numpy as np
import pytest

import mxmetrics
from metricgen import frontend, pipeline
from mxmetrics import MAE, Accuracy, BadBatchError, StateError, compat, create
from released import record

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def entries(release, kind):
    prefix = f"{kind} "
    found = {k.removeprefix(prefix): v for k, v in release.surface.items() if k.startswith(prefix)}
    assert found
    return found


def broken_calls(old, new):
    """Why a call that fitted the signature `old` might fail, or mean something else, with `new`."""
    if old is None:
        return []
    if new is None:
        return ["cannot be called"]
    now = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    kinds = {kind for _, kind, _ in new}
    faults, by_place = [], True
    for place, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR_"):
            by_place = False  # in R, the arguments after the dots go by name
            if kind not in kinds:
                faults.append(f"takes no {name}")
        elif name not in now:
            if default is not None or kind != "KEYWORD_ONLY" or "VAR_KEYWORD" not in kinds:
                faults.append(f"lost {name}")
        elif default not in (None, now[name][2]):
            faults.append(f"changed the default of {name} from {default} to {now[name][2]}")
        elif by_place and kind in POSITIONAL and now[name][:2] != (place, kind):
            faults.append(f"moved {name}")
    added = now.keys() - {name for name, _, _ in old}
    required = (name for name in added if now[name][2] is None and now[name][1][:4] != "VAR_")
    return faults + [f"requires {name}" for name in required]


def broken_members(owner, old, new):
    missing = [f"{owner} lost {name}" for name in old if name not in new]
    faults = ((name, broken_calls(old[name], new[name])) for name in old if name in new)
    return missing + [f"{owner} {name} {fault}" for name, found in faults for fault in found]


@pytest.mark.parametrize(
    ("later", "fits"),
    [
        (lambda a, b=1, new=0, *, other=0, c=2: 0, True),
        (lambda a=0, b=1, c=2, **more: 0, True),
        (lambda a, new=0, b=1, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, b=3, *, c=2: 0, False),
        (lambda a, b, *, c=2: 0, False),
        (lambda a, b=1: 0, False),
        (lambda a, b=1, *, c=2, new: 0, False),
    ],
)
def test_signatures_may_only_grow(later, fits):
    old = record.signature(lambda a, b=1, *, c=2: 0)
    assert (not broken_calls(old, record.signature(later))) == fits


def test_python_names_and_signatures(release):
    exports = entries(release, "export")
    old = exports | entries(release, "function")
    new = {path: record.signature(record.locate(path)) for path in old}
    assert broken_members("", old, new) == []
    for path in exports:
        module, _, name = path.rpartition(".")
        assert name in importlib.import_module(module).__all__, path


def test_methods_and_attributes(release):
    for path, old in entries(release, "members").items():
        metric = record.locate(path)(**old["arguments"])
        assert isinstance(metric, mx.metric.EvalMetric)
        assert broken_members(path, old["members"], record.members(metric)) == []
    assert isinstance(mxmetrics.Composite(), mx.metric.CompositeEvalMetric)


def test_create_knows_every_name_and_config(release):
    for class_name, old in entries(release, "metric").items():
        cls = getattr(mxmetrics.metrics, class_name)
        assert issubclass(cls, mxmetrics.Metric) and cls in mxmetrics.metrics.CLASSES
        assert [cls.direction, list(cls.range)] == [old["direction"], old["range"]], class_name
        name = old["names"][0]
        for given in (*old["names"], name.upper(), f"mxmetrics.{name}", class_name, old["config"]):
            metric = create(given)
            assert type(metric) is cls, given
            assert record.differences(record.plain(metric.get_config()), old["config"], name) == []
        assert metric.name == old["config"]["name"]


def test_new_names_give_way_to_a_users(release):
    """A user's metric that had one of them must still be the one that `create` finds."""
    old = entries(release, "metric")
    taken = {name.lower() for cls, facts in old.items() for name in (cls, *facts["names"])}
    for cls in mxmetrics.metrics.CLASSES:
        names = {name.lower() for name in (cls.__name__, cls.spec.name, *cls.spec.aliases)}
        assert getattr(cls.spec, "gives_way", False) or names <= taken, cls.spec.name


def test_r_exports_fields_and_names(release, run_r):
    found = run_r("""
classed <- mx.metric.create(I("f1"), average = I("macro"), name = I("a"), ignore_label = array(0))
report(list(surface = surface(), names = reported_names(), a = classed$get(classed$init())$name))
""")
    assert found["a"] == "a"
    for form, new in found["surface"].items():
        assert broken_members(form, entries(release, f"r {form}"), new) == []
    assert found["names"] == release.expected["r"]["names"]


def test_verbs_and_flags(release):
    for verb, old in entries(release, "verb").items():
        assert set(old) <= set(record.flags(verb)), verb


def test_commands_and_their_exit_status(release, tmp_path):
    spec, bad = release.package / "own.yaml", tmp_path / "bad.yaml"
    bad.write_text(spec.read_text().replace("pred - label", "pred - lable"))
    assert record.metricgen("check", spec, "--package", "mine")[0] == 0
    assert record.metricgen("check", bad)[0] == 1
    assert record.metricgen("check", "--no-such-flag")[0] == 2
    assert "batch_mean" in record.metricgen("list", spec, "--all")[1]
    with pytest.raises(frontend.SpecError):
        pipeline.load([bad], package="mine")


def test_the_pipeline_renders_a_users_spec(release):
    files = pipeline.render(pipeline.load([release.package / "own.yaml"], package="mine"))
    assert {"pyproject.toml", "python/mine/__init__.py", "R/DESCRIPTION"} <= files.keys()


def test_the_catalogues_spec_files_are_still_valid(release):
    assert record.metricgen("check", release.package / "spec")[0] == 0


def updated(metric, *batch, **options):
    metric.update(*batch, **options)
    return metric


BAD_CALLS = {
    "unknown name": (ValueError, lambda: create("no_such_metric")),
    "not a metric": (TypeError, lambda: create(3)),
    "config without a name": (ValueError, lambda: create({"name": "a"})),
    "unknown argument": (TypeError, lambda: Accuracy(no_such=1)),
    "argument that no member takes": (TypeError, lambda: create(["mae", "mse"], top_k=2)),
    "argument for a made metric": (TypeError, lambda: create(MAE(), name="a")),
    "parameter too low": (ValueError, lambda: mxmetrics.TopKAccuracy(top_k=0)),
    "parameter of another type": (TypeError, lambda: mxmetrics.TopKAccuracy(top_k="2")),
    "unknown choice": (ValueError, lambda: mxmetrics.F1(average="no_such")),
    "unmet requirement": (ValueError, lambda: mxmetrics.F1(average="binary", num_classes=3)),
    "unknown back end": (ValueError, lambda: MAE(backend="no_such")),
    "unknown context": (ValueError, lambda: MAE(context="no_such")),
    "unknown sync": (ValueError, lambda: MAE(sync="no_such")),
    "names that are not text": (TypeError, lambda: MAE(output_names=[1])),
    "negative threads": (ValueError, lambda: mxmetrics.set_num_threads(-1)),
    "shapes": (ValueError, lambda: updated(MAE(), mx.nd.ones(2), mx.nd.ones(3))),
    "complex input": (TypeError, lambda: updated(MAE(), np.ones(2), np.ones(2, complex))),
    "too much padding": (ValueError, lambda: updated(MAE(), [1], [1], pad=2)),
    "label beyond the classes": (BadBatchError, lambda: updated(Accuracy(), [5], [[1, 0]]).get()),
    "no plot": (TypeError, lambda: MAE().plot()),
    "another metric's state": (StateError, lambda: MAE().merge(mxmetrics.MSE())),
    "other arguments": (StateError, lambda: MAE().merge(MAE(ignore_label=0))),
    "not a state": (StateError, lambda: MAE().load_state_dict({})),
    "not a state file": (StateError, lambda: MAE().load(__file__)),
    "no state file": (FileNotFoundError, lambda: MAE().load("no/such.state")),
    "no folder to save in": (FileNotFoundError, lambda: MAE().save("no/such.state")),
    "no spec file": (FileNotFoundError, lambda: mxmetrics.load("no/such.yaml")),
    "state of a stock member": (StateError, lambda: create([mx.metric.MAE()]).state_dict()),
    "a member twice": (ValueError, lambda: mxmetrics.Composite([MAE()] * 2)),
    "stock shapes": (ValueError, lambda: updated(compat.MAE(), [mx.nd.ones(2)] * 2, [])),
}


@pytest.mark.parametrize("name", BAD_CALLS)
def test_a_bad_call_raises_the_same_class(name):
    error, call = BAD_CALLS[name]
    with pytest.raises(error):
        call()


def test_the_classes_of_errors_and_warnings():
    assert issubclass(BadBatchError, ValueError) and issubclass(StateError, ValueError)
    assert issubclass(mxmetrics.NaNWarning, RuntimeWarning)
    with pytest.warns(mxmetrics.NaNWarning):
        updated(MAE(), [1], [np.nan]).get()


def test_the_classes_of_r_conditions(run_r):
    found = run_r("""
accuracy <- mx.metric.accuracy()
mae <- mx.metric.mae()
classes <- function(code) tryCatch({ code; "none" }, condition = class)
writeLines("text", "bad.state")
report(list(
  mxmetrics_bad_batch = list(
    classes(accuracy$get(accuracy$update(c(5, 0), diag(2), accuracy$init())))
  ),
  mxmetrics_state_error = list(
    classes(mae$get(accuracy$init())),
    classes(mae$load_state_dict(accuracy$state_dict(accuracy$init()))),
    classes(mae$load("bad.state"))
  ),
  mxmetrics_nan = list(classes(mae$get(mae$update(1, NaN, mae$init())))),
  error = list(
    classes(mx.metric.create("no_such_metric")),
    classes(mx.metric.top_k_accuracy(top_k = 0)),
    classes(mae$update(1:2, 1:3, mae$init()))
  )
))
""")
    for name, raised in found.items():
        assert all(name in classes for classes in raised), (name, raised)
        assert all(("error" in classes) == (name != "mxmetrics_nan") for classes in raised)
