"""Every metric of the spec, in each language and on each back end, with no code of its own here."""

import math
from dataclasses import replace

import numpy as np
import pytest

from metricgen.ir import Layout
from metricgen.verify import data
from metricgen.verify.model import Scenario
from metricgen.verify.scenarios import all_scenarios, pieces, trial_of
from metricgen.verify.settings import fit, settings
from references import REFERENCES
from support.cross import hold, metrics, oracle

every_metric = pytest.mark.parametrize("metric", metrics().values(), ids=metrics().keys())
FORMS = {form.title: form for metric in metrics().values() for form in metric.written_forms}
every_form = pytest.mark.parametrize("metric", FORMS.values(), ids=FORMS.keys())


def state_of(metric):
    inputs = [(part.axes, part.domain) for part in metric.inputs]
    return inputs, [(slot.kind, slot.nodes) for form in metric.forms for slot in form.state]


@every_metric
def test_example_references_and_properties(metric, engines, fused_engines):
    # The ndarray back ends are slow, and the properties belong to the state, which many share.
    first = next(other for other in metrics().values() if state_of(other) == state_of(metric))
    hold(all_scenarios(metric, with_properties=metric is first), engines)
    if metric is not first:
        hold(all_scenarios(metric), fused_engines)


@every_form
def test_ties_go_to_the_lowest_index(metric, engines):
    setting = settings(metric)[-1]
    clean = data.samples(metric, 37, setting.sizes, seed=1)
    # Rounding up stays inside every domain, and lands on thresholds and on the edges of bins.
    tied = replace(clean, pred=np.ceil(clean.pred * 2) / 2)
    hold([Scenario("ties", trial_of(metric, setting.arguments, tied), tied)], engines)


@every_form
def test_float_types_and_sizes_across_vector_and_tile_edges(metric, fused_engines):
    arguments = settings(metric)[-1].arguments
    scenarios = []
    sizes = [(3, 2, "f4"), (65, 9, "f2"), (257, 17, "f8"), (1031, 3, "f4"), (19, 67, "f4")]
    for count, classes, dtype in sizes:
        if setting := fit(metric, arguments, classes):
            clean = data.samples(metric, count, setting.sizes, seed=count)
            typed = replace(clean, pred=clean.pred.astype(dtype))
            trial = trial_of(metric, setting.arguments, typed)
            scenarios.append(Scenario(f"{count} x {classes} {dtype}", trial, typed))
    hold(scenarios, fused_engines)


@every_form
def test_host_arrays_score_as_ndarrays_do(metric, fused_engines):
    setting = settings(metric)[-1]
    weight = data.weights(53) if metric.takes_weights else None
    clean = replace(data.samples(metric, 53, setting.sizes), weight=weight)
    parts = pieces(metric, clean)
    [outcome] = fused_engines[0].play([trial_of(metric, setting.arguments, *parts)])
    on_host = trial_of(metric, setting.arguments, *(replace(p, holder="host") for p in parts))
    hold([Scenario("host arrays", on_host, outcome.result, tolerance=0)], fused_engines)


@every_form
def test_saved_state_resumes_in_the_other_language(metric, engines, tmp_path):
    setting = settings(metric)[-1]
    first, second = (data.samples(metric, count, setting.sizes, count) for count in (21, 12))
    python, r, python_ndarray, _ = engines
    [unbroken] = python.play([trial_of(metric, setting.arguments, first, second)])
    for writer, reader in [(python, r), (r, python), (python_ndarray, r)]:
        path = str(tmp_path / f"{writer.name}.state")
        [saved] = writer.play([replace(trial_of(metric, setting.arguments, first), save=path)])
        assert not saved.errors
        resumed = replace(trial_of(metric, setting.arguments, second), load=path)
        # Only the kernel takes exponentials in float32.
        tolerance = 1e-6 if metric.rough_sum and writer is python_ndarray else 1e-9
        scenario = Scenario(f"from {writer.name}", resumed, unbroken.result, tolerance=tolerance)
        hold([scenario], [reader])


@pytest.mark.parametrize("name", [name for name, m in metrics().items() if not m.hidden])
def test_entry_is_documented_and_stays_in_its_range(name, fused_engines):
    metric = metrics()[name]
    assert metric.example is not None
    low, high = metric.range
    trials = [
        trial_of(metric, setting.arguments, data.samples(metric, 29, setting.sizes))
        for setting in settings(metric)
    ]
    for outcome in fused_engines[0].play(trials):
        for value in outcome.result.values():
            assert not ((value < low - 1e-12) | (value > high + 1e-12)).any()


@pytest.mark.parametrize(
    "name", [name for name, m in FORMS.items() if m.direction != "none" and m.label]
)
def test_direction_prefers_predictions_that_know_the_labels(name, fused_engines):
    metric = FORMS[name]
    # The changed setting has a cut-off below the number of classes.
    arguments = {k: v for k, v in settings(metric)[-1].arguments.items() if k != "eps"}
    setting = fit(metric, arguments)
    informed = data.samples(metric, 2000, setting.sizes)
    if "calibration" in name:
        # Knowing the labels does not make probabilities calibrated; drawing from them does.
        chances = np.random.default_rng(0).random(2000)
        rows = metric.layout is not Layout.VALUES
        drawn = (chances > informed.pred.cumsum(1).T).sum(0) if rows else chances < informed.pred
        informed = replace(informed, label=drawn.astype(np.float32))
    blind = replace(informed, pred=informed.pred[::-1].copy())
    trials = [trial_of(metric, setting.arguments, samples) for samples in (informed, blind)]
    good, bad = (np.nanmean(outcome.result[""]) for outcome in fused_engines[0].play(trials))
    assert math.copysign(1, good - bad) == (1 if metric.direction == "maximize" else -1)
    assert good != bad


def test_every_public_metric_has_a_reference_and_no_reference_outlives_its_metric():
    public = {name for name, metric in metrics().items() if not metric.hidden}
    assert public <= REFERENCES.keys() <= metrics().keys()


def test_references_tell_weighted_samples_from_plain_ones():
    """Otherwise a kernel that dropped the weights would pass."""
    for name, metric in FORMS.items():
        # The bound on an exact area is 0 whatever the weights.
        if metric.name not in REFERENCES or name == "auroc_error_bound, exact":
            continue
        setting = settings(metric)[-1]
        plain = data.samples(metric, 43, setting.sizes)
        trial = trial_of(metric, setting.arguments)
        results = [oracle(trial, s) for s in (plain, replace(plain, weight=data.weights(43)))]
        same = all(np.allclose(results[0][k], results[1][k], equal_nan=True) for k in results[0])
        assert same == all(slot.kind in ("max", "min") for slot in metric.state), name


def defaults(form):
    return fit(form, form.selection)


def same_inputs():
    """The metrics grouped by the inputs that they take, each with a number of classes."""
    groups = {}
    for metric in FORMS.values():
        sizes = defaults(metric).sizes
        inputs = [f"{part.name}: {part.source}" for part in metric.inputs]
        inputs += [str(sizes[axis]) for axis in metric.input_axes]
        inputs += [] if metric.takes_weights else ["unweighted"]
        groups.setdefault(" ".join(inputs), []).append(metric)
    return groups


@pytest.mark.parametrize("group", same_inputs().values(), ids=same_inputs().keys())
def test_a_composite_gives_each_members_own_bits(group):
    import mxmetrics

    found = [defaults(metric) for metric in group]
    samples = data.samples(group[0], 531, found[0].sizes)
    members, alone = (
        [mxmetrics.create(m.name, **s.arguments) for m, s in zip(group, found, strict=True)]
        for _ in range(2)
    )
    weights = data.weights(531) if group[0].takes_weights else None
    for scorer in [mxmetrics.create(members), *alone]:
        scorer.update(samples.label, samples.pred, weights=weights, pad=3, **samples.further)
    for member, single in zip(members, alone, strict=True):
        np.testing.assert_equal(member.get(), single.get())
