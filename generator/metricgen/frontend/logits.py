"""`from_logits`: a metric of probabilities, rewritten as one of their logits.

A probability is computed only where its value is needed. Its logarithm, its complement and its
place among others come from the logits, which keep the digits that it loses near 0 and 1.
"""

from __future__ import annotations

import math
from dataclasses import replace

from metricgen.frontend import nodes
from metricgen.frontend.along import Along
from metricgen.frontend.nodes import ONE, ZERO, apply, hinted
from metricgen.frontend.scope import Place, Scope
from metricgen.ir import CLASS, Domain, Metric, Node, Op, Param, Slot, rewritten
from metricgen.operators import MOVING

#: The word for a probability that was computed from logits.
PROBABILITY = "chance"

_INEQUALITIES = (Op.LESS, Op.LESS_EQUAL, Op.GREATER, Op.GREATER_EQUAL)
#: The arguments of which only the order matters.
_KEYS = {
    **dict.fromkeys((Op.ARGMAX, Op.RANK, Op.RANKS, Op.ORDER, Op.AVERAGE_RANKS, Op.TIE_MEANS), (0,)),
    Op.CONCORDANCE: (0, 1),
    Op.RUN_SUMS: (1,),
}


def takes_softmax(metric: Metric) -> bool:
    """Whether the classes of a row exclude one another."""
    label = metric.label
    is_row = label is not None and label.kind == "probabilities" and CLASS in label.axes
    return CLASS in metric.pred.axes and (label is None or label.kind == "class_index" or is_row)


def parameter(metric: Metric) -> Param | None:
    """None if the metric has no use for it."""
    pred, is_softmax = metric.pred, takes_softmax(metric)
    # Without an axis named `class`, there is no telling which one an index picks from.
    indexed = metric.label is not None and metric.label.kind == "class_index" and pred.axes[1:]
    if pred.kind != "probabilities" or (indexed and not is_softmax):
        return None
    function = "the softmax of each row" if is_softmax else "the sigmoid of each"
    doc = f"Whether the predictions are logits. It then scores {function}."
    return Param("from_logits", "bool", False, doc, pred.span, selects=True, derived=True)


def derive(metric: Metric, scope: Scope) -> Metric:
    pred = metric.pred
    if pred.kind == "logits":  # A variant that sees to them itself.
        return metric
    rules = _Rules(metric, scope)
    state = tuple(map(rules.slot, metric.state))
    source = f"logits[{', '.join(pred.axes)}]"
    logits = replace(pred, kind="logits", domain=Domain(), source=source)
    inputs = tuple(logits if given is pred else given for given in metric.inputs)
    return replace(metric, inputs=inputs, state=state).with_values(rules.rewritten)


def _negated(x: Node) -> Node:
    return x.args[0] if x.op is Op.NEGATIVE else apply(Op.NEGATIVE, x)


def _less(x: Node, top: Node) -> Node:
    """x - top, which is 0 also where both are infinite."""
    difference = apply(Op.WHERE, apply(Op.EQUAL, x, top), 0, apply(Op.SUBTRACT, x, top))
    return ZERO if x == top else difference


def _log_sigmoid(x: Node) -> Node:
    size = apply(Op.ABS, x.args[0] if x.op is Op.NEGATIVE else x)
    excess = hinted("excess", apply(Op.LOG1P, apply(Op.EXP, _negated(size))))
    return hinted("log_chance", apply(Op.SUBTRACT, apply(Op.MINIMUM, x, 0), excess))


class _Row:
    """The softmax of the predictions at `x`, which is their row or some entries of it."""

    def __init__(self, along: Along, logits: Node) -> None:
        self._along, self._logits = along, logits
        self._top = hinted("row_max", along.reduce(Op.MAX, logits))
        self._total = hinted("sum_exp", along.reduce(Op.SUM, apply(Op.EXP, self._shifted(logits))))

    def _shifted(self, x: Node) -> Node:
        return hinted("shifted" if CLASS in x.axes else "own_shifted", _less(x, self._top))

    def chance(self, x: Node) -> Node:
        # Unlike exp(shifted) / total, it reaches 0 before it is too small to be halved.
        inverse = apply(Op.MULTIPLY, self._total, apply(Op.EXP, _negated(self._shifted(x))))
        return hinted(PROBABILITY, apply(Op.DIVIDE, 1, inverse))

    def log(self, x: Node) -> Node:
        return hinted(
            "log_chance", apply(Op.SUBTRACT, self._shifted(x), apply(Op.LOG, self._total))
        )

    def odds(self, x: Node) -> Node:
        """The logit whose sigmoid it is. The best class's is measured from the second best."""
        along, logits = self._along, self._logits
        best = along.raw(Op.ARGMAX, along.prepared(Op.ARGMAX, logits))
        is_best = hinted("is_best", apply(Op.EQUAL, nodes.arange(CLASS), best))
        rivals = hinted("rivals", apply(Op.WHERE, is_best, -math.inf, logits))
        second = hinted("runner_up", along.reduce(Op.MAX, rivals))
        terms = apply(Op.WHERE, is_best, 0, apply(Op.EXP, hinted("behind", _less(logits, second))))
        rest = hinted("rest", along.reduce(Op.SUM, terms))
        lead = apply(Op.SUBTRACT, hinted("lead", _less(self._top, second)), apply(Op.LOG, rest))
        others = apply(Op.SUBTRACT, self.log(x), apply(Op.LOG1P, _negated(self.chance(x))))
        is_top = apply(Op.EQUAL, x, self._top)
        return hinted("log_odds", apply(Op.WHERE, is_top, hinted("top_odds", lead), others))


class _Rules:
    """Rewrites nodes, arguments first, and remembers which of its results are probabilities."""

    def __init__(self, metric: Metric, scope: Scope) -> None:
        self._pred, self._params = metric.pred.node, scope.params
        along = Along(scope, Place.SLOT, (CLASS,), weighs=False)
        self._row = _Row(along, self._pred) if takes_softmax(metric) else None
        #: The logits of each sigmoid, and of each part of the softmax.
        self._sigmoids: dict[Node, Node] = {}
        self._shares: dict[Node, Node] = {}
        #: The slots that keep logits in place of probabilities.
        self._kept: set[str] = set()

    def rewritten(self, root: Node) -> Node:
        return rewritten(root, self._rule)

    def slot(self, slot: Slot) -> Slot:
        present, weight = (x and self.rewritten(x) for x in (slot.present, slot.weight))
        new = replace(slot.rewritten(self._rule), present=present, weight=weight)
        if slot.kind == "keep" and (odds := self._odds(new.terms[0])):
            self._kept.add(slot.name)
            return replace(new, terms=(odds,))
        return new

    def _rule(self, node: Node) -> Node:
        if node == self._pred:
            return self._share(node) if self._row else self._sigmoid(node)
        if node.op is Op.STATE and node.attr in self._kept:
            return self._sigmoid(node)
        new = self._probability(node) or self._ordering(node) or self._comparison(node)
        new = new or (self._log(node.args[0]) if node.op is Op.LOG else None)
        return replace(new, name=node.name) if new else node

    def _sigmoid(self, x: Node) -> Node:
        # Where the exponential overflows, the result is 0 as it should be.
        chance = apply(Op.DIVIDE, 1, apply(Op.ADD, 1, apply(Op.EXP, _negated(x))))
        self._sigmoids[chance] = x
        return hinted(PROBABILITY, chance)

    def _share(self, x: Node) -> Node:
        assert self._row
        chance = self._row.chance(x)
        self._shares[chance] = x
        return chance

    def _odds(self, node: Node) -> Node | None:
        """The logit of `node`, if it is known to be a probability."""
        if self._row and node in self._shares:
            return self._row.odds(self._shares[node])
        if node.op is Op.SUBTRACT and node.args[0] == ONE and (odds := self._odds(node.args[1])):
            return _negated(odds)
        return self._sigmoids.get(node)

    def _probability(self, node: Node) -> Node | None:
        """`node` as one sigmoid, or one part of the softmax, if it is that."""
        op, args = node.op, node.args
        if op in (Op.PICK, Op.MAX, Op.MIN) and node.along == (CLASS,) and args[0] in self._shares:
            return self._share(replace(node, args=(self._shares[args[0]], *args[1:]), name=""))
        if op is Op.SUBTRACT and args[0] == ONE and args[1] in self._sigmoids:
            return hinted("complement", self._sigmoid(_negated(self._sigmoids[args[1]])))
        # These give one of their arguments' entries.
        passed = {
            **dict.fromkeys((*MOVING, Op.FLATTEN, Op.RUN_KEYS), args[:1]),
            **dict.fromkeys((Op.WHERE, Op.MAXIMUM, Op.MINIMUM), args[-2:]),
        }.get(op)
        if not passed or not all(x in self._sigmoids for x in passed):
            return None
        inner = tuple(self._sigmoids[x] if x in passed else x for x in args)
        return self._sigmoid(replace(node, args=inner, name="", hint="logit"))

    def _ordering(self, node: Node) -> Node | None:
        if node.op not in _KEYS:
            return None
        keys = _KEYS[node.op]
        args = (self._key(x, node.along[0]) if k in keys else x for k, x in enumerate(node.args))
        return replace(node, args=tuple(args))

    def _key(self, node: Node, axis: str) -> Node:
        """What has the order of `node` along `axis`, without the ties that rounding makes."""
        if node.op is Op.NEGATIVE:
            return _negated(self._key(node.args[0], axis))
        if node.op is Op.MAXIMUM and node.args[1] == nodes.LOWEST:
            return replace(node, args=(self._key(node.args[0], axis), nodes.LOWEST))
        is_masked = node.op is Op.WHERE and not math.isfinite(node.args[2].value)
        if is_masked:
            return apply(Op.WHERE, node.args[0], self._key(node.args[1], axis), node.args[2])
        return (self._shares.get(node) if axis == CLASS else None) or self._odds(node) or node

    def _comparison(self, node: Node) -> Node | None:
        if node.op not in (*_INEQUALITIES, Op.EQUAL, Op.NOT_EQUAL):
            return None
        for logits in (self._sigmoids, self._shares):
            if all(x in logits for x in node.args):
                return apply(node.op, *(logits[x] for x in node.args))
        if node.op not in _INEQUALITIES or self._sigmoids.keys().isdisjoint(node.args):
            return None
        left, right = (self._sigmoids.get(x) or self._cutoff(x) for x in node.args)
        return apply(node.op, left, right) if left and right else None

    def _bounds(self, node: Node) -> tuple[float, float]:
        if node.op is Op.CONST:
            return node.value, node.value
        param = self._params[node.attr] if node.op is Op.PARAM else None
        low, high = (param.minimum, param.maximum) if param else (None, None)
        return -math.inf if low is None else low, math.inf if high is None else high

    def _cutoff(self, threshold: Node) -> Node | None:
        """A test against 0 or 1 itself stays, as it may guard a division."""
        low, high = self._bounds(threshold)
        if not (low >= 0 and high <= 1) or threshold in (ZERO, ONE):
            return None
        odds = apply(Op.DIVIDE, threshold, apply(Op.SUBTRACT, 1, threshold))
        return hinted("cutoff", apply(Op.LOG, odds))

    def _log(self, node: Node) -> Node | None:
        """The logarithm of `node`, if the logits give it without underflow."""
        if self._row and node in self._shares:
            return self._row.log(self._shares[node])
        if odds := self._odds(node):
            return _log_sigmoid(odds)
        if node.op is Op.DIVIDE and (bottom := self._log(node.args[1])):
            return apply(Op.SUBTRACT, apply(Op.LOG, node.args[0]), bottom)
        if node.op not in (Op.MAXIMUM, Op.MINIMUM, Op.WHERE):
            return None
        sides = node.args[-2:]
        logs = [apply(Op.LOG, x) if self._bounds(x)[0] >= 0 else self._log(x) for x in sides]
        first, second = logs
        return apply(node.op, *node.args[:-2], first, second) if first and second else None
