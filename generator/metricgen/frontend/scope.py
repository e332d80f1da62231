"""What a metric's expressions can refer to, and where each may be used."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field

from metricgen.frontend import nodes
from metricgen.frontend.diagnostics import Mistake, Report, Reported, suggest
from metricgen.frontend.merge import Draft
from metricgen.frontend.syntax import Expression
from metricgen.ir import CLASS, SAMPLE, STEP, Axis, Input, Layout, Node, Param, Slot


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

    def check_axis(self, name: str) -> str:
        if name == SAMPLE:
            hint = "a slot reduces over the samples: write `sum(x)` under `state`"
            raise Mistake("the `sample` axis cannot be named here", hint)
        if name in (CLASS, STEP):
            if self.layout is None:
                raise Reported
            if name not in self.inputs["pred"].axes:
                raise Mistake(f"this metric's inputs have no `{name}` axis")
        elif name not in self.draft.sections["axes"]:
            if not self.draft.is_unknown(name):
                raise Reported
            known = [*self.draft.sections["axes"], CLASS]
            raise Mistake(f"unknown axis `{name}`", suggest(name, known))
        return name

    def size(self, axis: str) -> Node:
        if axis == CLASS:
            return nodes.NUM_CLASSES
        if axis not in self.axes:
            raise Reported
        return self.axes[axis].size
