"""Saved state records a metric's fingerprint, so a change here makes users' files unreadable."""

from pathlib import Path

from metricgen.frontend import compile_specs
from metricgen.ir import Policy, walk

FOLDER = Path(__file__).parent / "format1"
FINGERPRINTS = {
    "elements": "e0dfbf4c5c552e6b",
    "summaries": "80a4f2d95566acc5",
    "rows": "7c17959fcbf2d012",
    "table": "6e574e50db8858ed",
    "curve": "99ac9490b0f3d928",
    "steps": "95ac4236c99ce77b",
    "unlabelled": "eb71bbdebe9ee258",
}


def test_fingerprints_have_not_changed():
    metrics = compile_specs([FOLDER]).metrics
    assert {metric.name: metric.fingerprint for metric in metrics} == FINGERPRINTS


def test_the_fixtures_use_every_operation_that_format_1_began_with():
    roots = []
    for metric in compile_specs([FOLDER]).metrics:
        cases = [case for output in metric.outputs for case in output.cases]
        roots += [node for slot in metric.state for node in slot.nodes]
        roots += [node for case in cases for node in (case.value, case.condition) if node]
        roots += [need.condition for need in metric.requirements]
    assert len({node.op for node in walk(roots)}) == 43


def test_keys_reach_the_ir():
    elements, summaries, rows, table, curve, *_ = compile_specs([FOLDER]).metrics
    assert (elements.class_name, summaries.class_name) == ("EveryElement", "Summaries")
    assert (elements.aliases, elements.display_name) == (("every_element",), "elements_{scale}")
    assert (elements.policy, rows.policy) == (Policy("cpu", 10), Policy("pred", 0))
    assert (elements.direction, rows.direction) == ("minimize", "none")
    assert [(p.default, p.maximum) for p in elements.params] == [(0.001, 1), (False, None)]
    assert (elements.label.domain.low_open, elements.pred.domain.low_open) == (False, True)
    assert curve.pred.domain.high == 1 + 2**-20
    assert (summaries.hidden, rows.hidden, rows.axis, table.axis) == (True, False, 1, None)
    assert table.params[0].default == ((0, 1), (2, 0))
    assert (table.example.params, table.example.values) == ((("form", "total"),), (("", 3),))
    assert (curve.plot.x, curve.plot.diagonal, table.plot.x_label) == ("x", True, "Called")
