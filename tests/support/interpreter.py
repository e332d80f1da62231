"""Evaluates the IR on one batch with NumPy, so that the front end is tested without a target."""

import numpy as np

from metricgen.ir import CLASS, SAMPLE, STEP, Op, walk

_NAMES = {
    Op.AND: "logical_and",
    Op.OR: "logical_or",
    Op.NOT: "logical_not",
    Op.INDICATOR: "float64",
}


def _position(axis):
    """Every array has four dimensions: sample, step, class and the declared axis."""
    return {SAMPLE: 0, STEP: 1, CLASS: 2}.get(axis, 3)


def _spread(values, axes):
    absent = tuple({0, 1, 2, 3} - {_position(axis) for axis in axes})
    return np.expand_dims(np.asarray(values, dtype=float), absent)


def _ranks(rows):
    return np.argsort(np.argsort(-rows, axis=2, kind="stable"), axis=2).astype(float)


def evaluate(metric, label, pred, **arguments):
    """The value of a metric with one output."""
    with np.errstate(all="ignore"):
        return _Run(metric, label, pred, arguments).result()


class _Run:
    def __init__(self, metric, label, pred, arguments):
        self.metric = metric
        self.inputs = {"label": label, "pred": pred}
        self.params = {param.name: param for param in metric.params}
        self.arguments = {param.name: param.default for param in metric.params} | arguments
        self.sizes = {CLASS: np.shape(pred)[-1]}
        self.sizes |= {axis.name: int(self.value(axis.size).item()) for axis in metric.axes}
        self.state = {}
        for slot in sorted(metric.state, key=lambda slot: slot.kind == "per_batch"):
            self.state[slot.name] = self.reduce(slot)

    def result(self):
        for need in self.metric.requirements:
            if not self.value(need.condition).item():
                raise ValueError(need.message)
        (output,) = self.metric.outputs
        case = next(c for c in output.cases if not c.condition or self.value(c.condition).item())
        return self.value(case.value).reshape([self.sizes[axis] for axis in case.value.axes])

    def reduce(self, slot):
        """The slot's fields."""
        if slot.kind == "per_batch":
            return [self.value(slot.terms[0]).item()]
        every = np.zeros((len(self.inputs["pred"]), 1, 1, 1))
        terms = [self.value(term) + every for term in slot.terms]
        if slot.kind == "moments":
            x, y = (term - term.mean() for term in terms)
            products = [(a * b).sum() for a, b in ((x, x), (y, y), (x, y))]
            return [len(x), terms[0].mean(), terms[1].mean(), *products]
        if not slot.axes:
            return [getattr(np, slot.kind)(terms[0])]
        total = terms[0]
        for axis, node in slot.index:
            cell = np.clip(np.floor(self.value(node)), 0, self.sizes[axis] - 1)
            total = total * (cell == _spread(range(self.sizes[axis]), [axis]))
        return [total.sum(axis=0).reshape([self.sizes[axis] for axis in slot.axes])]

    def value(self, root):
        values = {}
        for node in walk([root]):
            args = [values[arg] for arg in node.args]
            values[node] = self.apply(node, *args) if args else _spread(self.leaf(node), node.axes)
        return values[root]

    def leaf(self, node):
        return {
            Op.CONST: lambda: node.value,
            Op.PARAM: lambda: self.arguments[node.attr],
            Op.PARAM_SIZE: lambda: np.size(self.arguments[node.attr]),
            Op.IS_CHOICE: lambda: (
                self.arguments[node.attr] == self.params[node.attr].choices[int(node.value)]
            ),
            Op.NUM_CLASSES: lambda: self.sizes[CLASS],
            Op.ARANGE: lambda: range(self.sizes[node.attr]),
            Op.INPUT: lambda: self.inputs[node.attr],
            Op.STATE: lambda: self.state[node.attr][int(node.value)],
        }[node.op]()

    def apply(self, node, x, *rest):
        if node.op is Op.ARGMAX:
            return np.argmax(x, axis=2, keepdims=True).astype(float)
        if node.op is Op.RANKS:
            return _ranks(x)
        if node.op in (Op.PICK, Op.RANK):
            return np.take_along_axis(
                x if node.op is Op.PICK else _ranks(x), rest[0].astype(int), 2
            )
        function = getattr(np, _NAMES.get(node.op, node.op.value))
        if node.op in (Op.CUMSUM, Op.FLIP):
            return function(x, axis=_position(node.attr))
        if node.attr:
            return function(x, axis=_position(node.attr), keepdims=True)
        return np.reshape(function(x, *rest), np.broadcast(x, *rest).shape)
