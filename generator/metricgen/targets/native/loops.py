"""Prints the loops of a program, each as a struct with its formulas on elements."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import groupby

from metricgen.ir import SAMPLE, Metric, Node, Op, walk
from metricgen.schedule.fusion import SLOW, Loop, program, shared_loops
from metricgen.targets.common import environment, formula_lines, spec_name
from metricgen.targets.native import cxx
from metricgen.targets.native.lowering import struct_name


def render(metric: Metric) -> str:
    return _render(metric, _named(metric, program(metric).loops.values()))


def render_shared(forms: Iterable[Metric]) -> tuple[list[str], list[str]]:
    """The source of each distinct loop, grouped by metric, and their names in the core's order."""
    sources, names = [], list[str]()
    for _, group in groupby(shared_loops(forms).items(), lambda item: item[1].title):
        loops, (metric, *_) = zip(*group, strict=True)
        named = _named(metric, loops)
        sources.append(_render(metric, named).rstrip())
        names += named
    return sources, names


def _named(metric: Metric, loops: Iterable[Loop]) -> dict[str, Loop]:
    return {f"{struct_name(metric)}Loop{k}": loop for k, loop in enumerate(loops)}


def _render(metric: Metric, loops: dict[str, Loop]) -> str:
    comments = cxx.comment_lines(f"{metric.title}, from {spec_name(metric)}:")
    comments += (part for line in formula_lines(metric) for part in cxx.comment_lines(line, "  "))
    structs = [_struct(metric, name, loop) for name, loop in loops.items()]
    template = environment("native").get_template("loops.h.j2")
    return cxx.fit(template.render(comments=comments, loops=structs))


def _struct(metric: Metric, name: str, loop: Loop) -> dict[str, object]:
    def leaf(node: Node) -> str | None:
        if node not in loop.operands:
            return None
        word = "" if node.args else node.attr or node.op.value
        read = f"in({loop.operands.index(node)}{f' /* {word} */' * bool(word)})"
        return f"({read} != T(0.0))" if node.boolean else read

    def bits(holds: Callable[[Node], bool]) -> int:
        return sum(1 << k for k, node in enumerate(loop.operands[:64]) if holds(node))

    show = cxx.Printer(loop.results, (), leaf, metric.state)
    return {
        "name": name,
        "operands": len(loop.operands),
        "floats": bits(_is_input),
        "scalars": bits(lambda node: not node.axes),
        "is_cheap": _is_cheap(loop),
        "statements": show.statements,
        "results": [f"indicator({show(x)})" if x.boolean else show(x) for x in loop.results],
    }


def _is_cheap(loop: Loop) -> bool:
    inside = set(walk(loop.results)).difference(walk(loop.operands))
    return len(inside) <= 16 * len(loop.results) and not any(node.op in SLOW for node in inside)


def _is_input(node: Node) -> bool:
    """Whether it is the caller's memory, or marks in its type, and so likely to hold float32."""
    is_view = node.op in (Op.SLICE, Op.FLIP) or (node.op is Op.PICK and not node.args[1].axes)
    if is_view:
        return SAMPLE in node.axes and _is_input(node.args[0])
    return node.op in (Op.INPUT, Op.PRESENT, Op.ENTRY_WEIGHT)
