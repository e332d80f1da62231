"""The `stock` section of a spec is checked like the rest."""

import json

import pytest

from metricgen.frontend import compile_specs
from support.specs import compile_text, mistakes

METRIC = {
    "doc": "A metric.",
    "inputs": {"label": "real[sample]", "pred": "real[sample]"},
    "params": {"scale": {"type": "float", "default": 1, "min": 0}},
    "state": {"total": "sum(scale * pred)", "top": "max(pred)"},
    "value": "total + top",
}
SIGNATURE = {"scale": 2, "name": "m", "output_names": None, "label_names": None}


def spec(case=(), entry=(), **stock):
    cases = [{"metric": "m", "sum": "total", **dict(case)}]
    python = {"M": {"doc": "A class.", "signature": SIGNATURE, "cases": cases, **dict(entry)}}
    return json.dumps({"version": 1, "metrics": {"m": METRIC}, "stock": {"python": python} | stock})


def test_arguments_reach_the_metric_unless_they_are_set(tmp_path):
    for case, passed in (({}, ("scale",)), ({"set": {"scale": 3}}, ())):
        assert compile_text(tmp_path, spec(case)).stock.python[0].cases[0].passed == passed


def test_other_packages_get_no_stock_interface(tmp_path):
    (tmp_path / "s.yaml").write_text(spec())
    assert not compile_specs([tmp_path], "mine").stock.python


@pytest.mark.parametrize(
    ("text", "marked", "message"),
    [
        (spec({"metric": "n"}), '"n"', "not a metric"),
        (spec({"sum": "top"}), '"top"', "adds up one number"),
        (spec({"pooled": "value"}), '{"metric"', "either `sum` or `pooled`"),
        (spec({"set": {"scale": -1}}), "-1", "at least 0"),
        (spec({"set": {"axis": 1}}), '"axis"', "not an argument of `m`"),
        (spec({"when": {"scales": ["a"]}}), '"scales"', "not an argument of the class"),
        (spec({"when": {"scale": "a"}}), '"a"', "expected a list"),
        (spec({"inputs": "joined"}), '"joined"', "cannot be `joined`"),
        (spec({"index_classes": 9}), '"index_classes"', "needs `inputs: joined`"),
        (spec({"cuont": "total"}), '"cuont"', "unknown key"),
        (spec(entry={"extends": "M"}), '"M"', "not an earlier class"),
        (spec(entry={"required": ["lambda"]}), '"lambda"', "reserved"),
        (spec(entry={"attributes": ["size"]}), '"size"', "not an argument of `M`"),
        (spec(entry={"signature": {"name": "m", "label_names": None}}), '"signature"', "lacks"),
        (spec(r={"a": {"metric": "m", "set": {"scale": "big"}}}), '"big"', "takes a number"),
        (spec(r={"a": 1}), '"a"', "must be a mapping"),
        (spec(julia={}), '"julia"', "unknown key"),
    ],
    ids=lambda value: value[:24],
)
def test_mistakes(tmp_path, text, marked, message):
    (found,) = mistakes(tmp_path, text)
    assert message in found.message
    assert text[found.span.column - 1 :].startswith(marked)
