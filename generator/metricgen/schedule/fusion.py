"""Joins a program's operations on elements into loops, which a target compiles.

The core runs everything else, and feeds a loop's results straight into a reduction.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from metricgen.ir import SAMPLE, Metric, Node, Op, walk
from metricgen.memo import once
from metricgen.schedule.writes import Write, writes

#: Its result, and the arrays that it reads.
Loop = tuple[Node, tuple[Node, ...]]

SLOW = (Op.DIVIDE, Op.SQRT, Op.EXP, Op.LOG, Op.LOG1P, Op.TANH, Op.POWER)


@dataclass(frozen=True)
class Program:
    writes: tuple[Write, ...]
    #: The result of each loop, with the arrays that it reads.
    loops: dict[Node, tuple[Node, ...]]
    #: All that is computed, each after what it needs.
    steps: tuple[Node, ...]

    def operands(self, node: Node) -> tuple[Node, ...]:
        return self.loops.get(node, node.args)

    def only_masks(self, loop: Node) -> bool:
        """Whether it gives its second operand once its first is all true: none is missing."""
        is_plain = loop.op is Op.WHERE and self.loops[loop] == loop.args[:2]
        return is_plain and loop.args[1].axes == loop.axes


@once
def program(metric: Metric) -> Program:
    wanted = writes(metric)
    roots = [node for write in wanted for node in write.nodes]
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
            users[node] = {node}
            for loop in loops if node.op is not Op.CONST else ():
                reads[loop].insert(0, node)
        for arg in node.args:
            users[arg] |= users[node]
    steps = tuple(node for node in order if node in users[node])
    return Program(wanted, {node: tuple(reads[node]) for node in steps if _is_loop(node)}, steps)


def shared_loops(forms: Iterable[Metric]) -> dict[Loop, Metric]:
    """Each distinct loop in the programs of `forms`, with the first that has it."""
    found: dict[Loop, Metric] = {}
    for each in (each for form in forms for each in form.lowerings if not each.has_fast_loops):
        for loop in program(each).loops.items():
            found.setdefault(loop, each)
    return found


def _is_cheap(node: Node) -> bool:
    """Whether several loops had better each compute it than read it."""
    return node.op not in SLOW and not any(
        _is_loop(arg) and arg.axes == node.axes for arg in node.args
    )


def _is_loop(node: Node) -> bool:
    """What is the same for every sample is left to the core, which works it out once."""
    return node.is_elementwise and SAMPLE in node.axes
