"""What a name stands for. Choices, quoted words and moments have meaning but are not numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass

from metricgen.frontend import nodes
from metricgen.frontend.diagnostics import Mistake, Reported, closest, suggest
from metricgen.frontend.functions import FUNCTIONS
from metricgen.frontend.scope import Place, Scope
from metricgen.ir import CLASS, INPUT_NAMES, MOMENT_FIELDS, SAMPLE, Node, Op, Param, Span

CONSTANTS = {
    "nan": nodes.const(math.nan),
    "inf": nodes.const(math.inf),
    "true": nodes.const(1, boolean=True),
    "false": nodes.const(0, boolean=True),
}
BUILT_IN_NAMES = (*INPUT_NAMES, "num_classes", *CONSTANTS)

_SINGLE = {"weight": "weight", "mean": "mean_x", "var": "xx"}
_PAIR = {
    "weight": "weight",
    "mean_x": "mean_x",
    "mean_y": "mean_y",
    "var_x": "xx",
    "var_y": "yy",
    "cov": "xy",
}


@dataclass(frozen=True)
class Word:
    text: str
    span: Span


@dataclass(frozen=True)
class Moments:
    slot: str
    is_pair: bool
    axes: tuple[str, ...]

    def read(self, name: str) -> Node:
        fields = _PAIR if self.is_pair else _SINGLE
        if name not in fields:
            raise Mistake(f"`{self.slot}` has no `{name}`", suggest(name, fields))
        field = MOMENT_FIELDS.index(fields[name])
        stored = Node(Op.STATE, attr=self.slot, value=field, axes=self.axes)
        if fields[name] in ("xx", "yy", "xy"):
            return nodes.apply(Op.DIVIDE, stored, self.read("weight"))
        if self.axes and name != "weight":  # A cell may have had no sample.
            is_filled = nodes.apply(Op.GREATER, self.read("weight"), 0)
            return nodes.apply(Op.WHERE, is_filled, stored, math.nan)
        return stored


#: A Param stands for a choice.
Operand = Node | Word | Moments | Param


def as_node(operand: Operand) -> Node:
    if isinstance(operand, Word):
        raise Mistake("quoted text can only be compared with a choice parameter")
    if isinstance(operand, Moments):
        example = f"{operand.slot}.{'cov' if operand.is_pair else 'mean'}"
        raise Mistake(f"`{operand.slot}` holds several moments", f"name one, as in `{example}`")
    if isinstance(operand, Param):
        hint = f'compare it, as in `{operand.name} == "{operand.choices[0]}"`'
        raise Mistake(f"`{operand.name}` is a choice, not a number", hint)
    return operand


def compare(op: Op, left: Operand, right: Operand) -> Node:
    for choice, word in ((left, right), (right, left)):
        if op not in (Op.EQUAL, Op.NOT_EQUAL) or not isinstance(word, Word):
            continue
        if isinstance(choice, Word):
            return nodes.const((choice.text == word.text) == (op is Op.EQUAL), boolean=True)
        if isinstance(choice, Param):
            if word.text not in choice.choices:
                message = f'"{word.text}" is not a choice of `{choice.name}`'
                raise Mistake(message, suggest(word.text, choice.choices), word.span)
            number = choice.choices.index(word.text)
            node = Node(Op.IS_CHOICE, attr=choice.name, value=number, boolean=True)
            return node if op is Op.EQUAL else nodes.apply(Op.NOT, node)
    return nodes.apply(op, as_node(left), as_node(right))


def look_up(name: str, scope: Scope, place: Place) -> Operand:
    """Any name but that of a `let` or of a function's parameter."""
    sections = scope.draft.sections
    if name in CONSTANTS:
        return CONSTANTS[name]
    if name == "num_classes":
        scope.check_axis(CLASS)
        return nodes.NUM_CLASSES
    if name in INPUT_NAMES or name in sections["inputs"]:
        return _input(name, scope, place)
    if name in scope.draft.broken_names:
        raise Reported
    if name in scope.params:
        return _param(scope.params[name], place)
    if name in sections["state"]:
        return _slot(name, scope, place)
    if name in sections["params"] or name in sections["let"] or not scope.draft.is_unknown(name):
        raise Reported
    raise unknown_name(name, scope)


def unknown_name(name: str, scope: Scope) -> Mistake:
    if name in scope.order[1:] or name == CLASS:
        return Mistake(f"`{name}` is an axis, not a number", f"`arange({name})` counts along it")
    hint = ""
    if any(name in param.choices for param in scope.params.values()):
        hint = f'quote a choice: "{name}"'
    elif name in FUNCTIONS:
        hint = f"it is a function: `{name}({', '.join(FUNCTIONS[name].parameters)})`"
    elif match := closest(name, [*scope.draft.names, *BUILT_IN_NAMES]):
        hint = f"did you mean `{match}`?"
    return Mistake(f"unknown name `{name}`", hint)


def _input(name: str, scope: Scope, place: Place) -> Node:
    if place is not Place.SLOT:
        hint = "reduce it to a slot under `state`, and use that slot"
        reads_slots = place in (Place.VALUE, Place.PER_BATCH)
        raise Mistake(f"`{name}` cannot be used in {place.value}", hint if reads_slots else "")
    if scope.layout is None:
        raise Reported
    if name not in scope.inputs:
        meant = closest(name, scope.inputs)
        hint = f"did you mean `{meant}`?" if meant else "declare it under `inputs`"
        raise Mistake(f"this metric has no `{name}`", hint)
    return scope.inputs[name].node


def _param(param: Param, place: Place) -> Operand:
    if param.type == "array" and place not in (Place.SLOT, Place.VALUE):
        message = f"the array `{param.name}` cannot be used in {place.value}"
        raise Mistake(message, f"`size({param.name})` is its length")
    if param.type == "choice":
        return param
    return Node(Op.PARAM, attr=param.name, axes=nodes.broadcast(param.axes))


def _slot(name: str, scope: Scope, place: Place) -> Operand:
    if place not in (Place.VALUE, Place.PER_BATCH):
        hint = "combine slots in `value`; share an expression with `let`"
        message = f"the slot `{name}` cannot be used in {place.value}"
        raise Mistake(message, hint if place is Place.SLOT else "")
    if name not in scope.slots:
        raise Reported
    slot = scope.slots[name]
    axes = nodes.broadcast([*slot.axes, *[SAMPLE] * (slot.kind == "keep")])
    if place is Place.PER_BATCH and (axes or slot.kind == "per_batch"):
        reason = "has an axis" if axes else "is itself `per_batch`"
        raise Mistake(f"`per_batch` cannot read `{name}`, which {reason}")
    if slot.kind == "moments":
        return Moments(name, name in scope.pairs, axes)
    return Node(Op.STATE, attr=name, axes=axes)
