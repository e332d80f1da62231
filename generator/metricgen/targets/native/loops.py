"""Prints the loops of a program, each as a struct with its formula on elements."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

from metricgen.ir import Metric, Node, Op, walk
from metricgen.schedule.fusion import SLOW, Loop, program, shared_loops
from metricgen.targets.common import environment, formula_lines, spec_name
from metricgen.targets.native import cxx
from metricgen.targets.native.lowering import struct_name


def render(metric: Metric) -> str:
    return _render(metric, _named(metric, program(metric).loops.items()))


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
    structs = [_struct(metric, name, *loop) for name, loop in loops.items()]
    template = environment("native").get_template("loops.h.j2")
    return cxx.fit(template.render(comments=comments, loops=structs))


def _struct(metric: Metric, name: str, body: Node, operands: tuple[Node, ...]) -> dict[str, object]:
    def leaf(node: Node) -> str | None:
        if node not in operands:
            return None
        word = "" if node.args else node.attr or node.op.value
        read = f"in({operands.index(node)}{f' /* {word} */' * bool(word)})"
        return f"({read} != T(0.0))" if node.boolean else read

    show = cxx.Printer([body], (), leaf, metric.state)
    return {
        "name": name,
        "operands": len(operands),
        "floats": sum(2**k for k, node in enumerate(operands[:64]) if _is_input(node)),
        "is_cheap": _is_cheap(body, operands),
        "statements": show.statements,
        "result": f"indicator({show(body)})" if body.boolean else show(body),
    }


def _is_cheap(body: Node, operands: tuple[Node, ...]) -> bool:
    inside = set(walk([body])).difference(walk(operands))
    return len(inside) <= 12 and not any(node.op in SLOW for node in inside)


def _is_input(node: Node) -> bool:
    """Whether it is the caller's memory, which is likely to hold float32."""
    return _is_input(node.args[0]) if node.op in (Op.SLICE, Op.FLIP) else node.op is Op.INPUT
