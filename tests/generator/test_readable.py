"""Generated formulas carry the spec's names and fit their lines."""

import re

import pytest

from metricgen import shipped
from metricgen.frontend import compile_specs, paths
from metricgen.targets.cuda import describe
from metricgen.targets.native import cxx, loops
from metricgen.targets.native.lowering import lower
from metricgen.targets.ndarray import Plan
from metricgen.targets.python.printer import Printer
from metricgen.targets.r.operators import Formula
from support.specs import CLASSES, VALUES, compile_metric


def cuda(metric):
    """It contains the struct that the CPU runs. A program has only loops for the CPU."""
    return describe.render(lower(metric)) if metric.has_fast_loops else loops.render(metric)


def python(metric):
    return "\n".join(Printer(Plan(metric)).statements)


def r(metric):
    return Formula(metric).text("formula")


def variables(text):
    return re.findall(r"(?m)^ *(?:(?:const auto )?v_)?(\w+) (?:=|<-)\s(?!function|batch\$)", text)


@pytest.fixture(scope="module")
def catalogue():
    return compile_specs([paths.built_in()]).forms


@pytest.mark.parametrize("printer", [cuda, python, r])
def test_no_variable_of_the_catalogue_is_a_number(catalogue, printer):
    names = {name for metric in catalogue for name in variables(printer(metric))}
    assert {"error", "row_max"} <= names
    assert [name for name in names if re.fullmatch(r"t\d+|.*_\d+", name)] == []


@pytest.mark.parametrize(
    "pattern", ["native/mxm_cuda.cc", "python/mxmetrics/metrics/*.py", "R/R/mx.metric.*.R"]
)
def test_the_catalogue_fits_its_lines(pattern):
    files = (shipped("spec").parent / "generated").glob(pattern)
    lines = [line for path in files for line in path.read_text(encoding="utf-8").splitlines()]
    assert lines
    assert [line for line in lines if len(line) > 100] == []


@pytest.mark.parametrize("printer", [cuda, python, r])
@pytest.mark.parametrize(
    ("inputs", "let", "term", "expected"),
    [
        (VALUES, {"gap": "pred - label"}, "abs(gap) * log(abs(gap))", {"gap", "abs_gap"}),
        (VALUES, {"gap": "pred - label"}, "(pred - label) * gap", {"gap"}),
        (VALUES, {"twice(x)": "2 * x"}, "twice(pred) / twice(pred)", {"twice"}),
        (
            VALUES,
            {"abs_pred": "pred + 7"},
            "abs(pred) / abs(pred) + abs_pred",
            {"abs_pred", "s_abs"},
        ),
        (VALUES, {}, "(pred - 0.3) * (pred - 0.3)", {"s_difference"}),
        (VALUES, {}, "sigmoid(pred)", {"decay"}),
        (CLASSES, {}, "logsumexp(pred)", {"row_max", "sum_exp"}),
    ],
)
def test_variables_are_named_for_what_they_hold(tmp_path, printer, inputs, let, term, expected):
    metric = compile_metric(tmp_path, inputs=inputs, let=let, state={"s": f"sum({term})"})
    assert set(variables(printer(metric))) - {"s"} == expected


def test_wrapping_changes_white_space_alone(tmp_path, monkeypatch):
    name = "a_parameter_with_a_long_name"
    term = f"maximum(pred * {name}, -(label + {name}) / {name})"
    for _ in range(4):
        term = f"where(({term}) > {name} and not label < {name}, {name} - pred * {name}, 3)"
    metric = compile_metric(tmp_path, params={name: {"type": "float"}}, state={"s": f"sum({term})"})
    wrapped = cuda(metric)
    monkeypatch.setattr(cxx, "WIDTH", 10_000)
    flat = cuda(metric)
    assert max(map(len, wrapped.splitlines())) <= 100 < max(map(len, flat.splitlines()))
    assert re.sub(r"//.*|\s", "", wrapped) == re.sub(r"//.*|\s", "", flat)


@pytest.mark.parametrize("ending", ["\\", "??/"])
def test_a_wrapped_comment_never_swallows_the_next_line(ending):
    lines = cxx.comment_lines(f"word{ending} " * 60)
    assert len(lines) > 1
    assert all(line.startswith("//") and line.endswith(".") and len(line) <= 100 for line in lines)
