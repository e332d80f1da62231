"""Joins a program's operations on elements into loops, which a target compiles.

The core runs everything else, and feeds a loop's results straight into a reduction. Sums over the
same array share a loop.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

from metricgen.ir import REDUCTIONS, SAMPLE, Metric, Node, Op, walk
from metricgen.memo import once
from metricgen.schedule.heads import shortened, with_rule
from metricgen.schedule.writes import Write, writes

SLOW = (Op.DIVIDE, Op.SQRT, Op.EXP, Op.LOG, Op.LOG1P, Op.TANH, Op.POWER)

#: More sums than this would not stay in registers.
_MOST_RESULTS = 8
#: In most batches these are all 1, and take no memory.
_MARKS = (Op.PRESENT, Op.WEIGHT, Op.ENTRY_WEIGHT)
#: These are as fast whichever axis is last in memory.
_ON_ANY_LAYOUT = (*REDUCTIONS, Op.ARGMAX, Op.PICK, Op.SLICE, Op.FLIP, Op.LENGTH)


@dataclass(frozen=True)
class Loop:
    #: If there are several, they have one shape, and each is only summed, along one axis.
    results: tuple[Node, ...]
    #: The arrays that it reads.
    operands: tuple[Node, ...]

    @property
    def only_masks(self) -> bool:
        """Whether it gives its second operand once its first is all true: none is missing."""
        first, *others = self.results
        is_plain = not others and first.op is Op.WHERE and self.operands == first.args[:2]
        return is_plain and first.args[1].axes == first.axes


@dataclass(frozen=True)
class Program:
    writes: tuple[Write, ...]
    #: By their first results.
    loops: dict[Node, Loop]
    #: The sum of a loop's further result: that of its first, which yields it too, and its number.
    further_sums: dict[Node, tuple[Node, int]]

    def operands(self, node: Node) -> tuple[Node, ...]:
        if node in self.further_sums:
            return self.further_sums[node][:1]
        if is_sort(node):
            return node.args[:1]
        return self.loops[node].operands if node in self.loops else node.args

    @cached_property
    def steps(self) -> tuple[Node, ...]:
        """All that is computed, each after what it needs."""
        return tuple(walk(_roots(self.writes), self.operands))

    @property
    def takes_any_layout(self) -> bool:
        """Whether the core may reorder the axes of its inputs."""
        nodes = walk(_roots(self.writes))
        along = (node for node in nodes if node.along and SAMPLE in node.args[0].axes)
        keeps = any(write.slot.kind == "keep" for write in self.writes)
        return not keeps and all(node.op in _ON_ANY_LAYOUT for node in along)


@once
def program(metric: Metric) -> Program:
    wanted = with_rule(shortened(metric, writes(metric)), partial(_sort_first, metric))
    apart = Program(wanted, _loops(_roots(wanted), []), {})
    groups = list(_joint_sums(apart))
    terms = [tuple(total.args[0] for total in group) for group in groups]
    further = {total: (group[0], k) for group in groups for k, total in enumerate(group) if k}
    return Program(wanted, _loops(_roots(wanted), terms), further) if groups else apart


def shared_loops(forms: Iterable[Metric]) -> dict[Loop, Metric]:
    """Each distinct loop in the programs of `forms`, with the first that has it."""
    found: dict[Loop, Metric] = {}
    for each in (each for form in forms for each in form.lowerings if not each.has_fast_loops):
        for loop in program(each).loops.values():
            found.setdefault(loop, each)
    return found


def _sort_first(metric: Metric, node: Node) -> Node:
    """`sort(x - y)` as `sort(x) - y` if a line has one y, so that floats are sorted as floats."""
    if not is_sort(node) or (shifted := node.args[0]).op not in (Op.ADD, Op.SUBTRACT):
        return node
    x, y = shifted.args
    finite = (each.node for each in metric.inputs if each.kind == "real" and not each.is_predicted)
    if y not in finite or node.along[0] in y.axes or x.axes != shifted.axes:
        return node
    own = replace(node, args=(x, replace(node.args[1], args=(x,))), name="", hint="sorted")
    return replace(shifted, args=(own, y))


def is_sort(node: Node) -> bool:
    """Whether it picks an array's entries in their own order, which needs no positions."""
    if node.op is not Op.PICK:
        return False
    x, index = node.args
    return index.op is Op.ORDER and index.args[0] == x and index.along == node.along


def _roots(wanted: Iterable[Write]) -> list[Node]:
    return [node for write in wanted for node in write.nodes]


def _loops(roots: list[Node], groups: list[tuple[Node, ...]]) -> dict[Node, Loop]:
    """The nodes of each of `groups` become the results of one loop."""
    results = {node: group for group in groups for node in group}
    order = list(walk(roots))
    #: The steps that need each node. A step is among its own.
    users: dict[Node, set[Node]] = defaultdict(set, {root: {root} for root in roots})
    reads: dict[Node, list[Node]] = defaultdict(list)
    for node in reversed(order):
        loops = [user for user in users[node] if user != node and _is_loop(user)]
        # A loop takes in what only it needs, unless that has fewer axes and so would be repeated.
        is_inner = (
            _is_loop(node)
            and (len(loops) == 1 or _is_cheap(node))
            and all(loop.axes == node.axes for loop in loops)
        )
        if not (len(users[node]) == len(loops) and (is_inner or node.op is Op.CONST)):
            users[node] = {results.setdefault(node, (node,))[0]}
            for loop in loops if node.op is not Op.CONST else ():
                reads[loop].insert(0, node)
        for arg in node.args:
            users[arg] |= users[node]
    firsts = (node for node in order if node in users[node] and _is_loop(node))
    return {node: Loop(results[node], tuple(reads[node])) for node in firsts}


def _joint_sums(plan: Program) -> Iterator[list[Node]]:
    """The sums that one loop can feed.

    Their terms read a common array that has all their axes, so that their shapes are equal. As many
    reductions lead up to each, so that none needs another.
    """
    readers = Counter([*_roots(plan.writes), *(x for n in plan.steps for x in plan.operands(n))])
    depths: dict[Node, int] = {}
    groups: list[tuple[list[Node], set[object]]] = []
    for node in plan.steps:
        depth = max((depths[x] for x in plan.operands(node)), default=0)
        depths[node] = depth + (node.op in REDUCTIONS)
        loop = plan.loops.get(node.args[0]) if node.op is Op.SUM else None
        if not loop or loop.only_masks or readers[node.args[0]] > 1:
            continue
        whole = (x for x in loop.operands if x.axes == node.args[0].axes and x.op not in _MARKS)
        sums = [node]
        keys: set[object] = {(x, node.along, depth) for x in whole}
        for other in [group for group in reversed(groups) if group[1] & keys]:
            if len(sums) + len(other[0]) <= _MOST_RESULTS:
                groups.remove(other)
                sums, keys = other[0] + sums, other[1] | keys
        groups.append((sums, keys))
    return (sums for sums, _ in groups if len(sums) > 1)


def _is_cheap(node: Node) -> bool:
    """Whether several loops had better each compute it than read it."""
    return node.op not in SLOW and not any(
        _is_loop(arg) and arg.axes == node.axes for arg in node.args
    )


def _is_loop(node: Node) -> bool:
    """What is the same for every sample is left to the core, which works it out once."""
    return node.is_elementwise and SAMPLE in node.axes
