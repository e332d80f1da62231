"""Sequences, series and skeletons with entries missing, against the same data without padding."""

from dataclasses import replace

import numpy as np
import pytest

from metricgen.verify import data
from references import reference
from references.sequences import jiwer
from support.cross import batch, hold, metrics, scenario

SAID = ["the cat sat on the mat", "a b a b a", "yes", "one two three", "to be or not to be"]
HEARD = ["the cat sat mat", "b a b a b", "oh yes yes it is", "", "to be or not to be"]


def indices(texts, split, pad):
    """Tokens count from 1."""
    tokens = sorted({token for text in SAID + HEARD for token in split(text)})
    rows = [[tokens.index(token) + 1 for token in split(text)] for text in texts]
    return [row + [pad] * (max(1, *map(len, rows)) - len(row)) for row in rows]


@pytest.mark.parametrize(
    ("name", "split", "score"),
    [("word_error_rate", str.split, jiwer.wer), ("character_error_rate", list, jiwer.cer)],
)
def test_padded_text_scores_as_in_jiwer(name, split, score, engines):
    def given(said, heard, pad):
        """In two batches, each as wide as its longest rows."""
        parts = (slice(2), slice(2, None))
        return [batch(indices(said[k], split, pad), indices(heard[k], split, pad)) for k in parts]

    usual, silent, empty = score(SAID, HEARD), [*SAID[:2], "", *SAID[3:]], [""] * len(SAID)
    without = score(SAID[:2] + SAID[3:], HEARD[:2] + HEARD[3:])
    scenarios = [
        scenario(name, given(SAID, HEARD, -1), usual, ignore_label=-1),
        scenario(name, given(SAID, HEARD, 0), usual, blank=0),
        scenario(name, given(silent, HEARD, -1), without, note="left out", ignore_label=-1),
        scenario(name, given(silent, HEARD, 0), score(silent, HEARD), note="one empty", blank=0),
        scenario(name, given(empty, HEARD, 0), score(empty, HEARD), note="all empty", blank=0),
    ]
    hold(scenarios, engines)


def test_ctc_keeps_a_repeat_only_across_a_blank(engines):
    said, paths = ["hello", "he", "o"], ["hh-el-llo", "-hhheeell", "---------"]
    expected = jiwer.cer(said, ["hello", "hel", ""])
    scenarios = []
    for classes, blank in [("-helo", 0), ("helo-", -1), ("he-lo", 2)]:
        scores = np.eye(5, dtype="f4")[[[*map(classes.index, path)] for path in paths]]
        for pad, options in [(classes.index("-"), {}), (-1, {"ignore_label": -1})]:
            label = [[*map(classes.index, word)] + [pad] * (5 - len(word)) for word in said]
            few = batch(label, scores)
            scenarios.append(scenario("ctc_error_rate", few, expected, blank=blank, **options))
    hold(scenarios, engines)


def test_each_series_is_averaged_over_its_own_steps(engines):
    label = [[1, 2, np.nan], [10, np.nan, np.nan], [np.nan] * 3]
    few = batch(label, [[2, 5, 9], [16, 9, 9], [9] * 3], further={"scale": np.float32([4, 2, 1])})
    hold([scenario("mase", few, (2 / 4 + 6 / 2) / 2, ignore_label=np.nan)], engines)


def test_invisible_joints_do_not_count(engines):
    name = "keypoint_accuracy"
    clean = replace(data.samples(metrics()[name], 30, 0), weight=data.weights(30))
    clean.label[np.random.default_rng(0).random(clean.label.shape[:2]) < 0.3] = np.nan
    clean.label[4] = np.nan
    expected = reference(name, clean.label, clean.pred, clean.weight, threshold=4, **clean.further)
    assert 0.2 < expected < 0.8
    hold([scenario(name, clean, expected, threshold=4, ignore_label=np.nan)], engines)


def test_heat_maps_that_are_not_square(engines):
    """Peaks one row apart are 1/4 apart, and those one column apart 1/8."""
    label, pred = np.zeros((2, 1, 4, 4, 8), "f4")
    label[0, :3, 1, 7] = 1
    pred[0, range(4), [2, 1, 2, 0], [7, 6, 0, 0]] = 1
    shares = {0.1: 0, 0.125: 1 / 3, 0.25: 2 / 3, 1: 1}
    name, few = "heatmap_keypoint_accuracy", batch(label, pred)
    hold([scenario(name, few, share, threshold=t) for t, share in shares.items()], engines)
