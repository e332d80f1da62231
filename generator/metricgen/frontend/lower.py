"""Syntax trees to typed nodes."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

from metricgen.frontend import functions, indexing, limits, names, nodes, operands
from metricgen.frontend.along import Along
from metricgen.frontend.diagnostics import Mistake, Reported, suggest
from metricgen.frontend.functions import FUNCTIONS, Function
from metricgen.frontend.operands import Moments, Operand, Word
from metricgen.frontend.scope import Place, Scope
from metricgen.frontend.syntax import Expression, too_deep
from metricgen.ir import CLASS, SAMPLE, Node, Op, walk
from metricgen.operators import ON_ROWS

_OPERATORS: dict[type[ast.AST], Op] = {
    ast.Add: Op.ADD,
    ast.Sub: Op.SUBTRACT,
    ast.Mult: Op.MULTIPLY,
    ast.Div: Op.DIVIDE,
    ast.Pow: Op.POWER,
    ast.USub: Op.NEGATIVE,
    ast.Not: Op.NOT,
    ast.And: Op.AND,
    ast.Or: Op.OR,
    ast.Lt: Op.LESS,
    ast.LtE: Op.LESS_EQUAL,
    ast.Gt: Op.GREATER,
    ast.GtE: Op.GREATER_EQUAL,
    ast.Eq: Op.EQUAL,
    ast.NotEq: Op.NOT_EQUAL,
}
_INSTEAD: dict[type[ast.AST], str] = {
    ast.MatMult: "write `sum(x * y, axis=class)`",
    ast.In: "join comparisons with `or`",
    ast.NotIn: "join comparisons with `and`",
    ast.Is: "compare with `==`",
    ast.IsNot: "compare with `!=`",
    ast.Tuple: "a decimal mark is a point; a mapping in `value` gives several results",
}
_DERIVED = {ast.FloorDiv: functions.floor_divide, ast.Mod: functions.remainder}
SLOT_FUNCTIONS = ("count", "moments", "per_batch", "keep")
#: Their argument is the name of an axis.
AXIS_FUNCTIONS = ("arange", "size", "ignored", "incomplete")


class Undecided(Exception):
    """An `if` in a value depends on parameters alone, so each branch becomes a case."""

    def __init__(self, condition: Node) -> None:
        self.condition = condition


@dataclass(frozen=True)
class Frame:
    """The text being lowered and, in a `let` function, its arguments."""

    text: Expression
    arguments: Mapping[str, Operand] = field(default_factory=dict)


class Lowering:
    """Lowers expressions that stand in one place. Mistakes are reported where they are found."""

    def __init__(self, scope: Scope, place: Place, decided: Mapping[Node, bool] | None = None):
        self.scope, self.place, self.decided = scope, place, decided or {}
        self.lets_used: set[str] = set()
        self._expanded: dict[tuple[str, tuple[Operand, ...]], Operand] = {}
        self._active: list[str] = []
        self._depth = 0

    def whole(self, text: Expression) -> Node:
        return self.nodes([text.tree], Frame(text))[0]

    def nodes(self, trees: Iterable[ast.expr], frame: Frame) -> list[Node]:
        return [operands.as_node(x) for x in self._each(trees, frame, numeric=True)]

    def _each(self, trees: Iterable[ast.expr], frame: Frame, numeric: bool) -> list[Operand]:
        """Goes on past a mistake in one tree, so that those in the others are found too."""
        results, failed = [], False
        for tree in trees:
            self._depth += 1
            try:
                self._spend()
                result = self._lower(tree, frame)
                if numeric or isinstance(result, Node):
                    result = operands.as_node(result)
                    result = result if result.span else replace(result, span=frame.text.span(tree))
                results.append(result)
            except Mistake as mistake:
                span = mistake.span or frame.text.span(tree)
                self.scope.report.add(span, mistake.message, mistake.hint)
                failed = True
            except Reported:
                failed = True
            finally:
                self._depth -= 1
        if failed:
            raise Reported
        return results

    def _spend(self) -> None:
        self.scope.spent += 1
        own = self.scope.draft.own.entry
        if self.scope.spent > limits.EXPANSION:
            message = f"the metric expands to more than {limits.EXPANSION:,} operations"
            hint = "look for `let` functions that call each other many times"
            raise Mistake(message, hint, own.key_span)
        if self._depth > limits.EXPRESSION_DEPTH:
            raise too_deep(own.key_span)

    def _lower(self, tree: ast.expr, frame: Frame) -> Operand:
        match tree:
            case ast.Constant(value=bool(flag)):
                return nodes.const(flag, boolean=True)
            case ast.Constant(value=int(value) | float(value)):
                if value > sys.float_info.max:
                    raise Mistake("the number is too large", "write `inf` for infinity")
                return nodes.const(value)
            case ast.Constant(value=str()):
                return Word(frame.text.text(tree)[1:-1], frame.text.span(tree))
            case ast.Name():
                return self._name(frame.text.text(tree), frame)
            case ast.Attribute(value=owner):
                (moments,) = self._each([owner], frame, numeric=False)
                if not isinstance(moments, Moments):
                    raise Mistake("only a `moments` slot has parts to read with a dot")
                return moments.read(frame.text.text(tree)[-len(tree.attr) :])
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return nodes.number(*self.nodes([operand], frame))
            case ast.UnaryOp(op=op, operand=operand):
                return nodes.apply(_operator(op), *self.nodes([operand], frame))
            case ast.BinOp(left=left, op=ast.FloorDiv() | ast.Mod() as op, right=right):
                return _DERIVED[type(op)](*self.nodes([left, right], frame))
            case ast.Subscript(value=owner, slice=parts):
                (x,) = self.nodes([owner], frame)
                declared = self.scope.inputs[x.attr].axes if x.op is Op.INPUT else None
                along = Along(self.scope, self.place, declared or self.scope.ordered(x.axes))
                return indexing.subscript(along, x, parts, lambda t: self.nodes([t], frame)[0])
            case ast.BinOp(left=left, op=op, right=right):
                return nodes.apply(_operator(op), *self.nodes([left, right], frame))
            case ast.BoolOp(op=op, values=values):
                return _chain(_operator(op), self.nodes(values, frame))
            case ast.Compare(left=left, ops=ops, comparators=rest):
                tests = [_operator(op) for op in ops]
                sides = self._each([left, *rest], frame, numeric=False)
                return _chain(Op.AND, list(map(operands.compare, tests, sides, sides[1:])))
            case ast.IfExp():
                return self._conditional(tree, frame)
            case ast.Call():
                return self._call(tree, frame)
        raise _unsupported(tree)

    def _conditional(self, tree: ast.IfExp, frame: Frame) -> Node:
        try:
            test = nodes.condition(*self.nodes([tree.test], frame))
        except Reported:
            self.nodes([tree.body, tree.orelse], frame)
            raise
        if self.place is Place.VALUE and _on_parameters_alone(test):
            known = nodes.substitute(test, self._facts)
            if known.op is not Op.CONST:
                raise Undecided(test)
            return self.nodes([tree.body if known.value else tree.orelse], frame)[0]
        yes, no = self.nodes([tree.body, tree.orelse], frame)
        # A reader expects a result of either shape, and would get the wider one both times.
        computed = Op.CONST not in (yes.op, no.op)
        if self.place is Place.VALUE and not test.axes and computed and yes.axes != no.axes:
            message = "the branches have different axes, so the condition may use parameters only"
            raise Mistake(message, "`where(condition, x, y)` broadcasts them instead")
        return nodes.apply(Op.WHERE, test, yes, no)

    @cached_property
    def _facts(self) -> dict[Node, Node]:
        """The conditions decided so far, and the choices that they rule out."""
        facts = {test: nodes.const(holds, boolean=True) for test, holds in self.decided.items()}
        for test, holds in self.decided.items():
            if holds and test.op is Op.IS_CHOICE:
                for number in range(len(self.scope.params[test.attr].choices)):
                    other = replace(test, value=number)
                    facts[other] = nodes.const(other == test, boolean=True)
        return facts

    def _name(self, name: str, frame: Frame) -> Operand:
        if name in frame.arguments:
            return frame.arguments[name]
        let = self.scope.lets.get(name)
        if let is None or name in self.scope.draft.broken_names:
            return operands.look_up(name, self.scope, self.place)
        if let.parameters is not None:
            raise Mistake(f"`{name}` is a function", f"call it as `{let.head}`")
        return self._expand(name, ())

    def _expand(self, name: str, arguments: tuple[Operand, ...]) -> Operand:
        let = self.scope.lets[name]
        self.lets_used.add(name)
        if name in self._active:
            raise Mistake(f"`{name}` is defined in terms of itself")
        if (name, arguments) not in self._expanded:
            frame = Frame(let.body, dict(zip(let.parameters or (), arguments, strict=True)))
            self._active.append(name)
            try:
                (result,) = self._each([let.body.tree], frame, numeric=False)
            finally:
                self._active.pop()
            if isinstance(result, Node) and let.parameters is not None:
                result = nodes.hinted(name, result)
            elif isinstance(result, Node) and result.args:
                result = replace(result, name=name)
            self._expanded[name, arguments] = result
        return self._expanded[name, arguments]

    def _call(self, call: ast.Call, frame: Frame) -> Operand:
        name = frame.text.text(call.func)
        let = self.scope.lets.get(name)
        # No `let` function can take an axis, so a shared definition means the built-in one.
        on_classes = name in AXIS_FUNCTIONS and [*map(frame.text.text, call.args)] == [CLASS]
        if let and let.parameters is not None and not on_classes:
            _check_call(call, frame, name, Function(let.parameters, nodes.const))
            return self._expand(name, tuple(self._each(call.args, frame, numeric=False)))
        if name in AXIS_FUNCTIONS:
            _check_call(call, frame, name, Function(("axis",), nodes.arange))
            return self._of_axis(name, call.args[0], frame)
        if name not in FUNCTIONS:
            self._refuse_call(name, call, frame)
        function = FUNCTIONS[name]
        made = _check_call(call, frame, name, function)
        args = self.nodes([*call.args, *(keyword.value for keyword in made)], frame)
        if function.axis == "none":
            return _called(name, args[0], function.build(*args))
        if given := next((k.value for k in call.keywords if k.arg == "axis"), None):
            axes = self._axes(given, frame, name, args)
        else:
            axes = self._default_axes(name, function, args)
        new = [self._new_axis(keyword, frame) for keyword in made]
        result = function.build(Along(self.scope, self.place, axes), *new, *args)
        return _called(name, args[0], result)

    def _of_axis(self, name: str, tree: ast.expr, frame: Frame) -> Node:
        word = frame.text.text(tree)
        param = self.scope.params.get(word)
        if name == "size" and word not in self.scope.order and param and param.axes:
            return Node(Op.PARAM_SIZE, attr=word)
        keeps = any(slot.kind == "keep" for slot in self.scope.slots.values())
        known = [SAMPLE] * (keeps and self.place is Place.VALUE)
        along = Along(self.scope, self.place, (self._axis(tree, frame, known),))
        if name == "arange":
            return along.positions()
        if name != "size":
            return functions.left_out(along, name)
        along.by_position()
        if self.place is Place.SIZE and word not in (*self.scope.input_axes, *self.scope.axes):
            raise Mistake(f"`{word}` has no size yet", "declare it before the axes that need it")
        return self.scope.size(along.axis)

    def _new_axis(self, keyword: ast.keyword, frame: Frame) -> str:
        axis, span = frame.text.keyword(keyword), frame.text.span(keyword)
        taken = (*nodes.BUILT_IN_AXES, *self.scope.input_axes)
        if not names.check_local(axis, span, self.scope.report, taken):
            raise Reported
        self.scope.made_axes[axis] = None
        return axis

    def _refuse_call(self, name: str, call: ast.Call, frame: Frame) -> None:
        scope, span = self.scope, frame.text.span(call.func)
        if name in SLOT_FUNCTIONS:
            hint = "give it a name under `state`, and use that name in `value`"
            raise Mistake(f"`{name}(...)` must be the whole of a slot", hint, span)
        broken = name in scope.draft.sections["let"] and name not in scope.lets
        if scope.draft.is_unknown(name) and not broken:
            own = [name for name, let in scope.lets.items() if let.parameters is not None]
            hint = suggest(name.rpartition(".")[2], [*FUNCTIONS, *AXIS_FUNCTIONS, *own])
            scope.report.add(span, f"unknown function `{name}`", hint)
        self._each(call.args, frame, numeric=False)
        raise Reported

    def _axis(self, tree: ast.expr, frame: Frame, known: Sequence[str]) -> str:
        span, name = frame.text.span(tree), frame.text.text(tree)
        if not isinstance(tree, ast.Name):
            raise Mistake("an axis is given by its bare name", "as in `axis=class`", span)
        with self.scope.report.at(span):
            return name if name in known else self.scope.check_axis(name)
        raise Reported

    def _axes(self, tree: ast.expr, frame: Frame, name: str, args: list[Node]) -> tuple[str, ...]:
        trees = tree.elts if isinstance(tree, ast.List | ast.Tuple) and tree.elts else [tree]
        known = [axis for x in args for axis in x.axes] if self.place is Place.VALUE else []
        axes = tuple(self._axis(each, frame, known) for each in trees)
        if len(axes) > 1 and not FUNCTIONS[name].several:
            raise Mistake(f"`{name}` works along one axis", span=frame.text.span(tree))
        if len(set(axes)) < len(axes) and FUNCTIONS[name].axis != "each":
            raise Mistake("an axis is named twice", span=frame.text.span(tree))
        return axes

    def _default_axes(self, name: str, function: Function, args: list[Node]) -> tuple[str, ...]:
        if function.axis == "each":
            only = replace(function, axis="only")
            return tuple(axis for x in args for axis in self._default_axes(name, only, [x]))
        x = args[-1] if function.makes_axis else args[0]
        axes = self.scope.ordered(set(x.axes) - ({SAMPLE} if self.place is Place.SLOT else set()))
        if function.axis == "class" and (CLASS in axes or not axes or name == "one_hot"):
            return (self.scope.check_axis(CLASS),)
        if self.place is Place.SLOT and (function.axis == "all" or not axes):
            hint = f"as in `axis={(*axes, CLASS)[0]}`; only the outermost call of a slot reduces "
            raise Mistake(f"inside a slot, `{name}` needs an axis", hint + "over the samples")
        if not axes:
            raise Mistake(f"`{name}` needs an array, and this is a single number")
        if function.axis != "all" and len(axes) > 1:
            raise Mistake(f"`{name}` needs an axis", f"as in `axis={axes[-1]}`")
        return axes


def _called(function: str, x: Node, result: Node) -> Node:
    """A derived function's result is named after it and its first argument, not its last step."""
    subject = x.name or ("" if x.args else x.attr)
    is_derived = result.op.value != function and result.op not in ON_ROWS and result != x
    return nodes.hinted(f"{function}_{subject}", result) if subject and is_derived else result


def _check_call(call: ast.Call, frame: Frame, name: str, function: Function) -> list[ast.keyword]:
    """Returns the keyword that names a new axis, if the function has one."""
    takes_axis = function.axis != "none"
    shown = list(function.parameters)
    made = [keyword for keyword in call.keywords if keyword.arg not in ("axis", None)][:1]
    if function.makes_axis:
        shown[-1] = f"bin={shown[-1]}"
    else:
        made = []
    usage = f"write `{name}({', '.join([*shown, *['axis=...'] * takes_axis])})`"
    for number, keyword in enumerate(k for k in call.keywords if k not in made):
        if keyword.arg != "axis" or not takes_axis or number:
            message = f"`{name}` does not take `{frame.text.keyword(keyword)}=` here"
            raise Mistake(message, usage, frame.text.span(keyword))
    if function.makes_axis and not made:
        raise Mistake(f"`{name}` needs a name for the axis that it makes", usage)
    most = len(function.parameters) - len(made)
    if not most - function.optional <= len(call.args) <= most:
        if name in ("max", "min") and len(call.args) == 2:
            usage = f"for two values write `{name}imum(x, y)`; for an axis, `{name}(x, axis=...)`"
        count = f"{most - 1} or {most}" if function.optional else str(most)
        message = f"`{name}` takes {count} argument{'s' * (most != 1)}, not {len(call.args)}"
        raise Mistake(message, usage)
    return made


def _on_parameters_alone(test: Node) -> bool:
    others = (Op.STATE, Op.NUM_CLASSES, Op.SIZE)
    return not any(node.axes or node.op in others for node in walk([test]))


def _chain(op: Op, parts: Sequence[Node]) -> Node:
    return reduce(lambda left, right: nodes.apply(op, left, right), parts)


def _operator(op: ast.AST) -> Op:
    if type(op) not in _OPERATORS:
        raise _unsupported(op)
    return _OPERATORS[type(op)]


def _unsupported(tree: ast.AST) -> Mistake:
    return Mistake("this is not part of the expression language", _INSTEAD.get(type(tree), ""))
