"""`skip_padding`. The network's output is its input, and padding would change every result."""

import mxnet as mx
import numpy as np
import pytest
from mxnet import nd

import mxmetrics


def identity(contexts=1):
    scaled = mx.sym.broadcast_mul(mx.sym.var("data"), mx.sym.var("scale", shape=(1,)))
    output = mx.sym.LinearRegressionOutput(scaled, mx.sym.var("softmax_label"))
    return mx.mod.Module(output, context=[mx.cpu(number) for number in range(contexts)])


def score(rows, metric, contexts=1, **options):
    module = identity(contexts)
    module.bind(rows.provide_data, rows.provide_label, for_training=False)
    module.init_params(arg_params={"scale": nd.ones(1)})
    return dict(module.score(mxmetrics.skip_padding(rows, metric), metric, **options))


def counting(count, batch, **options):
    """Predictions 1, 2, ... for labels of 0."""
    return mx.io.NDArrayIter(np.arange(1.0, count + 1), np.zeros(count), batch, **options)


@pytest.mark.parametrize("contexts", [1, 3])
@pytest.mark.parametrize("count", [9, 11, 15, 16])
def test_score(backend, contexts, count):
    metric = mxmetrics.create(["mae", "mse"], backend=backend)
    assert score(counting(count, 8), metric, contexts)["mae"] == (count + 1) / 2
    assert metric.metrics[1].num_inst == count


def test_fit_with_one_metric_for_both_iterators(backend):
    metric, module, seen = mxmetrics.MAE(backend=backend), identity(2), []
    module.fit(
        mxmetrics.skip_padding(counting(9, 4), metric),
        mxmetrics.skip_padding(counting(6, 4), metric),
        eval_metric=metric,
        num_epoch=2,
        arg_params={"scale": nd.ones(1)},
        optimizer_params={"learning_rate": 0},
        epoch_end_callback=lambda *_: seen.append(metric.get()[1]),
        eval_end_callback=lambda _: seen.append(metric.get()[1]),
    )
    assert seen == [5, 3.5, 5, 3.5]


def test_padding_survives_what_a_callback_does_between_fetch_and_update():
    metric = mxmetrics.MAE()
    rows = mxmetrics.skip_padding(counting(5, 4), metric)
    next(rows)
    last = next(rows)
    assert score(counting(7, 4), metric) == {"mae": 4}
    metric.reset()
    metric.update(last.label, last.data)
    assert (metric.get()[1], metric.num_inst) == (5, 1)


def test_the_wrapper_is_a_whole_data_iter():
    metric, module = mxmetrics.MAE(), identity()
    rows = mxmetrics.skip_padding(counting(5, 4), metric)
    while rows.iter_next():
        metric.update(rows.getlabel(), rows.getdata())
    assert (metric.get()[1], rows.getpad(), rows.batch_size) == (3, 3, 4)
    module.bind(rows.provide_data, rows.provide_label, for_training=False)
    module.init_params(arg_params={"scale": nd.ones(1)})
    assert module.predict(rows).asnumpy().tolist() == [1, 2, 3, 4, 5]


def test_a_prefetcher_around_the_wrapper_is_refused():
    metric = mxmetrics.MAE()
    rows = mx.io.PrefetchingIter(mxmetrics.skip_padding(counting(3, 4), metric))
    rows.data_ready[0].wait()
    with pytest.raises(ValueError, match="around the prefetching iterator"):
        metric.update(nd.zeros(4), nd.zeros(4))


def test_a_loop_that_breaks_off_leaves_no_padding_behind():
    metric = mxmetrics.MAE()
    score(counting(5, 4), metric, num_batch=1)
    metric.update(nd.zeros(4), nd.ones(4))
    assert metric.num_inst == 8


def test_rows_that_roll_over_are_not_padding():
    metric = mxmetrics.MAE()
    rows = counting(6, 4, last_batch_handle="roll_over")
    list(rows)
    score(rows, metric)
    assert (metric.num_inst, metric.get()[1]) == (8, (5 + 6 + 21) / 8)


class TimeMajor(mx.io.DataIter):
    """One batch of 2 steps and 4 sequences, of which 3 are padding."""

    provide_data = (mx.io.DataDesc("data", (2, 4), layout="TN"),)
    provide_label = (mx.io.DataDesc("softmax_label", (2, 4), layout="TN"),)

    def reset(self):
        pred = nd.array([[1, 100, 100, 100], [3, 100, 100, 100]])
        self.batches = iter([mx.io.DataBatch([pred], [nd.zeros((2, 4))], pad=3)])

    def next(self):
        return next(self.batches)


@pytest.mark.parametrize("contexts", [1, 2])
def test_time_major(backend, contexts):
    assert score(TimeMajor(), mxmetrics.MAE(backend=backend), contexts) == {"mae": 2}


def test_a_metric_without_labels(extra):
    metric = mxmetrics.create("spread")
    assert score(counting(9, 8), metric, contexts=2) == {"spread": 8}
    assert metric.num_inst == 9


def test_what_would_count_the_padding_is_refused():
    with pytest.raises(TypeError, match="not a generated metric"):
        mxmetrics.skip_padding(counting(5, 4), mxmetrics.create(["mae", mx.metric.MSE()]))
    metric = mxmetrics.MAE()
    for _ in mxmetrics.skip_padding(counting(3, 4), metric):
        with pytest.raises(ValueError, match="not a slice of the iterator's batch"):
            metric.update(nd.zeros(5), nd.zeros(5))


def test_roll_over_inside_a_prefetcher_loses_no_row():
    rows = mx.io.PrefetchingIter(counting(10, 4, last_batch_handle="roll_over"))
    metric = mxmetrics.MAE()
    wrapped = mxmetrics.skip_padding(rows, [metric])
    for _ in range(2):
        for batch in wrapped:
            metric.update(batch.label, batch.data)
        wrapped.reset()
    assert metric.num_inst == 20


def test_a_member_added_after_wrapping():
    metric = mxmetrics.create(["mae"])
    wrapped = mxmetrics.skip_padding(counting(5, 4), metric)
    metric.add("mse")
    for batch in wrapped:
        metric.update(batch.label, batch.data)
    assert [member.num_inst for member in metric.metrics] == [5, 5]
