"""Seeded samples for the built-in metrics that take an argument, and their outside references."""

import numpy as np
import pytest

import mxmetrics
from metricgen.verify import data
from metricgen.verify.settings import fit, settings
from references import REFERENCES, reference
from support.cross import metrics, probabilities


def taking(argument):
    """Runs a test for each metric that takes it: as it is, and with all its variants' flags."""
    chosen = [m for m in metrics().values() if argument in m.options and m.name in REFERENCES]
    forms = [form for m in chosen for form in m.forms[:: max(len(m.variants), 1)]]
    return pytest.mark.parametrize("form", forms, ids=[form.title for form in forms])


class Samples:
    def __init__(self, form, count):
        metric = self.metric = metrics()[form.name]
        setting = fit(metric, settings(metric)[-1].arguments | form.selection)
        self.name = form.name
        self.arguments = {k: v for k, v in setting.arguments.items() if k != "axis"}
        self.sizes = setting.sizes
        batch = data.samples(form, count, setting.sizes, seed=3)
        self.label, self.pred, self.further = batch.label, batch.pred, dict(batch.further)
        self.weight = data.weights(count) if form.takes_weights else None

    def create(self, **arguments):
        return mxmetrics.create(self.name, **self.arguments, **arguments)

    def check(self, metric, kept):
        """Holds the metric to the reference of the samples `kept`."""
        weight = None if self.weight is None else self.weight[kept]
        params = self.arguments | {name: x[kept] for name, x in self.further.items()}
        pred = self.pred[kept]
        params.pop("ties", None)  # The samples have none.
        if params.pop("from_logits", False):
            pred = probabilities(self.metric, pred)
        expected = reference(self.name, self.label[kept], pred, weight, **params)
        found = metric.get()[1]
        for key in expected if isinstance(expected, dict) else [None]:
            pair = (found, expected) if key is None else (found[key], expected[key])
            np.testing.assert_allclose(*pair, rtol=1e-6, atol=1e-9)
