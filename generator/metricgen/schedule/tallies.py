"""Makes the tallies by one key share a sort, and read their arguments through it, not from copies.

In the result, RUN_SUMS and RUN_KEYS take an array in its first order, the RUNS of the key and,
if there is one, an entry to put before their own.
"""

from __future__ import annotations

from dataclasses import replace

from metricgen.frontend.nodes import apply
from metricgen.ir import Node, Op, rewritten, walk

_TALLIES = (Op.RUN_SUMS, Op.RUN_KEYS)


def with_shared_sorts(root: Node) -> Node:
    return rewritten(root, _scheduled) if any(n.op in _TALLIES for n in walk([root])) else root


def _scheduled(node: Node) -> Node:
    if node.op in _TALLIES:
        x, key = _unsorted(node.args[0]), _unsorted(node.args[-1])
        return replace(node, args=(x, Node(Op.RUNS, (key,), attr=node.along[0], axes=key.axes)))
    if node.op is Op.PREPEND:
        tally, first = node.args
        if tally.op in _TALLIES and len(tally.args) == 2 and tally.along[-1:] == node.along:
            return replace(tally, args=(*tally.args, first), axes=node.axes)
    return node


def _unsorted(node: Node) -> Node:
    """The front end picks each argument in the key's order. `from_logits` may add a sigmoid."""
    if node.op is Op.PICK:
        return node.args[0]
    return apply(node.op, *map(_unsorted, node.args)) if node.args else node
