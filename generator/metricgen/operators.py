"""Every operation of the IR: its types, its value on constants and its spelling in each target.

The front end, the verifier and the printers all read this table. What an operation computes is in
the runtime: `mxm_vec.h` for CPU kernels, `1_numbers.cuh` where CUDA lacks it, and the table in
`mxm_operators.cc` for the core.
"""

from __future__ import annotations

import enum
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Context, Decimal

_Fold = Callable[..., float]


@dataclass(frozen=True)
class Operator:
    """A spelling is a function's name, an operator's symbol, or a pattern with `{}` for operands.

    It is empty where a target has no use for the operation, or prints it from the node itself.
    """

    #: Formula fingerprints contain it, so it can never change.
    name: str
    #: Of the arguments and, after `>`, of the result: n is a number, and b a boolean.
    types: str
    #: Its value on constants, the same on every machine. Only operations on elements have one.
    fold: _Fold | None = None
    #: Whether a spec can call it by its name.
    offered: bool = False
    #: NDArray has nothing like it, so the `ndarray` back end has the core run it on the host.
    on_host: bool = False
    cxx: str = ""
    #: On single numbers in Python.
    numpy: str = ""
    #: On NDArrays in Python, where booleans are 0 and 1.
    python_nd: str = ""
    #: On single numbers in R.
    r: str = ""
    #: On NDArrays in R; always a function.
    r_nd: str = ""
    #: For the names of variables: a result from its operands' names, by default as `log_pred`,
    #: and a result alone, by default as the operation's name.
    phrase: str = ""
    noun: str = ""

    @property
    def takes(self) -> tuple[bool, ...]:
        """For each argument, whether it is a boolean."""
        return tuple(letter == "b" for letter in self.types.partition(">")[0])

    @property
    def boolean(self) -> bool:
        return self.types.endswith("b")


def _function(name: str, fold: _Fold | None, types: str = "n>n", **differs: str) -> Operator:
    """A function that every target calls what a spec does, but for those that `differs` names."""
    spellings = {"cxx": name, "numpy": f"np.{name}", "python_nd": f"nd.{name}", "r": name}
    spellings["r_nd"] = f"mx.nd.broadcast.{name}" if types == "nn>n" else f"mx.nd.{name}"
    return Operator(name, types, fold, fold is not None, False, **(spellings | differs))


def _arithmetic(
    name: str, symbol: str, fold: _Fold, in_mxnet: str, verb: str, noun: str
) -> Operator:
    spellings = dict.fromkeys(("cxx", "numpy", "python_nd", "r"), symbol)
    spellings |= {"r_nd": f"mx.nd.broadcast.{in_mxnet}", "phrase": f"{{}}_{verb}_{{}}"}
    return Operator(name, "nn>n", fold, False, False, noun=noun, **spellings)


def _comparison(name: str, symbol: str, fold: _Fold, verb: str) -> Operator:
    in_mxnet = name.replace("less", "lesser")
    # R compares NaN to NA, where the kernels follow IEEE 754.
    r = "!isTRUE({} == {})" if symbol == "!=" else f"isTRUE({{}} {symbol} {{}})"
    spellings = {"cxx": symbol, "numpy": symbol, "python_nd": f"nd.{in_mxnet}", "r": r}
    spellings["r_nd"] = f"mx.nd.broadcast.{in_mxnet.replace('_', '.')}"
    spellings["phrase"] = f"{{}}_{verb}_{{}}"
    return Operator(name, "nn>b", fold, False, False, noun="test", **spellings)


def _logical(name: str, types: str, fold: _Fold, cxx: str, r: str) -> Operator:
    r_nd = f"mx.nd.{'broadcast.' * (types == 'bb>b')}logical.{name}"
    usual = _function(f"logical_{name}", fold, types, cxx=cxx, r=r, r_nd=r_nd)
    phrase = f"{{}}_{name}_{{}}" if types == "bb>b" else ""
    return replace(usual, name=name, offered=False, phrase=phrase, noun="test")


# The C library's exp, log and pow differ between machines in the last bit. Decimal's do not.
_EXACT = Context(prec=40, traps=[])


def _divide(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(math.inf, y)


def _power(x: float, y: float) -> float:
    if y == 0 or x == 1 or (x == -1 and math.isinf(y)):
        return 1.0
    if math.isinf(y) or (x == -math.inf and not y.is_integer()):
        x = abs(x)
    return float(_EXACT.power(Decimal(x), Decimal(y)))


def _log1p(x: float) -> float:
    return x if abs(x) < 1e-17 else float(_EXACT.ln(_EXACT.add(Decimal(x), 1)))


def _tanh(x: float) -> float:
    if abs(x) < 1e-9:
        return x
    return float(_EXACT.subtract(1, _EXACT.divide(2, _EXACT.add(_EXACT.exp(Decimal(2 * x)), 1))))


def _extreme(choose: Callable[[float, float], float]) -> _Fold:
    return lambda x, y: math.nan if math.isnan(x) or math.isnan(y) else choose(x, y)


class Op(str, enum.Enum):
    """Every operation that a target has to lower. The front end expands all others into these."""

    _value_: str
    declared: Operator

    def __new__(cls, declared: Operator) -> Op:
        member = str.__new__(cls, declared.name)
        member._value_, member.declared = declared.name, declared
        return member

    # Leaves.
    CONST = Operator("const", ">n")  # `Node.value`; it may also be a boolean, as 0 or 1
    PARAM = Operator("param", ">n")  # `Node.attr` names it; an array parameter has axes
    PARAM_SIZE = Operator("param_size", ">n")  # how many values the array parameter `attr` has
    IS_CHOICE = Operator("is_choice", ">b")  # the parameter `attr` has its choice number `value`
    NUM_CLASSES = Operator("num_classes", ">n")
    SIZE = Operator("size", ">n")  # of the inputs' axis `attr`, other than the class axis
    ARANGE = Operator("arange", ">n")  # 0, 1, 2, ... along the axis `attr`
    INPUT = Operator("input", ">n")  # `attr` names it
    PRESENT = Operator("present", ">b")  # whether an entry of the label is not `ignore_label`
    IGNORED = Operator("ignored", ">n")  # the class index that `ignore_label` stands for, or NaN
    INCOMPLETE = Operator("incomplete", ">b")  # whether labels may have been left out of the state
    WEIGHT = Operator("weight", ">n")  # of each sample, above 0
    ENTRY_WEIGHT = Operator("entry_weight", ">n")  # of each entry of a row; 0 only if it is missing
    STATE = Operator("state", ">n")  # the slot `attr`; `value` indexes MOMENT_FIELDS, if it has any

    # Numbers to a number, element by element, broadcasting by axis name. NaN propagates.
    NEGATIVE = replace(
        _function("negative", operator.neg, cxx="-", numpy="-", python_nd="-", r="-"), offered=False
    )
    ABS = _function("abs", abs)
    SQUARE = _function("square", lambda x: x * x, r="{}^2")
    SQRT = _function("sqrt", lambda x: math.sqrt(x) if x >= 0 else math.nan)
    EXP = _function("exp", lambda x: float(_EXACT.exp(Decimal(x))))
    LOG = _function("log", lambda x: float(_EXACT.ln(Decimal(x))))
    LOG1P = _function("log1p", _log1p)
    TANH = _function("tanh", _tanh)
    FLOOR = _function("floor", lambda x: math.floor(x) if math.isfinite(x) else x)
    ADD = _arithmetic("add", "+", operator.add, "add", "plus", "sum")
    SUBTRACT = _arithmetic("subtract", "-", operator.sub, "sub", "minus", "difference")
    MULTIPLY = _arithmetic("multiply", "*", operator.mul, "mul", "times", "product")
    DIVIDE = _arithmetic("divide", "/", _divide, "div", "over", "ratio")
    POWER = _function("power", _power, "nn>n", r="ieee_power", phrase="{}_to_the_{}")
    MAXIMUM = _function("maximum", _extreme(max), "nn>n", r="max", phrase="larger_of_{}_{}")
    MINIMUM = _function("minimum", _extreme(min), "nn>n", r="min", phrase="smaller_of_{}_{}")

    # Numbers to a boolean.
    LESS = _comparison("less", "<", operator.lt, "below")
    LESS_EQUAL = _comparison("less_equal", "<=", operator.le, "at_most")
    GREATER = _comparison("greater", ">", operator.gt, "above")
    GREATER_EQUAL = _comparison("greater_equal", ">=", operator.ge, "at_least")
    EQUAL = _comparison("equal", "==", operator.eq, "is")
    NOT_EQUAL = _comparison("not_equal", "!=", operator.ne, "is_not")

    # Booleans are never used as numbers, or numbers as booleans, without one of these.
    AND = _logical("and", "bb>b", lambda x, y: x and y, cxx="&&", r="all")
    OR = _logical("or", "bb>b", lambda x, y: x or y, cxx="||", r="any")
    NOT = _logical("not", "b>b", operator.not_, cxx="!", r="!")
    INDICATOR = Operator(
        "indicator",
        "b>n",
        float,
        cxx="indicator",
        numpy="np.where({}, 1.0, 0.0)",
        phrase="{}",
        noun="test",
    )
    # The branch not taken may hold NaN.
    WHERE = _function(
        "where",
        lambda condition, x, y: x if condition else y,
        "bnn>n",
        python_nd="ops.where",
        r="ifelse",
        r_nd="nd_where",
        phrase="{1}_if_{0}",
        noun="choice",
    )

    # The rest work along the axis `attr`, by default the class axis. A NaN there makes the result
    # NaN, unless its weight is 0. Ties go to the lowest index.
    ARGMAX = Operator("argmax", "n>n", python_nd="batch.argmax", r_nd="nd_argmax")
    # (x, index): x at that position; NaN if it is none. The index may have the axis too.
    PICK = Operator("pick", "nn>n", python_nd="ops.pick", r_nd="nd_pick", phrase="{0}_at_{1}")
    # (pred, label): how many classes come before the label's, best first.
    RANK = Operator("rank", "nn>n", python_nd="ops.rank", r_nd="nd_rank", phrase="rank_of_{1}")
    # That count for every position.
    RANKS = Operator("ranks", "n>n", python_nd="ops.ranks", r_nd="nd_ranks", phrase="{}_ranks")
    SUM = _function("sum", None)
    MAX = _function("max", None)
    MIN = _function("min", None)
    CUMSUM = _function("cumsum", None)
    CUMMAX = Operator("cummax", "n>n", on_host=True)
    FLIP = _function("flip", None)
    # (x, start, stop, step), as in Python. A bound that is left out is NaN.
    SLICE = Operator(
        "slice", "nnnn>n", python_nd="ops.part", r_nd="nd_part", phrase="part_of_{}", noun="part"
    )
    LENGTH = Operator("length", "n>n", python_nd="ops.length", r_nd="nd_length")  # a single number
    # The positions in rising order of x. Ties keep their order, and NaN comes last.
    ORDER = Operator("order", "n>n", on_host=True)
    # (x, weight): the weight of the higher entries, plus (the weight of the equal ones - 1) / 2.
    AVERAGE_RANKS = Operator("average_ranks", "nn>n", phrase="{}_ranks", on_host=True)
    # (key, x, weight): the weighted mean of x over the entries that have the same key.
    TIE_MEANS = Operator("tie_means", "nnn>n", phrase="mean_{1}", on_host=True)
    # (x, weight, level), as docs/spec.md defines it.
    QUANTILE = Operator("quantile", "nnn>n", phrase="quantile_of_{}", on_host=True)
    # (x, y, weight): the sum over pairs of both weights times sign(dx) * sign(dy).
    CONCORDANCE = Operator("concordance", "nnn>n", on_host=True)
    # (x, y), each along its own of the two axes in `attr`. Entries that are NaN are skipped.
    EDIT_DISTANCE = Operator("edit_distance", "nn>n", phrase="edits", on_host=True)
    # Merges the second axis of `attr` into the first.
    FLATTEN = Operator("flatten", "n>n", phrase="flat_{}", on_host=True)

    # In a value only.
    PREPEND = Operator("prepend", "nn>n")  # (x, the entry to put before it)
    # (x, key): the sum of x in each run of equal keys along the first axis of `attr`, along the
    # second. Lines with fewer runs than others end in zeros.
    RUN_SUMS = Operator("run_sums", "nn>n")
    RUN_KEYS = Operator("run_keys", "n>n")  # the key of each run; such lines repeat their last
    # (key): its falling order and its runs, for the two above. Only schedule/tallies.py makes it.
    RUNS = Operator("runs", "n>n")

    # Only a program's schedule has these. Each gives as many entries as its last argument says.
    PLACES = Operator("places", "n>n")  # 0, 1, 2, ...
    BEST = Operator("best", "nn>n")  # (key, count): the start of the ORDER of -key
    BEST_OF = Operator("best_of", "nnn>n", phrase="best_{1}")  # (key, x, count): x at those
    # (key, x, count): the TIE_MEANS of x at those positions, for a key without NaN.
    BEST_MEANS = Operator("best_means", "nnn>n", phrase="mean_{1}")


ELEMENTWISE = tuple(op for op in Op if op.declared.fold)
ON_ROWS = frozenset({Op.ARGMAX, Op.PICK, Op.RANK, Op.RANKS})
REDUCTIONS = frozenset({Op.SUM, Op.MAX, Op.MIN})
#: What an entry that is skipped counts as.
IDENTITIES = {
    **dict.fromkeys((Op.SUM, Op.CUMSUM), 0.0),
    **dict.fromkeys((Op.MAX, Op.CUMMAX, Op.ARGMAX, Op.RANKS), -math.inf),
    Op.MIN: math.inf,
}
#: Their result has the axis that they work along, with an entry for each of the argument's.
SCANS = frozenset(
    {Op.CUMSUM, Op.CUMMAX, Op.FLIP, Op.RANKS, Op.ORDER, Op.AVERAGE_RANKS, Op.TIE_MEANS}
)
#: Their result has the last axis of `attr`, with a length of its own.
RESIZING = frozenset({Op.SLICE, Op.PREPEND, Op.RUN_SUMS, Op.RUN_KEYS})
#: No spec can express them.
SCHEDULED = frozenset({Op.RUNS, Op.PLACES, Op.BEST, Op.BEST_OF, Op.BEST_MEANS})
#: They take entries of their first argument to other positions.
MOVING = frozenset({Op.PICK, Op.SLICE, Op.FLIP})


def is_symbol(spelling: str) -> bool:
    """Whether it stands between two operands, or before the only one."""
    return not any(character.isalpha() or character == "{" for character in spelling)
