"""A user's packages, installed beside mxmetrics, from a spec whose text could pass for code."""

import json
import shutil
import sys

import pytest
from markdown_it import MarkdownIt

from support import r
from support.user import python, run

# Quotes, escapes, formats, templates and comment marks of Python, R, Rd, C++, Markdown and Jinja.
TEXT = (
    '''"a" 'b' """ \'\'\' `c` 100% %s %n {0} }{ {{ 1 }} {% x %} \\n \\u00e9 \\Sexpr{1} \\code{ # '''
    "#' // /* */ ??/ )\" <b>x</b> &amp; *y* _z_ [l](u) | $HOME é 中 😀 \\"
)
CHOICES = ["plain", TEXT]
SPEC = {
    "version": 1,
    "metrics": {
        "scaled_error": {
            "doc": f"Summary {TEXT}\n\nDetails {TEXT}",
            "display_name": f"name {TEXT.replace('{0}', '').replace('{{ 1 }}', '')} {{mode}}",
            "inputs": {"label": "real[sample]", "pred": "real[sample]"},
            "params": {
                "mode": {"type": "choice", "choices": CHOICES, "default": TEXT, "doc": f"A {TEXT}"},
                "scale": {"type": "float", "default": 10},
            },
            "require": [{"that": "scale > 0", "else": f"message {TEXT}"}],
            "state": {"total": "sum(abs(pred - label))", "seen": "count()"},
            "value": "total / seen * (1 if mode == 'plain' else scale)",
            "example": {"params": {"mode": TEXT}, "label": [0, 1], "pred": [1, 4], "value": 20},
        }
    },
}
NAME = SPEC["metrics"]["scaled_error"]["display_name"].replace("{mode}", TEXT)
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own package")
    spec = "it's 100% {my} spéc.yaml"
    (folder / spec).write_text(json.dumps(SPEC, ensure_ascii=False), encoding="utf-8")
    generate = ["generate", spec, "--out", "out", "--package", "my_metrics"]
    run([sys.executable, "-m", "metricgen", *generate], folder)
    return folder


def squeezed(text):
    return " ".join(text.split())


def check(found):
    """What either language reported: the errors are 1 and 3, and the scale is 10."""
    assert found["names"] == [NAME, f"{NAME}#2", "plain", "mae"]
    assert found["values"] == [20, 20, 2, 2]
    assert found["backends"] == ["fused", "ndarray", "fused", "fused"]
    assert f"message {TEXT}" in found["refusal"]
    for start in ("Summary", "Details", "A"):
        assert f"{start} {TEXT}" in squeezed(found["help"])


def check_generates_again(folder, carried):
    check = ["generate", carried, "--out", "out", "--package", "my_metrics", "--check"]
    run([sys.executable, "-m", "metricgen", *check], folder)


def test_python_package(folder):
    run([sys.executable, "-m", "pip", "install", "./out"], folder)
    python(
        """
import json, sys
import mxmetrics, mxnet as mx, my_metrics

own = my_metrics.ScaledError
plain = mxmetrics.create("scaled_error", mode="plain", name="plain")
metric = mxmetrics.create([own(), own(backend="ndarray"), plain, "mae"])
metric.update(mx.nd.array([0, 1]), mx.nd.array([1, 4]))
metric.save("metric.state")
metric.load("metric.state")
assert mxmetrics.create([own(), "mae"])._push is not None, "they should share one native call"
assert ".site" in my_metrics.__file__ and "metricgen" not in sys.modules
try:
    own(scale=0)
except ValueError as error:
    refusal = str(error)
names, values = metric.get()
backends = [member.backend for member in metric.metrics]
found = dict(names=names, values=values, backends=backends, refusal=refusal, help=own.__doc__)
with open("python.json", "w") as file:
    json.dump(found, file)
""",
        folder,
    )
    check(json.loads((folder / "python.json").read_text()))
    check_generates_again(folder, folder / ".site/my_metrics/spec")


@needs_r
def test_r_package(folder, tmp_path):
    environment = r.r_environment(libraries=[tmp_path])
    log = run(["R", "CMD", "INSTALL", f"--library={tmp_path}", "out/R"], folder, environment)
    assert "warning" not in log.lower()
    code = """
library(my.metrics)
own <- mx.metric.scaled_error
plain <- mx.metric.create("scaled_error", mode = "plain", name = "plain")
metric <- mx.metric.create(list(own, own(backend = "ndarray"), plain, "mae"))
state <- metric$update(mx.nd.array(c(0, 1)), mx.nd.array(c(1, 4)), metric$init())
metric$save(state, "metric.state")
result <- metric$get(metric$load("metric.state"))
page <- tools::Rd_db("my.metrics")[[1]]
stopifnot(length(tools::checkRd(page, minlevel = 0)) == 0)
invisible(capture.output(example("mx.metric.scaled_error", "my.metrics", local = TRUE)))
cat(jsonlite::toJSON(auto_unbox = TRUE, list(
  names = unclass(result$name),
  values = unname(unclass(result$value)),
  backends = vapply(attr(metric, "members"), function(member) member$backend, ""),
  refusal = tryCatch(own(scale = 0), error = conditionMessage),
  help = paste(capture.output(tools::Rd2txt(page)), collapse = " ")
)))
"""
    check(json.loads(r.rscript(code, libraries=[tmp_path])))
    check_generates_again(folder, tmp_path / "my.metrics/spec")


def test_reference_page(folder):
    (page,) = (path for path in (folder / "out" / "docs").iterdir() if path.name != "README.md")
    tokens = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    lines = [token.children for token in tokens if token.type == "inline"]
    lines = lines[2:]  # after the title and the introduction, which links to the index
    assert {part.type for line in lines for part in line} == {"text", "code_inline"}
    shown = ["".join(part.content for part in line) for line in lines]
    for text in ("Summary", "Details", "A", "Refuses with: message"):
        assert f"{text} {TEXT}" in shown
