"""What a metric's expressions can refer to, and where each may be used."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from dataclasses import dataclass, field

from metricgen.frontend import nodes
from metricgen.frontend.diagnostics import Mistake, Report, Reported, suggest
from metricgen.frontend.merge import Draft
from metricgen.frontend.syntax import Expression
from metricgen.ir import CLASS, SAMPLE, STEP, Axis, Input, Layout, Node, Op, Param, Slot


class Place(enum.Enum):
    """Where an expression stands, in the words of a message."""

    SLOT = "a slot"
    PER_BATCH = "`per_batch`"
    VALUE = "`value`"
    REQUIRE = "`require`"
    SIZE = "the size of an axis"


@dataclass(frozen=True)
class Let:
    head: str
    #: None unless it is a function.
    parameters: tuple[str, ...] | None
    body: Expression


@dataclass
class Scope:
    """A name that the draft has and these tables lack had a mistake, which has been reported."""

    draft: Draft
    report: Report
    #: None if the inputs had a mistake.
    layout: Layout | None = None
    inputs: dict[str, Input] = field(default_factory=dict)
    params: dict[str, Param] = field(default_factory=dict)
    lets: dict[str, Let] = field(default_factory=dict)
    axes: dict[str, Axis] = field(default_factory=dict)
    slots: dict[str, Slot] = field(default_factory=dict)
    #: The lets that each slot and axis needs, by ("state" or "axes", name).
    lets_of: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    #: The moments slots of two variables.
    pairs: set[str] = field(default_factory=set)
    #: Steps taken so far, against limits.EXPANSION.
    spent: int = 0
    #: The axes that `tally` and `distinct` have made.
    made_axes: dict[str, None] = field(default_factory=dict)
    takes_weights: bool = True
    #: Whether a row of labels may have entries that are missing, or weighted.
    masks_rows: bool = False

    @property
    def input_axes(self) -> tuple[str, ...]:
        """Without the sample axis. Those of `pred` come first."""
        inputs = sorted(self.inputs.values(), key=lambda given: given.name != "pred")
        return tuple(dict.fromkeys(axis for given in inputs for axis in given.axes[1:]))

    @property
    def order(self) -> tuple[str, ...]:
        declared = self.draft.sections["axes"]
        return tuple(dict.fromkeys([SAMPLE, *self.input_axes, *declared, *self.made_axes]))

    def ordered(self, axes: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(set(axes), key=self.order.index))

    def check_axis(self, name: str) -> str:
        if name == SAMPLE:
            hint = "a slot reduces over the samples; in `value`, only a `keep` slot has the axis"
            raise Mistake("the `sample` axis cannot be named here", hint)
        if name in self.draft.sections["axes"]:
            return name
        if self.layout is None:
            raise Reported
        if name in self.input_axes:
            return name
        if name in (CLASS, STEP):
            raise Mistake(f"this metric's inputs have no `{name}` axis")
        if not self.draft.is_unknown(name):
            raise Reported
        raise Mistake(f"unknown axis `{name}`", suggest(name, self.order[1:]))

    def size(self, axis: str) -> Node:
        if axis == CLASS:
            return nodes.NUM_CLASSES
        if axis in self.axes:
            return self.axes[axis].size
        if axis != SAMPLE and axis not in self.input_axes:
            raise Reported
        return Node(Op.SIZE, attr=axis)
