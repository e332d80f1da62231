"""Which subexpressions get a variable in generated code, and what it is called."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import count

from metricgen.ir import MOMENT_FIELDS, Node, Op, Slot, walk

# Expressions are cut into statements at these depths, for readers and for parsers' nesting limits:
# sooner where the spec or a built-in function has a word for the part.
_DEPTH_WITH_HINT, _DEPTH = 3, 5
_LONGEST_PHRASE = 28
_NUMBERS = {0.0: "zero", 0.5: "half", 1.0: "one", 2.0: "two"}


def name_subexpressions(
    roots: Sequence[Node],
    taken: Iterable[str] = (),
    is_leaf: Callable[[Node], bool] = lambda node: not node.args,
    slots: Iterable[Slot] = (),
    is_opaque: Callable[[Node], bool] = lambda node: False,
    fixed: Mapping[Node, str] | None = None,
    needed: Container[Node] = (),
) -> dict[Node, str]:
    """The nodes that deserve a variable, in the order of evaluation, each with a free name.

    Those are the nodes that are used twice, were named by the author or nest deeply, and the
    opaque leaves, whose spelling does not say what they are. `slots` are those that `roots` feed.
    The nodes in `fixed` get those names, and those in `needed` get one too.
    """
    order = reachable(roots, is_leaf)
    uses = Counter(roots)
    uses.update(arg for node in order if not is_leaf(node) for arg in node.args)
    words = _Words(roots, slots)
    used = set(taken)
    names: dict[Node, str] = {}
    depth: dict[Node, int] = {}
    for node in order:
        depth[node] = 0
        if is_leaf(node):
            deserves = is_opaque(node)
        elif node.op is Op.INDICATOR and not depth[node.args[0]]:
            # Some targets print nothing for it, and a second name for its argument says nothing.
            deserves = node in words.given
        else:
            depth[node] = (node.op is not Op.INDICATOR) + max(depth[arg] for arg in node.args)
            limit = _DEPTH_WITH_HINT if node in words.hints else _DEPTH
            is_deep = depth[node] >= limit and node not in roots
            deserves = uses[node] > 1 or node in words.given or is_deep
        if fixed and node in fixed:
            names[node], depth[node] = fixed[node], 0
        elif deserves or (node in needed and not is_leaf(node)):
            names[node] = next(name for name in words.candidates(node, names) if name not in used)
            used.add(names[node])
            depth[node] = 0
    return names


def reachable(roots: Sequence[Node], is_leaf: Callable[[Node], bool]) -> list[Node]:
    """Each distinct node under `roots`, arguments first, without looking inside leaves."""
    order: dict[Node, None] = {}
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, expanded = stack.pop()
        if expanded or is_leaf(node):
            order.setdefault(node)
        elif node not in order:
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))
    return list(order)


class _Words:
    """What there is to call the nodes under `roots`."""

    def __init__(self, roots: Sequence[Node], slots: Iterable[Slot]) -> None:
        self.given: dict[Node, str] = {}
        self.hints: dict[Node, str] = {}
        # Of equal nodes, any one may carry the name.
        seen, stack = set(), list(reversed(roots))
        while stack:
            node = stack.pop()
            if id(node) not in seen:
                seen.add(id(node))
                stack += node.args
                for table, word in ((self.given, node.name), (self.hints, node.hint)):
                    if word:
                        table.setdefault(node, word)
        self._reserved = set(self.given.values())
        self._terms = {node.args[0] for node in walk(roots) if node.op is Op.SUM}
        #: The nearest named thing that each node is a part of.
        self._wholes = {node: slot.name for slot in slots for node in slot.nodes}
        for node in reversed(list(walk(roots))):
            whole = self.given.get(node) or self.hints.get(node) or self._wholes.get(node, "value")
            for arg in node.args:
                self._wholes.setdefault(arg, whole)

    def candidates(self, node: Node, names: Mapping[Node, str]) -> Iterator[str]:
        """Without end, the best first. No other node gets a name that the author gave."""
        phrase = self._phrase(node, names)
        noun = "term" if node in self._terms else node.op.declared.noun or node.op.value
        part = f"{self._wholes.get(node, 'value')}_{noun}"
        hint = self.hints.get(node)
        words = [hint] if hint else [word for word in (phrase, part) if word]
        words.append(f"other_{words[0]}")
        if node in self.given:
            words = [self.given[node], *words]
            yield words[0]
        yield from (word for word in words if word not in self._reserved)
        numbered = (f"{words[0]}_{number}" for number in count(2))
        yield from (word for word in numbered if word not in self._reserved)

    def _phrase(self, node: Node, names: Mapping[Node, str]) -> str:
        """The node in a few words, such as `one_minus_label`; empty if it takes too many."""
        if node.op is Op.CONST:
            return _NUMBERS.get(node.value, "")
        if not node.args:
            is_moment = node.op is Op.STATE and node.value
            leaves: dict[Op, str] = {Op.ARANGE: "position", Op.NUM_CLASSES: node.op.value}
            field = f"_{MOMENT_FIELDS[int(node.value)]}" if is_moment else ""
            return leaves.get(node.op, node.attr + field)
        parts = []
        for arg in node.args:
            parts.append(
                names.get(arg, "").rpartition(".")[2]
                or self.given.get(arg)
                or self._phrase(arg, names)
            )
            if not parts[-1]:
                return ""
        if node.op is Op.NOT_EQUAL and parts[1] == "zero":
            phrase = f"{parts[0]}_set"  # How the front end reads a number as a condition.
        else:
            phrase = node.op.declared.phrase.format(*parts) or "_".join([node.op.value, *parts])
        return phrase if len(phrase) <= _LONGEST_PHRASE else ""
