"""multioutput and samplewise: each group's reference value, put together by NumPy."""

from dataclasses import replace

import numpy as np
import pytest

from metricgen.verify import data
from metricgen.verify.model import Batch, Scenario
from metricgen.verify.scenarios import pieces, trial_of
from metricgen.verify.settings import fit, settings
from references.tools import sk
from support.catalogued import taking
from support.cross import batch, hold, metrics, oracle, scenario

MISSING = -7
# One metric of each kind of state and layout. The ndarray back ends take milliseconds for a part.
ON_NDARRAY = {"r2", "max_error", "error_quantiles", "dice", "multilabel_f1", "sequence_accuracy"}
ON_NDARRAY |= {"mase", "auroc", "binary_confusion_matrix"}


def setting_of(form):
    metric = metrics()[form.name]
    return fit(metric, settings(metric)[-1].arguments | form.selection)


def stacked(results):
    return {name: np.stack([each[name] for each in results]) for name in results[0]}


def shaped(samples, *lead):
    """The samples with these leading dimensions in place of their one."""
    weight = None if samples.weight is None else samples.weight.reshape(lead)
    return replace(samples.map(lambda _, x: x.reshape(*lead, *x.shape[1:])), weight=weight)


@taking("multioutput")
def test_each_output_has_its_own_value(form, engines, fused_engines):
    metric, arguments = metrics()[form.name], setting_of(form).arguments
    rows, columns, rng = 24, 3, np.random.default_rng(0)
    clean = data.samples(form, rows * columns, 1)
    missing = rng.random(rows * columns) < 0.2
    marked = replace(clean, label=np.where(missing, np.float32(MISSING), clean.label))
    by_row, by_entry = data.weights(rows), data.weights(rows * columns)

    def each(weight):
        samples = replace(clean, weight=weight)
        plain = trial_of(metric, arguments)
        return stacked([oracle(plain, samples.rows(slice(c, None, 3))) for c in range(columns)])

    def case(note, parts, expected, between=None, **more):
        trial = replace(trial_of(metric, {**arguments, **more}, *parts), between=between)
        return Scenario(note, trial, expected, needs_number=True)

    plain = pieces(metric, shaped(clean, rows, columns))
    weighted = pieces(metric, replace(shaped(clean, rows, columns), weight=by_row))
    padded = replace(shaped(replace(marked, weight=by_entry), 4, rows // 4, columns), pad=1)
    counted = by_entry * ~missing * (np.arange(rows * columns) < 18 * columns)
    mean = {name: x.mean(0) for name, x in each(by_row.repeat(columns)).items()}
    raw, uniform = {"multioutput": "raw_values"}, {"multioutput": "uniform_average"}
    scenarios = [
        case("through a file", plain, each(None), "file", **raw),
        case("merged, a weight for each row", weighted, mean, "merge", **uniform),
        case("entries left out", [padded], each(counted), ignore_label=MISSING, **raw),
    ]
    hold(scenarios, engines if metric.name in ON_NDARRAY else fused_engines)


def mean_of(results, weights):
    """Over the entries that have a value, and whether any has none."""
    each = stacked(results)
    numbers = np.concatenate([x.reshape(len(results), -1) for x in each.values()], axis=1)
    means = {}
    for name, x in each.items():
        shares = ~np.isnan(x) * np.reshape(weights, (-1,) + (1,) * (x.ndim - 1))
        with np.errstate(invalid="ignore"):
            means[name] = np.asarray(np.nansum(x * shares, axis=0) / shares.sum(axis=0))
    return means, bool(np.isnan(numbers).all(axis=1).any())


@taking("samplewise")
def test_samplewise_is_the_mean_of_the_entries_values(form, engines, fused_engines):
    metric, setting = metrics()[form.name], setting_of(form)
    # Inputs with axes of their own have one dimension of samples.
    entries, size = 4, 1 if all(x.axes[1:] for x in metric.inputs) else 20
    clean = data.samples(form, entries * size, setting.sizes)
    arguments = {**setting.arguments, "samplewise": True}
    of_row = {name: "micro" for name, _ in metric.single_row if size == 1}
    if of_row:
        arguments["average"] = "macro"
    plain = trial_of(metric, {**setting.arguments, **of_row})
    if size > 1 and "axis" in metric.options:
        arguments["axis"] = -1

    def each(weight=None):
        samples = replace(clean, weight=weight)
        return [oracle(plain, samples.rows(slice(e * size, e * size + size))) for e in range(4)]

    def case(note, samples, results, weights, between):
        expected, warns = mean_of(results, weights)
        parts = replace(samples.rows(slice(1)), pad=0), samples.rows(slice(1, None))
        trial = replace(trial_of(metric, arguments, *parts), between=between)
        return Scenario(note, trial, expected, warns=warns)

    lead = (entries, size) if size > 1 else (entries,)
    own, weights = each(), data.weights(entries * size)
    scenarios = [case("padded", replace(shaped(clean, *lead), pad=1), own[:3], [1, 1, 1], "file")]
    if form.takes_weights:
        weighted = replace(shaped(clean, *lead), weight=weights[:entries])
        scenarios.append(case("weights of entries", weighted, own, weights[:entries], "merge"))
    if form.takes_weights and size > 1:
        weighted = shaped(replace(clean, weight=weights), *lead)
        scenarios.append(case("weights within", weighted, each(weights), np.ones(4), "epoch"))
    hold(scenarios, engines if metric.name in ON_NDARRAY else fused_engines)


@pytest.mark.parametrize("name", ["precision", "recall", "f1", "jaccard"])
def test_rows_give_the_samples_average_of_scikit_learn(name, fused_engines):
    # Enough rows for several chunks, and for several blocks of states in each.
    rows = data.samples(metrics()["multilabel_f1"], 1500, 4)
    rows = replace(rows, weight=data.weights(1500) * (np.arange(1500) % 7 > 0).astype("f4"))
    expected = getattr(sk, f"{name}_score")(
        rows.label, rows.pred > 0.5, average="samples", sample_weight=rows.weight, zero_division=0
    )
    hold([scenario(f"multilabel_{name}", rows, expected, samplewise=True)], fused_engines)


def test_rows_with_missing_and_weighted_entries(engines):
    rows = data.samples(metrics()["multilabel_f1"], 6, 8)
    weight = data.weights(48).reshape(6, 8)
    there = np.random.default_rng(0).random((6, 8)) > 0.3
    there[2] = False
    each = [
        sk.f1_score(y, p > 0.5, sample_weight=w, zero_division=0)
        for y, p, w in zip(rows.label, rows.pred, weight * there, strict=True)
        if w.any()
    ]
    marked = Batch(np.where(there, rows.label, np.float32(MISSING)), rows.pred, weight)
    arguments = {"samplewise": True, "ignore_label": MISSING}
    hold([scenario("multilabel_f1", marked, np.mean(each), **arguments)], engines)


@pytest.mark.parametrize("name", ["r2", "explained_variance"])
def test_outputs_are_averaged_as_in_scikit_learn(name, fused_engines):
    rng = np.random.default_rng(0)
    label = rng.normal(size=(30, 3)) * [1, 4, 20] + [0, 100, 1e4]
    pred = label + rng.normal(size=label.shape)
    long = rng.normal(size=(40_000, 5)).astype("f4")
    pairs = {
        "plain": (label, pred),
        "a vector": (label[:, 0].copy(), pred[:, 0].copy()),
        "one constant": (label * [0, 1, 1], pred),
        "all constant": (label * 0, pred * [0, 1, 1]),
        "several chunks": (long, long + rng.normal(size=long.shape).astype("f4")),
        "narrow types": ((label % 50).astype("u1"), (pred % 50).astype("f2")),
    }
    scenarios = []
    for note, (y, p) in pairs.items():
        # R's NDArrays are float32.
        y, p = (x.astype("f4") if x.dtype == float else x for x in (y, p))
        weight = data.weights(len(y))
        for mode in ("raw_values", "uniform_average", "variance_weighted"):
            wide = [x.astype("f8") for x in (y, p, weight)]
            function = getattr(sk, f"{name}_score")
            expected = function(*wide[:2], sample_weight=wide[2], multioutput=mode)
            samples = Batch(y, p, weight)
            scenarios.append(scenario(name, samples, expected, note=note, multioutput=mode))
    hold(scenarios, fused_engines)


def test_groups_without_samples_or_a_value(engines):
    nan, inf = np.nan, np.inf
    raw, uniform = {"multioutput": "raw_values"}, {"multioutput": "uniform_average"}
    gaps = batch([[0, MISSING], [0, MISSING]], [[1, 5], [2, 5]])
    spoilt = batch([[0, 0], [0, 0]], [[1, nan], [2, 5]])
    images = batch([[0, 0], [MISSING, 0], [MISSING, MISSING]], [[1, 3], [9, 6], [nan, 9]])
    flat = batch([[1, 2, 3], [5, 5, 5]], [[3, 2, 1], [1, 2, 3]])
    hold(
        [
            scenario("mae", gaps, [1.5, nan], ignore_label=MISSING, **raw),
            scenario("mae", gaps, 1.5, ignore_label=MISSING, **uniform),
            scenario("mae", spoilt, [1.5, nan], warns=True, **raw),
            scenario("mae", spoilt, None, warns=True, **uniform),
            scenario("mae", spoilt, None, warns=True, samplewise=True),
            scenario("mae", images, (2 + 6) / 2, ignore_label=MISSING, samplewise=True),
            scenario("pearsonr", flat, -1, warns=True, samplewise=True),
            scenario("psnr", batch([[0, 1], [0, 1]], [[0, 1], [1, 1]]), inf, samplewise=True),
        ],
        engines,
    )


def test_images_with_channels_first(engines):
    rng = np.random.default_rng(0)
    label, pred = rng.integers(0, 3, (3, 5, 7)), rng.random((3, 3, 5, 7))
    pairs = zip(label, pred.argmax(1), strict=True)
    dice = np.mean([sk.f1_score(y.ravel(), p.ravel(), average="macro") for y, p in pairs])
    masks = rng.integers(0, 2, pred.shape)
    pairs = zip(masks.reshape(3, 3, -1), pred.reshape(3, 3, -1) > 0.5, strict=True)
    f1 = np.mean([sk.f1_score(y.T, p.T, average="macro") for y, p in pairs])
    hold(
        [
            scenario("dice", Batch(label * 1.0, pred), dice, samplewise=True),
            scenario("dice", Batch(label.ravel() * 1.0, pred), dice, samplewise=True, axis=1),
            scenario("multilabel_f1", Batch(masks * 1.0, pred), f1, samplewise=True, axis=1),
        ],
        engines,
    )


def test_both_arguments_at_once(engines):
    label, pred = np.random.default_rng(0).normal(size=(2, 3, 9, 2)).astype("f4").astype("f8")
    scenarios = []
    for name, function, mode in [
        ("r2", sk.r2_score, "variance_weighted"),
        ("median_absolute_error", sk.median_absolute_error, "raw_values"),
    ]:
        each = [function(y, p, multioutput=mode) for y, p in zip(label, pred, strict=True)]
        both = {"multioutput": mode, "samplewise": True}
        scenarios.append(scenario(name, Batch(label, pred), np.mean(each, axis=0), **both))
    hold(scenarios, engines)
