"""Prints the loops of a program, each as a struct with its formula on elements."""

from __future__ import annotations

from metricgen.ir import Metric, Node, Op
from metricgen.schedule.fusion import program
from metricgen.targets.common import environment, formula_lines, spec_name
from metricgen.targets.native import cxx
from metricgen.targets.native.lowering import struct_name


def names(metric: Metric) -> list[str]:
    return [f"{struct_name(metric)}Loop{k}" for k in range(len(program(metric).loops))]


def render(metric: Metric) -> str:
    comments = cxx.comment_lines(f"{metric.title}, from {spec_name(metric)}:")
    comments += (part for line in formula_lines(metric) for part in cxx.comment_lines(line, "  "))
    loops = zip(names(metric), program(metric).loops.items(), strict=True)
    structs = [_struct(metric, name, *loop) for name, loop in loops]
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
        "statements": show.statements,
        "result": f"indicator({show(body)})" if body.boolean else show(body),
    }


def _is_input(node: Node) -> bool:
    """Whether it is the caller's memory, which is likely to hold float32."""
    return _is_input(node.args[0]) if node.op in (Op.SLICE, Op.FLIP) else node.op is Op.INPUT
