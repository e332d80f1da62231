"""The checked, typed, immutable form of a spec: what the front end makes and targets read."""

from __future__ import annotations

import enum
import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from metricgen.operators import REDUCTIONS as REDUCTIONS
from metricgen.operators import Op as Op
from metricgen.stock_ir import Stock

SAMPLE, STEP, CLASS = "sample", "step", "class"

#: What a spec may call its inputs, in the order in which `update` takes them.
INPUT_NAMES = ("label", "pred")

#: The package that carries the runtime. Any other generated package imports it.
CORE_PACKAGE = "mxmetrics"

#: What a `moments` slot stores, in order. The last three are sums of centred products.
MOMENT_FIELDS = ("weight", "mean_x", "mean_y", "xx", "yy", "xy")


def digest(*parts: object) -> str:
    """A short name for `parts` that is the same on every machine and in every release."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Span:
    """A place in a spec file. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    length: int = 1


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """An expression. Nodes of equal structure are equal, wherever they were written."""

    op: Op
    args: tuple[Node, ...] = ()
    attr: str = ""
    value: float = 0.0
    boolean: bool = False
    #: In the order sample, step, class, declared axis. At most one declared axis.
    axes: tuple[str, ...] = ()
    span: Span | None = None
    #: The `let` name that the author gave it, for readable output; not unique.
    name: str = ""
    #: A word for it, should it need a variable, such as the name of the function that made it.
    hint: str = ""
    key: str = field(init=False)

    def __post_init__(self) -> None:
        parts = (self.op.value, self.attr, float(self.value).hex(), int(self.boolean), *self.axes)
        object.__setattr__(self, "key", digest(*parts, *(arg.key for arg in self.args)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"<{self.op.value} {self.attr or self.key}{list(self.axes)}>"


def walk(roots: Iterable[Node]) -> Iterator[Node]:
    """Each distinct node under `roots` once, arguments first."""
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))


class Layout(str, enum.Enum):
    """How the inputs line up."""

    VALUES = "values"  # label[sample] or no label, pred[sample]
    CLASSES = "classes"  # label: class_index[sample], pred[sample, class]
    ROWS = "rows"  # label[sample, class], pred[sample, class]
    SEQUENCES = "sequences"  # label: class_index[sample, step], pred[sample, step, class]


@dataclass(frozen=True)
class Domain:
    """The values that an input may hold. Labels are also finite; class indices < num_classes."""

    low: float = -math.inf
    high: float = math.inf
    low_open: bool = False
    whole: bool = False
    #: Completes "... is not ", as in "a probability between 0 and 1".
    text: str = "a finite number"


@dataclass(frozen=True)
class Input:
    name: str
    kind: Literal["class_index", "binary", "scores", "probabilities", "logits", "real"]
    axes: tuple[str, ...]
    domain: Domain
    source: str
    span: Span


#: A number, a flag or a choice; nested tuples of numbers for an array parameter.
ParamValue = float | int | bool | str | tuple["ParamValue", ...]


@dataclass(frozen=True)
class Param:
    name: str
    type: Literal["int", "float", "bool", "choice", "array"]
    #: None if the caller has to give it.
    default: ParamValue | None
    doc: str
    span: Span
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[str, ...] = ()
    axes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Axis:
    """A declared axis. Its size depends on scalar parameters and num_classes alone."""

    name: str
    size: Node


@dataclass(frozen=True)
class Slot:
    """One mergeable reduction over the samples.

    `sum` adds weight * terms[0]. It keeps the term's class axis, if it has one, and gains one
    axis for each entry of `index`, whose node says (floored, then clipped to the axis) which
    cell a sample goes to. `max`, `min` and `moments` (always two terms) have no axes.
    `per_batch` adds, once for each batch that has a sample, a scalar formula of that batch's
    own axis-free slots.
    """

    name: str
    kind: Literal["sum", "max", "min", "moments", "per_batch"]
    terms: tuple[Node, ...]
    index: tuple[tuple[str, Node], ...]
    #: (), (class,), (declared,) or (class, declared); stored row-major.
    axes: tuple[str, ...]
    source: str
    span: Span

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (*self.terms, *(node for _, node in self.index))


@dataclass(frozen=True)
class Requirement:
    """A condition on parameters and num_classes, checked once the number of classes is known."""

    condition: Node
    message: str


@dataclass(frozen=True)
class Case:
    """One form of an output. The first whose condition holds applies; the last has none."""

    condition: Node | None
    value: Node


@dataclass(frozen=True)
class Output:
    """A result. A metric has a single output named "", or one or more named ones."""

    name: str
    cases: tuple[Case, ...]
    source: str


@dataclass(frozen=True)
class Example:
    """A worked example. Arrays are nested tuples in Python's order of dimensions."""

    params: tuple[tuple[str, ParamValue], ...]
    #: By name, in the order of `Metric.inputs`.
    inputs: tuple[tuple[str, ParamValue], ...]
    #: The expected result, by output name.
    values: tuple[tuple[str, ParamValue], ...]

    @property
    def label(self) -> ParamValue | None:
        return dict(self.inputs).get("label")

    @property
    def pred(self) -> ParamValue:
        return dict(self.inputs)["pred"]


@dataclass(frozen=True)
class Plot:
    """A heatmap of the only output, or a curve of the output `y` against the output `x`."""

    kind: Literal["heatmap", "curve"]
    x: str = ""
    y: str = ""
    x_label: str = ""
    y_label: str = ""
    diagonal: bool = False


@dataclass(frozen=True)
class Policy:
    compute: Literal["pred", "label", "cpu"] = "pred"
    #: Wait after this many updates: 0 is `lazy` and 1 is `eager`.
    sync: int = 0


@dataclass(frozen=True)
class Metric:
    name: str
    class_name: str
    #: The name that `get` reports; `{top_k}` stands for a parameter's value.
    display_name: str
    aliases: tuple[str, ...]
    doc: str
    #: In the order in which `update` takes them, whatever the spec's.
    inputs: tuple[Input, ...]
    layout: Layout
    params: tuple[Param, ...]
    axes: tuple[Axis, ...]
    state: tuple[Slot, ...]
    requirements: tuple[Requirement, ...]
    outputs: tuple[Output, ...]
    direction: Literal["maximize", "minimize", "none"]
    range: tuple[float, float]
    policy: Policy
    span: Span
    #: The `let` entries in use as the author wrote them, (head, body), for documentation.
    lets: tuple[tuple[str, str], ...] = ()
    #: The default of the `axis` argument; None finds the class axis from the shapes.
    axis: int | None = None
    example: Example | None = None
    plot: Plot | None = None
    #: Generated and usable by name, but neither exported nor documented.
    hidden: bool = False

    @property
    def label(self) -> Input | None:
        return next((given for given in self.inputs if given.name == "label"), None)

    @property
    def pred(self) -> Input:
        return next(given for given in self.inputs if given.name == "pred")

    @cached_property
    def batch_nodes(self) -> tuple[Node, ...]:
        """Every node that is evaluated on the samples of a batch."""
        slots = (slot for slot in self.state if slot.kind != "per_batch")
        return tuple(walk(node for slot in slots for node in slot.nodes))

    @cached_property
    def pred_readers(self) -> frozenset[Op]:
        """The operations that take `pred` directly; INPUT if a slot does."""
        pred = Node(Op.INPUT, attr="pred", axes=self.pred.axes)
        direct = {Op.INPUT for slot in self.state if pred in slot.nodes}
        return frozenset(direct | {node.op for node in self.batch_nodes if pred in node.args})

    @property
    def accepts_indices(self) -> bool:
        """Whether predictions may be class indices, because only their argmax is used."""
        indexed = self.layout in (Layout.CLASSES, Layout.SEQUENCES)
        return indexed and self.pred_readers <= {Op.ARGMAX}

    @property
    def accepts_two_columns(self) -> bool:
        """Whether a two-class softmax may stand for the probability of class 1."""
        binary = self.label is not None and self.label.kind == "binary"
        return self.layout is Layout.VALUES and binary and self.pred.kind == "probabilities"

    @property
    def reads_whole_rows(self) -> bool:
        """Whether every class's prediction is read, and so checked, not just the label's."""
        return self.layout is not Layout.VALUES and not self.pred_readers <= {Op.PICK}

    @cached_property
    def fixes_classes(self) -> bool:
        """Whether state or value depends on the number of classes, which then cannot change."""
        roots = [axis.size for axis in self.axes]
        roots += [case.value for output in self.outputs for case in output.cases]
        roots += [node for slot in self.state if slot.kind == "per_batch" for node in slot.terms]
        in_value = any(node.op is Op.NUM_CLASSES or CLASS in node.axes for node in walk(roots))
        return in_value or any(CLASS in slot.axes for slot in self.state)

    @cached_property
    def needs_classes(self) -> bool:
        """Whether predictions that are class indices need the `num_classes` argument."""
        nodes = (*self.batch_nodes, *walk(need.condition for need in self.requirements))
        return self.fixes_classes or any(node.op is Op.NUM_CLASSES for node in nodes)

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the formula. Saved state records it, so its recipe must never change."""
        parts: list[object] = [self.layout.value]
        parts += [f"{axis.name}={axis.size.key}" for axis in self.axes]
        for slot in self.state:
            parts += [slot.name, slot.kind, *slot.axes, *(node.key for node in slot.nodes)]
        for output in self.outputs:
            for case in output.cases:
                parts += [output.name, case.condition.key if case.condition else "", case.value.key]
        return digest(*parts)


@dataclass(frozen=True)
class SpecFile:
    """A file that a catalogue was made from."""

    #: Without its folder.
    name: str
    text: str
    #: Whether it was read only for the built-in definitions in it.
    is_built_in: bool = False


@dataclass(frozen=True)
class Catalogue:
    """All that one run of the generator turns into one package for each language."""

    package: str
    metrics: tuple[Metric, ...]
    stock: Stock = Stock()
    sources: tuple[SpecFile, ...] = field(default=(), compare=False, repr=False)

    @property
    def is_core(self) -> bool:
        return self.package == CORE_PACKAGE

    @cached_property
    def fingerprint(self) -> str:
        """Ties bindings to their native library. It omits what no kernel reads, to save builds."""
        parts: list[object] = []
        for metric in self.metrics:
            parts += [metric.name, replace(metric, outputs=()).fingerprint]
            parts += [(given.name, given.domain) for given in metric.inputs]
            parts += [(param.name, param.type, param.choices) for param in metric.params]
        return digest(*parts)
