"""Decides whether a row's sum of exponentials, or a sum's terms, may be computed in float32.

The logarithm of that row's sum is then off by less than 5e-7, both absolutely and relative to
itself, and such terms by as much relative to theirs. The value keeps the bound of 1e-6 if no step
on the way to it can cancel digits, or jump. Where this cannot tell, as for a divergence or a bin,
the answer is no.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product

from metricgen.frontend.nodes import apply
from metricgen.ir import CLASS, Metric, Node, Op, Slot, walk

#: The signs that a number may have. 0 has none.
_Signs = frozenset[int]
_ANY, _PLUS, _MINUS = frozenset({1, -1}), frozenset({1}), frozenset({-1})


def rough_sum(metric: Metric) -> Node | None:
    """The sum of exp(pred - max(pred)) along the classes, if the metric tolerates its error."""
    pred, found = metric.pred.node, []
    for top in (x for x in metric.batch_nodes if _reduces(x, Op.MAX) and x.args == (pred,)):
        shifted = apply(Op.SUBTRACT, pred, top)
        guarded = apply(Op.WHERE, apply(Op.EQUAL, pred, top), 0, shifted)
        terms = apply(Op.EXP, shifted), apply(Op.EXP, guarded)
        found += [
            (top, x) for x in metric.batch_nodes if _reduces(x, Op.SUM) and x.args[0] in terms
        ]
    return found[0][1] if len(found) == 1 and _Errors(metric, *found[0]).stay_small() else None


def tolerates(metric: Metric, terms: Mapping[Node, int]) -> bool:
    """Whether all of `terms` may have that relative error at once. Each has the sign given."""
    return _TermErrors(metric, terms).stay_small()


def _reduces(node: Node, op: Op) -> bool:
    return node.op is op and node.attr == CLASS


def _times(a: _Signs, b: _Signs) -> _Signs:
    return frozenset(x * y for x, y in product(a, b))


class _Errors:
    def __init__(self, metric: Metric, top: Node, total: Node) -> None:
        self._metric, self._top, self._total = metric, top, total
        self._logarithm = apply(Op.LOG, total)
        self._signs: dict[Node, _Signs] = {}
        #: What has a small relative error, and whether its absolute one is small too.
        self._rough: dict[Node, bool] = {}
        self._rough_slots: dict[str, bool] = {}
        #: The logsumexp itself, whose error is small only beside its distance from an entry.
        self._levels: set[Node] = set()

    def stay_small(self) -> bool:
        metric = self._metric
        cases = [case for output in metric.outputs for case in output.cases]
        roots = [x for case in cases for x in (case.condition, case.value) if x]
        return (
            all(map(self._follow, metric.batch_nodes))
            and all(map(self._follow_slot, metric.state))
            and all(map(self._follow, walk(roots)))
        )

    def _is_touched(self, node: Node) -> bool:
        return node == self._total or node in self._rough or node in self._levels

    def _is_entry(self, node: Node) -> bool:
        return (node.args[0] if node.op is Op.PICK else node) == self._metric.pred.node

    def _follow_slot(self, slot: Slot) -> bool:
        if slot.kind == "per_batch":
            return False
        touched = [node for node in slot.nodes if self._is_touched(node)]
        term = slot.terms[0]
        if touched and (slot.kind != "sum" or touched != [term] or term not in self._rough):
            return False
        if touched:
            self._rough_slots[slot.name] = self._rough[term] and not slot.axes
        return not touched or self._signs[term] != _ANY

    def _follow(self, node: Node) -> bool:
        """Notes the error of `node`. False if it may be large."""
        self._signs[node] = self._signs_of(node)
        op, args = node.op, node.args
        touched = [arg for arg in args if self._is_touched(arg)]
        if op is Op.STATE and node.attr in self._rough_slots:
            self._rough[node] = False
        elif node == self._logarithm:
            self._rough[node] = True
        elif not touched:
            return True
        elif (op, {*args}) == (Op.ADD, {self._top, self._logarithm}) or (
            op is Op.WHERE and args[1] in self._levels and args[2] == self._top
        ):
            self._levels.add(node)
        elif len(touched) > 1 or touched[0] == self._total:
            return False
        elif touched[0] in self._levels:
            self._rough[node] = True
            return op is Op.SUBTRACT and any(map(self._is_entry, args))
        elif op is Op.EXP:
            self._rough[node] = False
            return self._rough[touched[0]]
        elif op in (Op.MULTIPLY, Op.DIVIDE, Op.SQRT):
            self._rough[node] = self._is_mean(node)
        elif op in (Op.ADD, Op.SUBTRACT, Op.SUM):
            self._rough[node] = self._rough[touched[0]] and op is not Op.SUM
            return self._signs[node] != _ANY
        else:
            self._rough[node] = self._rough[touched[0]]
            return op in (Op.NEGATIVE, Op.MAXIMUM, Op.MINIMUM, Op.WHERE)
        return True

    def _is_mean(self, node: Node) -> bool:
        """Whether it divides the sum of terms with small absolute errors by their count."""
        if node.op is not Op.DIVIDE or any(arg.op is not Op.STATE for arg in node.args):
            return False
        above, below = (arg.attr for arg in node.args)
        count = next(slot for slot in self._metric.state if slot.name == below)
        is_count = count.kind == "sum" and count.nodes == (Node(Op.CONST, value=1),)
        return is_count and self._rough_slots.get(above, False)

    def _signs_of(self, node: Node) -> _Signs:
        op, args, metric = node.op, node.args, self._metric
        signs = [self._signs[arg] for arg in args]
        params = {param.name: param for param in metric.params}
        if op is Op.CONST:
            return _PLUS if node.value > 0 else _MINUS if node.value < 0 else frozenset()
        if op is Op.INPUT:
            given = next(given for given in metric.inputs if given.name == node.attr)
            return _PLUS if given.domain.low >= 0 else _ANY
        if op in (Op.INDICATOR, Op.ABS, Op.SQUARE, Op.EXP) or node == self._logarithm:
            return _PLUS
        if op is Op.LOG and args[0].op is Op.PARAM:
            most = params[args[0].attr].maximum
            return _MINUS if most is not None and most <= 1 else _ANY
        if op is Op.SUBTRACT:
            for sign, (high, low) in ((_PLUS, args), (_MINUS, args[::-1])):
                if (high == self._top or high in self._levels) and self._is_entry(low):
                    return sign
            return signs[0] | _times(signs[1], _MINUS)
        if op is Op.NEGATIVE:
            return _times(signs[0], _MINUS)
        if op in (Op.MULTIPLY, Op.DIVIDE):
            return _times(*signs)
        if op in (Op.ADD, Op.SUM, Op.MAXIMUM, Op.MINIMUM, Op.WHERE):
            return frozenset().union(*signs[op is Op.WHERE :])
        return _ANY


class _TermErrors(_Errors):
    def __init__(self, metric: Metric, terms: Mapping[Node, int]) -> None:
        nothing = Node(Op.CONST, attr="in no formula", value=1)
        super().__init__(metric, nothing, nothing)
        self._logarithm, self._terms = nothing, terms

    def _follow(self, node: Node) -> bool:
        if node not in self._terms:
            return super()._follow(node)
        self._signs[node], self._rough[node] = frozenset({self._terms[node]}), False
        # Errors would add up in a term that reads another.
        return self._terms.keys().isdisjoint(walk(node.args))
