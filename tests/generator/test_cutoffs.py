"""Which places of a row the scheduler proves to matter to a reduction."""

import pytest

from metricgen.ir import Op
from metricgen.schedule.cutoffs import Prover
from metricgen.schedule.fusion import program
from support.specs import ROWS, compile_metric

#: A term, how many places its sum needs, and whether in order.
PROVED = [
    ("label and rank(pred) < 3", 3, False),
    ("label * (rank(pred) <= 2.5)", 3, False),
    ("(3 >= rank(pred) + 1) * label / log2(rank(pred) + 2)", 3, True),
    ("where(rank(pred) + 1 < 3.5, pred, 0)", 3, False),
    ("where(rank(label) >= 4, 0, pred * rank(label))", 4, True),
    ("label * (rank(pred) == 1)", 2, True),
    ("where(arange(class) < 2, pred, 0)", 2, False),
]
UNPROVED = [
    "label and rank(pred) > 3",
    "label or rank(pred) < 3",
    "where(rank(pred) < 3, label, 1)",
    "rank(pred) < label",
    "cumsum(rank(pred) < 3)",
    # These may be 0 times infinity, or 0 over 0.
    "pred * (rank(pred) < 3)",
    "exp(label) * (rank(pred) < 3)",
    "(rank(pred) < 3) / label",
    "(rank(pred) < 3) / (rank(pred) - 5)",
    "(rank(log(pred)) < 3) * rank(log(pred))",
]


def _selected(folder, term):
    metric = compile_metric(folder, inputs=ROWS, state={"s": f"sum(sum({term}, axis=class))"})
    return Prover(metric).selected(metric.state[0].terms[0])


@pytest.mark.parametrize(("term", "count", "is_ordered"), PROVED)
def test_a_sum_needs_only_its_first_places(tmp_path, term, count, is_ordered):
    found = _selected(tmp_path, term)
    assert (found.count.value, found.is_ordered) == (count, is_ordered)


@pytest.mark.parametrize("term", UNPROVED)
def test_a_sum_to_which_later_places_may_add_needs_them_all(tmp_path, term):
    assert _selected(tmp_path, term) is None


@pytest.mark.parametrize(
    "term",
    [
        "sum(label * (rank(pred) < 3), axis=class)",
        "max(where(rank(pred) < 3, label, 0), axis=class)",
        "sum(cumsum(sort(label, -pred)) / 2 and arange(class) < 3, axis=class)",
    ],
)
def test_a_program_neither_ranks_nor_sorts_what_it_can_select(tmp_path, term):
    metric = compile_metric(tmp_path, inputs=ROWS, state={"s": f"sum({term})"})
    for form in (lowered for each in metric.forms for lowered in each.lowerings):
        ops = {step.op for step in program(form).steps}
        assert ops.isdisjoint((Op.RANKS, Op.ORDER, Op.TIE_MEANS)), form.title


def test_a_limit_on_another_axis_selects_nothing(tmp_path):
    worth = "where(arange(level) < 2, 1 / (rank(pred) + 1), 0)"
    state = {"s": f"sum(sum(label * tie_mean({worth}, pred, axis=class), axis=class))"}
    metric = compile_metric(tmp_path, inputs=ROWS, axes={"level": 3}, state=state)
    assert Op.BEST_MEANS not in {step.op for step in program(metric).steps}


def test_an_ignored_entry_of_a_further_input_is_a_nan_to_reckon_with(tmp_path):
    indices = "class_index[sample, step]"
    inputs = {"label": indices, "pred": "scores[sample, step]", "other": indices}
    state = {"s": "sum(sum(pred * other, axis=step))"}
    metric = compile_metric(tmp_path, inputs=inputs, state=state)
    prover, (_, pred, other) = Prover(metric), (given.node for given in metric.inputs)
    assert prover.has_sure_ranks(pred)
    assert not prover.has_sure_ranks(other) and prover.range(other) is None


def test_a_tally_in_a_warning_is_sized_by_the_data(tmp_path):
    when = "sum(tally(s, v=s, axis=class)) < 0"
    assert compile_metric(
        tmp_path, inputs=ROWS, warn={"odd": {"when": when, "say": "odd"}}
    ).data_axes
