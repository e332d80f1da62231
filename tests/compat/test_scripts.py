"""What working MXNet scripts do with `mx.metric` beside updating and reading."""

import copy
import json
import logging
import math
import pickle
import threading

import mxnet as mx
import numpy as np
import pytest
from mxnet.gluon.contrib.estimator import Estimator

import mxmetrics
from mxmetrics import _abi, compat
from mxmetrics.api.handle import Handle
from support.engine import gate


def batch():
    """Three of four are right, with 2 true positives and 1 false."""
    pred = [[0.75, 0.25], [0.25, 0.75], [0.5 - 2**-4, 0.5 + 2**-4], [0.125, 0.875]]
    return [mx.nd.array([0, 0, 1, 1])], [mx.nd.array(pred)]


def totals(metric):
    return metric.sum_metric, metric.num_inst, metric.global_sum_metric, metric.global_num_inst


def subclasses(module):
    class Bonus(module.Accuracy):
        def update(self, labels, preds):
            super().update(labels, preds)
            self.sum_metric += 0.5
            self.global_num_inst += 2

    class OwnUpdate(module.MAE):
        def update(self, labels, preds):
            self.sum_metric += preds[0].sum().asscalar()
            self.num_inst += 1

    class OwnReset(module.CrossEntropy):
        def reset(self):
            self.sum_metric, self.num_inst = 1.0, 1
            self.global_sum_metric, self.global_num_inst = 0.0, 0

    class OwnInit(module.Accuracy):
        def __init__(self):
            module.EvalMetric.__init__(self, "own")
            self.axis = -1

    class Scaled(module.F1):
        def __init__(self):
            super().__init__(average="micro")
            self.threshold = 0.8  # its own attribute, which stock F1 does not read

        def update(self, labels, preds):
            super().update(labels, preds)
            self.sum_metric *= 100

    class Percent(module.Perplexity):
        def __init__(self):
            super().__init__(None)
            self.ignore_label = 0

        def get(self):
            name, value = super().get()
            return name, 100 * value

    return [Bonus(), OwnUpdate(), OwnReset(), OwnInit(), Scaled(), Percent()]


def test_subclasses_count_as_they_do_on_stock(backend):
    ours, stock = (module.create(subclasses(module)) for module in (compat, mx.metric))
    for step in ("update", "update", "reset_local", "update", "reset", "update", "update"):
        for metric in (ours, stock):
            metric.update(*batch()) if step == "update" else getattr(metric, step)()
        for mine, theirs in zip(ours.metrics, stock.metrics, strict=True):
            assert totals(mine) == pytest.approx(totals(theirs)), (type(mine), step)
        assert ours.get()[1] == pytest.approx(stock.get()[1], nan_ok=True)


def test_writing_a_total_replaces_it_even_if_it_is_nan():
    metric = compat.Loss()
    metric.update(None, mx.nd.array([math.nan, 1]))
    with pytest.warns(mxmetrics.NaNWarning):
        metric.sum_metric = 4
    metric.update(0, [mx.nd.array([5])])
    assert metric.get() == ("loss", 3)


def test_setting_an_argument_affects_later_updates():
    metric = compat.TopKAccuracy(2)
    label, pred = mx.nd.array([0]), mx.nd.array([[1, 2, 3, 0]])
    metric.update(label, pred)
    metric.top_k = 3
    metric.update(label, pred)
    assert metric.get() == ("top_k_accuracy_2", 0.5)
    pooled = compat.F1(average="micro")
    pooled.update(*batch())
    with pytest.raises(ValueError, match=r"call reset\(\) first"):
        pooled.average = "macro"


@pytest.mark.parametrize(
    "twin_of", [copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_copies_are_independent(twin_of):
    metric = compat.Accuracy()
    metric.update(*batch())
    twin = twin_of(metric)
    twin.update(*batch())
    assert (totals(metric), totals(twin)) == ((3, 4, 3, 4), (6, 8, 6, 8))


@pytest.mark.parametrize("outputs", [1, 2])
def test_update_does_not_wait(outputs, backend):
    metrics = [compat.create(name) for name in ("acc", "f1", "pcc", "loss", "fbeta")]
    metrics.append(compat.create(["acc", "mcc", "ce"]))
    (label,), (pred,) = batch()
    with gate(pred):
        for metric in 2 * metrics:
            metric.update([label] * outputs, [pred] * outputs)
    values = [metric.get()[1] for metric in metrics]
    assert values[:5] == pytest.approx([0.75, 0.8, 3**-0.5, 0.5, 0.8])


def test_a_mixed_composite_is_one_push(monkeypatch):
    pusher, pushes = Handle.pusher, []

    def counting(handle):
        return lambda *arrays: pushes.append(len(handle._formulas)) or pusher(handle)(*arrays)

    monkeypatch.setattr(Handle, "pusher", counting)
    members = [
        "acc",
        compat.F1(),
        mxmetrics.Precision(average="none"),
        mx.metric.Accuracy(name="mx"),
    ]
    metric = compat.create([*members, compat.np(lambda label, pred: label.mean())])
    metric.update(*batch())
    metric.add("mcc")
    metric.update_dict(*({"name": arrays[0]} for arrays in batch()))
    assert pushes == [3, 4]
    assert dict(metric.get_name_value()) == pytest.approx(
        {"accuracy": 0.75, "f1": 0.8, "precision[0]": 1, "precision[1]": 2 / 3}
        | {"mx": 0.75, "custom(<lambda>)": 0.5, "mcc": 3**-0.5}
    )


def test_members_choose_their_outputs():
    (label,), (pred,) = batch()
    metric = compat.create([compat.Accuracy(output_names=["a"]), compat.Loss(output_names=["b"])])
    metric.update_dict({"label": label}, {"a": pred, "b": mx.nd.array([1, 2])})
    assert metric.get() == (["accuracy", "loss"], [0.75, 1.5])


@pytest.mark.parametrize("module", [compat, mxmetrics])
def test_configs_keep_stock_and_generated_members_apart(module):
    metric = module.create([compat.RMSE(), mxmetrics.RMSE()])
    twin = module.create(json.loads(json.dumps(metric.get_config())))
    assert [type(member) for member in twin.metrics] == [compat.RMSE, mxmetrics.RMSE]


def test_create_takes_what_stock_takes():
    for name, cls in mx.registry.get_registry(mx.metric.EvalMetric).items():
        if cls.__module__ == "mxnet.metric" and name != "custommetric":
            made = compat.create(name.upper(), *[None] * (name == "perplexity"))
            assert type(made) is getattr(compat, cls.__name__)
    for given in (
        '["acc", {"axis": 2}]',
        '{"metric": "acc", "axis": 2}',
        {"metric": "acc", "axis": 2},
    ):
        assert type(compat.create(given)) is compat.Accuracy and compat.create(given).axis == 2
    with pytest.raises(AssertionError, match="not registered"):
        compat.create("acuracy")


@pytest.fixture
def registry():
    table = mx.registry._REGISTRY[mx.metric.EvalMetric]
    before = dict(table)
    yield before
    compat.uninstall()
    table.clear()
    table.update(before)


def test_install_is_opt_in_and_can_be_undone(registry):
    assert type(mx.metric.create("acc")) is mx.metric.Accuracy
    compat.install()
    compat.install()
    assert type(mx.metric.create("acc")) is compat.Accuracy
    assert type(mx.metric.create("fbeta")) is compat.Fbeta
    compat.uninstall()
    assert mx.registry.get_registry(mx.metric.EvalMetric) == registry


def test_registered_names_stay_the_users(registry):
    with pytest.warns(UserWarning, match="overriding"):

        @compat.register
        @compat.alias("acc")
        class Mine(compat.Accuracy):
            pass

    compat.install()
    for module in (compat, mx.metric):
        assert type(module.create("acc")) is type(module.create("mine")) is Mine


def data():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(44, 4)).astype("float32")
    return features, (features[:, 0] > 0).astype("float32")


def fit(eval_metric):
    """Everything that the callbacks of a seeded `fit` read."""
    mx.random.seed(0)
    net = mx.sym.SoftmaxOutput(
        mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2), name="softmax"
    )
    module, seen = mx.mod.Module(net, context=[mx.cpu(0), mx.cpu(1)]), []

    def record(step):
        seen.append((step.eval_metric.get(), step.eval_metric.get_global()))

    module.fit(
        mx.io.NDArrayIter(*data(), batch_size=8),
        mx.io.NDArrayIter(*data(), batch_size=8),
        eval_metric=eval_metric,
        num_epoch=2,
        batch_end_callback=[record, mx.callback.Speedometer(8, 2)],
        eval_end_callback=record,
    )
    return seen


def test_fit_logs_stock_numbers(registry):
    names = ["acc", "f1", "ce"]
    expected = fit(names)
    composite = fit(compat.create(names))
    compat.install()
    for found in (composite, fit(names)):
        for ours, stock in zip(sum(found, ()), sum(expected, ()), strict=True):
            assert ours == (stock[0], pytest.approx(stock[1], rel=1e-5))


def test_gluons_estimator(caplog):
    def estimate(module):
        net = mx.gluon.nn.Dense(2)
        net.initialize(mx.init.Constant(0.1))
        estimator = Estimator(
            net,
            mx.gluon.loss.SoftmaxCrossEntropyLoss(),
            module.create([module.Accuracy(), module.Loss()]),
            trainer=mx.gluon.Trainer(net.collect_params(), "sgd"),
            context=[mx.cpu()],
        )
        loader = mx.gluon.data.DataLoader(mx.gluon.data.ArrayDataset(*data()), batch_size=8)
        with caplog.at_level(logging.ERROR):
            estimator.fit(loader, loader, epochs=2)
        return dict(metric.get() for metric in estimator.train_metrics + estimator.val_metrics)

    expected = estimate(mx.metric)
    assert len(expected) == 4 and estimate(compat) == pytest.approx(expected)


def test_configure_reaches_the_kernels_of_later_metrics_only():
    earlier = compat.Accuracy()
    compat.configure(sync="eager")
    try:
        bad = mx.nd.array([2]), mx.nd.ones((1, 2))
        earlier.update(*bad)
        with pytest.raises(mxmetrics.BadBatchError):
            compat.Accuracy().update(*bad)
        with pytest.raises(ValueError, match="sync must be"):
            compat.configure(sync="never")
    finally:
        compat.configure()


def convolved(array):
    """The same values in MKLDNN's layout, where MXNet has it."""
    identity = mx.nd.eye(2).reshape((2, 2, 1, 1))
    options = {"kernel": (1, 1), "num_filter": 2, "no_bias": True}
    return mx.nd.Convolution(array.reshape((4, 2, 1, 1)), identity, **options)


@pytest.mark.parametrize(
    "form",
    [
        convolved,
        lambda array: array.astype("float16"),
        lambda array: array.tostype("csr"),
        lambda array: array.as_np_ndarray(),
        lambda array: array.asnumpy(),
    ],
    ids=["mkldnn", "float16", "sparse", "mx.np", "numpy"],
)
@pytest.mark.parametrize("numpy_mode", [False, True])
def test_joined_outputs_come_in_any_form(form, numpy_mode):
    (label,), (pred,) = batch()
    pred.attach_grad()
    metric, formed = compat.F1(), form(pred)
    with mx.util.np_shape(numpy_mode), mx.util.np_array(numpy_mode), mx.autograd.record():
        metric.update([label, label], [formed, formed])
        metric.update([label, label], [pred, formed])
    assert (metric.get()[1], metric.metrics.total_examples) == (pytest.approx(0.8), 16)


def test_outputs_may_be_any_collection():
    metric = compat.create(["acc", "f1"])
    for receiver in (metric, *metric.metrics):
        receiver.update(*(dict(enumerate(2 * arrays)).values() for arrays in batch()))
    assert [member.num_inst for member in metric.metrics] == [16, 2]


def test_a_read_in_another_thread_does_not_make_ours_stale():
    metric = compat.Accuracy()
    metric.update([mx.nd.array([0])], [mx.nd.array([[1, 0]])])
    source = metric._source
    seen = []

    def update_and_read():
        metric.update([mx.nd.array([0])], [mx.nd.array([[1, 0]])])
        seen.append(metric.num_inst)

    with source.held():
        assert source.read(_abi.LOCAL).samples == 1
        other = threading.Thread(target=update_and_read)
        other.start()
        other.join()
    assert seen == [2]
