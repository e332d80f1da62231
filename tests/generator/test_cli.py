"""The command, as a user runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import metricgen
from metricgen import pipeline
from metricgen.cli import main
from metricgen.frontend import compile_specs, paths
from support.interpreter import evaluate
from support.specs import ROWS, spec_text

FORMAT1 = Path(__file__).parent / "format1"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, status=0):
    result = CliRunner().invoke(main, [str(word) for word in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def test_init_gives_a_spec_that_works():
    run("init")
    assert "1 metric, no mistakes" in run("check", "--package", "mine")
    (metric,) = compile_specs().metrics
    assert evaluate(metric, metric.example.label, metric.example.pred) == 0.75
    assert metric.example.values == (("", 0.75),)
    schema = Path("spec/metrics.yaml").read_text().splitlines()[0].partition("$schema=")[2]
    assert Path("spec", schema).read_text() == run("schema")


def test_init_overwrites_nothing():
    for name in ("my.yaml", "spec.schema.json"):
        Path(name).write_text("mine")
    assert "exists already" in run("init", "my.yaml", status=1)
    assert "Kept spec.schema.json" in run("init", "other.yaml")
    assert Path("my.yaml").read_text() == Path("spec.schema.json").read_text() == "mine"


def test_the_schema_describes_every_documented_key():
    metric = json.loads(run("schema"))["$defs"]["Metric"]
    page = (Path(__file__).parents[2] / "docs/spec.md").read_text(encoding="utf-8")
    table = page.partition("## Keys of a metric")[2].partition("\n## ")[0]
    keys = {line.split("`")[1] for line in table.splitlines() if line.startswith("| `")}
    assert set(metric["properties"]) == keys
    assert all(field["description"] for field in metric["properties"].values())
    assert metric["additionalProperties"] is False


def test_without_specs_the_built_in_catalogue_is_read():
    Path("spec").mkdir()
    assert paths.default() == paths.built_in()
    assert "\naccuracy " in run("list")


def test_generate_then_check():
    command = ("generate", "my.yaml", "--out", "out", "--package", "mine")
    Path("my.yaml").write_text(spec_text())
    assert "is missing" in run(*command, "--check", status=1)
    assert not Path("out").exists()
    run(*command)
    first = contents("out")
    assert "up to date" in run(*command, "--check")

    edited = Path("out/native/CMakeLists.txt")
    edited.write_text("edited")
    assert f"{edited} was edited by hand" in run(*command, "--check", status=1)
    assert f"Restored {edited}" in run(*command)

    Path("my.yaml").write_text(spec_text(value="2 * s"))
    assert "is out of date" in run(*command, "--check", status=1)
    Path("my.yaml").write_text(spec_text(value="2 * t"))
    assert "unknown name `t`" in run(*command, status=1)
    assert contents("out") == first


def test_a_file_name_that_is_not_utf8():
    name = os.fsdecode(b"caf\xe9.yaml")
    try:
        Path(name).write_text(spec_text())
    except OSError:
        pytest.skip("this file system allows only UTF-8 names")
    run("generate", name, "--package", "mine")
    assert any("caf\ufffd.yaml" in data.decode() for data in contents("generated").values())


def test_output_depends_on_neither_the_folder_nor_the_hash_seed(tmp_path):
    for seed, (folder, spec) in enumerate([(tmp_path, FORMAT1), (FORMAT1, ".")]):
        options = ["--out", tmp_path / str(seed), "--package", "mine"]
        settings = {
            "PYTHONHASHSEED": str(seed),
            "PYTHONPATH": str(Path(*metricgen.__path__).parent),
        }
        command = [sys.executable, "-m", "metricgen", "generate", spec, *options]
        subprocess.run(command, cwd=folder, env=os.environ | settings, check=True)
    assert contents("0") == contents("1") != {}


def test_a_targets_conflicts_come_with_the_other_mistakes(monkeypatch):
    target = SimpleNamespace(
        conflicts=lambda catalogue: [(m.span, f"{m.name} is reserved") for m in catalogue.metrics]
    )
    monkeypatch.setattr(pipeline, "targets", lambda: {"fake": target})
    Path("a.yaml").write_text(spec_text())
    Path("b.yaml").write_text(spec_text(value="t").replace('"m"', '"n"'))
    report = run("check", ".", status=1)
    assert "a.yaml:1:28: error: m is reserved" in report
    assert "unknown name `t`" in report


@pytest.mark.parametrize(
    "name", ["my-metrics", "2nd", "x", "mine_", "été", "json", "MXmetrics", "if"]
)
def test_a_package_name_must_suit_every_language(name):
    Path("my.yaml").write_text(spec_text())
    assert f"`{name}`" in run("generate", "my.yaml", "--package", name, status=1)
    assert not Path("generated").exists()


def test_list_hides_hidden_metrics():
    assert "summaries" not in run("list", FORMAT1)
    assert "summaries" in run("list", FORMAT1, "--all")


def test_explain():
    text = run("explain", "table", FORMAT1)
    assert "slot cells[class, called] = sum(1.0, class=label, called=%" in text
    assert all(f"== {name} ==" in text for name in pipeline.targets())
    assert "two.xy" in run("explain", "Summaries", FORMAT1, "--target", "ir")
    assert "did you mean `table`?" in run("explain", "tabel", FORMAT1, status=1)


def test_explain_says_what_runs_on_the_host():
    variant = {"doc": "Sorts.", "state": {"s": "keep(sort(pred)[0])"}, "value": "max(s)"}
    spec = spec_text(inputs=ROWS, variants={"lowest": variant})
    Path("my.yaml").write_text(spec)
    text = run("explain", "m", "my.yaml")
    plain, lowest = text.partition("==")[0].split("m with lowest=True")
    assert "one kernel" in plain
    assert not any(words in plain for words in ("on a CPU,", "lacks", "keeps"))
    assert "the general kernel on a GPU" in lowest
    assert "what NDArray lacks: order." in " ".join(lowest.split())
    assert "keeps s of every sample" in lowest
    assert "slot s = keep(%" in text.partition("== ir, lowest ==")[2]
    assert "in.keep(" in text.partition("== cuda, lowest ==")[2]


def test_a_bare_command_does_not_pass_for_one_on_the_users_spec():
    run("init", "my.yaml")
    assert "in the built-in catalogue" in run("check")
    run("generate", "my.yaml", "--package", "mine")
    assert "holds the package mine" in run("generate", "my.yaml", status=1)
    run("generate", "my.yaml", "--package", "mine", "--check")
