"""The copies of its specs that a generated package carries."""

import shutil

import pytest

from metricgen import output, pipeline
from metricgen.frontend import SpecError, paths

SPEC = """\
version: 1
metrics:
  {name}:
    doc: Écart 😀
    use: [{use}]
"""
# Hides a built-in definition from the user's metrics, but not from `match_rate`, which uses it.
SHADOW = """\
version: 1
definitions:
  scored_classes:
    inputs: {label: "real[sample]", pred: "real[sample]"}
    state: {total: sum(pred - label)}
    value: total
"""


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("carried")
    specs = {
        "a/my.yaml": SPEC.format(name="first", use="match_rate").encode("utf-16"),
        "b/my.yaml": SPEC.format(name="second", use="scored_classes").encode("utf-32-be"),
        "b/Z 誤差\n100%.txt": SPEC.format(name="third", use="match_rate").encode("utf-8-sig"),
        "b/.shared": SHADOW.replace("\n", "\r\n").encode(),
    }
    for name, data in specs.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    files = pipeline.render(pipeline.load([folder / name for name in specs], "mine"))
    output.apply(output.plan(folder / "out", files))
    return folder / "out", files


@pytest.mark.parametrize("carried", ["python/mine/spec", "R/inst/spec"])
def test_they_give_the_same_package(generated, carried):
    out, files = generated
    assert pipeline.render(pipeline.load([out / carried], "mine")) == files


def test_they_keep_the_built_in_definitions_as_they_were(generated, tmp_path, monkeypatch):
    out, files = generated
    later = shutil.copytree(paths.built_in(), tmp_path / "later")
    for path in later.iterdir():
        path.write_text(path.read_text("utf-8").replace("hits / seen", "1 - hits / seen"), "utf-8")
    monkeypatch.setattr(paths, "built_in", lambda: later)
    carried = shutil.copytree(out / "R/inst/spec", tmp_path / "spec")
    assert pipeline.render(pipeline.load([carried], "mine")) == files

    (pinned,) = carried.glob("built-in-*")
    pinned.unlink()
    followed = pipeline.render(pipeline.load([carried], "mine"))
    assert "1 - hits / seen" in followed["python/mine/metrics/my.py"]


def test_a_mistake_in_a_copy_is_reported_at_its_line(generated, tmp_path):
    carried = shutil.copytree(generated[0] / "R/inst/spec", tmp_path / "spec")
    copy = carried / "my.yaml"
    copy.write_text(copy.read_text("utf-8").replace("match_rate", "mach_rate"), "utf-8")
    with pytest.raises(SpecError, match=r"spec/my\.yaml:6:11: error: unknown definition"):
        pipeline.load([carried], "mine")
