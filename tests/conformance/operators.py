"""Turns operators.yaml into a spec, the batches that feed it edge values, and what they must give.

Labels must be finite, a NaN prediction spoils the whole value, and a sum forgets the sign of zero.
So those values travel under other numbers, and each formula's reciprocal shows its sign.
"""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML
from scipy import stats

from metricgen.operators import ELEMENTWISE, ON_ROWS, REDUCTIONS

ENTRIES = YAML(typ="safe").load(Path(__file__).with_name("operators.yaml"))

NAN, INF = np.nan, np.inf
SIZES = [0, 5e-324, 1e-310, 2.3e-308, 1e-300, 1e-17, 0.5, 1 - 2**-53, 1, 1 + 2**-52, 1.5, 2, 2.5]
SIZES += [3, 8, 9, 709.7, 709.9, 745, 745.2, 2.0**52 + 1, 2.0**53, 1e300, 1.797e308, INF]
EDGES = [NAN, *(sign * size for size in SIZES for sign in (1.0, -1.0))]
#: Each pair of parameters takes a metric of its own, so these are fewer.
PAIRS = [(NAN, 0.0), (1, NAN), (0.0, -0.0), (-0.0, -1), (-INF, 1.5), (-INF, -1), (-INF, -INF)]
PAIRS += [(-1, INF), (INF, 0.0), (-2.5, 3), (-2.5, 0.5), (5e-324, 1e300), (1.5, 1.5)]
SHORT_ROWS = [[1, 1, 1], [0.0, -0.0, -1], [-0.0, 0.0, -1], [-INF, -INF, -INF], [1, INF, INF]]
SHORT_ROWS += [[-INF, 2, INF], [0, 5e-324, -5e-324], [1, 1 + 2**-51, 0], [1e308, 1e308, 0]]
#: The long ones fill several vectors and leave a remainder.
ROWS = [*SHORT_ROWS, [3, 1, 3, -INF, 5, 2, 5] * 5, [-1] * 34 + [0]]
NAN_ROWS = [[NAN, 1, 2], [1, NAN, INF], [1] * 34 + [NAN], [1] * 17 + [NAN] + [2] * 17]

_IN_VALUES_ONLY = ("flatten", "prepend", "run_sums", "run_keys")
_CODES = {"nan": 101, "inf": 102, "-inf": 103, "-0.0": 104}
_DECODED = "".join(f"where(v == {code}, {text}, " for text, code in _CODES.items())
_DECODED += "v" + ")" * len(_CODES)
_ROWS = {"label": "real[sample, class]", "pred": "real[sample, class]"}
_CLASSES = {"label": "class_index[sample]", "pred": "scores[sample, class]"}


def _coded(values):
    return np.array([_CODES.get(repr(float(value)), value) for value in values], float)


@dataclass(frozen=True)
class Place:
    """Somewhere that a formula can stand: a metric with an output for each of its operators."""

    name: str
    operators: list[str]
    #: The metric's keys that define `x` and `y`.
    keys: dict
    #: For each use of the metric: its arguments, its batch and the names that `numpy` reads.
    points: list[tuple[dict, dict, dict]]
    in_slots: bool = True
    has_signs: bool = True
    has_kernel: bool = True

    def metric(self):
        formulas = {f"of_{name}": ENTRIES[name]["formula"] for name in self.operators}
        if self.has_signs:
            formulas |= {f"sign_{name}": f"1 / ({text})" for name, text in formulas.items()}
        keys = self.keys | {"let": {"decoded(v)": _DECODED, **self.keys["let"]}}
        if self.in_slots:
            keys["state"] = {name: f"sum({text})" for name, text in formulas.items()}
            formulas = {name: name for name in formulas}
        return {"doc": "Each operator.", **keys, "value": formulas}

    def cases(self):
        return [
            [{"create": self.name, "with": arguments}, {"update": batch}, {"get": None}]
            for arguments, batch, _ in self.points
        ]


def _places():
    def named(*groups):
        return [op.value for op in itertools.chain(*groups) if op.value in ENTRIES]

    def row(values, label, coded):
        names = {"x": np.array(values, float), "label": label}
        return {}, {"label": [label], "pred": [_coded(values) if coded else values]}, names

    x, y = np.array(list(itertools.product(EDGES, repeat=2))).T
    grid = [({}, {"label": [_coded(y)], "pred": [_coded(x)]}, {"x": x, "y": y})]
    one_sample = {"label": [0], "pred": [0]}
    pairs = [
        (dict(zip("ab", _coded(pair), strict=True)), one_sample, dict(zip("xy", pair, strict=True)))
        for pair in np.array(PAIRS)
    ]
    rows = [row(values, label, False) for values in ROWS for label in (0, len(values) - 1)]
    coded_rows = [row(values, 0, True) for values in ROWS + NAN_ROWS]

    of_inputs = {"inputs": _ROWS, "let": {"x": "decoded(pred)", "y": "decoded(label)"}}
    of_state = {"inputs": _ROWS, "let": {"x": "decoded(a)", "y": "decoded(b)"}}
    of_state["state"] = {"a": "sum(pred)", "b": "sum(label)"}
    of_params = {"inputs": {"label": "real[sample]", "pred": "real[sample]"}}
    of_params["params"] = {name: {"type": "float", "default": 0} for name in "ab"}
    of_params["let"] = {"x": "decoded(a)", "y": "decoded(b)"}
    of_row = {"inputs": _CLASSES, "let": {"x": "decoded(pred)"}}
    of_kept_row = {"inputs": _CLASSES, "let": {"x": "decoded(a)"}, "state": {"a": "sum(pred)"}}
    of_kept_row["axes"] = {"twin": 2}
    of_scores = {"inputs": _CLASSES, "let": {"x": "pred"}}
    each, on_rows, reductions = (sorted(named(ops)) for ops in (ELEMENTWISE, ON_ROWS, REDUCTIONS))
    along = [name for name in ENTRIES if name not in (*each, "pick", "rank")]
    in_slots = [name for name in along if name not in _IN_VALUES_ONLY]
    # A slot with a slice has no kernel, so the others are loops of a program too.
    of_program = of_inputs | {"let": {"x": "decoded(pred[0:])", "y": "decoded(label)"}}
    return [
        Place("in_slot", each, of_inputs, grid),
        Place("in_value", each, of_state, grid, in_slots=False),
        Place("on_parameters", each, of_params, pairs),
        Place("in_program", each, of_program, grid, has_kernel=False),
        Place("on_input_row", on_rows, of_scores, rows, has_signs=False),
        Place("along_row", reductions, of_row, coded_rows, has_signs=False),
        Place("along_program", in_slots, of_row, coded_rows, has_signs=False, has_kernel=False),
        Place("along_state", along, of_kept_row, coded_rows, in_slots=False, has_signs=False),
    ]


PLACES = _places()


def _spoilt(x, result):
    return np.where(np.isnan(x).any(), NAN, result)


_FOR_NUMPY = {"np": np, "stats": stats, "spoilt": _spoilt}


def mistakes(place, name, values):
    """In words, where the metric's `values`, one for each point, are not what NumPy gives."""
    entry, found = ENTRIES[name], []
    for (_, _, names), value in zip(place.points, values, strict=True):
        with np.errstate(all="ignore"):
            expected = np.array(eval(entry["numpy"], _FOR_NUMPY, names), float, ndmin=1)
        actual = np.array(value[f"of_{name}"], ndmin=1)
        if place.has_signs and not entry.get("any_zero"):
            actual = np.where(actual == 0, np.copysign(0, value[f"sign_of_{name}"]), actual)
        else:
            actual, expected = actual + 0.0, expected + 0.0
        assert actual.shape == expected.shape
        ulps = np.where(np.isfinite(actual) & np.isfinite(expected), entry.get("ulps", 0), 0)
        is_near = np.abs(abs(actual).view(np.int64) - abs(expected).view(np.int64)) <= ulps
        is_near &= np.signbit(actual) == np.signbit(expected)
        for i in np.flatnonzero(~np.where(np.isnan(expected), np.isnan(actual), is_near)):
            at = {key: each[i] for key, each in names.items()} if len(values) == 1 else names
            found.append(f"{at} gives {actual[i]!r}, not {expected[i]!r}")
    return found
