"""`mx.metric.EvalMetric`'s protocol, on its own and under MXNet's training loops."""

import copy
import json
import locale
import logging
import math
import pickle
import subprocess

import mxnet as mx
import numpy as np
import pytest
from mxnet import gluon, nd
from mxnet.gluon.contrib.estimator import Estimator
from sklearn.metrics import accuracy_score, f1_score

import mxmetrics
from mxmetrics import _calls
from mxmetrics.core import library


def test_local_and_global_windows(backend):
    metric = mxmetrics.MAE(backend=backend)
    assert isinstance(metric, mx.metric.EvalMetric)
    assert math.isnan(metric.get()[1]) and metric.sum_metric == 0
    metric.update(nd.array([0, 0]), nd.array([1, 3]))
    metric.reset_local()
    metric.update(nd.array([0]), nd.array([8]))
    assert (metric.get(), metric.get_global()) == (("mae", 8), ("mae", 4))
    assert (metric.sum_metric, metric.num_inst) == (8, 1)
    assert (metric.global_sum_metric, metric.global_num_inst) == (12, 3)
    metric.name = "error"
    assert metric.get_global_name_value() == [("error", 4)]
    assert str(metric) == "EvalMetric: {'error': 8.0}"
    metric.reset()
    assert math.isnan(metric.get_global()[1])


def test_a_bad_batch_is_raised_once_and_the_others_count(backend):
    metric = mxmetrics.Accuracy(backend=backend)
    pred = nd.array([[1, 0], [1, 0]])
    for label in ([0, 1], [0, 7], [0, 0]):
        metric.update(nd.array(label), pred)
    metric.reset_local()
    with pytest.raises(mxmetrics.BadBatchError, match=r"update 2\b.*label 7 in row 1\b"):
        metric.get_global()
    assert metric.get_global()[1] == 0.75


def test_a_batch_that_was_left_out_does_not_fix_the_number_of_classes(backend):
    metric = mxmetrics.F1(average="micro", backend=backend)
    metric.update(nd.array([2]), nd.array([[1, 0]]))
    metric.update(nd.array([2]), nd.array([[0, 0, 1]]))
    with pytest.raises(mxmetrics.BadBatchError):
        metric.wait()
    with pytest.raises(ValueError, match="got 2 classes, but its state is for 3"):
        metric.update(nd.array([0]), nd.array([[1, 0]]))
    assert metric.get()[1] == 1


def test_an_eager_metric_raises_in_the_update_itself(backend):
    metric = mxmetrics.Accuracy(backend=backend, sync="eager")
    with pytest.raises(mxmetrics.BadBatchError):
        metric.update([nd.array([2])], [nd.array([[1, 0]])])


def test_a_nan_prediction_warns_at_the_callers_line(backend):
    metric = mxmetrics.MAE(backend=backend)
    metric.update([1, 2], [1, math.nan])
    with pytest.warns(mxmetrics.NaNWarning, match="1 of 2") as said:
        assert math.isnan(metric.get()[1])
    assert said[0].filename == __file__


def test_update_dict_chooses_by_name(backend):
    labels = {"a": nd.array([0]), "b": nd.array([10])}
    preds = {"x": nd.array([1]), "y": nd.array([13]), "z": nd.array([0])}
    metric = mxmetrics.MAE(backend=backend, label_names=["b", "a"], output_names=["y", "x"])
    metric.update_dict(labels, preds)
    assert metric.get()[1] == 2
    with pytest.raises(ValueError, match="output_names and label_names"):
        mxmetrics.MAE(backend=backend).update_dict(labels, preds)
    with pytest.raises(ValueError, match="'w', which is not among"):
        mxmetrics.MAE(backend=backend, output_names=["w"]).update_dict(labels, preds)


@pytest.mark.parametrize("second", [(3, 2), (2, 3)])
def test_no_pair_counts_if_one_is_refused(backend, second):
    metric = mxmetrics.F1(average="macro", backend=backend)
    with pytest.raises(ValueError, match="f1: "):
        metric.update([nd.zeros(2), nd.zeros(2)], [nd.ones((2, 2)), nd.ones(second)])
    assert metric.num_inst == 0
    metric.update(nd.zeros(2), nd.ones((2, 5)))
    assert metric.get()[1] == 1


def test_a_config_survives_json_and_create(backend):
    metric = mxmetrics.TopKAccuracy(
        top_k=2, axis=1, ignore_label=-1, context=mx.cpu(2), sync=5, backend=backend, name="top"
    )
    config = json.loads(json.dumps(metric.get_config()))
    made = mxmetrics.create(config)
    assert type(made) is type(metric) and made.get_config() == config
    assert (config["top_k"], config["context"], config["sync"]) == (2, "cpu(2)", 5)
    mixed = mxmetrics.create([metric, mx.metric.Accuracy()])
    kinds = [type(member) for member in mxmetrics.create(mixed.get_config()).metrics]
    assert kinds == [mxmetrics.TopKAccuracy, mx.metric.Accuracy]


def test_a_lists_argument_reaches_every_member_of_a_config():
    metric = mxmetrics.create([{"metric": ["acc", "top_k_acc"]}, "mae"], top_k=2)
    assert metric.get()[0] == ["accuracy", "top_k_accuracy_2", "mae"]


def test_ctrl_c_in_the_first_create_loses_no_names(monkeypatch):
    heard = []

    def register(catalogue):
        heard.append(catalogue)
        if len(heard) == 1:
            raise KeyboardInterrupt

    package = mxmetrics.MAE.spec.library
    monkeypatch.setattr("mxmetrics.api.registry._unregistered", [package])
    monkeypatch.setattr(_calls, "register", register)
    monkeypatch.setattr(_calls, "find", lambda name: {"package": "mxmetrics", "metric": name})
    with pytest.raises(KeyboardInterrupt):
        mxmetrics.create("mae")
    mxmetrics.create("mae")
    assert heard == [package.catalogue] * 2


def test_create():
    assert type(mxmetrics.create("ACC")) is mxmetrics.Accuracy
    assert type(mxmetrics.create("PearsonCorrelation")) is mxmetrics.PearsonCorrelation
    assert isinstance(mxmetrics.create(lambda label, pred: 0.0), mx.metric.CustomMetric)
    metric = mxmetrics.MAE()
    assert mxmetrics.create(metric) is metric
    both = mxmetrics.create(["acc", "top_k_acc"], top_k=3, ignore_label=9)
    assert both.get()[0] == ["accuracy", "top_k_accuracy_3"]
    assert [member.get_config()["ignore_label"] for member in both.metrics] == [9, 9]
    with pytest.raises(ValueError, match="did you mean 'accuracy'"):
        mxmetrics.create("acuracy")
    with pytest.raises(TypeError, match="does not take topk"):
        mxmetrics.create(["acc"], topk=3)
    with pytest.raises(TypeError, match="already made cannot take ignore_label"):
        mxmetrics.create(["acc", metric], ignore_label=0)
    with pytest.raises(TypeError, match="already made cannot take classes"):
        mxmetrics.create(["acc", mx.metric.Accuracy()], classes=[2, 1])
    mxmetrics.create(["acc", mxmetrics.F1(classes=["2", "1"])], classes=np.array(["2", "1"]))
    with pytest.raises(ValueError, match="twice"):
        mxmetrics.create([metric, [metric]])


@pytest.mark.parametrize(
    "arguments",
    [
        {"top_k": 0},
        {"top_k": 1.5},
        {"top_k": "3"},
        {"top_k": True},
        {"sync": 0},
        {"sync": "never"},
        {"context": "gpu"},
        {"backend": "cuda"},
        {"num_classes": -1},
        {"axis": 40},
        {"ignore_label": "pad"},
    ],
)
def test_a_bad_argument_is_named(arguments):
    with pytest.raises((ValueError, TypeError), match=f"^{next(iter(arguments))} must"):
        mxmetrics.TopKAccuracy(**arguments)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_copies_carry_the_state_and_then_go_their_own_way(backend, duplicate):
    metric = mxmetrics.create(["mae", "mse"], backend=backend)
    metric.update(nd.array([0]), nd.array([1]))
    metric.reset_local()
    metric.update(nd.array([0]), nd.array([2]))
    twin = duplicate(metric)
    twin.update(nd.array([0]), nd.array([6]))
    assert (metric.get()[1], metric.get_global()[1]) == ([2, 4], [1.5, 2.5])
    assert (twin.get()[1], twin.get_global()[1]) == ([4, 20], [3, 41 / 3])
    assert twin.metrics[0].backend == backend


def test_fused_members_share_one_call(data, monkeypatch):
    calls, update = [], _calls.update_all
    monkeypatch.setattr(_calls, "update_all", lambda *args: calls.append(args[1]) or update(*args))
    metric = mxmetrics.create(["acc", "top_k_acc", "ce", mx.metric.Accuracy(name="stock")])
    assert isinstance(metric, mx.metric.CompositeEvalMetric)
    metric.update_dict({"label": nd.array(data[0])}, {"output": nd.array(data[1])})
    values = dict(metric.get_name_value())
    assert calls == [3]
    assert values["accuracy"] == values["stock"] == accuracy_score(data[0], data[1].argmax(1))
    with pytest.raises(ValueError, match=r"'stock' .* cannot take weights"):
        metric.update(*data, weights=np.ones(22))


def test_a_composite_notices_new_members_and_subclasses():
    class Doubled(mxmetrics.MAE):
        def update(self, labels, preds):
            super().update(labels, preds * 2)

    metric, batch = mxmetrics.Composite(["mae"]), (nd.array([0]), nd.array([3]))
    metric.update(*batch)
    metric.metrics.append(mxmetrics.MSE())
    metric.update(*batch)
    metric.add(Doubled(), name="doubled")
    metric.update(*batch)
    assert metric.get()[1] == [3, 9, 6]
    assert [member.num_inst for member in metric.metrics] == [3, 2, 1]


def test_a_batch_that_one_member_refuses_counts_for_none(backend, data):
    metric = mxmetrics.create(["acc", "f1"], backend=backend)
    with pytest.raises(ValueError, match="needs two classes"):
        metric.update(*map(nd.array, data))
    assert metric.metrics[0].num_inst == 0


def test_fit_logs_arrays_under_speedometer(backend, data, caplog):
    output = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3))
    module = mx.mod.Module(output, label_names=output.list_arguments()[-1:])
    rows = mx.io.NDArrayIter(data[1], data[0], 2, label_name=output.list_arguments()[-1])
    metric = mxmetrics.F1(average="none", backend=backend)
    with caplog.at_level(logging.INFO):
        module.fit(
            rows,
            eval_metric=metric,
            num_epoch=1,
            optimizer_params={"learning_rate": 0},
            batch_end_callback=mx.callback.Speedometer(2, 4),
        )
    expected = f1_score(data[0], module.predict(rows).asnumpy().argmax(1), average=None)
    assert "samples/sec\tf1[0]=" in caplog.text
    for number, value in enumerate(expected):
        assert f"Train-f1[{number}]={value:f}" in caplog.text


def test_bucketing_module_with_changing_shapes(backend):
    def network(steps):
        scores = mx.sym.Embedding(mx.sym.var("data"), input_dim=4, output_dim=4, name="embed")
        label = mx.sym.var("softmax_label").reshape((-1,))
        return mx.sym.SoftmaxOutput(scores.reshape((-1, 4)), label), ["data"], ["softmax_label"]

    sentences = [[1, 1], [1, 2], [3, 3, 3, 2], [2, 2, 1]]
    batches = mx.rnn.BucketSentenceIter(sentences, 2, buckets=[2, 4], invalid_label=0)
    module = mx.mod.BucketingModule(network, 4, context=[mx.cpu(0), mx.cpu(1)])
    module.bind(batches.provide_data, batches.provide_label)
    module.init_params(arg_params={"embed_weight": nd.eye(4)})
    # The network repeats its input, which is the next word in 4 of the 7 pairs.
    metric = mxmetrics.Accuracy(ignore_label=0, backend=backend)
    assert module.score(batches, metric) == [("accuracy", 4 / 7)]


def test_gluons_estimator(backend, data):
    net = gluon.nn.Dense(3)
    net.initialize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0})
    loader = gluon.data.DataLoader(gluon.data.ArrayDataset(data[1], data[0]), batch_size=8)
    estimator = Estimator(
        net,
        gluon.loss.SoftmaxCrossEntropyLoss(),
        train_metrics=mxmetrics.create(["acc"], backend=backend),
        trainer=trainer,
        context=mx.cpu(),
    )
    estimator.fit(loader, loader, epochs=1)
    expected = accuracy_score(data[0], net(nd.array(data[1])).asnumpy().argmax(1))
    assert estimator.train_metrics[0].get() == ("training accuracy", expected)
    assert estimator.val_metrics[0].get() == ("validation accuracy", expected)


def test_arrays_keep_their_names_in_mxnets_own_composite():
    metric = mx.metric.create([mxmetrics.Recall(average=None), mxmetrics.Accuracy()])
    metric.update([mx.nd.array([0, 1, 1, 1])], [mx.nd.array([[1, 0], [1, 0], [1, 0], [0, 1]])])
    expected = [("recall[0]", 1), ("recall[1]", 1 / 3), ("accuracy", 0.5)]
    assert metric.get_name_value() == metric.get_global_name_value() == expected
    assert metric.metrics[0].get()[0] == "recall"


def test_the_estimator_hands_loss_the_loss():
    from mxnet.gluon.contrib.estimator.event_handler import MetricHandler

    metric, batch = mxmetrics.Loss(), {"pred": [mx.nd.zeros(2)], "label": [mx.nd.zeros(2)]}
    MetricHandler([metric]).batch_end(None, loss=[mx.nd.array([1, 3])], **batch)
    assert metric.get()[1] == 2


def test_numbers_keep_their_point_in_a_locale_with_a_decimal_comma(tmp_path, monkeypatch):
    source = tmp_path / "source"
    source.write_text('LC_NUMERIC\ndecimal_point ","\ngrouping -1\nEND LC_NUMERIC\n')
    subprocess.run(["localedef", "-c", "-i", source, tmp_path / "comma"], capture_output=True)
    if not (tmp_path / "comma/LC_NUMERIC").exists():
        pytest.skip("localedef needs the character maps of the package `locales`")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "comma")
    try:
        assert locale.str(2.5) == "2,5"
        with pytest.raises(ValueError, match=r"not 2\.5"):
            mxmetrics.TopKAccuracy(top_k=2.5)
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)


def test_a_signal_handler_may_read_another_metric_while_a_result_is_copied(monkeypatch):
    first, second = mxmetrics.MAE(), mxmetrics.MAE()
    first.update([0], [1])
    second.update([0], [7])
    decode = library.decode

    def interrupted(at):
        monkeypatch.undo()
        assert second.get()[1] == 7
        return decode(at)

    monkeypatch.setattr(library, "decode", interrupted)
    assert first.get()[1] == 1
