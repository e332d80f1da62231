"""The entries of `params`, and values given for them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from metricgen.frontend import model, names, nodes
from metricgen.frontend.diagnostics import Mistake, suggest
from metricgen.frontend.scope import Scope
from metricgen.frontend.source import Entry
from metricgen.ir import Node, Op, Param, ParamValue, Requirement

#: The types that each key is for.
_KEYS = {
    "min": ("int", "float", "array"),
    "max": ("int", "float", "array"),
    "choices": ("choice",),
    "axes": ("array",),
}


def declare_params(scope: Scope) -> None:
    for name, item in scope.draft.sections["params"].items():
        with scope.report.at(item.entry.key_span):
            scope.params[name] = _param(name, item.value, item.entry, scope)
    for name, variants in scope.draft.variants.items():
        span = variants[0].entry.key_span
        doc = " ".join(filter(None, (variant.value.doc.strip() for variant in variants)))
        param = Param(name, "bool", False, doc, span, selects=True)
        for variant, entry, _ in (variant for variant in variants if variant.value.choices):
            first, second = choices = tuple(variant.choices)
            names.check_local(second, entry["choices"].span, scope.report, [first])
            param = replace(param, type="choice", default=first, choices=choices)
        scope.params[name] = param


def _param(name: str, given: model.Parameter, entry: Entry, scope: Scope) -> Param:
    for key, types in _KEYS.items():
        if key in entry.entries and given.type not in types:
            message = f"a parameter of type `{given.type}` has no `{key}`"
            scope.report.add(entry[key].key_span, message)
        elif key not in entry.entries and types == (given.type,):
            raise Mistake(f"a parameter of type `{given.type}` needs `{key}`")
    choices = tuple(given.choices or ())
    if len(set(choices)) < len(choices) or "" in choices:
        raise Mistake("choices must differ, and none may be empty", span=entry["choices"].span)
    axes = _axes(entry["axes"], scope) if given.type == "array" else ()
    low = None if given.min == -math.inf else given.min
    high = None if given.max == math.inf else given.max
    if (
        low == math.inf
        or high == -math.inf
        or (low is not None and high is not None and low > high)
    ):
        raise Mistake("no number lies between `min` and `max`")
    fields = (given.doc.strip(), entry.key_span, low, high, choices, axes)
    param = Param(name, given.type, None, *fields)
    if "default" in entry.entries:
        with scope.report.at(entry["default"].span):
            return Param(name, given.type, argument(param, given.default), *fields)
    return param


def _axes(entry: Entry, scope: Scope) -> tuple[str, ...]:
    try:
        axes = tuple(scope.check_axis(item.text) for item in entry.items)
        if len(axes) > 2 or axes != scope.ordered(axes):
            order = ", ".join(scope.order[1:])
            raise Mistake("an array has one axis or two", f"name them in the order {order}")
    except Mistake as mistake:
        raise Mistake(mistake.message, mistake.hint, entry.span) from None
    return axes


def argument(param: Param, value: ParamValue) -> ParamValue:
    """`value` in the parameter's own type."""
    if param.type == "choice":
        if not isinstance(value, str) or value not in param.choices:
            hint = "put it in quotes" if str(value) in param.choices else ""
            message = f"not a choice of `{param.name}`"
            raise Mistake(message, hint or suggest(str(value), param.choices))
        return value
    if param.type == "bool":
        if not isinstance(value, bool):
            raise Mistake(f"`{param.name}` takes true or false")
        return value
    if len(model.shape_of(value)) != len(param.axes):
        array = "a list of numbers" if len(param.axes) == 1 else "a list of rows of numbers"
        raise Mistake(f"`{param.name}` takes {array if param.axes else 'one number'}")
    return _numbers(param, value)


def _numbers(param: Param, value: ParamValue) -> ParamValue:
    if isinstance(value, tuple):
        return tuple(_numbers(param, part) for part in value)
    if isinstance(value, str | bool) or math.isnan(value):
        raise Mistake(
            f"`{param.name}` takes a number", "write it without quotes, as in 0.5 or 1e-6"
        )
    if param.type == "int" and not (float(value).is_integer() and abs(value) <= 2**53):
        raise Mistake(f"`{param.name}` takes a whole number, of at most 2**53")
    if param.minimum is not None and value < param.minimum:
        raise Mistake(f"`{param.name}` must be at least {param.minimum:.15g}")
    if param.maximum is not None and value > param.maximum:
        raise Mistake(f"`{param.name}` must be at most {param.maximum:.15g}")
    return int(value) if param.type == "int" else float(value)


def size_requirements(scope: Scope) -> Iterator[Requirement]:
    """Kernels index an array by its axes, so its length has to be checked first."""
    for axis in scope.axes.values():
        if axis.name in scope.input_axes:
            holds = nodes.apply(Op.EQUAL, Node(Op.SIZE, attr=axis.name), axis.size)
            size = scope.draft.sections["axes"][axis.name].entry.text.strip()
            yield Requirement(holds, f"the size of the axis {axis.name} must be {size}")
    for param in scope.params.values():
        if param.axes:
            cells = nodes.ONE
            for name in param.axes:
                cells = nodes.apply(Op.MULTIPLY, cells, scope.size(name))
            holds = nodes.apply(Op.EQUAL, Node(Op.PARAM_SIZE, attr=param.name), cells)
            each = param.axes[0] if len(param.axes) == 1 else f"({', '.join(param.axes)}) pair"
            yield Requirement(holds, f"{param.name} needs one value for each {each}")


def with_defaults(node: Node, scope: Scope) -> float | None:
    """The value of `node` under the default arguments, if they alone decide it."""
    known = {}
    for param in scope.params.values():
        if isinstance(param.default, int | float):
            known[Node(Op.PARAM, attr=param.name)] = nodes.const(param.default)
        if isinstance(param.default, tuple):
            cells = math.prod(model.shape_of(param.default))
            known[Node(Op.PARAM_SIZE, attr=param.name)] = nodes.const(cells)
        for number, choice in enumerate(param.choices if param.default else ()):
            test = Node(Op.IS_CHOICE, attr=param.name, value=number, boolean=True)
            known[test] = nodes.const(choice == param.default, boolean=True)
    result = nodes.substitute(node, known)
    return result.value if result.op is Op.CONST else None
