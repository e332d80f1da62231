"""The argument `time_major`."""

import mxnet as mx
import numpy as np
import pytest
from mxnet import nd

import mxmetrics
from metricgen.ir import Layout
from mxmetrics import BadBatchError, create
from support.catalogued import Samples, taking

N, T, C = 5, 4, 3
_rng = np.random.default_rng(0)
LABEL, PRED = _rng.integers(C, size=(N, T)), _rng.dirichlet(np.ones(C), (N, T))
LOSS = -np.log(np.take_along_axis(PRED, LABEL[..., None], 2)[..., 0])
WAYS = ["label", "pred", True]


def arranged(array, is_turned, is_flat=False):
    array = np.ascontiguousarray(array.swapaxes(0, 1)) if is_turned else array
    return array.reshape(-1, *array.shape[2:]) if is_flat else array


@pytest.mark.filterwarnings("ignore::mxmetrics.MisleadingWarning")
@taking("time_major")
def test_every_metric_scores_what_it_would_with_the_sample_first(form):
    of_tokens = form.layout in (Layout.VALUES, Layout.CLASSES)
    steps = 6 if of_tokens else 1
    given = Samples(form, 9 * steps)
    label, pred, weight = (
        x.reshape(9, steps, *x.shape[1:]) if of_tokens and x is not None else x
        for x in (given.label, given.pred, given.weight)
    )
    runs = [("fused", way, flat) for way in WAYS for flat in (False, True)]
    for backend, way, flat in [*runs, ("ndarray", "pred", True)]:
        metric = given.create(time_major=way, backend=backend)
        metric.update(
            arranged(label, way != "pred", flat and way == "label"),
            arranged(pred, way != "label", flat and way != "label"),
            None if weight is None else arranged(weight, of_tokens and way != "pred"),
            pad=2,
            **given.further,
        )
        given.check(metric, slice(7 * steps))


@pytest.mark.parametrize("way", WAYS)
def test_it_works_with_classes_ignored_labels_and_a_weight_for_each_sample(backend, way):
    classes, weight = [30, 10, 20], np.arange(N) + 1.0
    names = ["perplexity", "accuracy", "sequence_accuracy"]
    metric = create(names, time_major=way, classes=classes, ignore_label=10, backend=backend)
    label = arranged(np.array(classes)[LABEL], way != "pred")
    metric.update(nd.array(label), nd.array(arranged(PRED, way != "label", True)), weight, pad=1)
    each = (LABEL != 1) * weight[:, None] * (np.arange(N) < N - 1)[:, None]
    hits = PRED.argmax(2) == LABEL
    assert metric.get()[1] == pytest.approx(
        [
            np.exp(np.average(LOSS, weights=each)),
            np.average(hits, weights=each),
            np.average((hits | (LABEL == 1)).all(1), weights=each.max(1)),
        ]
    )


@pytest.mark.parametrize("way", WAYS)
def test_it_works_with_groups(backend, way):
    arguments = {"time_major": way, "backend": backend}
    metric = create("perplexity", samplewise=True, classes=[1, 2, 3], **arguments)
    metric.update(arranged(LABEL + 1, way != "pred"), arranged(PRED, way != "label", True), pad=1)
    assert metric.get()[1] == pytest.approx(np.exp(LOSS[:-1].mean(1)).mean())
    metric = create("mae", multioutput="raw_values", **arguments)
    metric.update(arranged(PRED**2, way != "pred", True), arranged(PRED, way != "label"))
    assert metric.get()[1] == pytest.approx((PRED - PRED**2).mean((0, 1)))


@pytest.mark.parametrize("shape", [(1, 4), (4, 1), (3, 3), (1, 1)])
@pytest.mark.parametrize("way", WAYS)
def test_sizes_of_one_and_equal_sizes(shape, way):
    part = np.s_[: shape[0], : shape[1]]
    for flat in ("label", "pred", None):
        metric = create("cross_entropy", time_major=way, axis=-1)
        label = arranged(LABEL[part], way != "pred", flat == "label")
        metric.update(label, arranged(PRED[part], way != "label", flat == "pred"))
        assert metric.get()[1] == pytest.approx(LOSS[part].mean())


def test_flat_arrays_need_no_steps_if_both_are_in_one_order():
    metric = create("cross_entropy", time_major=True)
    metric.update(arranged(LABEL, True, True), arranged(PRED, True, True))
    assert metric.get()[1] == pytest.approx(LOSS.mean())
    with pytest.raises(ValueError, match="do not tell the number of steps"):
        metric.update(arranged(LABEL, True, True), arranged(PRED, True, True), pad=1)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["perplexity", "brier"])
def test_a_fault_names_the_row_of_the_array_that_was_given(way, name):
    label, pred = LABEL + 1, PRED.copy()
    label[3, 1], pred[3, 1] = 9, 2
    metric = create(name, time_major=way, classes=[1, 2, 3])
    metric.update(arranged(label, way != "pred"), arranged(PRED, way != "label"))
    with pytest.raises(BadBatchError, match=f"label 9 in row {13 if way == 'pred' else 8} "):
        metric.get()
    metric.update(arranged(LABEL + 1, way != "pred"), arranged(pred, way != "label"))
    with pytest.raises(BadBatchError, match=f"prediction 2 in row {13 if way == 'label' else 8} "):
        metric.get()


def test_skip_padding_follows_a_time_major_iterator():
    class Batches(mx.io.DataIter):
        provide_label = (mx.io.DataDesc("label", (T, N), layout="TN"),)

        def __iter__(self):
            yield mx.io.DataBatch(
                [nd.array(arranged(PRED, True, True))], [nd.array(LABEL.T)], pad=2
            )

    metric = create(["cross_entropy", "sequence_accuracy"], time_major=True)
    for batch in mxmetrics.skip_padding(Batches(), metric):
        metric.update(batch.label, batch.data)
    right = (PRED.argmax(2) == LABEL).all(1)
    assert metric.get()[1] == pytest.approx([LOSS[:3].mean(), right[:3].mean()])
    assert [member.num_inst for member in metric.metrics] == [3 * T, 3]


def test_a_state_does_not_depend_on_it():
    metric, plain = create(create("cross_entropy", time_major="pred").get_config()), create("ce")
    metric.update(LABEL, arranged(PRED, True, True))
    plain.merge(metric)
    assert plain.get()[1] == pytest.approx(LOSS.mean())


def test_a_users_program_takes_it(shaped, backend):
    metric = shaped.ScaledError(time_major="pred", backend=backend)
    metric.update(LABEL, LOSS.T, s=np.arange(N) + 1)
    assert metric.get()[1] == pytest.approx((abs(LOSS - LABEL).mean(1) / (np.arange(N) + 1)).mean())
