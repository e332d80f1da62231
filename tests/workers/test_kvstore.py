"""mxmetrics.gather on real clusters on 127.0.0.1."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

from support.shards import assert_is_auroc_of, assert_is_of_first, exact_auroc
from support.user import ROOT, run


def play(folder, scenario, workers, servers):
    launcher = [sys.executable, ROOT / "examples" / "loopback.py", "--seconds=240"]
    sizes = [f"--workers={workers}", f"--servers={servers}"]
    run([*launcher, *sizes, Path(__file__).with_name("worker.py"), scenario], folder)
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(workers)]


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    return play(tmp_path_factory.mktemp("named"), "named", workers=3, servers=2)


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    return play(tmp_path_factory.mktemp("numbered"), "numbered", workers=2, servers=1)


def test_uneven_and_empty_shards_give_all_workers_the_same_bits(named):
    for seen in named:
        assert_is_of_first(2000, seen["epochs"][0])
        assert_is_of_first(3000, seen["epochs"][1])
    # Worker 1 is on the other back end, whose last bit may differ.
    np.testing.assert_equal(named[2]["epochs"], named[0]["epochs"])


def test_the_servers_optimizer_and_keys_are_undisturbed(named):
    # w - 0.5 (3 + 0.25 w), from 1 and from 8: each of three workers pushes a gradient of 1.
    for seen in named:
        assert seen["weights"] == [-0.625, -2.046875]
        assert seen["later"] == 5.5


def test_one_workers_trouble_is_raised_by_all(named):
    for seen in named:
        assert seen["fault"].startswith("BadBatchError: worker 1: accuracy: update 2 was left out")
        assert_is_of_first(3000, seen["after the fault"])
        assert seen["mismatch"].startswith("StateError: cannot merge the metric of worker ")
        assert "top_k=" in seen["mismatch"]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_workers_listen_on_loopback_only(named):
    assert [seen["listening"] for seen in named] == [{"0100007F"}] * 3


def test_gluon_trains_as_before_and_nothing_counts_twice(numbered):
    for seen in numbered:
        # A gradient of 2 on each of four devices.
        assert seen["weights"] == [-7, -15, -23]
        for values in seen["epochs"]:
            assert_is_of_first(3000, values)


def test_kept_samples_of_any_number_give_the_bits_of_one_process(numbered):
    for seen in numbered:
        assert_is_auroc_of(0, 3000, seen["exact"])
        assert seen["exact"] == exact_auroc((0, 3000)).get()[1]


def test_gradient_compression_is_refused(numbered):
    for seen in numbered:
        assert "gradient compression" in seen["compression"]
        assert "all-gather function" in seen["compression"]
