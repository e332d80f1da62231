"""Inputs beyond a label and a prediction, and inputs with axes of their own."""

import doctest
import json
import pickle
import sys

import mxnet as mx
import numpy as np
import pytest
from matplotlib.figure import Figure
from mxnet import nd

from mxmetrics import Composite, compat, create, skip_padding
from support.modules import scored

_rng = np.random.default_rng(0)
LABEL, PRED = _rng.integers(9, size=(2, 10, 3)).astype("f4")
SCALE, WEIGHT = _rng.integers(1, 5, size=(2, 10)).astype("f4")
ERRORS = np.abs(PRED - LABEL, dtype="f8").mean(axis=1)
SCALED = pytest.approx((ERRORS / SCALE).mean(), rel=1e-12)
WEIGHTED = pytest.approx(np.average(ERRORS / SCALE, weights=WEIGHT), rel=1e-12)


def test_the_help_shows_how_to_call_it(shaped):
    result = doctest.testmod(sys.modules[shaped.ScaledError.__module__])
    assert result.failed == 0 and result.attempted >= 4 * len(shaped.metrics.CLASSES)
    assert "Call update(labels, preds, s=...)." in shaped.ScaledError.__doc__
    assert "With robust=True:\n        errors = keep(" in shaped.TypicalError.__doc__


@pytest.mark.parametrize("kind", [nd.array, np.asarray, np.ndarray.tolist, lambda a: [nd.array(a)]])
def test_a_keyword_takes_any_array(shaped, backend, kind):
    metric = shaped.ScaledError(backend=backend)
    metric.update(nd.array(LABEL), nd.array(PRED), s=kind(SCALE))
    assert metric.get()[1] == SCALED


def test_several_outputs_have_one_array_each_or_one_for_all(shaped):
    metric = shaped.ScaledError()
    metric.update(*(np.split(each, [4]) for each in (LABEL, PRED)), s=np.split(SCALE, [4]))
    metric.update([LABEL, LABEL], [PRED, PRED], s=SCALE)
    assert (metric.get()[1], metric.num_inst) == (SCALED, 30)
    with pytest.raises(ValueError, match="got 3 s arrays for 2 prediction"):
        metric.update([LABEL, LABEL], [PRED, PRED], s=[SCALE] * 3)


def test_each_member_gets_what_it_declares(shaped, backend):
    class Counted(shaped.ScaledError):
        def update(self, labels, preds, s):
            super().update(labels, preds, s=s)

    inner = Composite([shaped.ScaledError(backend=backend), "mae"])
    metric = create([inner, Counted(name="counted"), mx.metric.MSE()])
    arrays = [nd.array(each) for each in (LABEL, PRED, SCALE)]
    metric.update(arrays[:1], arrays[1:2], s=arrays[2])
    metric.update(arrays[::2], arrays[1:2])
    metric.update_dict({"s": arrays[2], "y": arrays[0]}, {"p": arrays[1]})
    squares = np.mean((PRED - LABEL) ** 2)
    assert metric.get()[1] == [SCALED, pytest.approx(ERRORS.mean()), SCALED, pytest.approx(squares)]
    assert inner.metrics[0].num_inst == 30


def test_a_wrong_keyword_is_refused_by_name_and_nothing_counts(shaped):
    composite = create(["mae", shaped.ScaledError()])
    for metric in (shaped.ScaledError(), composite, compat.create([shaped.ScaledError()])):
        with pytest.raises(TypeError, match="scaled_error: s is missing"):
            metric.update(nd.array(LABEL), nd.array(PRED))
        with pytest.raises(
            ValueError, match=r"input s, has 's', which is not among .*\['y', 'z'\]"
        ):
            metric.update_dict({"y": LABEL, "z": SCALE}, {"p": PRED})
    with pytest.raises(TypeError, match=r"no 'scale'; it takes labels, preds, weights, pad, s$"):
        composite.update(LABEL, PRED, scale=SCALE)
    for misfit in (SCALE[1:], 2.0):
        with pytest.raises(ValueError, match=r"scaled_error: along the axis sample, .* s of shape"):
            composite.update(LABEL, PRED, s=misfit)
    assert composite.metrics[0].num_inst == 0


def test_a_surplus_is_the_further_inputs_and_then_the_weights(shaped):
    metric = shaped.ScaledError(weight_names="w")
    metric.update([LABEL, SCALE, WEIGHT], [PRED])
    metric.update([LABEL], [PRED, SCALE, WEIGHT])
    metric.update([LABEL, WEIGHT], [PRED], s=SCALE)
    metric.update([LABEL, SCALE], [PRED], weights=WEIGHT)
    assert (metric.get()[1], metric.num_inst) == (WEIGHTED, 40)
    unlabelled = shaped.ShiftedMean()
    unlabelled.update([[3, 4], [0, 1]], [np.array([1, 2])])
    unlabelled.update(None, [np.array([1, 2]), np.array([3, 4]), np.array([0, 1])])
    assert unlabelled.get()[1] == 6


@pytest.mark.parametrize("names", [{"s": "z"}, ["z"], "z", ["y", "p", "z"]])
def test_input_names_survive_a_config_and_a_pickle(shaped, names):
    arguments = {"input_names": names, "weight_names": "w"}
    for made in (shaped.ScaledError(**arguments), create(["scaled_error"], **arguments)):
        config = json.loads(json.dumps(made.get_config()))
        for metric in (create(config), pickle.loads(pickle.dumps(made))):
            metric.update_dict({"w": WEIGHT, "y": LABEL}, {"z": SCALE, "p": PRED})
            assert metric.get_name_value() == [("scaled_error", WEIGHTED)]


@pytest.mark.parametrize("contexts", [1, 2])
def test_a_module_feeds_a_scale_among_its_labels(shaped, backend, contexts):
    var = mx.sym.var
    unused = mx.sym.broadcast_add(var("y"), var("s").expand_dims(1))
    metric = create(["scaled_error", "mae"], backend=backend)
    values = scored(
        {"p": var("x") + 0 * unused}, {"x": PRED}, {"s": SCALE, "y": LABEL}, metric, contexts
    )
    assert values == {"scaled_error": SCALED, "mae": pytest.approx(ERRORS.mean())}


def test_fit_feeds_an_output_and_a_label_in_training_and_validation(backend):
    x = mx.sym.var("x")
    layer = mx.sym.FullyConnected(x, num_hidden=3, name="layer")
    outputs = [
        mx.sym.LinearRegressionOutput(layer, mx.sym.var("y"), name="fitted"),
        mx.sym.BlockGrad(x, name="copy"),
        mx.sym.BlockGrad(mx.sym.var("s"), name="size"),
        mx.sym.BlockGrad(mx.sym.var("w"), name="unused"),
    ]
    module = mx.mod.Module(
        mx.sym.Group(outputs), ["x", "s"], ["y", "w"], context=[mx.cpu(0), mx.cpu(1)]
    )
    names = {"pred": "copy_output", "scale": "size_output"}
    metric = create("mase", input_names=names, weight_names="w", backend=backend)
    train, held_out = (
        skip_padding(
            mx.io.NDArrayIter({"x": PRED, "s": SCALE}, {"y": LABEL, "w": WEIGHT}, 4), metric
        )
        for _ in range(2)
    )
    seen = []

    def note(*_):
        seen.append((metric.get_global()[1], metric.global_num_inst))

    callbacks = {"epoch_end_callback": note, "eval_end_callback": note}
    speed = mx.callback.Speedometer(4, frequent=1)
    module.fit(train, held_out, metric, batch_end_callback=speed, num_epoch=2, **callbacks)
    assert seen == [(WEIGHTED, 10)] * 4


@pytest.mark.parametrize("contexts", [1, 2])
def test_a_module_feeds_a_loss_and_a_label_of_another_shape(shaped, backend, contexts):
    loss, target = np.tile(PRED, 4), LABEL - 2
    outputs = {"other": mx.sym.var("y"), "loss": mx.sym.var("x"), "target": mx.sym.var("t")}
    metric = shaped.BoxLoss(
        output_names="loss_output", label_names="target_output", backend=backend
    )
    values = scored(outputs, {"x": loss, "t": target}, {"y": SCALE}, metric, contexts)
    assert values == {"box_loss": loss.sum(dtype="f8") / (target >= 0).sum()}


def test_a_curve_of_kept_samples_has_a_line_for_each_class(shaped):
    metric = shaped.SortedScores()
    metric.update(None, [[3, 10], [1, 30], [2, 20]])
    lines = metric.plot(Figure().subplots()).get_lines()
    assert [line.get_xydata().T.tolist() for line in lines] == [
        [[0, 1, 2], [1, 2, 3]],
        [[0, 1, 2], [10, 20, 30]],
    ]


def test_a_result_with_three_axes(shaped, backend):
    maps = np.arange(24.0).reshape(2, 2, 3, 2)
    metric = shaped.MapTotals(name="m", backend=backend)
    metric.update(None, maps)
    np.testing.assert_array_equal(metric.get()[1], maps.sum(axis=0))
    assert metric.get_name_value()[-1] == ("m[1,2,1]", 11 + 23)
