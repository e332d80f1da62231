"""`metricgen test`: it passes sound specs, and each of its checks can fail."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest

from metricgen.commands.test import command
from metricgen.frontend import compile_specs
from metricgen.verify.engines import PythonEngine
from metricgen.verify.judge import judge
from metricgen.verify.scenarios import all_scenarios
from metricgen.verify.settings import settings
from metricgen.verify.setup import prepared
from support.cross import ROOT, metrics

SPEC = """
version: 1
metrics:
  priced:
    doc: Mean price of a decision.
    use: [scored_classes]
    params:
      price: {type: array, axes: [class, predicted], min: 0}
      per: {type: choice, choices: [sample, "cent 'é'"], default: sample}
      negate: {type: bool, default: false}
    axes: {predicted: num_classes}
    require: [{that: num_classes == 3 or num_classes > 10, else: needs three classes}]
    state: {cells: "count(class=label, predicted=argmax(pred))"}
    value: sum(cells * price) / sum(cells) * (1 if per == "sample" else 100) * (1 - 2 * negate)
    range: [-.inf, .inf]
    example:
      params: {price: [[0, 1, 2], [3, 0, 4], [5, 6, 0]]}
      label: [1]
      pred: [[1, 2, 3]]
      value: 4
  batch_mean:
    doc: Mean over batches of the largest prediction.
    inputs: {pred: "real[sample] > 0"}
    state: {top: max(pred), total: per_batch(top), batches: per_batch(1)}
    value: total / batches
  mistaken:
    doc: Its example is wrong.
    use: [real_values]
    state: {total: sum(error)}
    value: total / seen
    example: {label: [1], pred: [3], value: -2}
"""


@pytest.fixture
def spec(tmp_path):
    path = tmp_path / "my.yaml"
    path.write_text(SPEC, encoding="utf-8")
    return path


def run(spec, *options, **environment):
    command = [sys.executable, "-m", "metricgen", "test", *options]
    cache = spec.parent.with_name(f"{spec.parent.name} cache")
    environment = {**os.environ, "MXMETRICS_CACHE": str(cache), **environment}
    return subprocess.run(command, cwd=spec.parent, env=environment, capture_output=True, text=True)


def test_a_users_spec_in_both_languages(spec, r_session):
    libraries = os.pathsep.join(r_session(".libPaths()"))
    done = run(spec, spec.name, R_LIBS=libraries)
    assert done.returncode == 1, done.stderr
    verdicts = [line.split()[:2] for line in done.stdout.splitlines()[1:4]]
    assert verdicts == [["ok", "priced"], ["ok", "batch_mean"], ["FAIL", "mistaken"]], done.stdout
    assert "worked example: value is 2.0, not -2.0 [Python fused, Python ndarray, R" in done.stdout
    assert (
        "2 of 3 metrics passed on Python fused, Python ndarray, R fused, R ndarray." in done.stdout
    )
    assert [path.name for path in spec.parent.iterdir()] == [spec.name]

    # Neither Python nor R finds a compiler now, and the new value counts.
    text = SPEC.replace("Its example is wrong.", "It is right.")
    spec.write_text(text.replace("value: total / seen", "value: -total / seen"), encoding="utf-8")
    done = run(spec, spec.name, R_LIBS=libraries, CXX="false", MAKE="false")
    assert "3 of 3 metrics passed on Python fused, Python ndarray, R fused" in done.stdout, done


def test_every_flag_is_documented():
    page = (ROOT / "docs" / "cli.md").read_text("utf-8")
    section = page.partition("## Testing a spec")[2].partition("\n## ")[0]
    documented = set(re.findall(r"(?m)^\| `(--[\w-]+)", section))
    assert documented == {flag for param in command.params for flag in param.opts} - {"specs"}


def test_it_says_what_it_did_not_run(spec):
    done = run(spec, "--metric", "mse", PATH=str(spec.parent))
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-2:] == [
        "1 of 1 metric passed on Python fused, Python ndarray.",
        "Not run: R, because Rscript is not on the PATH.",
    ]


def test_a_missing_compiler_is_named_and_an_unusable_cache_is_no_obstacle(spec):
    done = run(spec, spec.name, CXX="no-such-compiler", MXMETRICS_CACHE=str(spec))
    assert done.returncode == 1
    assert "no C++ compiler (no-such-compiler" in done.stderr
    assert "Traceback" not in done.stderr


def test_settings_cover_every_choice_and_meet_the_requirements(spec):
    priced = compile_specs([spec], "mine").metrics[0]
    found = settings(priced)
    assert {setting.classes for setting in found} == {3}
    assert {np.shape(setting.arguments["price"]) for setting in found} == {(3, 3)}
    assert {s.arguments.get("per", "sample") for s in found} == {"sample", "cent 'é'"}
    assert {s.arguments.get("negate", False) for s in found} == {False, True}


def test_valid_samples_are_found_for_any_inputs(monkeypatch, tmp_path):
    monkeypatch.setenv("MXMETRICS_CACHE", str(tmp_path))
    catalogue = compile_specs([ROOT / "tests" / "cross" / "awkward.yaml"], "awkward")
    checks = {metric.name: all_scenarios(metric) for metric in catalogue.metrics}
    names = {name: "\n".join(check.name for check in each) for name, each in checks.items()}
    assert "a bad box" in names["anchors"] and "missing entries" in names["edits"]
    assert "too many to keep (median=True)" in names["typical_error"]
    assert "too many to keep" in names["drift"] and "weights" not in names["drift"]
    with prepared(catalogue, with_r=False) as setup:
        for name, scenarios in checks.items():
            assert scenarios and not judge(scenarios, setup.engines), name


@dataclass(frozen=True)
class Broken:
    """The fused back end, with a fault in what it is given or in what it gives."""

    before: object = None
    after: object = None
    name = "broken"
    backend = "fused"

    def play(self, trials):
        outcomes = PythonEngine("fused").play(list(map(self.before or (lambda t: t), trials)))
        return list(map(self.after or (lambda outcome: outcome), outcomes))


def each_batch(change):
    return lambda trial: replace(trial, batches=tuple(map(change, trial.batches)))


FAULTS = {
    "integer weights": Broken(each_batch(lambda batch: replace(batch, weight=None))),
    "padding": Broken(each_batch(lambda batch: replace(batch, pad=0))),
    "ignored rows": Broken(lambda trial: replace(trial, arguments={})),
    "split": Broken(lambda trial: replace(trial, batches=trial.batches[-1:])),
    "contexts": Broken(lambda t: replace(t, batches=[b for b in t.batches if not any(b.devices)])),
    "merged": Broken(lambda t: replace(t, batches=t.batches[t.between == "merge" :])),
    "resumed": Broken(lambda t: replace(t, batches=t.batches[t.between == "file" :])),
    "all windows": Broken(lambda t: replace(t, between=t.between and "window")),
    "last window": Broken(lambda t: replace(t, between=None)),
    "not refused": Broken(after=lambda outcome: replace(outcome, errors=())),
    "no warning": Broken(after=lambda outcome: replace(outcome, warnings=())),
    "not NaN": Broken(after=lambda o: replace(o, result={"": np.nan_to_num(o.result[""])})),
    "NaN on valid": Broken(after=lambda o: replace(o, result={"": o.result[""] * np.nan})),
    "last bits": Broken(after=lambda o: replace(o, result={"": np.nextafter(o.result[""], 9)})),
}


@pytest.mark.parametrize("symptom", FAULTS)
def test_a_broken_back_end_is_caught(symptom):
    failures = judge(all_scenarios(metrics()["mse"]), [PythonEngine("fused"), FAULTS[symptom]])
    assert {failure.engine for failure in failures} == {"broken"}
    assert any(symptom in str(failure) for failure in failures)
