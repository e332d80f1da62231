"""Expressions mean what NumPy and SciPy compute."""

import itertools
import math

import numpy as np
import pytest
from scipy import special

from metricgen.frontend import nodes
from metricgen.ir import Op, walk
from metricgen.operators import ELEMENTWISE
from support.interpreter import evaluate
from support.specs import CLASSES, ROWS, SEQUENCES, VALUES, compile_metric, mistakes, spec_text

INF, NAN = math.inf, math.nan
EDGES = [-INF, -800.0, -40.0, -2.5, -1.0, -0.0, 0.0, 1e-20, 0.5, 1.0, 3.0, 40.0, 800.0, INF, NAN]
RANDOM = np.random.default_rng(0)
LABEL = RANDOM.integers(0, 4, 30)
PRED = RANDOM.normal(size=(30, 4))
PICKED = PRED[np.arange(30), LABEL]


def close(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("sigmoid(pred)", special.expit),
        ("softrelu(pred)", lambda x: np.logaddexp(0, x)),
        ("sign(pred)", np.sign),
        ("ceil(pred)", np.ceil),
        ("relu(pred)", lambda x: np.maximum(x, 0)),
        ("log2(pred)", np.log2),
        ("log10(pred)", np.log10),
        ("clip(pred, -1, 2)", lambda x: np.clip(x, -1, 2)),
        ("divide(3, pred, 7)", lambda x: np.where(x == 0, 7, 3 / x)),
        ("-pred ** 2", lambda x: -(x**2)),
        ("-1 < pred <= 3", lambda x: (x > -1) & (x <= 3)),
        ("not pred", lambda x: x == 0),
        ("pred and 2", lambda x: x != 0),
        ("(pred > 0) + (pred > 1)", lambda x: 1.0 * (x > 0) + (x > 1)),
        ("5 if pred else 6", lambda x: np.where(x != 0, 5, 6)),
        ("where(true, 1, pred) + 0 * pred", lambda x: 1 + 0 * x),
    ],
)
def test_element_by_element(tmp_path, text, reference):
    metric = compile_metric(tmp_path, inputs=ROWS, state={"s": f"sum({text})"})
    with np.errstate(all="ignore"):
        close(evaluate(metric, [EDGES], [EDGES]), reference(np.array(EDGES)).astype(float))


@pytest.mark.parametrize("op", ELEMENTWISE, ids=lambda op: op.value)
def test_constants_fold_as_they_would_run(op):
    logical = {Op.AND: "logical_and", Op.OR: "logical_or", Op.NOT: "logical_not"}
    function = getattr(np, (logical | {Op.INDICATOR: "bool_"}).get(op, op.value))
    count = 3 if op is Op.WHERE else getattr(function, "nin", 1)
    cases = list(itertools.product(EDGES, repeat=count))
    with np.errstate(all="ignore"):
        expected = [float(function(*case)) for case in cases]
    close([nodes.apply(op, *case).value for case in cases], expected)


@pytest.mark.parametrize("row", [[1, 2, 3], [1000, 999, -1000], [-INF, 0, 1], [-2000, -2001, -INF]])
@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp"])
def test_softmax_family_is_stable(tmp_path, name, row):
    metric = compile_metric(tmp_path, inputs=CLASSES, state={"s": f"sum({name}(pred))"})
    close(evaluate(metric, [0], [row]), getattr(special, name)(np.array(row, float)))


@pytest.mark.parametrize(
    ("row", "expected"), [([-INF, -INF], -INF), ([INF, 0], INF), ([NAN, 0], NAN)]
)
def test_logsumexp_of_extremes(tmp_path, row, expected):
    metric = compile_metric(tmp_path, inputs=CLASSES, state={"s": "sum(logsumexp(pred))"})
    close(evaluate(metric, [0], [row]), expected)


@pytest.mark.parametrize(
    ("slot", "expected"),
    [
        ("sum(pick(pred, label))", PICKED.sum()),
        ("sum(pick(log_softmax(pred), label))", (PICKED - special.logsumexp(PRED, axis=1)).sum()),
        ("sum(pick(pred * arange(class), label))", (PICKED * LABEL).sum()),
        ("sum(pick(rank(pred), label))", (PICKED[:, None] < PRED).sum()),
        ("sum(pick(pred > 0, label))", (PICKED > 0).sum()),
        ("sum(pick(pred, 2))", PRED[:, 2].sum()),
        ("sum(pick(pred, argmax(pred)))", PRED.max(axis=1).sum()),
        ("sum(one_hot(label))", np.bincount(LABEL)),
        ("sum(mean(pred, axis=class))", PRED.mean(axis=1).sum()),
        ("sum(norm(pred))", np.linalg.norm(PRED, axis=1).sum()),
        ("sum(any(pred > 1, axis=class))", (PRED > 1).any(axis=1).sum()),
        ("sum(all(pred > -1, axis=class))", (PRED > -1).all(axis=1).sum()),
        ("min(max(pred, axis=class))", PRED.max(axis=1).min()),
        ("sum(pick(pred, label), class=label)", np.bincount(LABEL, PICKED)),
        ("count(bin=pred + 1)", [np.histogram(p, [-INF, 0, 1, INF])[0] for p in PRED.T]),
        (
            "count(bin=argmax(pred) > 0, class=label)",
            np.histogram2d(LABEL, PRED.argmax(1), [range(5), [0, 1, 4, 5]])[0],
        ),
    ],
)
def test_slots(tmp_path, slot, expected):
    metric = compile_metric(tmp_path, inputs=CLASSES, axes={"bin": 3}, state={"s": slot})
    close(evaluate(metric, LABEL, PRED), expected)


@pytest.mark.parametrize("name", ["tanh", "sqrt", "softmax", "arange"])
def test_a_let_function_hides_a_built_in_one(tmp_path, name):
    """So a function that the language gains changes no spec that has one of that name."""
    own, plain = (
        compile_metric(tmp_path, let={f"{each}(x)": "3 * x"}, state={"s": f"sum({each}(pred))"})
        for each in (name, "triple")
    )
    close(evaluate(own, [0, 0], [1, 4]), 15.0)
    assert own.fingerprint == plain.fingerprint


def test_a_slot_refuses_a_hidden_function(tmp_path):
    (found,) = mistakes(tmp_path, spec_text(let={"sum(x)": "2 * x"}))
    assert found.message == "a slot needs the built-in `sum`, which a `let` function hides"


def test_inputs_are_in_the_order_of_update(tmp_path):
    example = {"pred": [2], "label": [1], "value": 2}
    metric = compile_metric(tmp_path, inputs=dict(reversed(VALUES.items())), example=example)
    assert [given.name for given in metric.inputs] == ["label", "pred"]
    assert metric.example.inputs == (("label", (1,)), ("pred", (2,)))


def test_picking_the_label_is_a_gather(tmp_path):
    state = {"s": "sum(pick(log(pred) * 2, label))"}
    metric = compile_metric(tmp_path, inputs=CLASSES, state=state)
    assert metric.pred_readers == {Op.PICK}
    assert Op.SUM not in {node.op for node in metric.batch_nodes}


@pytest.mark.parametrize("name", ["sum", "mean", "any", "all"])
def test_steps(tmp_path, name):
    label, pred = LABEL.reshape(15, 2), PRED.reshape(15, 2, 4)
    state = {"s": f"sum({name}(rank(pred, label) < 2, axis=step))"}
    metric = compile_metric(tmp_path, inputs=SEQUENCES, state=state)
    among_two = (PICKED[:, None] < PRED).sum(axis=1).reshape(15, 2) < 2
    close(evaluate(metric, label, pred), getattr(np, name)(among_two, axis=1).sum())


X, Y = PRED[:, 0], PRED[:, 1]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("one.mean", Y.mean()),
        ("one.var", Y.var()),
        ("one.weight", 30),
        ("two.mean_x - 2 * two.mean_y", X.mean() - 2 * Y.mean()),
        ("two.var_x / two.var_y", X.var() / Y.var()),
        ("two.cov", np.cov(X, Y, bias=True)[0, 1]),
        ("batches", Y.std()),
    ],
)
def test_moments_and_batches(tmp_path, value, expected):
    state = {
        "batches": "per_batch(sqrt(one.var))",
        "one": "moments(pred)",
        "two": "moments(label, pred)",
    }
    close(evaluate(compile_metric(tmp_path, state=state, value=value), X, Y), expected)


TABLE = np.histogram2d(LABEL, PRED.argmax(1), [range(5), range(5)])[0]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("sum(s)", 30),
        ("mean(s)", 30 / 16),
        ("max(s, axis=class)", TABLE.max(axis=0)),
        ("pick(s, arange(class), axis=other)", TABLE.diagonal()),
        ("cumsum(flip(s, axis=other), axis=class)", TABLE[:, ::-1].cumsum(axis=0)),
        ("cumsum(sum(s, axis=class))", TABLE.sum(axis=0).cumsum()),
        ("s / sum(s, axis=other)", TABLE / TABLE.sum(axis=1, keepdims=True)),
    ],
)
def test_values(tmp_path, value, expected):
    state = {"s": "count(class=label, other=argmax(pred))"}
    keys = {"inputs": CLASSES, "axes": {"other": "num_classes"}, "state": state, "value": value}
    close(evaluate(compile_metric(tmp_path, **keys), LABEL, PRED), expected)


@pytest.mark.parametrize("mode", ["each", "top", "total"])
@pytest.mark.parametrize("twice", [False, True])
def test_an_if_on_parameters_keeps_each_branchs_shape(tmp_path, mode, twice):
    metric = compile_metric(
        tmp_path,
        inputs=CLASSES,
        params={
            "mode": {"type": "choice", "choices": ["each", "top", "total"]},
            "twice": {"type": "bool"},
        },
        let={"fold(x)": 'x if mode == "each" else sum(x) if "top" != mode else max(x)'},
        value="1 - fold(s) * (2 if twice else 1) + fold(0 * s)",
    )
    sums = PRED.sum(axis=0)
    folded = {"each": sums, "top": sums.max(), "total": sums.sum()}[mode]
    close(evaluate(metric, LABEL, PRED, mode=mode, twice=twice), 1 - folded * (1 + twice))
    assert len(metric.outputs[0].cases) == 6


def test_an_array_parameter_must_fit_its_axes(tmp_path):
    params = {"cost": {"type": "array", "axes": ["class"]}}
    metric = compile_metric(tmp_path, inputs=CLASSES, params=params, value="sum(cost * s)")
    close(evaluate(metric, LABEL, PRED, cost=[1, 0, 0, 2]), (PRED @ [1, 0, 0, 2]).sum())
    with pytest.raises(ValueError, match="cost needs one value for each class"):
        evaluate(metric, LABEL, PRED, cost=[1, 2])


def test_a_functions_body_does_not_see_its_callers_arguments(tmp_path):
    let = {"x": "10", "inner(y)": "x + y", "outer(x)": "inner(x * 2)"}
    close(evaluate(compile_metric(tmp_path, let=let, value="outer(s)"), [0], [3]), 16)


def test_only_what_the_value_needs_is_kept(tmp_path):
    metric = compile_metric(
        tmp_path,
        params={"idle": {"type": "int", "default": 4}},
        axes={"bin": "idle"},
        let={"gap": "pred - label", "cell": "pred * 4"},
        state={"spare": "count(bin=cell)", "s": "sum(gap * (2 + 3))"},
    )
    assert [slot.name for slot in metric.state] == ["s"]
    assert (metric.axes, metric.lets) == ((), (("gap", "pred - label"),))
    assert [param.name for param in metric.params] == ["idle"]
    assert [node.name for node in walk(metric.state[0].terms) if node.name] == ["gap"]
    assert metric.state[0].terms[0].args[1].value == 5


@pytest.mark.parametrize(
    ("value", "takes_weights"),
    [
        ("sum(sort(flip(s, axis=class), axis=sample), axis=sample)", True),
        ("sum(flip(sort(s, axis=sample), axis=class), axis=sample)", False),
        ("sum(cumsum(sort(s, axis=sample), axis=class), axis=sample)", False),
    ],
)
def test_columns_that_were_sorted_apart_share_no_weights(tmp_path, value, takes_weights):
    metric = compile_metric(tmp_path, inputs=ROWS, state={"s": "keep(pred)"}, value=value)
    assert metric.takes_weights == takes_weights
