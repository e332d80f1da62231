"""The IR's operations in NumPy and in `mx.nd`. `{0}`, `{1}` and `{2}` stand for the arguments."""

from __future__ import annotations

from typing import NamedTuple

from metricgen.ir import Op

COMPARISON, SUM, PRODUCT, SIGN, ATOM = range(5)


class Form(NamedTuple):
    template: str
    #: How tightly it binds. An infix form's arguments get parentheses if they bind less tightly.
    precedence: int = ATOM


_ARITHMETIC = {
    Op.NEGATIVE: Form("-{0}", SIGN),
    Op.ADD: Form("{0} + {1}", SUM),
    Op.SUBTRACT: Form("{0} - {1}", SUM),
    Op.MULTIPLY: Form("{0} * {1}", PRODUCT),
    Op.DIVIDE: Form("{0} / {1}", PRODUCT),
}

# NumPy and mx.nd both call these what the IR does.
_UNARY = (Op.ABS, Op.SQUARE, Op.SQRT, Op.EXP, Op.LOG, Op.LOG1P, Op.FLOOR)
_BINARY = (Op.POWER, Op.MAXIMUM, Op.MINIMUM)


def _shared(module: str) -> dict[Op, Form]:
    return {
        **_ARITHMETIC,
        **{op: Form(f"{module}.{op.value}({{0}})") for op in _UNARY},
        **{op: Form(f"{module}.{op.value}({{0}}, {{1}})") for op in _BINARY},
        Op.AND: Form(f"{module}.logical_and({{0}}, {{1}})"),
        Op.OR: Form(f"{module}.logical_or({{0}}, {{1}})"),
        Op.NOT: Form(f"{module}.logical_not({{0}})"),
    }


#: Arrays have two dimensions: the class axis, then the declared one.
NUMPY = {
    **_shared("np"),
    Op.LESS: Form("{0} < {1}", COMPARISON),
    Op.LESS_EQUAL: Form("{0} <= {1}", COMPARISON),
    Op.GREATER: Form("{0} > {1}", COMPARISON),
    Op.GREATER_EQUAL: Form("{0} >= {1}", COMPARISON),
    Op.EQUAL: Form("{0} == {1}", COMPARISON),
    Op.NOT_EQUAL: Form("{0} != {1}", COMPARISON),
    Op.INDICATOR: Form("np.where({0}, 1.0, 0.0)"),
    Op.WHERE: Form("np.where({0}, {1}, {2})"),
    Op.SUM: Form("np.sum({0}, axis={axis}, keepdims=True)"),
    Op.MAX: Form("np.max({0}, axis={axis}, keepdims=True)"),
    Op.MIN: Form("np.min({0}, axis={axis}, keepdims=True)"),
    Op.CUMSUM: Form("np.cumsum({0}, axis={axis})"),
    Op.FLIP: Form("np.flip({0}, axis={axis})"),
}

#: Arrays have three dimensions: sample, step and class. Booleans are 0 and 1.
NDARRAY = {
    **_shared("nd"),
    Op.LESS: Form("nd.lesser({0}, {1})"),
    Op.LESS_EQUAL: Form("nd.lesser_equal({0}, {1})"),
    Op.GREATER: Form("nd.greater({0}, {1})"),
    Op.GREATER_EQUAL: Form("nd.greater_equal({0}, {1})"),
    Op.EQUAL: Form("nd.equal({0}, {1})"),
    Op.NOT_EQUAL: Form("nd.not_equal({0}, {1})"),
    Op.WHERE: Form("ops.where({0}, {1}, {2})"),
    Op.ARANGE: Form("batch.arange()"),
    Op.ARGMAX: Form("batch.argmax()"),
    Op.PICK: Form("ops.pick(batch.scores, {1})"),
    Op.RANK: Form("ops.rank(batch.scores, {1})"),
    Op.RANKS: Form("ops.ranks({0})"),
    Op.SUM: Form("nd.sum({0}, axis=2, keepdims=True)"),
    Op.MAX: Form("nd.max({0}, axis=2, keepdims=True)"),
    Op.MIN: Form("nd.min({0}, axis=2, keepdims=True)"),
}

#: SUM along the step axis, which skips ignored steps.
SUM_STEPS = Form("batch.sum_steps({0})")
