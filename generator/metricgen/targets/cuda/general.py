"""Prints a form for the general kernel of `runtime/cuda/general`: one statement for each array."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from metricgen.ir import CLASS, STEP, Catalogue, Input, Layout, Metric, Node, Op, digest
from metricgen.memo import once
from metricgen.schedule.samples import Samples, by_sample, own_axes
from metricgen.schedule.writes import Write
from metricgen.targets.common import environment, spec_name
from metricgen.targets.cuda.describe import domain
from metricgen.targets.naming import name_subexpressions, reachable
from metricgen.targets.native import cxx

#: These are declared first, whether the formulas need them or not.
_GIVEN = (Op.INPUT, Op.PRESENT, Op.ENTRY_WEIGHT)


def render(form: Metric) -> str:
    title = "\n".join(cxx.comment_lines(f"{form.title}, from {spec_name(form)}."))
    template = environment("cuda").get_template("general.cuh.j2")
    return template.render(title=title, key=key(form), **_parts(form))


@once
def key(form: Metric) -> str:
    """Forms with equal keys share a kernel, also across packages."""
    return digest(_parts(form))


def distinct(catalogue: Catalogue) -> dict[str, Metric]:
    """The first form with each key."""
    found: dict[str, Metric] = {}
    for form in catalogue.forms:
        found.setdefault(key(form), form)
    return found


def entry(form: Metric, number: int) -> dict[str, Any]:
    """What catalogue.json says of it. `number` is its place among the package's CUDA kernels."""
    plan = by_sample(form)
    return {"kernel": number, "axes": plan.axes} | ({"room": plan.room} if plan.room else {})


@once
def _parts(form: Metric) -> dict[str, Any]:
    plan = by_sample(form)
    metric, numbers = plan.metric, {axis: k for k, axis in enumerate(plan.axes)}
    body = "\n".join(f"    {line}" for line in _Statements(plan))
    return {
        "has_label": cxx.flag(metric.label),
        "axes": plan.axes,
        "class_axis": numbers.get(CLASS, 0),
        "step_axis": numbers[STEP] if metric.layout is Layout.SEQUENCES else 0,
        "kinds": [cxx.enumerator(slot.kind) for slot in metric.state],
        "body": cxx.fit(body),
    }


def _axes(axes: tuple[str, ...]) -> list[str]:
    return [f"axis_{axis}" for axis in axes]


class _Statements:
    def __init__(self, plan: Samples) -> None:
        self._plan, self._metric = plan, plan.metric
        self._steps = set(plan.steps)
        self._params = [param.name for param in plan.metric.params]
        slots = plan.metric.state
        self._names = name_subexpressions(plan.roots, slots=slots, needed=self._steps)

    def __iter__(self) -> Iterator[str]:
        for given in self._metric.inputs:
            yield from self._input(given)
        for node in self._plan.steps:
            yield from self._step(node)
        for check in self._plan.checks:
            stored = "stored" if check.input is self._metric.label else "given"
            arguments = [f"{stored}_{check.input.name}", self._name(check.is_read)]
            arguments += [*_axes((CLASS,)), "given_label"] * check.is_picked
            yield f"in.check({', '.join(arguments)});"
        yield from map(self._write, self._plan.writes)
        if self._metric.keeps_samples and self._metric.label:
            yield "in.keep_weights(entry_weight);"

    def _input(self, given: Input) -> Iterator[str]:
        axes = _axes(given.axes[1:])
        kind = f"{cxx.flag(given.kind == 'class_index')}, {cxx.flag(given.is_predicted)}"
        number = f"Index<{self._metric.inputs.index(given)}>()"
        read = ", ".join([number, f"{{{domain(given.domain)}, {kind}}}", *axes])
        if given is not self._metric.label:
            yield f"const auto given_{given.name} = in.input({read});"
            return
        yield f"const auto stored_label = in.input({read});"
        yield f"const auto entry_weight = in.entry_weights({', '.join(['stored_label', *axes])});"
        yield "const auto present = in.present(entry_weight);"
        yield "const auto given_label = in.where_present(present, stored_label);"

    def _name(self, node: Node) -> str:
        """Of a step. The prefixes keep an author's names apart from ours."""
        if node.args:
            return f"a_{self._names[node]}"
        if node.op in (Op.PRESENT, Op.ENTRY_WEIGHT):
            return str(node.op.value)
        if node.op is Op.INPUT:
            return f"given_{node.attr}"
        if node.op in (Op.CONST, Op.IS_CHOICE):
            equals = [x for x in self._plan.steps if x.op is node.op]
            return f"{node.op.value}_{equals.index(node)}"
        return f"{node.op.value}_{node.attr}".rstrip("_")

    def _step(self, node: Node) -> Iterator[str]:
        if node.op in _GIVEN:
            return
        head = f"const auto {self._name(node)} ="
        if node.op is Op.ARANGE:
            yield f"{head} in.arange(axis_{node.attr});"
        elif node.op is Op.PARAM and node.axes:
            yield f"{head} in.param({self._param(node.attr)});"
        elif node.along:
            decides = node.op is Op.ARGMAX and node.args[0] == self._metric.pred.node
            name = "predicted_class" if decides and self._metric.accepts_indices else node.op.value
            arguments = [*_axes(node.along), *map(self._name, node.args)]
            yield f"{head} in.{name}({', '.join(arguments)});"
        else:
            yield from self._formula(head, node)

    def _param(self, name: str) -> str:
        """The values of the array parameters follow the single numbers, which are their sizes."""
        params, number = self._metric.params, self._params.index(name)
        before = [f"p[{k}]" for k in range(number) if params[k].type == "array"]
        return ", ".join([" + ".join([str(len(params)), *before]), *_axes(params[number].axes)])

    def _formula(self, head: str, root: Node) -> Iterator[str]:
        def is_array(node: Node) -> bool:
            is_step = node != root and node in self._steps and bool(node.args or node.axes)
            return is_step or node.op in _GIVEN

        def leaf(node: Node) -> str | None:
            if node.op in (Op.WEIGHT, Op.IGNORED):
                return "in.weight" if node.op is Op.WEIGHT else "in.ignored()"
            if node.op is Op.SIZE:
                return f"in.size({self._plan.axes.index(node.attr)} /* {node.attr} */)"
            if not is_array(node):
                return None
            return f"({self._name(node)}(at) != 0)" if node.boolean else f"{self._name(node)}(at)"

        show = cxx.Printer([root], self._params, leaf, self._metric.state)
        result = f"indicator({show(root)})" if root.boolean else show(root)
        if not root.args:
            yield f"{head} single({result});"
            return
        arrays = [x for x in reachable([root], is_array) if is_array(x)]
        sized = (next(x for x in arrays if axis in x.axes) for axis in own_axes(root))
        shape = " | ".join(f"{self._name(x)}.shape" for x in dict.fromkeys(sized)) or "Shape<0>()"
        yield head
        yield f"    array({shape}, [&](const At& at) -> T {{"
        yield from (f"      {line}" for line in (*show.statements, f"return {result};"))
        yield "    });"

    def _write(self, write: Write) -> str:
        slot = write.slot
        number = f"Index<{[each.name for each in self._metric.state].index(slot.name)}>()"
        arrays = ", ".join([number, *map(self._name, write.nodes[-1:] + write.parts)])
        call = slot.kind if slot.kind in ("keep", "moments") else "write"
        return f"in.{call}({arrays});  // {slot.name}"
