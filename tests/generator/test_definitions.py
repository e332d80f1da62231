"""How definitions are found and taken in."""

import json

import pytest

from metricgen.frontend import SpecError, compile_specs, parts, paths
from support.interpreter import evaluate
from support.specs import VALUES, compile_text, mistakes, spec_text

BASE = {
    "doc": "Inherited.",
    "inputs": VALUES,
    "params": {"k": {"type": "int", "default": 2}},
    "state": {"s": "sum(k * pred)"},
    "require": [{"that": "k > 0", "else": "k must be positive"}],
    "value": "s",
    "direction": "minimize",
}


def text(definitions, **metrics):
    return json.dumps({"version": 1, "definitions": definitions, "metrics": metrics})


@pytest.fixture
def built_in(tmp_path, monkeypatch):
    folder = tmp_path / "catalogue"
    folder.mkdir()
    (folder / "a.yaml").write_text(f"version: 1\ndefinitions:\n  base: {json.dumps(BASE)}\n")
    (folder / "b.yaml").write_text("version: 1\ndefinitions:\n  outer: {use: [base]}\n")
    (folder / "c.yaml").write_text("version: 1\ndefinitions:\n  faulty: {range: 1}\n")
    monkeypatch.setattr(paths, "built_in", lambda: folder)


def test_a_definition_reached_twice_is_taken_in_once(tmp_path):
    definitions = {
        "base": BASE,
        "left": {"use": ["base"], "direction": "maximize"},
        "right": {"use": ["base"]},
    }
    (metric,) = compile_text(tmp_path, text(definitions, m={"use": ["left", "right"]})).metrics
    assert (metric.direction, metric.doc, len(metric.requirements)) == ("maximize", "Inherited.", 1)


def test_later_entries_replace_earlier_ones_by_name(tmp_path):
    own = {"use": ["base"], "inputs": {"pred": "probabilities[sample]"}, "let": {"k": 5}}
    (metric,) = compile_text(tmp_path, text({"base": BASE}, m=own)).metrics
    assert (metric.label.kind, metric.pred.kind) == ("real", "probabilities")
    assert [param.name for param in metric.params] == ["from_logits"]
    assert evaluate(metric, [0], [0.5]) == 2.5


def test_files_share_definitions_but_cannot_repeat_them(tmp_path):
    (tmp_path / "a.yaml").write_text(text({}, m={"use": ["base"]}))
    (tmp_path / "b.yaml").write_text(text({"base": BASE}))
    assert evaluate(compile_specs([tmp_path]).metrics[0], [0], [3]) == 6
    (tmp_path / "c.yaml").write_text(text({"base": BASE}))
    with pytest.raises(SpecError, match="`base` exists twice"):
        compile_specs([tmp_path])


def test_a_users_definition_does_not_change_a_built_in_one(tmp_path, built_in):
    mine = {"base": BASE | {"value": "10 * s"}}
    metrics = compile_text(tmp_path, text(mine, a={"use": ["base"]}, b={"use": ["outer"]})).metrics
    assert [evaluate(metric, [0], [3]) for metric in metrics] == [60, 6]


@pytest.mark.parametrize(("use", "read"), [([], []), (["base"], ["a.yaml"])])
def test_built_in_files_are_parsed_only_when_needed(tmp_path, built_in, monkeypatch, use, read):
    names, load = [], parts.load
    monkeypatch.setattr(parts, "load", lambda p, *a, **k: names.append(p.name) or load(p, *a, **k))
    compile_text(tmp_path, spec_text(use=use))
    assert names == ["spec.yaml", *read]


def test_a_metric_is_never_dropped_in_silence(tmp_path, built_in):
    (found,) = mistakes(tmp_path, spec_text(use=["faulty"]))
    assert "built-in definition" in found.message


def test_a_misspelt_built_in_name_gets_a_suggestion(tmp_path, built_in):
    (found,) = mistakes(tmp_path, spec_text(use=["outter"]))
    assert found.hint == "did you mean `outer`?"
