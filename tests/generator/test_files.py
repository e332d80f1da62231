"""Spec files as people save them, and the limits on what they hold."""

import codecs
import json

import pytest

from metricgen import pipeline
from metricgen.frontend import SpecError, compile_specs, limits
from support.specs import CLASSES, compile_metric, compile_text, mistakes, spec_text

CLEAN = """\
version: 1
metrics:
  gap:
    doc: |
      Écart, 誤差 and 😀.

      A second paragraph.
    inputs:
      label: real[sample]
      pred: real[sample]
    params:
      eps: {type: float, default: 0.000000000001}
      trim: {type: choice, choices: ["no", "on"], default: "no"}
    state:
      total: sum(pred - label + eps)
    value: total
"""
INPUTS = "      label: real[sample]\n      pred: real[sample]\n"

SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-16 unmarked": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "exponent": CLEAN.replace("0.000000000001", "1e-12"),
    "bare no": CLEAN.replace('"', ""),
    "anchor": CLEAN.replace(INPUTS, "      label: &r real[sample]\n      pred: *r\n"),
    "merge key": CLEAN.replace(
        INPUTS,
        "      <<: [{label: 'real[sample]', pred: x}, {label: x}]\n      pred: real[sample]\n",
    ),
    "document marks": f"%YAML 1.2\n---\n{CLEAN}...\n---\n",
    "no last line end": CLEAN.rstrip(),
}


def code_from(folder):
    files = pipeline.render(compile_specs([folder], "mine"))
    return {path: text for path, text in files.items() if "/spec/" not in path}


@pytest.fixture(scope="module")
def clean_output(tmp_path_factory):
    compile_text(folder := tmp_path_factory.mktemp("clean"), CLEAN)
    return code_from(folder)


@pytest.mark.parametrize("form", SAVED)
def test_output_does_not_depend_on_how_a_file_was_saved(tmp_path, clean_output, form):
    (metric,) = compile_text(tmp_path, SAVED[form]).metrics
    assert metric.doc == "Écart, 誤差 and 😀.\n\nA second paragraph."
    assert [param.default for param in metric.params] == [1e-12, "no"]
    assert code_from(tmp_path) == clean_output


def test_json_escapes_of_one_character_are_joined(tmp_path):
    assert compile_metric(tmp_path, doc="😀").doc == "😀"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (CLEAN.replace("    value", "\tvalue"), 16, "tab"),
        (CLEAN.replace("value: ", "value:\t"), 16, "tab"),
        (CLEAN + "    value: 2 * total\n", 17, "duplicate key `value`"),
        (CLEAN.encode("cp1252", "replace"), 5, "save the file as UTF-8"),
        (CLEAN.replace("version: ", "version:\xa0"), 2, "line 1 has U+00A0"),
        (CLEAN.replace("paragraph", "\x1b[2J"), 7, "U+001B"),
        (CLEAN.replace("value: total", 'value: "total'), 16, "never closed"),
        (CLEAN.replace("value: total", "value: *total"), 16, "anchor"),
        (CLEAN.replace("value: total", "value: &v [*v]"), 16, "anchor"),
        (CLEAN.replace("value: total", "value: !!python/name:os.getcwd total"), 16, "tags"),
        (CLEAN.replace("version: 1", "version: 2"), 1, "needs a newer one"),
        (CLEAN.replace("version: 1", ""), 2, "`version` is missing"),
        (f"{CLEAN}---\n{CLEAN}", 18, "one YAML document"),
        (f"```yaml\n{CLEAN}```\n", 1, "code fence"),
        (spec_text(doc="a\0b"), 1, "U+0000"),
        (spec_text(doc="a\ud800"), 1, "U+D800"),
        ("# nothing\n", 1, "empty"),
        ("- a list\n", 1, "a spec is a mapping"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_an_unreadable_file_is_told_why(tmp_path, text, line, cause):
    (found,) = mistakes(tmp_path, text)
    assert cause in f"{found.message} {found.hint}"
    assert found.span.line == line
    assert "\x1b" not in str(found)


def test_a_folder_gives_its_specs_once_and_in_order_of_name(tmp_path):
    for name in ("b.yml", "a.yaml", "c.YAML"):
        (tmp_path / name).write_text(CLEAN.replace("gap", name[0]), encoding="utf-8")
    for name in ("._a.yaml", "notes.txt"):
        (tmp_path / name).write_text("[")
    metrics = compile_specs([tmp_path / "c.YAML", tmp_path]).metrics
    assert [metric.name for metric in metrics] == ["a", "b", "c"]


def test_mistakes_of_all_files_come_in_one_run(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.yaml").write_text("[")
    (tmp_path / "b.yaml").write_text(spec_text(value="t"))
    with pytest.raises(SpecError) as refusal:
        compile_specs([tmp_path, tmp_path / "absent.yaml", tmp_path / "empty"], "my-package")
    for cause in (
        "not valid YAML",
        "name `t`",
        "absent.yaml",
        "holds no",
        "my-package",
        "5 errors",
    ):
        assert cause in str(refusal.value)


def doubling(first, step, count):
    return "\n".join([f"a0: &a0 {first}", *(step.format(n=n + 1, m=n) for n in range(count))])


def functions(body, count):
    return {"f0(x)": "x + 1"} | {f"f{n + 1}(x)": body.format(n=n) for n in range(count)}


CHAIN = {f"d{n}": {"use": [f"d{n + 1}"]} for n in range(150)} | {"d150": {}}
FLAGS = {f"p{n}": {"type": "bool"} for n in range(12)}
PAST_LIMITS = {
    "larger than": "#" * (limits.FILE_BYTES + 1),
    "mappings nest": "[" * 5000,
    "nest more than 32": doubling("[]", "a{n}: &a{n} [*a{m}]", 50),
    "aliases expand": doubling("[1]", "a{n}: &a{n} [*a{m}, *a{m}, *a{m}, *a{m}]", 25),
    "longer than": spec_text(value="s" + " + s" * 2000),
    "expression nests": spec_text(value="(" * 500 + "s" + ")" * 500),
    "nests more": spec_text(value="-" * 3000 + "s"),
    "nests more than 100": spec_text(let=functions("f{n}(x)", 500), value="f500(s)"),
    "100 deep": spec_text(let=functions("f{n}(f{n}(x))", 8), value="f8(s)"),
    "expands to": spec_text(let=functions("f{n}(x + 1) + f{n}(x * 3)", 30), value="f30(s)"),
    "64 cases": spec_text(params=FLAGS, value=" + ".join(f"(s if {p} else 1)" for p in FLAGS)),
    "100 definitions": json.dumps(json.loads(spec_text(use=["d0"])) | {"definitions": CHAIN}),
    "size of an axis": spec_text(axes={"bin": "10 ** 12"}),
    "the state holds": spec_text(
        inputs=CLASSES,
        params={"bins": {"type": "int", "default": 10**8}},
        axes={"bin": "bins"},
        state={"a": "count(bin=label)", "b": "sum(label, bin=label)"},
        value="a + b",
    ),
    "stopped after": spec_text(state={f"s{n}": f"sum(q{n})" for n in range(300)}),
    "a finite number": spec_text(inputs={"pred": f"real[sample] > {'1' * 100_000}x"}),
    "64 characters": spec_text(aliases=["a" * 65]),
}


@pytest.mark.parametrize("cause", PAST_LIMITS)
def test_limits(tmp_path, cause):
    assert any(cause in found.message for found in mistakes(tmp_path, PAST_LIMITS[cause]))
