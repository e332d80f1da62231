"""`state_dict`, `merge` and the file of saved state."""

import hashlib
import json
import math
import random
import resource
from pathlib import Path

import mxnet as mx
import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn.metrics import f1_score

import mxmetrics
from mxmetrics import StateError

FORMAT_1 = Path(__file__).parent / "fixtures/format1.state"


def saved_kind(**options):
    """The kind of metric that the fixture was saved from."""
    return mxmetrics.create(
        ["f1", "top_k_acc"], average="macro", top_k=2, ignore_label=-1, **options
    )


def signed(body):
    return f"mxmetrics-state 1 {hashlib.md5(body).hexdigest()}\n".encode() + body


def test_a_file_of_format_1_loads(backend):
    # It holds the labels [0, 1, 2], all decided as 0, a local reset, then [1, 2], both right.
    metric = saved_kind(backend=backend)
    metric.load(FORMAT_1)
    assert metric.get()[1] == [1, 1]
    expected = f1_score([0, 1, 2, 1, 2], [0, 0, 0, 1, 2], average="macro")
    assert metric.get_global()[1] == pytest.approx([expected, 0.8])


def test_format_1_is_still_what_is_written(backend, tmp_path):
    metric = saved_kind(backend=backend)
    metric.update([0, 1, 2], [[3, 2, 1]] * 3)
    metric.reset_local()
    metric.update([1, 2], [[0, 1, 0], [0, 0, 1]])
    metric.save(tmp_path / "state")
    assert (tmp_path / "state").read_bytes() == FORMAT_1.read_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["state"]


def test_merging_shards_from_either_back_end(backend):
    rng = np.random.default_rng(0)
    label = 1e9 + rng.normal(size=50)
    pred = label + rng.normal(size=50)
    whole = mxmetrics.PearsonCorrelation(backend=backend, ignore_label=math.nan)
    for part, kind in [(slice(7), "fused"), (slice(0), "fused"), (slice(7, 50), "ndarray")]:
        shard = mxmetrics.PearsonCorrelation(backend=kind, ignore_label=math.nan)
        shard.update(label[part], pred[part])
        whole.merge(shard if kind == "fused" else json.loads(json.dumps(shard.state_dict())))
    assert whole.get()[1] == pytest.approx(pearsonr(label - 1e9, pred - 1e9)[0], rel=1e-6)


def test_a_state_that_awaits_its_classes(backend):
    metric = mxmetrics.F1(backend=backend)
    unsized = metric.state_dict()
    assert (unsized["classes"], unsized["local"], unsized["earlier"]) == (0, [], [])
    metric.update([1], [[0, 1]])
    metric.merge(unsized)
    assert metric.get()[1] == 1
    metric.load_state_dict(unsized)
    assert metric.num_inst == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"metric": "mae"}, "of the metric 'mae', not 'f1'"),
        ({"formula": "0" * 16}, "formula of f1 has changed"),
        ({"format": 2}, "format 2"),
        ({"arguments": {"average": "micro", "ignore_label": None}}, "average='micro'"),
        ({"arguments": {"average": "macro", "ignore_label": 0}}, "ignore_label=0"),
        ({"classes": 4}, "4 classes, but this f1 has 3"),
        ({"earlier": [0, 0]}, "2 numbers"),
        ({"local": [-1] * 11}, "count of samples"),
        ({"local": None}, "'local' is missing"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(backend, data, change, message):
    metric = mxmetrics.F1(average="macro", num_classes=3, backend=backend)
    metric.update(*data)
    before = metric.state_dict()
    for take in (metric.load_state_dict, metric.merge):
        with pytest.raises(StateError, match=message):
            take({**before, **change})
    assert metric.state_dict() == before


def test_a_composite_takes_all_of_a_state_or_none():
    metric = saved_kind()
    metric.load(FORMAT_1)
    before, broken = metric.state_dict(), saved_kind().state_dict()
    broken["members"][1]["arguments"]["top_k"] = 3
    with pytest.raises(StateError, match="top_k=3"):
        metric.load_state_dict(broken)
    assert metric.state_dict() == before
    with pytest.raises(StateError, match="not a generated metric"):
        mxmetrics.create([mx.metric.MAE()]).state_dict()


def test_array_and_flag_arguments_in_a_file(extra, tmp_path):
    price = [[0, 0.1], [6, 0]]
    metric = extra.PricedErrors(price=price, halve=True)
    metric.update([1], [[2, 1]])
    metric.save(tmp_path / "state")
    again = extra.PricedErrors(price=np.array(price), halve=True)
    again.load(tmp_path / "state")
    assert again.get()[1] == 3
    with pytest.raises(StateError, match="price="):
        extra.PricedErrors(price=np.transpose(price), halve=True).load(tmp_path / "state")


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (tmp_path / "state").write_text("old")
    metric, limits = mxmetrics.MAE(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match=r"state: File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (40, limits[1]))
        try:
            metric.save(tmp_path / "state")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_subclass_keeps_its_own_keys_in_a_file(tmp_path):
    class Noted(mxmetrics.MAE):
        def state_dict(self):
            return {**super().state_dict(), "notes": self.notes}

        def load_state_dict(self, state):
            super().load_state_dict(state)
            self.notes = state["notes"]

    metric, again = Noted(), Noted()
    metric.notes = {"epoch": 3, "best": [0.1, float("inf")], "by": "é"}
    metric.update([0], [2])
    metric.save(tmp_path / "state")
    again.load(tmp_path / "state")
    assert (repr(again.notes), again.get()[1]) == (repr(metric.notes), 2)
    assert mxmetrics.create([metric]).state_dict()["members"][0]["notes"] == metric.notes
    with pytest.raises(FileNotFoundError) as caught:
        again.load(tmp_path / "absent")
    assert caught.value.filename == str(tmp_path / "absent")


def test_windows_line_ends_are_no_damage(tmp_path):
    (tmp_path / "state").write_bytes(FORMAT_1.read_bytes().replace(b"\n", b"\r\n"))
    converted, original = saved_kind(), saved_kind()
    converted.load(tmp_path / "state")
    original.load(FORMAT_1)
    np.testing.assert_equal(converted.state_dict(), original.state_dict())


def test_every_damaged_file_is_refused_by_name(tmp_path):
    rng, good, metric = random.Random(0), FORMAT_1.read_bytes(), saved_kind()
    for _ in range(300):
        at = rng.randrange(len(good))
        other = bytes([good[at] ^ rng.randint(1, 255)])
        damaged = rng.choice([good[:at], good[:at] + other + good[at + 1 :], good + other])
        (tmp_path / "broken").write_bytes(damaged)
        with pytest.raises(StateError, match="cannot load .*broken"):
            metric.load(tmp_path / "broken")


def mutate(rng, value):
    odd = [None, True, -1, 0, 2, 0.5, 1e300, 10**400, math.nan, "", "é", "AAAA", "A" * 32, [], {}]
    if not isinstance(value, dict | list) or rng.random() < 0.05:
        return rng.choice([*odd, [[1], 2], [None], {"a": 1}])
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = mutate(rng, value[key])
    return value


@pytest.mark.filterwarnings("ignore:Creating an ndarray from ragged")
def test_nonsense_with_a_good_checksum_gives_no_other_error(backend, tmp_path):
    rng, body, refused = random.Random(0), FORMAT_1.read_bytes().partition(b"\n")[2], 0
    metric = saved_kind(backend=backend)
    bodies = [json.dumps(mutate(rng, json.loads(body))).encode() for _ in range(400)]
    for body in [*bodies, b"[" * 100_000, b"\xff", b""]:
        (tmp_path / "odd").write_bytes(signed(body))
        try:
            metric.load(tmp_path / "odd")
        except StateError:
            refused += 1
    assert refused > 360
