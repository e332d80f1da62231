"""Finds the sides of a `where` that are slow enough to skip when no lane takes them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from metricgen.ir import CLASS, SAMPLE, Node, Op, walk

_SLOWEST = {Op.EXP, Op.LOG, Op.LOG1P, Op.TANH, Op.POWER}
#: Compilers limit how deeply blocks nest.
_DEEPEST = 8


@dataclass(frozen=True)
class Branch:
    """`value` is needed only where `condition` is `taken`."""

    condition: Node
    taken: bool
    value: Node


def enclosing(
    order: Sequence[Node], roots: Sequence[Node], is_leaf: Callable[[Node], bool]
) -> dict[Node, tuple[Branch, ...]]:
    """The only branches that use each node, outermost first. `order` has arguments first."""
    inside: dict[Node, tuple[Branch, ...]] = dict.fromkeys(roots, ())
    for node in (node for node in reversed(order) if not is_leaf(node)):
        for number, arg in enumerate(node.args):
            path = inside[node]
            if node.op is Op.WHERE and number:
                path = (*path, Branch(node.args[0], number == 1, arg))
            shared = takewhile(
                lambda pair: pair[0] == pair[1], zip(path, inside.get(arg, path), strict=False)
            )
            # What has fewer axes stays outside, whence the compiler can take it out of the loop.
            varies = arg.axes and arg.axes == node.axes
            inside[arg] = tuple(branch for branch, _ in shared) if varies else ()
    skipped = {
        path[-1]
        for node, path in inside.items()
        if path and not is_leaf(node) and _is_worth_a_test(node, path[-1])
    }
    return {
        node: tuple(b for b in path if b in skipped)[:_DEEPEST] for node, path in inside.items()
    }


def _is_worth_a_test(node: Node, branch: Branch) -> bool:
    if SAMPLE in node.axes and CLASS not in node.axes and any(x.along for x in walk([node])):
        return False  # Beside the work on its row, this is nothing.
    # A division that is all of its branch is guarded against a zero, which is rare.
    return node.op in _SLOWEST or (node.op is Op.DIVIDE and node != branch.value)
