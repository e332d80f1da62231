"""Random combinations of arguments on several workers, against plain metrics on converted data."""

import pickle
import warnings

import numpy as np
import pytest
from scipy import special

import mxmetrics
from metricgen.ir import Layout
from metricgen.verify import data
from metricgen.verify.engines import as_result
from metricgen.verify.settings import fit
from support.cross import metrics, probabilities
from support.shards import gather_all

ENTRIES, MISSING, DRAWS = 6, -7, 2
# Each worker's batches, as the first entry and the one after the last.
SHARDS = [[(0, 1), (1, 3)], [], [(3, 6)]]


class Case:
    """Seeded arguments and data. Every array has the entries along its first dimension."""

    def __init__(self, metric, seed):
        rng = self.rng = np.random.default_rng([seed, *metric.name.encode()])
        self.metric, self.form = metric, metric.forms[rng.integers(len(metric.forms))]
        setting = fit(metric, self.form.selection)
        self.plain = dict(setting.arguments)
        self.arguments = dict(setting.arguments)
        modes = ["raw_values", "uniform_average"] + ["variance_weighted"] * bool(metric.variance)
        self._draw("multioutput", modes)
        self._draw("samplewise", [True])
        self._draw("time_major", ["label", "pred", True])
        self.of_tokens = metric.layout in (Layout.VALUES, Layout.CLASSES)
        self.lead = (ENTRIES, 12) if self.of_tokens else (ENTRIES,)
        self.lead += (3,) * ("multioutput" in self.arguments)
        if self.arguments.get("samplewise") and not self.of_tokens:
            self.plain |= {name: "micro" for name, _ in metric.single_row}

        batch = data.samples(metric, int(np.prod(self.lead)), setting.sizes, seed)
        self.converted = {k: x.reshape(*self.lead, *x.shape[1:]) for k, x in batch.inputs.items()}
        if self.plain.get("ties") == "average":
            self.converted["pred"] = self.converted["pred"].round()
        self.given = dict(self.converted)
        self.weight = data.weights(ENTRIES, seed) if rng.random() < 0.6 else None
        self.there = None
        if metric.label and rng.random() < 0.6:
            self._mark_missing()
        if self.plain.pop("from_logits", False):
            self._give_logits(batch.pred.shape)
        if "classes" in metric.options and rng.random() < 0.6:
            self._name_classes(setting.classes)

    def _draw(self, name, values):
        if name in self.metric.options and self.rng.random() < 0.6:
            self.arguments[name] = values[self.rng.integers(len(values))]

    def _mark_missing(self):
        there = self.rng.random(self.given["label"].shape) > 0.2
        self.given["label"] = np.where(there, self.given["label"], np.float32(MISSING))
        self.arguments["ignore_label"] = MISSING
        if self.of_tokens or (self.form.takes_entry_weights and self.form.fixes_classes):
            self.there = there
        else:  # No weights can say the same.
            self.converted["label"], self.plain["ignore_label"] = self.given["label"], MISSING

    def _give_logits(self, flat_shape):
        logits = self.given["pred"] = special.logit(self.given["pred"])
        if self.metric.layout is Layout.ROWS:  # A softmax is over the entries that are there.
            logits = np.where(self.given["label"] == MISSING, -np.inf, logits)
        flat = probabilities(self.metric, logits.reshape(flat_shape))
        self.converted["pred"] = flat.reshape(logits.shape)

    def _name_classes(self, count):
        if self.metric.layout is Layout.ROWS:
            self.arguments["classes"] = [f"column {k}" for k in range(count)]
            return
        indices = [x.name for x in self.metric.inputs if x.kind in ("binary", "class_index")]
        classes = 10 + self.rng.permutation(2 if self.metric.label.kind == "binary" else count)
        values = np.array([*classes, MISSING])
        if self.rng.random() < 0.5:
            values = values.astype(str)
        self.arguments["classes"] = values[:-1].tolist()
        if "ignore_label" in self.arguments:
            self.arguments["ignore_label"] = values[-1].item()
        for name in indices:
            self.given[name] = values[np.maximum(self.given[name], -1).astype(int)]

    def feed(self, metric, first, end):
        """With entry 0 as padding, so that it would count twice."""
        rows, way = np.r_[first:end, 0], self.arguments.get("time_major")
        arrays = {name: x[rows] for name, x in self.given.items()}
        for name in ("label", "pred") if way is True else [way] if way else ():
            arrays[name] = arrays[name].swapaxes(0, 1)
        weight = None if self.weight is None else self.weight[rows]
        metric.update(arrays.pop("label", None), arrays.pop("pred"), weight, pad=1, **arrays)

    def _plain_value(self, chosen, weight):
        """Of the samples where `chosen`, which has the shape `lead`."""
        arrays = {name: x[chosen] for name, x in self.converted.items()}
        weight = self._spread(weight)[chosen]
        if self.there is not None:
            weight = (weight * self.there[chosen].T).T
        plain = mxmetrics.create(self.metric.name, **self.plain)
        plain.update(arrays.pop("label", None), arrays.pop("pred"), weight, **arrays)
        return as_result(plain.get()[1]), weight

    def _spread(self, of_entries):
        return np.broadcast_to(of_entries, self.lead[::-1]).T

    def _of_outputs(self, chosen, weight):
        mode = self.arguments.get("multioutput")
        if mode is None:
            return self._plain_value(chosen, weight)[0]
        columns = [chosen & (np.arange(3) == k) for k in range(3)]
        values, weights = zip(*(self._plain_value(c, weight) for c in columns), strict=True)
        if mode == "raw_values":
            return {key: np.stack([each[key] for each in values]) for key in values[0]}
        labels = (self.converted["label"][c] for c in columns)
        variances = [np.cov(y, aweights=w, ddof=0) for y, w in zip(labels, weights, strict=True)]
        return mean(values, variances if mode == "variance_weighted" else np.ones(3))

    def expected(self):
        ones = np.ones(ENTRIES)
        weight = ones if self.weight is None else self.weight
        if not self.arguments.get("samplewise"):
            return self._of_outputs(self._spread(ones > 0), weight)
        entries = np.eye(ENTRIES, dtype=bool)
        return mean([self._of_outputs(self._spread(entry), ones) for entry in entries], weight)


def mean(values, weights):
    """Of each number, over the values that have it."""
    means = {}
    for key in values[0]:
        each = np.stack([value[key] for value in values], axis=-1)
        means[key] = np.nansum(each * weights, -1) / (~np.isnan(each) * weights).sum(-1)
    return means


def gathered(case):
    """The values of a member that the composite makes, and of one that is already made."""
    name, workers = case.metric.name, []
    members = {"shared": name, "made": mxmetrics.create(name, **case.arguments)}
    blank = mxmetrics.create(members, **case.arguments)
    for batches in SHARDS:
        metric = blank
        for first, end in batches:
            metric = pickle.loads(pickle.dumps(metric))
            case.feed(metric, first, end)
        workers.append(metric)
    return [member.get()[1] for member in gather_all(workers)[1].result().metrics]


@pytest.mark.parametrize("name", [name for name, each in metrics().items() if not each.hidden])
def test_arguments_work_together_on_several_workers(name):
    has_number = False
    for seed in range(DRAWS):
        case = Case(metrics()[name], seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Small entries lack classes, or a value.
            expected, values = case.expected(), gathered(case)
        for value in map(as_result, values):
            for key, wanted in expected.items():
                message = f"seed {seed}, {case.arguments}"
                np.testing.assert_allclose(value[key], wanted, 1e-5, 1e-7, err_msg=message)
                has_number |= np.isfinite(wanted).any()
    assert has_number
