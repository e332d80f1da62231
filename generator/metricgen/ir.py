"""The checked, typed, immutable form of a spec: what the front end makes and targets read."""

from __future__ import annotations

import enum
import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Literal

from metricgen.operators import ON_ROWS
from metricgen.operators import REDUCTIONS as REDUCTIONS
from metricgen.operators import Op as Op
from metricgen.stock_ir import Stock

SAMPLE, STEP, CLASS = "sample", "step", "class"

#: The inputs that `update` takes by position. Any others are its keywords.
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
    #: In the order sample, step, class, then by name. `Metric.ordered` has that of memory.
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

    @property
    def along(self) -> tuple[str, ...]:
        """The axes that it works along."""
        return tuple(self.attr.split() or [CLASS]) if self.args and not self.is_elementwise else ()

    @property
    def is_elementwise(self) -> bool:
        return self.op.declared.fold is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"<{self.op.value} {self.attr or self.key}{list(self.axes)}>"


def walk(
    roots: Iterable[Node], below: Callable[[Node], tuple[Node, ...]] = attrgetter("args")
) -> Iterator[Node]:
    """Each distinct node under `roots` once, arguments first."""
    seen: set[str] = set()
    path: list[Node] = []
    pending = [iter(list(roots))]
    while pending:
        for node in pending[-1]:
            if node.key not in seen:
                seen.add(node.key)
                path.append(node)
                pending.append(iter(below(node)))
                break
        else:
            pending.pop()
            if path:
                yield path.pop()


def rewritten(root: Node, rule: Callable[[Node], Node]) -> Node:
    """`root` with `rule` applied to each node, arguments first. The rule keeps axes and type."""
    new: dict[str, Node] = {}
    for node in walk([root]):
        # The others stay as they were written, since equal nodes may have different names.
        args = tuple([new.get(arg.key, arg) for arg in node.args])
        result = rule(node if args == node.args else replace(node, args=args))
        if result.key != node.key:
            new[node.key] = result
    return new.get(root.key, root)


class Layout(str, enum.Enum):
    """Which rules say how labels and predictions line up."""

    VALUES = "values"  # label[sample] or no label, pred[sample]
    CLASSES = "classes"  # label: class_index[sample], pred[sample, class]
    ROWS = "rows"  # label[sample, class], pred[sample, class]
    SEQUENCES = "sequences"  # label: class_index[sample, step], pred[sample, step, class]
    AXES = "axes"  # any others: a dimension for each axis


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

    @property
    def node(self) -> Node:
        return Node(Op.INPUT, attr=self.name, axes=canonical(self.axes))

    @property
    def is_predicted(self) -> bool:
        """Whether it may be NaN or infinite, as predictions may, and labels may not."""
        scores = self.kind in ("scores", "logits", "probabilities")
        return self.name == "pred" or (scores and self.name != "label")


def canonical(axes: Iterable[str]) -> tuple[str, ...]:
    """Each of `axes` once, in the order of `Node.axes`."""
    present = set(axes)
    first = [axis for axis in (SAMPLE, STEP, CLASS) if axis in present]
    return (*first, *sorted(present.difference(first)))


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
    #: Whether it selects a variant: by being true or, for a choice, the second of two.
    selects: bool = False
    #: Whether the compiler derives that variant, and the spec does not mention it.
    derived: bool = False

    @property
    def selecting(self) -> ParamValue:
        return self.choices[-1] if self.choices else True

    @property
    def flag(self) -> str:
        """What its variant is called."""
        return f"{self.name}={self.selecting}" if self.choices else self.name


@dataclass(frozen=True)
class Axis:
    """A declared axis. Its size depends on parameters and the sizes of the inputs' axes alone."""

    name: str
    size: Node


SlotKind = Literal["sum", "max", "min", "moments", "per_batch", "keep"]


@dataclass(frozen=True)
class Slot:
    """One mergeable reduction over the samples.

    `sum` adds weight * terms[0]; `max`, `min` and `moments` (always two terms) are alike. They
    have the axes of their nodes, and one more for each entry of `index`, whose node says (floored,
    then clipped to the axis) which cell a sample goes to. `keep` holds each sample's term.
    `per_batch` adds, once for each batch that has a sample, a scalar formula of that batch's
    own axis-free slots.
    """

    name: str
    kind: SlotKind
    terms: tuple[Node, ...]
    index: tuple[tuple[str, Node], ...]
    #: Without the sample axis; stored row-major.
    axes: tuple[str, ...]
    source: str
    span: Span
    #: Of each axis. A slice may have made it shorter than the input's.
    lengths: tuple[Node, ...] = ()
    #: Which entries count, if some may be missing.
    present: Node | None = None
    #: Of each entry, beside that of its sample.
    weight: Node | None = None

    @property
    def nodes(self) -> tuple[Node, ...]:
        masks = filter(None, [self.present, self.weight])
        return (*self.terms, *(node for _, node in self.index), *masks)

    def rewritten(self, rule: Callable[[Node], Node]) -> Slot:
        terms = tuple(rewritten(term, rule) for term in self.terms)
        index = tuple((axis, rewritten(node, rule)) for axis, node in self.index)
        return replace(self, terms=terms, index=index)


@dataclass(frozen=True)
class Requirement:
    """A condition on parameters and the sizes of axes, checked once those are known."""

    condition: Node
    message: str


@dataclass(frozen=True)
class Case:
    """One form of an output. The first whose condition holds applies; the last has none."""

    condition: Node | None
    value: Node

    @property
    def is_for_missing_labels(self) -> bool:
        """Whether it applies only if `incomplete(class)`."""
        tests = [self.condition] if self.condition else []
        while tests and tests[0].op is Op.AND:
            tests[:1] = tests[0].args
        return any(test.op is Op.INCOMPLETE for test in tests)


@dataclass(frozen=True)
class Output:
    """A result. A metric has a single output named "", or one or more named ones."""

    name: str
    cases: tuple[Case, ...]
    source: str


@dataclass(frozen=True)
class Caution:
    """A warning, for when the chosen case is not 0 somewhere."""

    cases: tuple[Case, ...]
    message: str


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
    steps: bool = False
    area: str = ""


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
    #: The label if there is one, the prediction, then the others in the spec's order.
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
    #: Its bare names find it only if no other package has them.
    gives_way: bool = False
    #: Every axis, in the order in which arrays of state and results have them.
    order: tuple[str, ...] = ()
    #: Whether its layout's own loops can run it. Its sums along `step` then skip ignored steps by
    #: themselves. Any other is a program of `metricgen.schedule`, with its masks written out.
    has_fast_loops: bool = True
    #: A sum of exponentials that those loops may compute in float32.
    rough_sum: Node | None = None
    #: False if its value depends on the positions of kept samples, which a weight does not have.
    takes_weights: bool = True
    cautions: tuple[Caution, ...] = ()
    #: For rows of labels: the same slots, skipping the missing entries and weighing the others.
    masked_state: tuple[Slot, ...] = ()
    takes_entry_weights: bool = False
    #: Its other forms, and which flags are set in this one.
    variants: tuple[Metric, ...] = ()
    flags: tuple[str, ...] = ()
    #: An output's weight for `multioutput="variance_weighted"`.
    variance: Node | None = None
    #: The choices, by parameter and number, with which `samplewise` takes the value of one row.
    single_row: tuple[tuple[str, int], ...] = ()

    @property
    def forms(self) -> tuple[Metric, ...]:
        return (self, *self.variants)

    @cached_property
    def masked(self) -> Metric | None:
        """The program that fills `masked_state`."""
        if not self.masked_state:
            return None
        return replace(self, state=self.masked_state, masked_state=(), has_fast_loops=False)

    @property
    def lowerings(self) -> tuple[Metric, ...]:
        """The ways to fill this form's slots. The last suits every batch."""
        return (self, self.masked) if self.masked else (self,)

    @property
    def title(self) -> str:
        """Its name, with the flags of a variant."""
        return self.name + "".join(f", {flag}" for flag in self.flags)

    def form(self, arguments: Mapping[str, object]) -> Metric:
        """The form that these arguments select."""
        chosen = (p for p in self.params if p.selects and arguments.get(p.name) == p.selecting)
        flags = tuple(param.flag for param in chosen)
        return next(form for form in self.forms if form.flags == flags)

    @property
    def selection(self) -> dict[str, ParamValue]:
        """The arguments that select this form."""
        return {p.name: p.selecting for p in self.params if p.selects and p.flag in self.flags}

    @property
    def is_derived(self) -> bool:
        return any(param.derived and param.flag in self.flags for param in self.params)

    @property
    def written_forms(self) -> tuple[Metric, ...]:
        return tuple(form for form in self.forms if not form.is_derived)

    def with_values(self, change: Callable[[Node], Node]) -> Metric:
        """The metric with `change` applied to each formula that reads the state."""

        def changed(cases: tuple[Case, ...]) -> tuple[Case, ...]:
            return tuple(replace(case, value=change(case.value)) for case in cases)

        return replace(
            self,
            outputs=tuple(replace(each, cases=changed(each.cases)) for each in self.outputs),
            cautions=tuple(replace(each, cases=changed(each.cases)) for each in self.cautions),
            variance=self.variance and change(self.variance),
        )

    def ordered(self, axes: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(set(axes), key=self.order.index))

    @property
    def input_axes(self) -> tuple[str, ...]:
        """Without the sample axis."""
        return self.ordered(axis for given in self.inputs for axis in given.axes[1:])

    @property
    def batch_axes(self) -> tuple[str, ...]:
        """The dimensions of every array of a program on the `ndarray` back end."""
        axes = [axis for node in self.batch_nodes for axis in node.axes]
        axes += [axis for slot in self.state if slot.kind != "sum" for axis in slot.axes]
        return self.ordered([SAMPLE, *self.input_axes, *axes])

    @property
    def keeps_samples(self) -> bool:
        return any(slot.kind == "keep" for slot in self.state)

    @property
    def options(self) -> tuple[str, ...]:
        """Which it takes of the arguments that only some metrics have."""
        takes = {
            "axis": self.layout not in (Layout.VALUES, Layout.AXES),
            "num_classes": CLASS in self.input_axes,
            "ignore_label": self.label is not None,
            "max_kept": any(form.keeps_samples for form in self.forms),
            "multioutput": self._can_group("multioutput") and self._is_regression,
            "samplewise": self._can_group("samplewise"),
        }
        later = {
            "classes": self.label is not None and self.label.kind in ("class_index", "binary"),
            "time_major": self.label is not None and self.may_have_steps,
        }
        takes |= {name: is_taken for name, is_taken in later.items() if name not in self.own_names}
        return tuple(name for name, is_taken in takes.items() if is_taken)

    @cached_property
    def own_names(self) -> frozenset[str]:
        """Those of its inputs, parameters, lets and slots, which no later argument may take."""
        names: set[str] = set()
        for form in self.forms:
            names.update((given.name for given in form.inputs), (p.name for p in form.params))
            names.update(slot.name for slot in form.state)
            names.update(head.partition("(")[0] for head, _ in form.lets)
        return frozenset(names)

    @property
    def may_have_steps(self) -> bool:
        """Whether its samples may be the tokens of sequences, or are sequences themselves."""
        if self.layout is Layout.AXES:
            return any(given.axes[1:2] == (STEP,) for given in self.inputs[:2])
        return self.layout is not Layout.ROWS

    @property
    def _is_regression(self) -> bool:
        is_real = self.label is not None and self.label.kind == self.pred.kind == "real"
        return is_real and not self.input_axes

    def _can_group(self, option: str) -> bool:
        """Whether groups of samples have values of one shape, and the spec has no such name."""
        for form in self.forms:
            axes = {axis for out in form.outputs for case in out.cases for axis in case.value.axes}
            per_batch = any(slot.kind == "per_batch" for slot in form.state)
            if option in (*self.own_names, *form.order) or per_batch or axes & form.data_axes:
                return False
        return True

    @cached_property
    def data_axes(self) -> frozenset[str]:
        """The axes in its value's and warnings' formulas whose lengths the data decides."""
        roots = [case.value for output in self.outputs for case in output.cases]
        roots += [case.value for caution in self.cautions for case in caution.cases]
        runs = (Op.RUN_SUMS, Op.RUN_KEYS)
        made = [n.along[-1] for n in walk([*roots, *filter(None, [self.variance])]) if n.op in runs]
        return frozenset(made + [SAMPLE] * self.keeps_samples)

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
        """The operations that take `pred` directly; INPUT for any but those on its classes."""
        pred = self.pred.node
        users = [node for node in self.batch_nodes if pred in node.args]
        if any(pred in slot.nodes for slot in self.state):
            users.append(pred)
        return frozenset(node.op if _reads_classes(node, pred) else Op.INPUT for node in users)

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
    def accepts_vectors(self) -> bool:
        """Whether two vectors are one row, as for a query. Others could mean one class by them."""
        return self.layout is Layout.ROWS and self.pred.kind == "scores" and not self.fixes_classes

    @property
    def reads_whole_rows(self) -> bool:
        """Whether every class's prediction is read, and so checked, not just the label's."""
        return self.layout is not Layout.VALUES and not self.pred_readers <= {Op.PICK}

    @cached_property
    def fixed_axes(self) -> tuple[str, ...]:
        """The inputs' axes on whose size state or value depends, which then cannot change."""
        roots = [case.value for output in self.outputs for case in output.cases]
        roots += [node for slot in self.state if slot.kind == "per_batch" for node in slot.terms]
        roots += [length for slot in self.state for length in slot.lengths]
        used = sized_by(roots).union(*(slot.axes for slot in self.state))
        declared = used.union(*(param.axes for param in self.params))
        for axis in reversed(self.axes):
            used |= sized_by([axis.size]) if axis.name in declared | used else set()
        return tuple(axis for axis in self.input_axes if axis in used)

    @property
    def fixes_classes(self) -> bool:
        return CLASS in self.fixed_axes

    @cached_property
    def needs_classes(self) -> bool:
        """Whether predictions that are class indices need the `num_classes` argument."""
        roots = [*(need.condition for need in self.requirements), *(a.size for a in self.axes)]
        leaves = (node for node in self.batch_nodes if not node.args and node != self.pred.node)
        return self.fixes_classes or CLASS in sized_by([*roots, *leaves])

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the formula. Saved state records it, so its recipe must never change."""
        parts: list[object] = [self.layout.value]
        parts += [f"{axis.name}={axis.size.key}" for axis in self.axes]
        for slot in self.state:
            parts += [slot.name, slot.kind, *slot.axes, *(node.key for node in slot.nodes)]
        for output in self.outputs:
            for case in (case for case in output.cases if not case.is_for_missing_labels):
                parts += [output.name, case.condition.key if case.condition else "", case.value.key]
        return digest(*parts)


def _reads_classes(node: Node, pred: Node) -> bool:
    """Whether `node` works on the row of `pred`, with the label for any further argument."""
    by_label = all(arg.op is Op.INPUT and arg.attr == "label" for arg in node.args[1:])
    return node.op in ON_ROWS and node.along == (CLASS,) and node.args[0] == pred and by_label


def sized_by(roots: Iterable[Node]) -> set[str]:
    """The axes whose sizes `roots` need."""
    found: set[str] = set()
    for node in walk(roots):
        found.update(node.axes, {Op.NUM_CLASSES: [CLASS], Op.SIZE: [node.attr]}.get(node.op, []))
    return found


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

    @property
    def forms(self) -> tuple[Metric, ...]:
        """Every metric, each followed by its variants."""
        return tuple(form for metric in self.metrics for form in metric.forms)

    @cached_property
    def fingerprint(self) -> str:
        """Ties bindings to their native library. It omits what no kernel reads, to save builds."""
        parts: list[object] = []
        for metric in self.forms:
            parts += [metric.name, metric.has_fast_loops, replace(metric, outputs=()).fingerprint]
            parts += [node.key for slot in metric.masked_state for node in slot.nodes]
            parts += [metric.rough_sum.key] if metric.rough_sum else []
            parts += [(given.name, given.domain) for given in metric.inputs]
            parts += [(param.name, param.type, param.choices) for param in metric.params]
        return digest(*parts)
