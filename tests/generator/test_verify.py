"""The catalogue keeps the IR's invariants, and the verifier notices when one is broken."""

from dataclasses import replace
from pathlib import Path

import pytest

from metricgen.frontend import compile_specs, paths
from metricgen.frontend.verify import violations
from metricgen.ir import Node, Op
from support.specs import CLASSES, compile_metric

LABEL = Node(Op.INPUT, attr="label", axes=("sample",))
PRED = Node(Op.INPUT, attr="pred", axes=("sample", "class"))
TEST = Node(Op.EQUAL, (LABEL, LABEL), boolean=True, axes=LABEL.axes)


@pytest.mark.parametrize("folder", [paths.built_in(), Path(__file__).parent / "format1"])
def test_invariants_hold(folder):
    assert [rule for m in compile_specs([folder]).metrics for rule in violations(m)] == []


@pytest.mark.parametrize(
    ("term", "rule"),
    [
        (TEST, "has the right type"),
        (Node(Op.ABS, (TEST,), axes=LABEL.axes), "is well typed"),
        (Node(Op.ABS, (PRED,), axes=LABEL.axes), "has the axes that follow"),
        (Node(Op.SUM, (LABEL,), attr="class", axes=LABEL.axes), "has its axis"),
        (Node(Op.SUM, (LABEL,), attr="sample"), "sees one sample at a time"),
        (Node(Op.STATE, attr="s"), "may stand there"),
        (Node(Op.PARAM, attr="absent"), "has the axes that follow"),
        (PRED, "has the axes of its terms"),
    ],
)
def test_a_broken_slot_is_noticed(tmp_path, term, rule):
    metric = compile_metric(tmp_path, inputs=CLASSES, state={"s": "sum(label)"})
    broken = replace(metric, state=(replace(metric.state[0], terms=(term,)),))
    assert any(rule in violation for violation in violations(broken))
