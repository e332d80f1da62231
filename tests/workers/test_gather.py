"""mxmetrics.gather over a function, with a thread for each worker."""

import mxnet as mx
import numpy as np
import pytest
from scipy.stats import pearsonr

import mxmetrics
from support.shards import (
    assert_is_auroc_of,
    assert_is_of_first,
    composite,
    exact_auroc,
    fed,
    gather_all,
)


def test_both_windows_are_gathered_and_the_workers_own_are_kept():
    metrics = [composite(), fed(composite(), 1000, 3000), composite()]
    metrics[1].reset_local()
    fed(metrics[1], 0, 10), fed(metrics[2], 10, 1000)
    before = [metric.state_dict() for metric in metrics]
    for future in gather_all(metrics):
        assert_is_of_first(1000, future.result().get()[1])
        assert_is_of_first(3000, future.result().get_global()[1])
    assert [metric.state_dict() for metric in metrics] == before


def test_kept_samples_are_gathered_up_to_the_limit():
    shards = [(0, 300)], [], [(300, 305), (305, 600)]
    for future in gather_all([exact_auroc(*ranges) for ranges in shards]):
        assert_is_auroc_of(0, 600, future.result().get()[1])
    for future in gather_all([exact_auroc(*ranges, max_kept=1000) for ranges in shards]):
        with pytest.raises(mxmetrics.StateError, match=r"worker 2: .*max_kept"):
            future.result()


def test_states_that_do_not_add_up_are_merged():
    rng = np.random.default_rng(0)
    label = 1e6 + rng.normal(size=100)
    pred = label + rng.normal(size=100)
    metrics = [mxmetrics.create(["pearsonr", "max_error"]) for _ in range(3)]
    for metric, rows in zip(metrics, np.split(np.arange(100), [0, 7]), strict=True):
        metric.update(label[rows], pred[rows])
    first, *others = (future.result().get()[1] for future in gather_all(metrics))
    assert first == pytest.approx([pearsonr(label, pred)[0], np.abs(pred - label).max()], rel=1e-9)
    assert others == [first, first]


def test_no_samples_anywhere_give_nan():
    for future in gather_all([mxmetrics.create("f1"), mxmetrics.create("f1")]):
        assert np.isnan(future.result().get()[1])


def test_a_nan_on_one_worker_is_a_nan_on_all():
    metrics = [mxmetrics.create("mae"), mxmetrics.create("mae")]
    metrics[0].update([1.0], [2.0])
    metrics[1].update([1.0], [np.nan])
    for future in gather_all(metrics):
        with pytest.warns(mxmetrics.NaNWarning, match="1 of 2"):
            assert np.isnan(future.result().get()[1])


def test_different_numbers_of_classes_are_refused_by_all():
    metrics = [mxmetrics.create("confusion_matrix") for _ in range(2)]
    for classes, metric in enumerate(metrics, 2):
        metric.update([0], np.eye(classes)[:1])
    for future in gather_all(metrics):
        with pytest.raises(mxmetrics.StateError, match="worker 1: the state has 3 classes"):
            future.result()


def test_a_member_without_saved_state_is_refused_by_all():
    metrics = [mxmetrics.create(["mae"]), mxmetrics.create([mx.metric.MAE()])]
    for future in gather_all(metrics):
        with pytest.raises(mxmetrics.StateError, match="worker 1: 'mae' is not a generated"):
            future.result()


def test_a_local_store_has_one_worker():
    metric = fed(composite(), 0, 1000)
    total = mxmetrics.gather(metric, mx.kv.create("local"))
    metric.reset()
    assert_is_of_first(1000, total.get()[1])


@pytest.mark.parametrize(
    "broken",
    [lambda m: m, lambda m: None, lambda m: [], lambda m: [m, m[:-1]], lambda m: [m, None]],
)
def test_a_broken_all_gather_is_refused(broken):
    with pytest.raises(ValueError, match="list of every worker's bytes"):
        mxmetrics.gather(composite(), broken)


def test_wrong_arguments_are_refused():
    with pytest.raises(TypeError, match="give the KVStore object"):
        mxmetrics.gather(composite(), "dist_sync")
    with pytest.raises(TypeError, match="not a generated metric"):
        mxmetrics.gather(mx.metric.Accuracy(), lambda message: [message])
