"""Operations along axes, as a spec means them: missing entries are skipped, and samples weighed."""

from __future__ import annotations

from dataclasses import dataclass, replace

from metricgen.frontend import nodes, weighting
from metricgen.frontend.diagnostics import Mistake
from metricgen.frontend.nodes import apply, hinted, number
from metricgen.frontend.scope import Place, Scope
from metricgen.ir import CLASS, SAMPLE, Node, Op, walk
from metricgen.operators import IDENTITIES


@dataclass(frozen=True)
class Along:
    """The axes that a call works along, and the rules of the place where it stands."""

    scope: Scope
    place: Place
    axes: tuple[str, ...]
    #: Whether the weights of a row's entries count in sums.
    weighs: bool = True

    @property
    def axis(self) -> str:
        return self.axes[0]

    def on(self, *axes: str) -> Along:
        return replace(self, axes=axes)

    def unweighted(self) -> Along:
        return replace(self, weighs=False)

    def check(self, x: Node) -> None:
        for axis in self.axes:
            if axis not in x.axes:
                has = f"its axes are [{', '.join(self.scope.ordered(x.axes))}]"
                hint = has if x.axes else "it is a single number"
                raise Mistake(f"the argument has no `{axis}` axis", hint)

    def only_in_value(self, function: str) -> None:
        if self.place is not Place.VALUE:
            raise Mistake(f"`{function}` can be used in `value` only")

    def by_position(self) -> None:
        """A weight stands for copies of a sample, and copies have no one position."""
        self.scope.takes_weights &= SAMPLE not in self.axes

    def weight(self, *parts: Node) -> Node | None:
        """Of their entries: a condition, a number above 0, or None where all are alike."""
        for x in parts:
            self.check(x)
        if SAMPLE in self.axes:
            return weighting.sample_weights(self.scope, *parts)
        mask = weighting.presence(self.scope, *parts) if self.place is Place.SLOT else None
        return mask if mask and not set(self.axes).isdisjoint(mask.axes) else None

    def masked(self, x: Node, missing: float) -> Node:
        self.check(x)
        mask = self.weight(x) if self.place is Place.SLOT else None
        return apply(Op.WHERE, mask, x, missing) if mask else number(x)

    def copies(self, x: Node) -> Node | None:
        """How often each entry counts in a sum; as `weight`, but for those of weighted rows."""
        weight = self.weight(x)
        has_own = (
            self.scope.masks_rows and self.weighs and self.scope.draft.get("weighs_entries", True)
        )
        return weighting.entry_weights(weight) if weight and has_own else weight

    def weighted(self, x: Node) -> Node:
        """`x` as it is added up."""
        copies = self.copies(x)
        if not copies or copies.boolean:
            return self.masked(x, 0)
        product, mask = apply(Op.MULTIPLY, x, copies), self.weight(x)
        return apply(Op.WHERE, mask, product, 0) if mask and mask.boolean else product

    def raw(self, op: Op, *args: Node) -> Node:
        return nodes.along(op, self.axis, *args)

    def prepared(self, op: Op, x: Node) -> Node:
        identity = IDENTITIES[op]
        if op in (Op.ARGMAX, Op.RANKS) and self.scope.masks_rows and self.weight(x):
            # Even -inf comes before what is missing.
            x = hinted("above_missing", apply(Op.MAXIMUM, x, nodes.LOWEST))
        return self.masked(x, identity) if identity else self.weighted(x)

    def reduce(self, op: Op, x: Node) -> Node:
        x = self.prepared(op, x)
        for axis in reversed(self.axes):
            x = nodes.along(op, axis, x)
        return x

    def count(self, x: Node) -> Node:
        """How many entries a reduction of `x` takes in, or their weight."""
        total = number(self.copies(x) or nodes.ONE)
        for axis in self.axes:
            if axis in total.axes:
                total = hinted(f"{axis}s", nodes.along(Op.SUM, axis, total))
            else:
                total = apply(Op.MULTIPLY, total, weighting.length(self.scope, x, axis))
        return total

    def positions(self) -> Node:
        if self.place not in (Place.SLOT, Place.VALUE):
            raise Mistake(f"{self.place.value} is a single number, so it cannot use an axis")
        self.by_position()
        return nodes.arange(self.axis)

    def is_class_label(self, x: Node) -> bool:
        """Whether `x` is a label that picks from a row of classes."""
        is_label = x.op is Op.INPUT and x.attr == "label" and CLASS not in x.axes
        return (
            is_label and self.axes == (CLASS,) and self.scope.inputs["label"].kind == "class_index"
        )

    def at(self, x: Node, index: Node) -> Node:
        """`x` at the positions `index`; NaN where that is no position."""
        self.check(x)
        self.by_position()
        if not self.is_class_label(index):
            return self.raw(Op.PICK, x, index)
        # Work on the label's element alone, not on the whole row.
        pred = self.scope.inputs["pred"].node
        rows = (node for node in walk([x]) if CLASS in node.axes and not node.is_elementwise)
        at_label = {row: self.raw(Op.PICK, row, index) for row in rows}
        at_label[nodes.arange(CLASS)] = index
        at_label[self.raw(Op.RANKS, pred)] = self.raw(Op.RANK, pred, index)
        return number(nodes.substitute(x, at_label))
