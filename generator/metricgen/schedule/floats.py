"""Decides which formulas a GPU tries on floats, and how good their terms must be.

The kernel works on pairs of floats with a running bound on their error, and redoes in float64 any
sample whose bound is too wide (`runtime/cuda/1_twofold.cuh`). Arithmetic on pairs is nearly as good
as float64, so any metric may use it. Logarithms and exponentials are only as good as a float. They
may decide a test or a bin, but reach a sum only if `precision` finds that the value tolerates it.
"""

from __future__ import annotations

import enum
import itertools
import math
from collections.abc import Callable, Sequence

from metricgen.ir import CLASS, Metric, Node, Op, Slot, walk
from metricgen.schedule.cutoffs import on_entry
from metricgen.schedule.precision import tolerates

_Range = tuple[float, float]
_EVERYTHING: _Range = (-math.inf, math.inf)

_LACKING = {Op.TANH, Op.POWER, Op.RANKS}
_COARSE = {Op.EXP, Op.LOG, Op.LOG1P}
_RING = {Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.SQUARE}
_ROUNDING = {*_RING, Op.DIVIDE, Op.SQRT, *_COARSE}
#: Their extremes lie at the ends of their arguments' ranges.
_MONOTONE = {Op.NEGATIVE, Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.MAXIMUM, Op.MINIMUM, *_COARSE}


class Floats(enum.Enum):
    NEVER = enum.auto()
    #: Comparisons and choices alone.
    EXACTLY = enum.auto()
    IN_PAIRS = enum.auto()


class Care(enum.Enum):
    """What a sum needs of its terms."""

    COUNTED = enum.auto()
    FINE = enum.auto()
    ROUGH = enum.auto()


class Plan:
    """For metrics that have the same state, and so share a kernel."""

    def __init__(self, metrics: Sequence[Metric]) -> None:
        self._metric = metric = metrics[0]
        terms = [slot.terms[0] for slot in metric.state if slot.kind == "sum" and not slot.axes]
        terms += [x.args[0] for x in metric.batch_nodes if x.op is Op.SUM and x.attr == CLASS]
        exponentials = metric.rough_sum.args if metric.rough_sum else ()
        signs = {
            term: sign
            for term in terms
            if _is_coarse(term) and _can_run([term]) and term not in exponentials
            if not any(map(self._may_cancel, _by_value(term))) and (sign := self._sign(term))
        }
        is_safe = bool(signs) and all(tolerates(each, signs) for each in metrics)
        #: The terms that may be as far off as `precision` says.
        self.rough = frozenset(signs if is_safe else ())

    def care(self, term: Node) -> Care:
        if term in self.rough:
            return Care.ROUGH
        return Care.COUNTED if self._is_zero_or_one(term) else Care.FINE

    def of_term(self, term: Node, kind: str) -> Floats:
        """`kind` says how such terms are combined."""
        rounding = [node for node in _by_value(term) if node.op in _ROUNDING]
        if kind == "sum":
            is_good = term in self.rough or not _is_coarse(term)
        else:
            # An extreme has to be exact, and a pair holds the result of one operation.
            is_good = kind in ("max", "min") and [x.op in _RING for x in rounding] in ([], [True])
        if not is_good or not _can_run([term]):
            return Floats.NEVER
        adds = kind == "sum" and self.care(term) is not Care.COUNTED
        return Floats.IN_PAIRS if adds or _computes([term]) else Floats.EXACTLY

    def of_slots(self, slots: Sequence[Slot], widths: Sequence[Node]) -> Floats:
        """For a formula that writes them all. `widths` are those of their declared axes."""
        found = {self.of_term(slot.terms[0], slot.kind) for slot in slots}
        cells = [*widths, *(node for slot in slots for _, node in slot.index)]
        is_rough = any(slot.axes and slot.terms[0] in self.rough for slot in slots)
        if not slots or Floats.NEVER in found or is_rough or not _can_run(cells):
            return Floats.NEVER
        return Floats.IN_PAIRS if Floats.IN_PAIRS in found or _computes(cells) else Floats.EXACTLY

    def _is_zero_or_one(self, node: Node) -> bool:
        if node.op is Op.SUBTRACT and node.args[0] == Node(Op.CONST, value=1):
            return self._is_zero_or_one(node.args[1])
        if node.op is Op.WHERE:
            return all(map(self._is_zero_or_one, node.args[1:]))
        binary = (x.node for x in self._metric.inputs if (x.name, x.kind) == ("label", "binary"))
        is_constant = node.op is Op.CONST and node.value in (0, 1)
        return node.op is Op.INDICATOR or is_constant or node in binary

    def _may_cancel(self, node: Node) -> bool:
        """Whether it may lose so many of a float's digits that trying would be a waste."""
        if node.op not in (Op.ADD, Op.SUBTRACT) or not _is_coarse(node):
            return False
        a, b = map(self._sign, node.args)
        return a * b != (1 if node.op is Op.ADD else -1)

    def _sign(self, root: Node) -> int:
        """1 if it is never below 0, -1 if it is never above, and otherwise 0."""
        ranges: dict[Node, _Range] = {}
        for node in walk([root]):
            ranges[node] = self._range(node, [ranges[arg] for arg in node.args])
        low, high = ranges[root]
        return 1 if low >= 0 else -1 if high <= 0 else 0

    def _range(self, node: Node, args: list[_Range]) -> _Range:
        """Of its values other than NaN."""
        op, metric, fold = node.op, self._metric, node.op.declared.fold
        if node.boolean or op is Op.INDICATOR:
            return 0, 1
        if op is Op.CONST and not math.isnan(node.value):
            return node.value, node.value
        if op is Op.PARAM:
            param = next(param for param in metric.params if param.name == node.attr)
            low, high = param.minimum, param.maximum
            return -math.inf if low is None else low, math.inf if high is None else high
        if op is Op.INPUT:
            given = next(given for given in metric.inputs if given.name == node.attr)
            # What rounding put above 1 gives a loss too small to cancel any that has a bound.
            return (
                (0, 1) if given.kind == "probabilities" else (given.domain.low, given.domain.high)
            )
        if node == metric.rough_sum:
            return 1, math.inf
        if op in (Op.PICK, Op.MAX, Op.MIN):
            return args[0]
        if op in (Op.ABS, Op.SQUARE, Op.SQRT):
            return 0, math.inf
        if op is Op.WHERE:
            return min(args[1][0], args[2][0]), max(args[1][1], args[2][1])
        if op is Op.SUBTRACT and (node.args[1].op, node.args[1].args) == (Op.MAX, node.args[:1]):
            return -math.inf, 0
        return _ends(op, fold, args) if fold and op in _MONOTONE else _EVERYTHING


def _ends(op: Op, fold: Callable[..., float], args: list[_Range]) -> _Range:
    ends = [fold(*map(float, corner)) for corner in itertools.product(*args)]
    if op is Op.MULTIPLY:
        ends = [0 if math.isnan(end) else end for end in ends]
    return _EVERYTHING if any(map(math.isnan, ends)) else (min(ends), max(ends))


def _by_value(term: Node) -> list[Node]:
    """The nodes whose errors reach `term`. A test or a floor is either right or redone."""

    def below(node: Node) -> tuple[Node, ...]:
        passes = node.is_elementwise and not node.boolean and node.op is not Op.FLOOR
        return node.args if passes else ()

    return list(walk([term], below))


def _is_coarse(term: Node) -> bool:
    return any(node.op in _COARSE for node in _by_value(term))


def _can_run(roots: Sequence[Node]) -> bool:
    return all(node.op not in _LACKING for node in on_entry(roots))


def _computes(roots: Sequence[Node]) -> bool:
    return any(node.axes and node.op in _ROUNDING for node in on_entry(roots))
