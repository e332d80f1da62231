"""`metricgen explain`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click

from metricgen import ir, pipeline
from metricgen.commands import specs_argument
from metricgen.frontend import Diagnostic, SpecError
from metricgen.frontend.diagnostics import suggest
from metricgen.ir import Node, Op
from metricgen.schedule.writes import writes
from metricgen.targets.common import formula_lines, selection_text

#: These show a variant apart. The others have all forms in one class, function or page.
_BY_FORM = ("ir", "native", "cuda")


@click.command("explain")
@click.argument("name", metavar="METRIC")
@specs_argument
@click.option(
    "--target",
    "chosen",
    multiple=True,
    type=click.Choice(["ir", *pipeline.TARGETS]),
    help="Show only this part. May be repeated.",
)
def command(name: str, specs: tuple[Path, ...], chosen: tuple[str, ...]) -> None:
    """Show where a metric runs, its IR, and what each target makes of it."""
    metrics = pipeline.load(specs).metrics
    by_name = {word.lower(): m for m in metrics for word in (m.name, m.class_name, *m.aliases)}
    if name.lower() not in by_name:
        hint = suggest(name, [m.name for m in metrics]) or "`metricgen list` shows the names"
        raise SpecError([Diagnostic(None, f"unknown metric `{name}`", hint)])
    metric = by_name[name.lower()]
    for form in metric.forms:
        flags = selection_text(form)
        place = f"{metric.name} ({metric.span.file}:{metric.span.line})"
        click.echo(f"\n{metric.name} with {flags}" if flags else place)
        lines = ["derived by the compiler"] if form.is_derived else formula_lines(form)
        click.echo("\n".join(f"  {line}" for line in lines))
        for sentence in whereabouts(form):
            click.echo(click.wrap_text(sentence, 100, "  - ", "    "))
    parts = {"ir": describe, **{key: module.explain for key, module in pipeline.targets().items()}}
    for title, explain in parts.items():
        if title in chosen or not chosen:
            for form in metric.forms if title in _BY_FORM else [metric]:
                click.secho(f"\n== {', '.join([title, *form.flags])} ==", bold=True)
                click.echo(explain(form).rstrip())


def whereabouts(metric: ir.Metric) -> Iterator[str]:
    """Which steps of one form run on the host, in sentences."""
    if metric.has_fast_loops:
        yield "fused: one kernel, on a CPU or a GPU."
    else:
        yield "fused: a program of loops on a CPU, and the general kernel on a GPU."
    if metric.masked and metric.has_fast_loops:
        yield "fused, with missing or weighted entries: a program of loops, or the general kernel."
    steps = ir.walk(node for write in writes(metric, scatters=False) for node in write.nodes)
    lacking = ", ".join(dict.fromkeys(x.op.value for x in steps if x.op.declared.on_host))
    but = f", but on the host for what NDArray lacks: {lacking}" if lacking else ""
    yield f"ndarray: the host checks the batch. Operators then run on its context{but}."
    kept = ", ".join(slot.name for slot in metric.state if slot.kind == "keep")
    keeps = f", which keeps {kept} of every sample" if kept else ""
    yield f"The value is computed on the host{keeps}."


def describe(metric: ir.Metric) -> str:
    """The IR, one operation a line."""
    return "\n".join(_Listing(metric).lines())


def _axes(axes: tuple[str, ...]) -> str:
    return f"[{', '.join(axes)}]" if axes else ""


class _Listing:
    def __init__(self, metric: ir.Metric) -> None:
        self.metric = metric
        self.numbers: dict[Node, int] = {}

    def lines(self) -> Iterator[str]:
        metric = self.metric
        yield f"layout {metric.layout.value}, formula {metric.fingerprint}"
        for given in metric.inputs:
            yield f"input {given.name}: {given.source}"
        for param in metric.params:
            default = "" if param.default is None else f" = {param.default!r}"
            yield f"param {param.name}: {param.type}{_axes(param.axes)}{default}"
        for axis in metric.axes:
            yield from self._steps(axis.size)
            yield f"axis {axis.name} = {self._name(axis.size)}"
        for need in metric.requirements:
            yield from self._steps(need.condition)
            yield f"require {self._name(need.condition)} else {need.message!r}"
        for slot in metric.state:
            yield from self._steps(*slot.nodes)
            parts = [*map(self._name, slot.terms)]
            parts += [f"{axis}={self._name(node)}" for axis, node in slot.index]
            parts += [f"where={self._name(slot.present)}"] if slot.present else []
            yield f"slot {slot.name}{_axes(slot.axes)} = {slot.kind}({', '.join(parts)})"
        for output in metric.outputs:
            for case in output.cases:
                yield from self._steps(*filter(None, (case.condition, case.value)))
                head = f"value {output.name}".rstrip() + _axes(case.value.axes)
                when = f" if {self._name(case.condition)}" if case.condition else ""
                yield f"{head} = {self._name(case.value)}{when}"

    def _steps(self, *roots: Node) -> Iterator[str]:
        for node in ir.walk(roots):
            if node.args and node not in self.numbers:
                self.numbers[node] = len(self.numbers) + 1
                parts = [*map(self._name, node.args), *(f"along {axis}" for axis in node.along)]
                kind = ("bool" if node.boolean else "real") + _axes(node.axes)
                name = f"  # {node.name}" if node.name else ""
                yield f"  {self._name(node)}: {kind} = {node.op.value}({', '.join(parts)}){name}"

    def _name(self, node: Node) -> str:
        if node.args:
            return f"%{self.numbers[node]}"
        if node.op is Op.CONST:
            return str(bool(node.value)).lower() if node.boolean else repr(node.value)
        if node.op is Op.IS_CHOICE:
            choices = next(p.choices for p in self.metric.params if p.name == node.attr)
            return f"({node.attr} == {choices[int(node.value)]!r})"
        if node.op in (Op.ARANGE, Op.PARAM_SIZE, Op.SIZE):
            return f"{node.op.value}({node.attr})"
        moments = (slot.name for slot in self.metric.state if slot.kind == "moments")
        if node.op is Op.STATE and node.attr in moments:
            return f"{node.attr}.{ir.MOMENT_FIELDS[int(node.value)]}"
        return node.attr or node.op.value
