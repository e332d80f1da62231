"""Runs the code of README.md and docs/*.md, each page in an empty folder.

In order: a block below `<!-- file: NAME -->` is saved; a whole spec is checked; the `$ ` lines of
`console` blocks run; the `python` blocks run in one process, then the `r` blocks in another.
`sh` blocks and those below `<!-- not run: why -->` are left out. A block inside an HTML comment
runs too, which gives a page set-up that its readers do not see.
"""

import re
import shutil
from typing import NamedTuple

import numpy as np
import pytest

from metricgen import pipeline
from support import r
from support.user import ROOT, python, run, user_environment

TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = [*ROOT.glob("README.md"), *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?:<!-- (?P<mark>file|not run): (?P<note>[^\n]+) -->\n+)?"
    r"(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^(?P=indent)```$",
    re.MULTILINE | re.DOTALL,
)


class Page(NamedTuple):
    files: dict
    specs: list
    commands: list
    python: str
    r: str


def read(text):
    files, code = {}, {"yaml": [], "console": [], "python": [], "r": []}
    for block in BLOCK.finditer(text):
        body = re.sub(f"(?m)^{block['indent']}", "", block["code"])
        if block["mark"] == "file":
            files[block["note"]] = body
        if block["mark"] != "not run":
            code.get(block["language"].lower(), []).append(body)
    specs = [spec for spec in code["yaml"] if spec.startswith("version:")]
    commands = re.findall(r"(?m)^\$ (.*)", "".join(code["console"]))
    return Page(files, specs, commands, "\n".join(code["python"]), "\n".join(code["r"]))


def follow(page, folder, more_python=""):
    """Does all but the R part, and returns what the Python part printed."""
    for name, content in page.files.items():
        (folder / name).write_text(content, encoding="utf-8")
    for number, spec in enumerate(page.specs):
        path = folder / f".{number}.yaml"
        path.write_text(spec, encoding="utf-8")
        pipeline.load([path])
    environment = user_environment(folder)
    for command in page.commands:
        if not command.startswith("R "):
            run(["bash", "-c", command], folder, environment)
    return python(page.python + more_python, folder, environment) if page.python else ""


def follow_in_r(page, folder, more=""):
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed; the rest of the page ran")
    library = folder / ".r-library"
    library.mkdir()
    environment = r.r_environment("real" if r.has_real_mxnet() else "standin", [library])
    for command in page.commands:
        if command.startswith("R "):
            run(["bash", "-c", command], folder, environment)
    if "mx.model." in page.r and not r.has_real_mxnet():
        pytest.skip("training needs MXNet's R package; the rest of the page ran")
    (folder / "page.R").write_text(page.r + more, encoding="utf-8")
    return run(["Rscript", "page.R"], folder, environment)


def test_blocks_are_sorted_by_language_and_mark():
    page = read(
        "<!-- file: a.txt -->\n```text\nsaved\n```\n"
        "```python\nfirst\n```\n"
        "<!-- not run: needs a GPU -->\n```python\nskipped\n```\n"
        "- in a list:\n  ```python\n  second\n  ```\n"
        "```console\n$ command\noutput\n```\n```sh\nmake\n```\n"
    )
    assert page == Page({"a.txt": "saved\n"}, [], ["command"], "first\n\nsecond\n", "")


def test_a_failing_block_fails_its_page(tmp_path):
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        follow(read("```python\n1 / 0\n```\n"), tmp_path)


@pytest.mark.parametrize(
    "path",
    [path for path in PAGES if path != TUTORIAL and any(read(path.read_text("utf-8")))],
    ids=lambda path: path.name,
)
def test_page_runs(path, tmp_path):
    page = read(path.read_text("utf-8"))
    follow(page, tmp_path)
    if page.r:
        follow_in_r(page, tmp_path)


def expected(label, pred):
    """Accuracy, focal loss and cost as the tutorial defines them."""
    label, decision = label.astype(int), pred.argmax(axis=1)
    p = pred[np.arange(len(label)), label].astype(float)
    cost = np.where(decision == label, 0, np.where(label == 2, 5, 1))
    return [np.mean(decision == label), np.mean(-((1 - p) ** 2) * np.log(p)), cost.mean()]


def test_tutorial_trains_in_both_languages(tmp_path):
    page = read(TUTORIAL.read_text("utf-8"))
    ending = """
assert {member.backend for member in (*metric.metrics, installed)} == {"fused"}
values = [value for _, value in module.score(batches, metric)]
pred = module.predict(batches).asnumpy()
np.savez("run", label=y, pred=pred, values=values, alone=installed.get()[1])
"""
    follow(page, tmp_path, ending)
    saved = np.load(tmp_path / "run.npz")
    assert saved["values"] == pytest.approx(expected(saved["label"], saved["pred"]), rel=1e-6)
    assert saved["values"][0] > 0.8
    assert saved["alone"] == pytest.approx(saved["values"][1], rel=1e-12)

    ending = """
pred <- predict(model, mx.io.arrayiter(x, y, batch.size = 64))
write.table(cbind(y, t(pred)), "run.txt", row.names = FALSE, col.names = FALSE)
"""
    log = follow_in_r(page, tmp_path, ending)
    logged = re.search(r"\[5\] Validation-accuracy/focal_loss/error_cost=(\S+)", log)[1]
    table = np.loadtxt(tmp_path / "run.txt")
    values = [float(value) for value in logged.split("/")]
    assert values == pytest.approx(expected(table[:, 0], table[:, 1:]), rel=1e-6)
    assert values[0] > 0.8
