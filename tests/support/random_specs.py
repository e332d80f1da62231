"""Seeded random specs that are well typed, with arguments and batches for them.

Expressions grow from the leaves, so their axes are known. Inputs are small multiples of 1/4, and
whatever jumps, as a comparison or a sort does, gets only operands that no rounding has touched. So
all back ends have to agree, in whichever order they add.
"""

import random
import re
from dataclasses import dataclass, field, replace

import numpy as np

SAMPLE, IGNORED = "sample", -7.0
#: How many samples a trial has, and the size of an axis that fills several vectors.
COUNTS, LONG = [7, 12, 23], [19, 37]

#: The inputs of the four layouts.
LAYOUTS = [
    {"pred": ("real", [])},
    {"label": ("real", []), "pred": ("real", [])},
    {"label": ("class_index", []), "pred": ("scores", ["class"])},
    {"label": ("real", ["class"]), "pred": ("real", ["class"])},
    {"label": ("class_index", ["step"]), "pred": ("scores", ["step", "class"])},
]

#: What an expression is, or promises. It has what all of its parts have, less what it spoils.
#: exact: free of rounding. finite: never NaN or infinite. copies: a weight is as many copies of
#: the sample. skips: it reads nothing that goes with a missing label.
QUALITIES = frozenset({"exact", "finite", "copies", "skips"})


@dataclass(frozen=True)
class Form:
    """`text` has {x}, {y} and {z} for operands and, if it works along any, {axis} or {axes}."""

    text: str
    needs: str = ""
    spoils: str = ""
    #: Whether the result lacks the axes that it works along.
    reduces: bool = False


def _forms(texts, **facts):
    return [Form(text.strip(), **facts) for text in texts.split(";")]


ELEMENTWISE = [
    *_forms("-{x}; abs({x}); square({x}); relu({x}); {x} + {y}; {x} - {y}; {x} * {y}; {x} / 4"),
    *_forms("maximum({x}, {y}); minimum({x}, {y}); clip({x}, -1, {y}); {x} ** 2"),
    *_forms("{x} < {y}; {x} <= {y}; {x} > {y}; {x} >= {y}; {x} == {y}; {x} != {y}", needs="exact"),
    *_forms("{x} and {y}; {x} or {y}; not {x}; floor({x}); ceil({x}); sign({x})", needs="exact"),
    *_forms("{x} // 0.75; {x} % 1.5; {x} % -2; where({x} > 0, {y}, {z})", needs="exact"),
    *_forms("{y} if {x} else {z}", needs="exact"),
    *_forms("{x} // abs({y}); where({x} > 1, nan, {y})", needs="exact", spoils="finite"),
    *_forms("where({x} < -1, -inf, {y})", needs="exact", spoils="finite"),
    *_forms("tanh({x}); sigmoid({x}); softrelu({x}); exp(-abs({x}))", spoils="exact"),
    *_forms("log1p(abs({x})); log2(abs({x}) + 1); log10(abs({x}) + 2)", spoils="exact"),
    *_forms("sqrt(abs({x})); divide({x}, {y}, {z})", needs="exact", spoils="exact"),
    *_forms("power(abs({x}) + 0.5, tanh({y}))", needs="finite", spoils="exact"),
    *_forms("log({x}); {x} / abs({y})", needs="exact", spoils="exact finite"),
]
REDUCTIONS = [
    *_forms("sum({x}, {axes}); max({x}, {axes}); min({x}, {axes})", reduces=True),
    *_forms("any({x}, {axes}); all({x}, {axes}); length({x}, {axes})", needs="exact", reduces=True),
    *_forms("mean({x}, {axes}); norm({x}, {axes})", spoils="exact", reduces=True),
    Form("logsumexp({x}, {axes})", spoils="exact", reduces=True),
    *_forms("softmax({x}, {axes}); log_softmax({x}, {axes})", spoils="exact"),
]
ALONG = [
    *REDUCTIONS,
    *_forms("argmax({x}, {axes}); argmin({x}, {axes})", needs="exact", reduces=True),
    *_forms("cummax({x}, {axis}); flip({x}, {axis})"),
    Form("cumsum({x}, {axis})", spoils="copies"),
    *_forms("rank({x}, {axis}); average_rank({x}, {axis})", needs="exact"),
    *_forms("sort({x}, {axis}); sort({x}, {y}, {axis})", needs="exact"),
    Form("tie_mean({x}, {y}, {axis})", needs="exact", spoils="exact"),
    Form("sort({x}, {y}, {axis})", needs="exact"),
    *_forms("quantile({x}, 0.25, {axis}); quantile({x}, q, {axis})", reduces=True),
    Form("concordance({x}, {y}, {axis})", needs="exact", reduces=True),
    Form("collapse({x}, 0, {axis})", needs="exact", spoils="finite"),
    Form("edit_distance({x}, {y}, {axis})", needs="exact", spoils="skips", reduces=True),
]


@dataclass(frozen=True)
class Expression:
    text: str
    #: The length of each; a word where only the data can tell.
    axes: dict = field(default_factory=dict)
    has: frozenset = QUALITIES
    depth: int = 0


class Unfit(Exception):
    """The operands that were drawn do not go together, so others are."""


def _joined(text, *parts, needs="", spoils="", without=(), adding=None):
    axes = {}
    for part in parts:
        if any(axes.setdefault(axis, size) != size for axis, size in part.axes.items()):
            raise Unfit
    has = QUALITIES.intersection(*(part.has for part in parts))
    depth = 1 + max((part.depth for part in parts), default=0)
    if not has.issuperset(needs.split()) or len({SAMPLE, *axes, *(adding or ())}) > 4 or depth > 4:
        raise Unfit
    axes = {axis: size for axis, size in axes.items() if axis not in without} | (adding or {})
    return Expression(f"({text})", axes, has.difference(spoils.split()), depth)


class Case:
    """One random metric: its `keys`, and each output's expression in `values`."""

    def __init__(self, seed):
        self.seed, self.name, self.rng = seed, f"random_{seed}", random.Random(seed)
        #: Whether it keeps to what the four layouts are likely to have loops for.
        self.is_plain = seed % 4 == 0
        self.has_variant = seed % 5 == 1
        self.inputs = self._inputs()
        given = sorted(self.inputs, key=lambda name: name != "pred")
        self.input_axes = list(dict.fromkeys(a for name in given for a in self.inputs[name][1]))
        self.order = [SAMPLE, *self.input_axes, "bin", "level", "run"]
        self.sizes = {axis: self.rng.choice([1, 2, 3, 3, 4, 5, 6]) for axis in self.input_axes}
        if len(self.sizes) in (1, 2) and self.rng.random() < 0.2:
            self.sizes[self.rng.choice(self.input_axes)] = self.rng.choice(LONG)
        if self.sizes.get("class") == 1:  # One column of scores is refused.
            self.sizes["class"] = 2
        self.sizes |= {"bin": 3, "level": 2}
        self.lets, self.params = {}, self._params()
        state, self.values = self._formulas()
        self.keys = {
            "doc": "Drawn at random.",
            "inputs": {
                name: f"{kind}[{', '.join([SAMPLE, *axes])}]"
                for name, (kind, axes) in self.inputs.items()
            },
            "params": self.params,
            "axes": {"bin": "k + 1", "level": "size(levels)"},
            "let": self.lets,
            "state": state,
            "value": {name: value.text for name, value in self.values.items()},
        }
        if self.is_plain:
            self.keys["axes"].pop("level")
        if self.has_variant:
            state, values = self._formulas()
            value = {name: value.text for name, value in values.items()}
            self.keys["variants"] = {"other": {"doc": "Another.", "state": state, "value": value}}
            self.other_values = values
        for name in reversed(list(self.lets)):
            if len(re.findall(rf"{name}\b", str(self.keys))) == 1:
                del self.lets[name]

    def _inputs(self):
        rng = self.rng
        if self.is_plain:
            return LAYOUTS[self.seed // 4 % len(LAYOUTS)]

        def drawn(*counts):
            kind = rng.choice(["real", "real", "real", "class_index", "binary"])
            return kind, rng.sample(["step", "class", "y", "x"], rng.choice(counts))

        inputs = {"label": drawn(0, 1, 1, 1, 2), "pred": drawn(0, 1, 1, 2, 2, 3)}
        aligned = inputs | {"label": (inputs["label"][0], inputs["pred"][1][: rng.randint(1, 2)])}
        inputs = dict(rng.choice([inputs, aligned, aligned, rng.choice(LAYOUTS)]))
        return inputs | ({"extra": drawn(0, 1, 2)} if rng.random() < 0.5 else {})

    def _params(self):
        params = {
            "k": {"type": "int", "default": 2},
            "q": {"type": "float", "default": 0.5},
            "flag": {"type": "bool", "default": True},
            "mode": {"type": "choice", "choices": ["a", "b"], "default": "a"},
        }
        if not self.is_plain:
            params["levels"] = {"type": "array", "axes": ["level"], "default": [0.25, 1]}
            axes = [*self.input_axes[-1:], "bin"]
            cells = np.random.default_rng(self.seed).integers(-2, 3, [self.sizes[a] for a in axes])
            params["table"] = {"type": "array", "axes": axes, "default": cells.tolist()}
        return params

    def _formulas(self):
        self.in_value = False
        self.data = [
            Expression(name, {SAMPLE: "n"} | {axis: self.sizes[axis] for axis in axes})
            for name, (_, axes) in self.inputs.items()
        ]
        self._grow(10)
        state, reads = {}, []
        for name in "abcd":
            state[name], read = self._attempt(self._slot, name)
            reads += read
        scalars = [read for read in reads if not read.axes]
        if scalars and not self.has_variant and self.rng.random() < 0.3:
            state["e"] = f"per_batch({scalars[0].text} * 2 + k)"
            reads.append(replace(scalars[0], text="e"))
        values = {f"of_{slot}": next(x for x in reads if x.text[0] == slot) for slot in "abcd"}
        self.in_value, self.data = True, [replace(read, depth=0) for read in reads]
        self._grow(9)
        for k, x in enumerate(self.data[-7:]):
            values[f"value_{k}"] = values[f"total_{k}"] = x
            if SAMPLE in x.axes:
                text = f"sum({x.text}, axis=sample)"
                values[f"total_{k}"] = _joined(text, replace(x, depth=0), without=[SAMPLE])
        return state, values

    def _attempt(self, make, *arguments):
        while True:
            try:
                return make(*arguments)
            except Unfit:
                continue

    def _grow(self, count):
        makers = [self._elementwise] * 5 + [self._along] * 5 + [self._one_hot, self._pick]
        if self.in_value or not self.is_plain:
            makers += [self._slice, self._slice, self._index, self._levels, self._two_sequences]
            makers += [self._pooled]
        if self.in_value:
            makers += [self._tally, self._tally, self._prepend]
        elif self.is_plain:
            makers += [self._on_row] * 3
        for _ in range(count):
            made = self._attempt(lambda: self.rng.choice(makers)())
            if self.rng.random() < 0.3:
                name = f"part_{len(self.lets)}"
                self.lets[name], made = made.text, replace(made, text=name)
            self.data.append(made)

    def _operand(self):
        """One that depends on the data. Later ones are likelier."""
        return self.rng.choices(self.data, range(3, 3 + len(self.data)))[0]

    def _any_operand(self):
        if self.rng.random() < 0.6:
            return self._operand()
        texts = ["2", "0.5", "0", "(-1.5)", "k", "q", "flag", '(mode == "a")', "(k * q - 3)"]
        leaves = [Expression(text) for text in texts]
        axes = [a for a in self.sizes if a == "class" or not self.is_plain]
        if axes:
            axis = self.rng.choice(axes)
            leaves += [Expression(f"size({axis})")]
            leaves += [Expression(f"arange({axis})", {axis: self.sizes[axis]})] * 2
        for name, param in self.params.items():
            if "axes" in param:
                leaves.append(Expression(name, {a: self.sizes[a] for a in param["axes"]}))
                leaves.append(Expression(f"size({name})"))
        return self.rng.choice(leaves)

    def _axes(self, x, most=1, by_position=True):
        """Some of those that a call can work along. Positions of samples rule out weights."""
        has_samples = self.in_value and (self.seed % 3 == 0 or not by_position)
        axes = [axis for axis in x.axes if axis != SAMPLE or has_samples]
        if not axes:
            raise Unfit
        return self.rng.sample(axes, self.rng.randint(1, min(most, len(axes))))

    def _elementwise(self):
        form = self.rng.choice(ELEMENTWISE)
        used = [name for name in "xyz" if f"{{{name}}}" in form.text]
        parts = [self._operand(), *(self._any_operand() for _ in used[1:])]
        self.rng.shuffle(parts)
        text = form.text.format(**{name: x.text for name, x in zip(used, parts, strict=True)})
        if self.in_value and " if " in form.text and not parts[0].axes:
            raise Unfit  # It would select a branch, with that one's axes.
        return _joined(text, *parts, needs=form.needs, spoils=form.spoils)

    def _along(self):
        is_plain = self.is_plain and not self.in_value
        form, x, y = self.rng.choice(REDUCTIONS if is_plain else ALONG), *self._two()
        by_position = form.text.startswith(("arg", "rank", "collapse", "edit"))
        axes = self._axes(x, 2 if "{axes}" in form.text else 1, by_position)
        parts = [x, y] if "{y}" in form.text else [x]
        if not all(axes[0] in part.axes for part in parts) or (is_plain and axes != ["class"]):
            raise Unfit
        text = form.text.format(
            x=x.text, y=y.text, axis=f"axis={axes[0]}", axes=f"axis=[{', '.join(axes)}]"
        )
        gone = axes if form.reduces else ()
        return _joined(text, *parts, needs=form.needs, spoils=form.spoils, without=gone)

    def _two(self):
        return self._operand(), self._operand()

    def _on_row(self):
        if self.inputs.get("label", [""])[0] != "class_index":
            raise Unfit
        text = self.rng.choice(["argmax(pred)", "pick(pred, label)", "rank(pred, label)"])
        return _joined(text, self.data[0])

    def _position(self, axis):
        """An index that is mostly a position along `axis`."""
        index = self._operand()
        if "exact" not in index.has or axis in index.axes:
            raise Unfit
        if index.text == "label":
            return index
        return replace(index, text=f"floor(abs({index.text})) % {self.rng.choice([1, 2, 3])}")

    def _one_hot(self):
        axis = "class" if self.is_plain else self.rng.choice(list(self.sizes))
        if axis not in self.sizes:
            raise Unfit
        index = self._position(axis)
        return _joined(f"one_hot({index.text}, axis={axis})", index, adding=self._whole(axis))

    def _whole(self, axis):
        return {axis: self.sizes[axis]}

    def _pick(self):
        x = self._operand()
        (axis,) = self._axes(x)
        function, index = self.rng.choice(["pick", "rank"]), self._position(axis)
        if x.axes[axis] != self.sizes.get(axis) or (self.is_plain and not self.in_value):
            raise Unfit
        text = f"{function}({x.text}, {index.text}, axis={axis})"
        return _joined(text, x, index, needs="exact", spoils="finite skips", without=[axis])

    def _subscript(self, x, axis, part):
        own = [SAMPLE, *self.inputs[x.text][1]] if x.text in self.inputs else None
        axes = own or sorted(x.axes, key=self.order.index)
        return f"{x.text}[{', '.join(part if each == axis else ':' for each in axes)}]"

    def _slice(self):
        x = self._operand()
        (axis,) = self._axes(x)
        bounds = [self.rng.choice(each) for each in ([None, 1, -2], [None, -1, 3], [None, 2, -1])]
        text, size = ":".join("" if b is None else str(b) for b in bounds), x.axes[axis]
        if size == "n" and bounds[1] != 3 and bounds[2] != -1 and bounds[0] != -2:
            size = f"n[{text}]"
        elif isinstance(size, str) or not (size := len(range(size)[slice(*bounds)])):
            raise Unfit
        if text == "::":
            raise Unfit
        text = self._subscript(x, axis, text.replace("2", self.rng.choice(["2", "k"])))
        part = _joined(text, x, adding={axis: size})
        if self.rng.random() < 0.7:
            return part
        return _joined(
            f"mean({part.text}, axis={axis})", part, spoils="exact finite", without=[axis]
        )

    def _index(self):
        x = self._operand()
        (axis,) = self._axes(x)
        fixed = Expression(self.rng.choice(["0", "-1"]))
        index = fixed if self.rng.random() < 0.5 else self._position(axis)
        text = self._subscript(x, axis, index.text)
        return _joined(text, x, index, spoils="finite skips", without=[axis])

    def _levels(self):
        x = self._operand()
        (axis,) = self._axes(x, by_position=False)
        if self.is_plain or axis == "level":
            raise Unfit
        levels = Expression("levels", self._whole("level"))
        return _joined(f"quantile({x.text}, levels, axis={axis})", x, levels, without=[axis])

    def _two_sequences(self):
        x, y = self._two()
        axes = [*self._axes(x), *self._axes(y)]
        if axes[1] in x.axes or axes[0] in y.axes:
            raise Unfit
        text = f"edit_distance({x.text}, {y.text}, axis=[{', '.join(axes)}])"
        return _joined(text, x, y, needs="exact", spoils="skips", without=axes)

    def _pooled(self):
        x = self._operand()
        axes = self._axes(x, 3, by_position=False)
        return _joined(f"quantile({x.text}, q, axis=[{', '.join(axes)}])", x, without=axes)

    def _tally(self):
        x, key = self._any_operand(), self._operand()
        axes = self._axes(key, 2, by_position=False)
        if "run" in x.axes or "run" in key.axes:
            raise Unfit
        rest = f"run={key.text}, axis=[{', '.join(axes)}])"
        text, *parts = self.rng.choice(
            [(f"tally({x.text}, {rest}", x, key), (f"distinct({rest}", key)]
        )
        made = {"run": f"{key.text} {sorted(axes)}"}
        return _joined(text, *parts, needs="exact", without=axes, adding=made)

    def _prepend(self):
        x, first = self._operand(), self._any_operand()
        (axis,) = self._axes(x)
        if axis in first.axes:
            raise Unfit
        size = x.axes[axis] + (" + 1" if isinstance(x.axes[axis], str) else 1)
        text = f"prepend({x.text}, {first.text}, axis={axis})"
        return _joined(text, x, first, adding={axis: size})

    def _slot(self, name):
        """Its text, and the ways to read it."""
        kinds = ["sum", "sum", "count", "max", "min", "moments", "pair"]
        kind = self.rng.choice(kinds if self.is_plain else [*kinds, "keep", "keep", "keep"])
        terms = [self._term(kind) for _ in range({"count": 0, "pair": 2}.get(kind, 1))]
        index = {}
        if kind in ("sum", "count") or (kind != "keep" and not self.is_plain):
            axes = ["bin", *(a for a in self.input_axes if a == "class" or not self.is_plain)]
            axes = self.rng.sample(axes, min(len(axes), self.rng.choice([0, 0, 1, 1, 2])))
            index = {axis: self._term("index") for axis in axes}
        parts = [replace(part, depth=0) for part in (*terms, *index.values())]
        if any(axis in part.axes for axis in index for part in parts):
            raise Unfit
        cells = {axis: self.sizes[axis] for axis in index}
        gone = [SAMPLE] * (kind != "keep")
        read = replace(_joined("", *parts, without=gone, adding=cells), text=name)
        arguments = [*(x.text for x in terms), *(f"{a}={x.text}" for a, x in index.items())]
        text = f"{kind.replace('pair', 'moments')}({', '.join(arguments)})"
        if kind == "keep":
            read = replace(read, axes={SAMPLE: "n"} | read.axes)
        fields = {"moments": ["var", "mean", "weight"], "pair": ["cov", "mean_y", "var_x", "var_y"]}
        rounded = replace(read, has=read.has - {"exact"})
        return text, [replace(rounded, text=f"{name}.{x}") for x in fields.get(kind, ())] or [read]

    def _term(self, use):
        x = self.rng.choice([self._operand(), *self.data[-6:]])
        needs = {"index": "exact", "moments": "finite", "pair": "finite"}.get(use)
        if needs and needs not in x.has:
            raise Unfit
        if self.is_plain:
            for axis in ["class", "step"] if "step" in x.axes or use != "sum" else []:
                if axis in x.axes:
                    text = f"sum({x.text}, axis={axis})"
                    x = _joined(text, replace(x, depth=0), without=[axis])
        return x

    def trial(self, metric, number):
        """Arguments for `metric`, which is this one, and batches. Odd numbers have weights, and
        the second half of each four has missing labels."""
        rng = np.random.default_rng([self.seed, number])
        arguments = {"q": rng.choice([0, 0.25, 0.75]), "mode": "ab"[rng.integers(2)]}
        arguments["flag"] = bool(rng.integers(2))
        arguments |= {"other": bool(rng.integers(2))} if self.has_variant else {}
        arguments |= {"axis": -1} if "axis" in metric.options else {}
        count = int(rng.choice(COUNTS))
        data = {}
        for name, (kind, axes) in self.inputs.items():
            shape = count, *(self.sizes[axis] for axis in axes)
            ends = {"class_index": self.sizes.get("class", 3), "binary": 2}
            drawn = rng.integers(ends[kind], size=shape) if kind in ends else None
            data[name] = rng.integers(-8, 9, shape) / 4 if drawn is None else drawn * 1.0
        if number % 4 > 1 and "label" in data:
            arguments["ignore_label"] = IGNORED
            for name, (kind, axes) in self.inputs.items():
                if name == "label" or (kind == "class_index" and axes):
                    data[name][4:][rng.random(data[name][4:].shape) < 0.3] = IGNORED
            data["label"][-2] = IGNORED
        if number % 2 and metric.form(arguments).takes_weights:
            data["weights"] = rng.choice([0, 0.5, 1, 2, 3], count)
            data["weights"][:4] = rng.choice([0.5, 1, 2], 4)
        order = rng.permutation(count)
        cuts = np.sort(rng.choice(range(1, count), rng.integers(3), replace=False))
        dtype = rng.choice([np.float32, np.float64])
        parts = np.split(order, cuts)
        return arguments, [{k: v[rows].astype(dtype) for k, v in data.items()} for rows in parts]
