"""Prints a kernel for the GPU: the formulas that the CPU runs too, and facts for the loops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from metricgen.ir import CLASS, MOMENT_FIELDS, Domain, Metric, Node, Op, Slot, digest, walk
from metricgen.schedule.cutoffs import Prover, on_entry
from metricgen.schedule.floats import Care, Floats, Plan
from metricgen.targets.common import environment
from metricgen.targets.native import cxx, formula
from metricgen.targets.native.lowering import Column, Kernel, lower


@dataclass(frozen=True)
class _Slot:
    number: int
    kind: str
    care: str
    #: The body of a function that gives its number of cells; empty for one cell.
    cells: list[str]


def plan(kernel: Kernel, users: Sequence[Metric] = ()) -> Plan:
    """What runs on floats, so that all `users` of the kernel keep their bound."""
    return Plan([replace(user, state=lower(user).slots) for user in users or [kernel.metric]])


def namespace(kernel: Kernel, floats: Plan | None = None) -> str:
    """Named after what it computes, so that kernels of any packages can share a program."""
    return f"k{kernel.key}" + "_rough" * bool((floats or plan(kernel)).rough)


def has_bins(kernel: Kernel) -> bool:
    return any(slot.axes for slot in kernel.slots)


def parts(kernel: Kernel) -> int:
    """How many numbers each block publishes: the two counts, and the slots without axes."""
    plain = (slot for slot in kernel.slots if not slot.axes and slot.kind != "per_batch")
    return 2 + sum(len(MOMENT_FIELDS) if slot.kind == "moments" else 1 for slot in plain)


def render(kernel: Kernel, floats: Plan | None = None) -> str:
    metric, floats = kernel.metric, floats or plan(kernel)
    levels = kernel.levels
    ranked = [given.name for given in metric.inputs if kernel.ranks(given.name)]
    needs: list[str] = [column.kind for column in kernel.columns if not column.generated]
    needs += ["elements"] * bool(kernel.stage("element")) + [f"{name}_ranks" for name in ranked]
    elements = [node for _, slot in kernel.stage("element") for node in slot.nodes]
    needs += ["ranked_elements"] * bool(_ranks(elements))
    is_bounded = (metric.pred.domain.low, metric.pred.domain.high) != (Domain.low, Domain.high)
    needs += ["bounds"] * ("screen" in needs and is_bounded)
    nodes = [column.node for column in kernel.columns]
    rough = walk([metric.rough_sum] if metric.rough_sum else [])
    binned = [slot for slot in kernel.slots if slot.axes]
    return cxx.fit(
        environment("cuda")
        .get_template("kernel.cuh.j2")
        .render(
            kernel=kernel,
            space=namespace(kernel, floats),
            formulas=formula.render(kernel, param_type="T").rstrip(),
            layout=cxx.enumerator(metric.layout.value),
            needs=" | ".join(cxx.enumerator(f"needs_{need}") for need in needs) or 0,
            levels=max(levels.values(), default=-1) + 1,
            has_bins=cxx.flag(has_bins(kernel)),
            has_finish=cxx.flag(kernel.stage("finish")),
            has_elements=cxx.flag(elements),
            bins_counts=cxx.flag(
                all(floats.care(slot.terms[0]) is Care.COUNTED for slot in binned)
            ),
            floats={name: _stage(kernel, name, floats) for name in ("sample", "element")},
            top_column=next((nodes.index(node) for node in rough if node.op is Op.MAX), 0),
            label=domain(metric.label.domain if metric.label else Domain()),
            pred=domain(metric.pred.domain),
            columns=[_column(kernel, column, floats) for column in kernel.columns],
            slots=[
                _Slot(
                    number,
                    cxx.enumerator("binned" if slot.axes else slot.kind),
                    cxx.enumerator(floats.care(slot.terms[0]).name),
                    _cells(kernel, slot),
                )
                for number, slot in enumerate(kernel.slots)
            ],
            places={k: body for k, x in enumerate(nodes) if x and (body := _places(kernel, x))},
        )
    )


def domain(bounds: Domain) -> str:
    limits = f"{cxx.number(bounds.low)}, {cxx.number(bounds.high)}"
    return f"{{{limits}, {cxx.flag(bounds.low_open)}, {cxx.flag(bounds.whole)}}}"


def _cells(kernel: Kernel, slot: Slot) -> list[str]:
    if slot.kind == "moments":
        return [f"return {len(MOMENT_FIELDS)};"]
    width = kernel.width(slot)
    show = cxx.Printer([width] if width else [], kernel.params, lambda node: None)
    factors = ["in.classes()"] * (CLASS in slot.axes) + ([show.operand(width)] if width else [])
    return [*show.statements, f"return {' * '.join(factors)};"] if factors else []


def _stage(kernel: Kernel, name: str, floats: Plan) -> str:
    slots = [slot for _, slot in kernel.stage(name)]
    # Once a row, splitting its float64 columns would cost more than it saves.
    is_late = name == "sample" and (kernel.levels or kernel.totals)
    widths = [width for slot in slots if (width := kernel.width(slot))]
    return cxx.enumerator((Floats.NEVER if is_late else floats.of_slots(slots, widths)).name)


def _ranks(roots: Iterable[Node]) -> list[Node]:
    return [node for node in on_entry(roots) if node.op is Op.RANKS]


def _column(kernel: Kernel, column: Column, floats: Plan) -> str:
    node, metric = column.node, kernel.metric
    if not node or not column.generated:
        return f"{{{cxx.enumerator(column.kind)}}}"
    route, way, key = "swept", floats.of_term(node.args[0], column.kind), column.key
    if ranks := _ranks(node.args):
        route = "by_both" if ranks[1:] else f"by_{ranks[0].args[0].attr}"
    elif node == metric.rough_sum and metric.pred.kind != "probabilities":
        route, way = "exponentials", Floats.NEVER
    if key and not floats.rough.isdisjoint(walk([node])):
        key = digest("rough terms", key)
    facts = ", ".join(map(cxx.enumerator, (route, way.name, floats.care(node.args[0]).name)))
    kind = cxx.enumerator(column.kind)
    return f"{{kGenerated, {kind}, {kernel.levels[node]}, 0x{key or 0}ull, {facts}}}"


def _places(kernel: Kernel, column: Node) -> list[str]:
    """The body of a function that gives how many places count; empty if all may."""
    selected = Prover(kernel.metric).selected(column)
    if not selected or _ranks(column.args) != [selected.cutoff.place]:
        return []
    show = cxx.Printer([selected.count], kernel.params, formula.leaves(kernel), kernel.slots)
    return [*show.statements, f"return {show(selected.count)};"]
