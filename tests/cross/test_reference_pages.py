"""The generated reference pages: their code runs, and users' text in them stays text."""

import ast
import re
import textwrap

import numpy as np
import pytest
from markdown_it import MarkdownIt

from metricgen.frontend import compile_specs
from metricgen.ir import CORE_PACKAGE, Catalogue
from metricgen.targets import docs
from metricgen.targets.docs import markdown
from support.cross import metrics

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PAGES = docs.emit(Catalogue(CORE_PACKAGE, tuple(metrics().values())))
SHOWN = [metric for metric in metrics().values() if not metric.hidden]


def blocks(language):
    tokens = (token for page in PAGES.values() for token in PARSER.parse(page))
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def claims(block):
    """The lines that set the example up, and each (expression, value in its comment)."""
    lines = block.splitlines()
    found = [line.split("  # ") for line in lines if "  # " in line]
    assert found
    return "\n".join(line for line in lines if "  # " not in line), found


def test_python_examples_give_what_they_say():
    assert len(blocks("python")) == len(SHOWN)
    for block in blocks("python"):
        setup, found = claims(block)
        names = {"inf": np.inf, "nan": np.nan}
        exec(setup, names)
        for expression, value in found:
            np.testing.assert_allclose(
                eval(expression, names), eval(value, names), 1e-6, 0, True, block
            )


def test_r_examples_give_what_they_say(r_session):
    assert len(blocks("r")) == len(SHOWN)
    for block in blocks("r"):
        setup, found = claims(block)
        checks = (f"stopifnot(all.equal({a}, {b}, tolerance = 1e-6))" for a, b in found)
        r_session("\n".join(["local({", setup, *checks, "})"]))


def test_index_links_to_every_metric():
    links = re.findall(r"\]\((\w+\.md)#(\w+)\)", PAGES["docs/README.md"])
    assert sorted(name for _, name in links) == sorted(metric.name for metric in SHOWN)
    assert all(f"\n## `{name}`\n" in PAGES[f"docs/{file}"] for file, name in links)


@pytest.mark.parametrize(
    "text",
    [
        "# not a heading",
        "- not a list",
        "1. nor this",
        "---",
        "> *a* _b_ __c__ ~~d~~ `e` a_b_c",
        "[a](b) ![c](d) <b>e</b> <!-- f --> &amp; \\* \\",
        "``` a | b $c$ {{ d }} {% e %} é",
    ],
)
def test_text_stays_text(text):
    for source in (markdown.text(text), f"| a |\n|---|\n| {markdown.text(text)} |"):
        tokens = PARSER.parse(source)
        [*_, inline] = (token for token in tokens if token.type == "inline")
        assert [(child.type, child.content) for child in inline.children] == [("text", text)]
    assert [token.type for token in PARSER.parse(markdown.text(text))][0] == "paragraph_open"


def test_pages_of_a_users_package(tmp_path):
    spec = tmp_path / "README.yaml"
    spec.write_text(
        textwrap.dedent("""
        version: 1
        metrics:
          costly:
            doc: Costs <b>|</b> more.
            use: [scored_classes]
            params:
              mode: {type: choice, choices: [plain, 'a "```" b'], default: plain}
              cost: {type: array, axes: [class, predicted]}
            axes: {predicted: num_classes}
            state: {cells: "count(class=label, predicted=argmax(pred))"}
            value: sum(cells * cost) * (1 + (mode == "plain"))
            example:
              params: {mode: 'a "```" b', cost: [[0, 1], [5, 0]]}
              label: [1]
              pred: [[2, 1]]
              value: 5
          secret: {doc: Not shown., use: [match_rate], hidden: true}
        """)
    )
    pages = docs.emit(compile_specs([spec], "mine"))
    assert sorted(pages) == ["docs/README.md", "docs/readme_.md"]
    assert "secret" not in "".join(pages.values())
    assert "<b>" not in PARSER.render("\n".join(pages.values()))
    _, python, r = (t.content for t in PARSER.parse(pages["docs/readme_.md"]) if t.type == "fence")
    ast.parse(python)
    assert r'mine.Costly(mode="a \"```\" b", cost=[[0, 1], [5, 0]])' in python
    assert "cost = rbind(c(0, 1), c(5, 0))" in r
