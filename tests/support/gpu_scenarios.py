"""What a GPU adds to the scenarios of `metricgen.verify`: launch shapes and real sizes.

As a script, it plays the launch shapes of the forms that it is given, for compute-sanitizer.
"""

import sys
from dataclasses import replace

import numpy as np

from metricgen.ir import CLASS, Layout
from metricgen.verify import data
from metricgen.verify.model import Scenario
from metricgen.verify.scenarios import all_scenarios, trial_of
from metricgen.verify.settings import fit, settings
from support import gpu_cover, gpu_engines, gpus
from support.cross import metrics

IGNORED = -100
#: Predictions in a batch of real size, and in as many of its samples as differ.
ELEMENTS, DISTINCT = (1 << 21, 1 << 17) if gpus.IS_LARGE else (1 << 10, 1 << 8)


def usual(form):
    """Those that the other back ends play."""
    metric = metrics()[form.name]
    found = (x for x in all_scenarios(metric) if metric.form(x.trial.arguments).flags == form.flags)
    # The example is in float64, which takes a kernel of its own.
    return [x for x in found if gpus.IS_FULL or x.name != "worked example"]


def _fitted(form, sizes):
    return fit(metrics()[form.name], settings(form)[-1].arguments | form.selection, sizes)


def launch_shapes(form):
    """Ties, and rows for one thread, part of a warp and several warps."""
    widest = 41 if any(len(slot.axes) > 2 for slot in form.state) or form.keeps_samples else 601
    for count, classes in [(1031, 3), (19, 37), (3, widest)]:
        if setting := _fitted(form, classes):
            clean = data.samples(form, count, setting.sizes, seed=count)
            clean = replace(clean, weight=data.weights(count))
            # That reference would try every order of the ties.
            if count == 19 and "ties" not in form.selection:
                clean = replace(clean, pred=np.ceil(clean.pred * 2) / 2)
            trial = trial_of(metrics()[form.name], setting.arguments, clean)
            yield Scenario(f"{count} x {classes}", trial, clean)


def _real_setting(form):
    """Long axes, but for classes that each have a state, which the references take in turn."""
    classes = 10 if any(len(x.axes) > 2 for x in form.state) or "ovo" in form.name else 100
    classes = classes if form.fixes_classes or form.layout is Layout.AXES else 1000
    wanted = {axis: classes if axis == CLASS else 24 for axis in form.input_axes}
    return (gpus.IS_LARGE and _fitted(form, wanted)) or _fitted(form, None)


def real_sizes(form):
    """A large batch with weights and ignored labels, as it is and with the other arguments.

    References are slow, so samples recur in it, and the reference gets each once with its weights
    added up. No weight is below 1, which would change what a quantile takes for one copy.
    """
    metric, setting, rng = metrics()[form.name], _real_setting(form), np.random.default_rng(0)
    each = data.samples(form, 1, setting.sizes).pred.size
    distinct = data.samples(form, min(max(DISTINCT // each, 20), 1000), setting.sizes)
    drawn = rng.integers(len(distinct), size=8 * max(ELEMENTS // each // 8, 5))
    weight = rng.uniform(1, 3, len(drawn)).astype(np.float32)
    out = rng.random(len(drawn)) < 0.1
    totals = np.bincount(drawn, weight * ~out, len(distinct))
    expected = replace(distinct, weight=totals).rows(totals > 0)
    given = distinct.rows(drawn)
    given.pred[out] = np.nan

    def case(name, batch, **more):
        trial = trial_of(metric, setting.arguments | more, batch)
        return Scenario(f"{name}, {batch.pred.shape}", trial, expected, needs_number=True)

    yield case("weights", replace(given, weight=weight * ~out))
    if form.label is None:
        return
    marked = replace(given, label=given.label.copy(), weight=weight)
    marked.label[out] = IGNORED
    yield case("ignored labels", marked, ignore_label=IGNORED)
    if "classes" in metric.options and CLASS not in form.label.axes:
        renamed, classes = _renamed(form, setting, marked)
        yield case("classes", renamed, ignore_label=IGNORED, classes=classes)
    if "time_major" in metric.options:
        yield case("time_major", turned(form, marked), ignore_label=IGNORED, time_major="pred")


def _renamed(form, setting, batch):
    """The batch with other numbers for its classes, and those numbers."""
    count = 2 if form.label.kind == "binary" else setting.sizes[CLASS]
    classes = 7 * np.random.default_rng(0).permutation(count).astype(np.float32) + 0.5
    indices = {given.name for given in form.inputs[:2] if given.kind in ("class_index", "binary")}

    def rename(name, x):
        if name not in indices:
            return x
        return np.where(x >= 0, classes[np.nan_to_num(x).clip(0).astype(int)], x)

    return batch.map(rename), tuple(classes.tolist())


def turned(form, batch):
    """The predictions with the step first. Samples that have none become 8 steps of a sequence."""
    if form.layout in (Layout.VALUES, Layout.CLASSES):
        batch = batch.map(lambda _, x: x.reshape(-1, 8, *x.shape[1:]))
        batch = replace(batch, weight=batch.weight.reshape(-1, 8))
    return replace(batch, pred=np.ascontiguousarray(batch.pred.swapaxes(0, 1)))


if __name__ == "__main__":
    assert not gpus.why_not("numpy"), gpus.why_not("numpy")
    forms = [gpu_cover.forms()[title] for title in sys.argv[1:]]
    played = [x for form in forms for x in launch_shapes(form)]
    sys.exit(gpu_engines.failures(played, [gpu_engines.OnGpu("numpy")]) or 0)
