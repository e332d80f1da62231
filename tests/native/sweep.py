"""Runs every kernel and program over awkward sizes, types and labels, and saves the results.

It is the workload for the sanitizers, and for comparing instruction sets and thread counts. It
uses NumPy arrays, whose ends AddressSanitizer guards, and keeps MXNet out of the process.
"""

import itertools
import pickle
import sys
import warnings

import numpy as np

sys.modules["mxnet"] = None

import mxmetrics  # noqa: E402
from metricgen.frontend import compile_specs  # noqa: E402
from metricgen.ir import Layout  # noqa: E402
from metricgen.verify import data  # noqa: E402
from metricgen.verify.settings import fit  # noqa: E402

# Around the widths of a vector, a group of vectors, a tile, a block and a chunk.
SIZES = [(1, 2), (3, 3), (7, 7), (9, 8), (17, 9), (33, 31), (5, 65), (3, 257), (513, 5), (4099, 3)]
LARGE = (2203, 67)
HOSTILE = [-1, 1e9, -1e300, 2**31, 2**63, 0.5, np.nan, np.inf, -np.inf]
TYPES = [np.float32, np.float16, np.float64]
LABEL_TYPES = [np.int64, np.uint8, np.int32, np.float32, np.int16, np.int8]


def arguments(metric, classes):
    chosen = dict(metric.example.params) if metric.example else {}
    chosen = {p.name: chosen[p.name] for p in metric.params if p.default is None}
    chosen |= metric.selection
    # The defaults make millions of cells, most of all for pairs of classes.
    chosen |= {
        p.name: 37 if metric.has_fast_loops else 4 for p in metric.params if p.name == "bins"
    }
    if classes != 2:
        chosen |= {p.name: "macro" for p in metric.params if "macro" in p.choices}
    return chosen


def sizes(metric, classes):
    """The last axis of the predictions is as long as a row of classes, if it may be."""
    if metric.has_fast_loops:
        return classes
    fixed = dict.fromkeys(metric.pred.axes[1:][-1:], classes)
    flags = metric.selection
    return (fit(metric, flags, fixed) or fit(metric, flags)).sizes


def outcome(metric, chosen, label, pred, **extra):
    try:
        instance = mxmetrics.create(metric.name, **chosen)
        instance.update(label, pred, **extra)
        value = instance.get()[1]
    except ValueError as error:
        return f"{type(error).__name__}: {error}"
    parts = value.values() if isinstance(value, dict) else [value]
    return np.concatenate([np.ravel(part) for part in parts])


def ways(metric, batch, classes, turn):
    """The name, arguments, labels, predictions and update options of each way to give a batch."""
    label, pred, chosen, count = batch.label, batch.pred, arguments(metric, classes), len(batch)
    rows = "axis" in metric.options
    chosen |= {"axis": -1} if rows else {}
    yield "plain", chosen, label, pred, {}
    yield "weighted", chosen, label, pred, {"weights": data.weights(count), "pad": count // 3}
    whole = metric.label and metric.label.domain.whole
    types = LABEL_TYPES[turn % len(LABEL_TYPES)] if whole else TYPES[turn % 3]
    yield (
        "types",
        chosen,
        label if label is None else label.astype(types),
        pred.astype(TYPES[turn % 3]),
        {},
    )
    yield "tied", chosen, label, np.ceil(pred).astype(np.int32 if turn % 2 else np.float32), {}
    if rows:
        moved = label.T if metric.layout is Layout.ROWS else label
        moved, first = np.ascontiguousarray(moved), np.ascontiguousarray(np.moveaxis(pred, -1, 0))
        yield "classes first", chosen | {"axis": 0}, moved, first, {}
    if metric.accepts_indices:
        yield "indices", chosen | {"num_classes": classes}, label, pred.argmax(-1), {}
    for hostile in (HOSTILE[turn % len(HOSTILE)], HOSTILE[(turn + 4) % len(HOSTILE)]):
        spoilt = pred.astype(np.float64) if turn % 2 else pred.copy()
        spoilt.flat[-1] = hostile
        yield f"prediction {hostile}", chosen, label, spoilt, {}
        if label is not None:
            spoilt = label.astype(np.float64) if turn % 2 else label.copy()
            # Part of a row, unless all of it is ignored.
            spoilt.flat[-1] = hostile
            yield f"label {hostile}", chosen, spoilt.copy(), pred, {}
            spoilt[-1] = hostile
            yield f"ignored {hostile}", chosen | {"ignore_label": hostile}, spoilt, pred, {}


def sweep():
    results, turns, swept = {}, itertools.count(), set()
    for metric in (form for each in compile_specs([]).metrics for form in each.forms):
        large = LARGE if metric.pred.axes[1:] else (LARGE[0] * LARGE[1], 2)
        # Programs share the core's operators, so each needs fewer sizes.
        small = SIZES if metric.has_fast_loops else SIZES[::3]
        # Where the same code has run on the samples before, only the value is new.
        code = tuple((slot.kind, slot.axes, slot.nodes) for slot in metric.state)
        code += tuple((given.axes, given.domain) for given in metric.inputs)
        chosen_sizes = SIZES[:6:5] if code in swept else [*small, large]
        swept.add(code)
        for size, turn in zip(chosen_sizes, turns, strict=False):
            batch = data.samples(metric, size[0], sizes(metric, size[1]), seed=turn)
            # Sorting is slow, and two ways are enough to show what threads change.
            most = 2 if size == large and not metric.has_fast_loops else None
            given = itertools.islice(ways(metric, batch, size[1], turn), most)
            for name, chosen, label, pred, extra in given:
                extra = extra | batch.further
                results[metric.title, size, name] = outcome(metric, chosen, label, pred, **extra)
    results["evaluate", (301, 3), "intervals"] = evaluated()
    return results


def evaluated():
    rng = np.random.default_rng(0)
    label, pred, group = rng.integers(2, size=301), rng.random(301), rng.integers(3, size=301)
    label = np.where(pred < 0.02, np.nan, label)
    options = {"by": group, "intervals": 0.9, "replicates": 20, "missing": "drop"}
    tables = [
        mxmetrics.evaluate(["auroc", "binary_f1"], label, pred, baseline=pred**2, **options),
        mxmetrics.evaluate("ndcg", label, pred, query=rng.integers(40, size=301), **options),
    ]
    return np.concatenate([table[key] for table in tables for key in ("value", "low", "high")])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    mxmetrics.set_num_threads(int(sys.argv[2]))
    with open(sys.argv[1], "wb") as file:
        pickle.dump((mxmetrics._calls.about()["instruction_set"], sweep()), file)
