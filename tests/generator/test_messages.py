"""Each spec in mistakes/ gives the report beside it. UPDATE_GOLDEN=1 rewrites the reports."""

import os
from pathlib import Path

import pytest

from metricgen.frontend import SpecError, compile_specs

FOLDER = Path(__file__).parent / "mistakes"


def refusal(name):
    with pytest.raises(SpecError) as caught:
        compile_specs([name])
    return caught.value


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("*.yaml")))
def test_report(name, monkeypatch):
    monkeypatch.chdir(FOLDER)
    report, golden = f"{refusal(name)}\n", Path(name).with_suffix(".txt")
    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_text(report, encoding="utf-8")
    assert report == golden.read_text(encoding="utf-8")


def test_columns_hold_in_every_style_of_scalar():
    path = FOLDER / "positions.yaml"
    lines = path.read_text(encoding="utf-8").splitlines()
    spans = [found.span for found in refusal(path).diagnostics]
    marked = [lines[span.line - 1][span.column - 1 :][: span.length] for span in spans]
    styles = ["plain", "single", "double", "folded", "literal", "anchored", "flow"]
    assert marked == [f"in_{style}" for style in styles]
