"""Labels, weights and predictions that a module has under other names, or in other places."""

import json
import pickle

import mxnet as mx
import numpy as np
import pytest
from mxnet import nd
from sklearn.metrics import accuracy_score

import mxmetrics
from mxmetrics import MAE, MSE, Accuracy, Composite, compat, create
from support.modules import scored

LABEL, PRED, WEIGHT = (nd.array(each) for each in ([0, 0], [2, 6], [3, 1]))


@pytest.mark.parametrize("contexts", [1, 2])
def test_a_detector_with_labels_among_its_outputs_and_weights_among_its_labels(backend, contexts):
    rng = np.random.default_rng(0)
    scores, classes = rng.random((10, 2, 3)), rng.integers(3, size=(10, 2))
    logits, objects, weights = rng.normal(size=(10, 4)), *rng.integers(2, size=(2, 10, 4))
    var = mx.sym.var
    outputs = {
        "rpn": var("logits") + 0 * (var("objects") + var("weight")),
        "rcnn": var("scores").reshape((-1, 3)),
        "sampled": var("classes").reshape((-1,)),
    }
    rcnn = Accuracy(output_names=["rcnn_output"], label_names=["sampled_output"], backend=backend)
    rpn = mxmetrics.BinaryAccuracy(
        output_names="rpn_output", weight_names="weight", backend=backend, threshold=0.5
    )
    outputs["rpn"] = outputs["rpn"].sigmoid()
    data = {"logits": logits, "scores": scores, "classes": classes}
    labels = {"objects": objects, "weight": weights}
    assert scored(outputs, data, labels, create({"rcnn": rcnn, "rpn": rpn}), contexts) == {
        "rcnn": accuracy_score(classes.ravel(), scores.argmax(-1).ravel()),
        "rpn": accuracy_score(objects.ravel(), logits.ravel() > 0, sample_weight=weights.ravel()),
    }


@pytest.mark.parametrize("contexts", [1, 2])
def test_fit_takes_weights_from_an_output(contexts):
    x = np.arange(1.0, 9)
    scaled = mx.sym.broadcast_mul(mx.sym.var("data"), mx.sym.var("factor", shape=(1,)))
    output = mx.sym.LinearRegressionOutput(scaled, mx.sym.var("softmax_label"))
    network = mx.sym.Group([mx.sym.BlockGrad(9 - scaled, name="weight"), output])
    module = mx.mod.Module(network, context=[mx.cpu(number) for number in range(contexts)])
    metric = create(["mae", MSE()], weight_names=["weight_output"])
    module.fit(
        mx.io.NDArrayIter(x, np.zeros(8), 4),
        eval_metric=metric,
        num_epoch=1,
        arg_params={"factor": nd.ones(1)},
        optimizer_params={"learning_rate": 0},
    )
    assert metric.get()[1] == pytest.approx([np.average(x**p, weights=9 - x) for p in (1, 2)])


@pytest.mark.parametrize(
    ("names", "labels", "preds"),
    [
        ({"weight_names": "w"}, {"w": WEIGHT, "y": LABEL}, {"p": PRED}),
        ({"weight_names": "w"}, {"y": LABEL}, {"w": WEIGHT, "p": PRED}),
        ({"weight_names": "w"}, {"w": WEIGHT, "y": LABEL}, {"w": PRED}),
        ({"weight_names": "w", "label_names": "y"}, {"w": WEIGHT}, {"y": LABEL, "p": PRED}),
        ({"weight_names": "w", "output_names": "p"}, {"p": PRED, "y": LABEL}, {"w": WEIGHT}),
        (
            {"weight_names": "w", "input_names": {"label": "y", "pred": "p"}},
            {"w": WEIGHT, "other": PRED},
            {"p": PRED, "y": LABEL, "another": LABEL},
        ),
        ({"weight_names": "w", "input_names": ["y", "p"]}, {"p": PRED}, {"w": WEIGHT, "y": LABEL}),
    ],
)
def test_any_role_can_be_a_label_or_an_output(names, labels, preds):
    made = MAE(**names), Composite(["mae"], **names), Composite([Composite([MAE(**names)])])
    for metric in (*made, compat.create([MAE(**names)])):
        copies = [pickle.loads(pickle.dumps(metric))]
        if isinstance(metric, MAE | Composite):
            copies.append(create(json.loads(json.dumps(metric.get_config()))))
        for each in (metric, *copies):
            each.update_dict(labels, preds)
            assert each.get_name_value() == [("mae", 3)]


def test_one_members_weights_are_not_the_labels_of_the_others():
    class Doubled(MAE):
        def update(self, labels, preds):
            super().update(labels, [preds[0] * 2])

    members = [MAE(weight_names=["w"]), MSE(), mx.metric.MAE("stock"), Doubled(name="doubled")]
    metric = create(members)
    metric.update_dict({"w": WEIGHT, "y": LABEL}, {"p": PRED})
    assert metric.get()[1] == [3, 20, 4, 8]
    metric.reset()
    metric.update([LABEL, WEIGHT], [PRED])
    assert metric.get()[1] == [3, 20, 4, 8]


def test_a_members_weights_come_before_the_composites():
    metric = Composite([MAE(weight_names="v"), Composite(["mse"])], weight_names="w")
    metric.update_dict({"v": PRED, "y": LABEL}, {"w": WEIGHT, "p": PRED})
    assert metric.get()[1] == [5, 12]
    metric.update([LABEL, WEIGHT, PRED], [PRED])
    assert metric.get()[1] == [5, 12]


def test_a_surplus_in_either_list_is_the_weights():
    for labels, preds in ([[LABEL, WEIGHT], [PRED]], [[LABEL], [PRED, WEIGHT]]):
        metric = MAE(weight_names=["w"])
        metric.update(labels, preds)
        assert metric.get()[1] == 3
    metric = MAE(weight_names=["w"])
    metric.update([LABEL, LABEL], [PRED, PRED])
    assert (metric.get()[1], metric.num_inst) == (4, 4)
    with pytest.raises(ValueError, match=r"got 3 label array\(s\) for 1"):
        metric.update([LABEL, WEIGHT, WEIGHT], [PRED])
    loss = mxmetrics.Loss(weight_names=["w"])
    loss.update([WEIGHT], [PRED])
    assert loss.get()[1] == 3


def test_what_is_refused():
    for metric in (MAE(), create(["mae", "mse"])):
        with pytest.raises(TypeError, match="no 'wieghts'; it takes labels, preds, weights, pad"):
            metric.update(LABEL, PRED, wieghts=WEIGHT)
    with pytest.raises(ValueError, match=r"weight_names has 'w', .* labels \['y'\] .* \['p'\]"):
        MAE(weight_names="w").update_dict({"y": LABEL}, {"p": PRED})
    with pytest.raises(ValueError, match=r"the key 'scale', but the inputs are \['label', 'pred'"):
        MAE(input_names={"scale": "s"})
    with pytest.raises(ValueError, match="input_names and label_names both name label"):
        MAE(input_names={"label": "y"}, label_names="y")
    with pytest.raises(ValueError, match=r"input_names has 1 name\(s\)"):
        MAE(input_names=["y"])
    with pytest.raises(TypeError, match="weight_names must be a list of names"):
        MAE(weight_names=[WEIGHT])
    mixed = create(["mae", mx.metric.MSE()], weight_names="w")
    with pytest.raises(ValueError, match=r"'mse' .* cannot take weights"):
        mixed.update_dict({"y": LABEL, "w": WEIGHT}, {"p": PRED})
    assert mixed.metrics[0].num_inst == 0


def test_a_parameter_with_the_name_of_an_argument_keeps_its_meaning(extra):
    metric = create(["extrametrics.shifted", "mae"], weight_names=10)
    metric.update_dict({"y": LABEL}, {"p": PRED})
    assert metric.get()[1] == [28, 4]
    assert create(metric.get_config()).metrics[0].get_config()["weight_names"] == 10
