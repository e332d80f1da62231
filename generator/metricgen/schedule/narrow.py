"""Finds the formulas of a kernel that are exact in float32, if its inputs are float32.

Comparisons, choices and counts are. A comparison with a parameter is too, once that is rounded in
the right direction. Arithmetic is not, and stays in float64.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from metricgen.ir import Metric, Node, Op, walk

_COMPARISONS = {Op.LESS, Op.LESS_EQUAL, Op.GREATER, Op.GREATER_EQUAL, Op.EQUAL, Op.NOT_EQUAL}
_EXACT = {
    Op.AND,
    Op.OR,
    Op.NOT,
    Op.INDICATOR,
    Op.WHERE,
    Op.NEGATIVE,
    Op.ABS,
    Op.MAXIMUM,
    Op.MINIMUM,
}
_EXACT |= {Op.INPUT, Op.ARANGE, Op.PICK, Op.RANK, Op.ARGMAX, Op.MAX, Op.MIN}


def is_narrow(metric: Metric, roots: Iterable[Node]) -> bool:
    """Whether all of `roots` are exact. A sum among them must be a count."""
    roots, exact = list(roots), set[Node]()
    for node in walk(roots):
        if not node.axes:
            with np.errstate(over="ignore"):
                holds = node.op is Op.CONST and float(np.float32(node.value)) == node.value
            is_exact = holds and not node.boolean
        elif node.op in _COMPARISONS:
            is_exact = all(arg in exact or not arg.axes for arg in node.args)
        else:
            adds = node.op is Op.SUM and _is_zero_or_one(metric, node.args[0])
            is_exact = (adds or node.op in _EXACT) and exact.issuperset(node.args)
        if is_exact:
            exact.add(node)
    return exact.issuperset(roots)


def only_counts(metric: Metric, terms: Iterable[Node]) -> bool:
    """Whether the sums of `terms` are counts that need no arithmetic."""
    terms = list(terms)
    return all(_is_zero_or_one(metric, term) for term in terms) and is_narrow(metric, terms)


def _is_zero_or_one(metric: Metric, node: Node) -> bool:
    if node.op is Op.INPUT:
        return metric.label is not None and (node.attr, metric.label.kind) == ("label", "binary")
    return node.op is Op.INDICATOR or (node.op is Op.CONST and node.value in (0, 1))
