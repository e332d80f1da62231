"""Prints a kernel for the GPU: the formulas that the CPU runs too, and facts for the loops."""

from __future__ import annotations

from dataclasses import dataclass

from metricgen.ir import CLASS, MOMENT_FIELDS, Domain, Op, Slot
from metricgen.schedule.cutoffs import Prover
from metricgen.targets.common import environment
from metricgen.targets.native import cxx, formula
from metricgen.targets.native.lowering import Kernel


@dataclass(frozen=True)
class _Slot:
    number: int
    kind: str
    #: The body of a function that gives its number of cells; empty for one cell.
    cells: list[str]


def namespace(kernel: Kernel) -> str:
    """Named after what it computes, so that kernels of any packages can share a program."""
    return f"k{kernel.key}"


def has_bins(kernel: Kernel) -> bool:
    return any(slot.axes for slot in kernel.slots)


def parts(kernel: Kernel) -> int:
    """How many numbers each block publishes: the two counts, and the slots without axes."""
    plain = (slot for slot in kernel.slots if not slot.axes and slot.kind != "per_batch")
    return 2 + sum(len(MOMENT_FIELDS) if slot.kind == "moments" else 1 for slot in plain)


def render(kernel: Kernel) -> str:
    metric = kernel.metric
    levels = kernel.levels
    ranked = [given.name for given in metric.inputs if kernel.ranks(given.name)]
    needs: list[str] = [column.kind for column in kernel.columns if not column.generated]
    needs += ["elements"] * bool(kernel.stage("element")) + [f"{name}_ranks" for name in ranked]
    return cxx.fit(
        environment("cuda")
        .get_template("kernel.cuh.j2")
        .render(
            kernel=kernel,
            space=namespace(kernel),
            formulas=formula.render(kernel).rstrip(),
            layout=_constant(metric.layout.value),
            needs=" | ".join(_constant(f"needs_{need}") for need in needs) or 0,
            levels=max(levels.values(), default=-1) + 1,
            has_bins=cxx.flag(has_bins(kernel)),
            has_finish=cxx.flag(kernel.stage("finish")),
            label=_domain(metric.label.domain if metric.label else Domain()),
            pred=_domain(metric.pred.domain),
            columns=[
                f"{{kGenerated, {_constant(column.kind)}, {levels[column.node]}, "
                f"0x{column.key or 0}ull}}"
                if column.node in levels
                else f"{{{_constant(column.kind)}}}"
                for column in kernel.columns
            ],
            slots=[
                _Slot(number, _constant("binned" if slot.axes else slot.kind), _cells(kernel, slot))
                for number, slot in enumerate(kernel.slots)
            ],
            rank_limits={name: _rank_limit(kernel, name) for name in ranked},
        )
    )


def _constant(name: str) -> str:
    return f"k{name.title().replace('_', '')}"


def _domain(bounds: Domain) -> str:
    limits = f"{cxx.number(bounds.low)}, {cxx.number(bounds.high)}"
    return f"{{{limits}, {cxx.flag(bounds.low_open)}, {cxx.flag(bounds.whole)}}}"


def _cells(kernel: Kernel, slot: Slot) -> list[str]:
    if slot.kind == "moments":
        return [f"return {len(MOMENT_FIELDS)};"]
    width = kernel.width(slot)
    show = cxx.Printer([width] if width else [], kernel.params, lambda node: None)
    factors = ["in.classes()"] * (CLASS in slot.axes) + ([show.operand(width)] if width else [])
    return [*show.statements, f"return {' * '.join(factors)};"] if factors else []


def _rank_limit(kernel: Kernel, name: str) -> str:
    """A rank from which on all ranks of the input `name` give the same state.

    Ranking every class takes time in the square of their number, unless counting can stop early.
    """
    ranks = next(x for x in kernel.nodes if x.op is Op.RANKS and x.args[0].attr == name)
    roots = (node for slot in kernel.slots for node in slot.nodes)
    limit = Prover(kernel.metric).limit(roots, ranks)
    if limit and limit.op is Op.PARAM:
        return f"p[{kernel.params.index(limit.attr)}] /* {limit.attr} */"
    return cxx.number(limit.value) if limit and limit.op is Op.CONST else "kInf"
