"""Evaluates the IR with NumPy, by the plainest definition of each operator.

It shares nothing with the schedule, the targets or the core, and checks no input. Every array has
a dimension for each axis of the metric, of size 1 where it lacks the axis.
"""

import itertools
from functools import reduce

import numpy as np

from metricgen.ir import CLASS, SAMPLE, STEP, Op, walk


def evaluate(metric, label, pred, **arguments):
    """The value of a metric with one output, on one batch."""
    (value,) = outputs(metric, [{"label": label, "pred": pred}], arguments).values()
    return value


def outputs(metric, batches, arguments):
    """Each output by name. A batch has the inputs by name, and may have `weights`."""
    with np.errstate(all="ignore"):
        form = metric.form(arguments)
        is_masked = arguments.get("ignore_label") not in (None, 0, 1)
        return _Run((is_masked and form.masked) or form, arguments).outputs(batches)


def _ranks(x):
    at = np.arange(len(x))
    before = [np.sum((x > x[i]) | ((x == x[i]) & (at < i))) for i in at]
    return np.where(np.isnan(x).any(), np.nan, before)


def _average_ranks(x, weight):
    ranks = [weight[x > own].sum() + (weight[x == own].sum() - 1) / 2 for own in x]
    return np.where(np.isnan(x[weight > 0]).any() | (weight == 0), np.nan, ranks)


def _tie_means(key, x, weight):
    groups = [(key == own) & (weight > 0) for own in key]
    means = [np.sum((x * weight)[tied]) / weight[tied].sum() for tied in groups]
    return np.where(np.isnan(key[weight > 0]).any() | (weight == 0), np.nan, means)


def _quantile(x, weight, level):
    """The mean over one copy's worth of the sorted entries, each as wide as its weight."""
    x, weight, level = x[weight > 0], weight[weight > 0], level[0]
    if not len(x) or np.isnan(x).any() or not 0 <= level <= 1:
        return np.nan
    x, weight, copy = np.sort(x), weight[np.argsort(x)], min(1, *weight)
    ends, start = np.cumsum(weight), level * (weight.sum() - copy)
    overlap = np.minimum(ends, start + copy) - np.maximum(ends - weight, start)
    return np.sum((x * overlap)[overlap > 0]) / copy


def _concordance(x, y, weight):
    def signs(z):
        return np.greater.outer(z, z) * 1.0 - np.less.outer(z, z)

    if np.isnan([x[weight > 0], y[weight > 0]]).any():
        return np.nan
    return np.sum(np.outer(weight, weight) * signs(x) * signs(y)) / 2


def _edit_distance(x, y):
    x, y = x[~np.isnan(x)], y[~np.isnan(y)]
    edits = np.add.outer(np.arange(len(x) + 1), np.arange(len(y) + 1))
    for i, j in itertools.product(range(len(x)), range(len(y))):
        replaced = edits[i, j] + (x[i] != y[j])
        edits[i + 1, j + 1] = min(replaced, edits[i, j + 1] + 1, edits[i + 1, j] + 1)
    return edits[-1, -1]


def _pick(x, index):
    return [x[int(i)] if i in range(len(x)) else np.nan for i in index]


def _slice(x, *bounds):
    return x[slice(*(None if np.isnan(bound[0]) else int(bound[0]) for bound in bounds))]


def _run_starts(key):
    return np.flatnonzero([True, *((key[1:] != key[:-1]) & ~np.isnan([key[1:], key[:-1]]).all(0))])


#: From a line of each argument to a number or a line.
_ON_LINES = {
    Op.SUM: np.sum,
    Op.MAX: np.max,
    Op.MIN: np.min,
    Op.ARGMAX: lambda x: np.nan if np.isnan(x).any() else np.argmax(x),
    Op.PICK: _pick,
    Op.RANK: lambda x, index: _pick(_ranks(x), index),
    Op.RANKS: _ranks,
    Op.CUMSUM: np.cumsum,
    Op.CUMMAX: np.maximum.accumulate,
    Op.FLIP: np.flip,
    Op.SLICE: _slice,
    Op.ORDER: lambda x: np.argsort(x, kind="stable"),
    Op.AVERAGE_RANKS: lambda *lines: _average_ranks(*np.broadcast_arrays(*lines)),
    Op.TIE_MEANS: lambda *lines: _tie_means(*np.broadcast_arrays(*lines)),
    Op.QUANTILE: lambda x, weight, level: _quantile(*np.broadcast_arrays(x, weight), level),
    Op.CONCORDANCE: lambda *lines: _concordance(*np.broadcast_arrays(*lines)),
    Op.EDIT_DISTANCE: _edit_distance,
    Op.PREPEND: lambda x, first: [*first, *x],
    Op.RUN_SUMS: lambda x, key: np.add.reduceat(x, _run_starts(key)),
    Op.RUN_KEYS: lambda key: key[_run_starts(key)],
}
_NUMPY_NAMES = {
    Op.AND: "logical_and",
    Op.OR: "logical_or",
    Op.NOT: "logical_not",
    Op.INDICATOR: "positive",
}


def _along(op, arrays, dimensions):
    """A result that is a line lies along the last of `dimensions`."""
    own = dimensions if op is Op.EDIT_DISTANCE else dimensions[:1] * len(arrays)
    lined = [np.swapaxes(x[..., None], d, -1) for x, d in zip(arrays, own, strict=True)]
    rest = np.broadcast_shapes(*(x.shape[:-1] for x in lined))
    lined = [np.broadcast_to(x, (*rest, x.shape[-1])) for x in lined]
    lines = [np.ravel(_ON_LINES[op](*(x[at] for x in lined))) for at in np.ndindex(rest)]
    if op in (Op.RUN_SUMS, Op.RUN_KEYS):
        most, filler = max(map(len, lines)), "edge" if op is Op.RUN_KEYS else "constant"
        lines = [np.pad(line, (0, most - len(line)), filler) for line in lines]
    return np.swapaxes(np.array(lines, float).reshape(*rest, -1), dimensions[-1], -1)[..., 0]


def _flatten(x, outer, inner):
    return np.concatenate(
        [np.swapaxes(part, outer, inner) for part in np.split(x, x.shape[outer], outer)], outer
    )


def _moments(x, y, weight):
    def total(z):
        return np.where(weight > 0, z * weight, 0).sum(axis=0, keepdims=True)

    mean_x, mean_y = total(x) / total(1), total(y) / total(1)
    x, y = x - mean_x, y - mean_y
    return [total(1), mean_x, mean_y, total(x * x), total(y * y), total(x * y)]


class _Run:
    def __init__(self, metric, arguments):
        self.metric = metric
        self.params = {param.name: param for param in metric.params}
        self.arguments = {param.name: param.default for param in metric.params} | arguments

    def outputs(self, batches):
        per_batch = {slot: 0 for slot in self.metric.state if slot.kind == "per_batch"}
        for batch in batches if per_batch else ():
            self.read([batch])
            for slot in per_batch if self.sizes[SAMPLE] else ():
                per_batch[slot] += self.value(slot.terms[0])
        self.read(batches)
        self.state |= {slot.name: [total] for slot, total in per_batch.items()}
        found = {}
        for output in self.metric.outputs:
            case = next(c for c in output.cases if not c.condition or self.value(c.condition))
            others = [d for d, axis in enumerate(self.metric.order) if axis not in case.value.axes]
            found[output.name] = self.value(case.value).squeeze(tuple(others))
        return found

    def read(self, batches):
        """Fills the slots from the samples that count."""
        metric, self.known = self.metric, {}
        arrays = {x.name: np.concatenate([b[x.name] for b in batches]) for x in metric.inputs}
        weight = np.concatenate([b.get("weights", np.ones(len(b["pred"]))) for b in batches])
        ignored = self.arguments.get("ignore_label")
        label_axes = metric.label.axes if metric.label else [SAMPLE]
        present = np.not_equal(arrays.get("label", weight), ignored)
        counts = (weight > 0) & present.any(axis=tuple(range(1, present.ndim)))
        self.inputs, self.sizes = {}, {}
        for given in metric.inputs:
            array = arrays[given.name][counts].astype(float)
            is_index = given.kind == "class_index" and given.axes[1:]
            if is_index or (given.name == "label" and not metric.masked):
                array[array == ignored] = np.nan
            self.inputs[given.name] = self.spread(array, given.axes)
            self.sizes |= dict(zip(given.axes, array.shape, strict=True))
        self.weight = self.spread(weight[counts], [SAMPLE])
        self.present = self.spread(present[counts], label_axes)
        for axis in metric.axes:
            self.sizes.setdefault(axis.name, int(self.value(axis.size).item()))
        for need in metric.requirements:
            if not self.value(need.condition):
                raise ValueError(need.message)
        slots = (slot for slot in metric.state if slot.kind != "per_batch" and counts.any())
        self.state = {slot.name: self.fields(slot) for slot in slots}

    def spread(self, values, axes):
        values, order = np.array(values, float), self.metric.order
        values = values.reshape(values.shape + (1,) * (len(order) - len(axes)))
        return np.moveaxis(values, range(len(axes)), [order.index(axis) for axis in axes])

    def fields(self, slot):
        """Every cell looks at every sample."""
        looks = [self.value(slot.present)] if slot.present else []
        for axis, node in slot.index:
            cell = np.clip(np.floor(np.nan_to_num(self.value(node))), 0, self.sizes[axis] - 1)
            looks.append(cell == self.spread(range(self.sizes[axis]), [axis]))
        weight = reduce(np.multiply, looks, self.weight)
        *terms, weight = np.broadcast_arrays(*map(self.value, slot.terms), weight)
        if slot.kind == "moments":
            return _moments(*terms, weight)
        if slot.kind == "keep":
            return [np.where(weight > 0, terms[0], np.nan)]
        nothing = {"sum": 0, "max": -np.inf, "min": np.inf}[slot.kind]
        term = np.where(weight > 0, terms[0] * (weight if slot.kind == "sum" else 1), nothing)
        return [getattr(np, slot.kind)(term, axis=0, keepdims=True)]

    def value(self, root):
        for node in walk([root]):
            if node not in self.known:
                args = [self.known[arg] for arg in node.args]
                self.known[node] = self.apply(node, *args) if args else self.leaf(node)
        return self.known[root]

    def leaf(self, node):
        name = node.attr
        arrays = {
            Op.INPUT: lambda: self.inputs[name],
            Op.PRESENT: lambda: self.present,
            Op.ENTRY_WEIGHT: lambda: self.present,
            Op.WEIGHT: lambda: self.weight,
            Op.STATE: lambda: self.state[name][int(node.value)],
        }
        if node.op in arrays:
            return arrays[node.op]()
        values = {
            Op.CONST: lambda: node.value,
            Op.PARAM: lambda: self.arguments[name],
            Op.PARAM_SIZE: lambda: np.size(self.arguments[name]),
            Op.IS_CHOICE: lambda: (
                self.arguments[name] == self.params[name].choices[int(node.value)]
            ),
            Op.IGNORED: lambda: self.arguments.get("ignore_label", np.nan),
            Op.INCOMPLETE: lambda: self.arguments.get("ignore_label") is not None,
            Op.NUM_CLASSES: lambda: self.sizes[CLASS],
            Op.SIZE: lambda: self.sizes[name],
            Op.ARANGE: lambda: range(self.sizes[name]),
        }[node.op]()
        return self.spread(values, self.metric.ordered(node.axes))

    def apply(self, node, *args):
        if node.is_elementwise:
            return getattr(np, _NUMPY_NAMES.get(node.op, node.op.value))(*args).astype(float)
        dimensions = [self.metric.order.index(axis) for axis in node.along]
        if node.op is Op.LENGTH:
            return self.spread(args[0].shape[dimensions[0]], ())
        if node.op is Op.FLATTEN:
            return _flatten(*args, *dimensions)
        if self.metric.has_fast_loops and node.along == (STEP,):
            args = [np.where(self.present, *args, 0)]
        return _along(node.op, args, dimensions)
