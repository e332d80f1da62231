"""Runs out of memory, in a process of its own that has failing_new.cc preloaded.

Its arguments are runs, as `trial-kind-backend`. It prints a line of JSON with the outcome of each.
"""

import ctypes
import itertools
import json
import resource
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mxnet as mx
import pytest

import mxmetrics
from faults.ledger import METRICS, assert_still_works, batch, counts, leaves, used
from support.engine import gate

PROCESS = ctypes.CDLL(None)
PROCESS.fail_allocations.argtypes = [ctypes.c_int64] * 2
PROCESS.fail_allocations.restype = ctypes.c_int64
NEVER = 2**62


def bounds(name):
    lines = [line for line in Path("/proc/self/maps").read_text().splitlines() if name in line]
    found = [int(each, 16) for line in lines for each in line.split()[0].split("-")]
    return min(found), max(found)


def attempt(action, first, last):
    """Whether `action` succeeded, and whether any of its allocations failed."""
    PROCESS.fail_allocations(first, last)
    try:
        action()
        succeeded = True
    except RuntimeError as error:
        assert str(error) == "out of memory"
        succeeded = False
    finally:
        mx.nd.waitall()
        seen = PROCESS.fail_allocations(0, 0)
    assert succeeded or seen >= first
    return succeeded, seen >= first


def reported(call):
    """The members that `call` says left a batch out."""
    try:
        call()
    except mxmetrics.BadBatchError as error:
        lines = str(error).splitlines()
        assert all("was left out: memory ran out. Every" in line for line in lines), error
        return {line.partition(":")[0] for line in lines}
    return set()


def check(metric, expected, if_reported=None, told=frozenset()):
    """Each member has the `expected` counts, or those others if it reports a batch, once."""
    names = reported(metric.wait)
    assert not names & told
    assert counts(metric) == [
        if_reported if member.name in names | told else expected for member in leaves(metric)
    ]
    metric.reset()
    assert set(counts(metric)) == {(0, 0)}


def create(kind, backend):
    made = []
    yield lambda: made.append(mxmetrics.create(METRICS[kind], backend=backend))
    for metric in made:
        assert_still_works(metric)


def update_numpy(kind, backend, size=4):
    metric, inputs = mxmetrics.create(METRICS[kind], backend=backend), batch(size)

    def action():
        # A new thread has yet to allocate what the core keeps for each.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(metric.update, *inputs).result()

    if (yield action):
        check(metric, (size, size), (0, 0))
    else:
        check(metric, (0, 0))


def update_on_threads(kind, backend):
    mxmetrics.set_num_threads(2)
    try:
        yield from update_numpy(kind, backend, 2**15)
    finally:
        mxmetrics.set_num_threads(0)


def update_queued(kind, backend):
    metric = used(kind, backend)
    mx.nd.waitall()
    label, pred = batch(4, mx.nd.array)

    def action():
        with gate(pred):
            metric.update(label, pred)

    if (yield action):
        check(metric, (6, 7), (2, 3))
    else:
        check(metric, (2, 3))


def get(kind, backend):
    metric = used(kind, backend)
    mx.nd.waitall()
    told = set()
    yield lambda: told.update(reported(metric.get))
    check(metric, (2, 3), (0, 1), told)


def get_of_bad_batch(kind, backend):
    metric = mxmetrics.create(METRICS[kind], backend=backend)
    metric.update([5], [[0.25, 0.75]])

    def action():
        with pytest.raises(mxmetrics.BadBatchError, match="the label 5"):
            metric.get()

    if not (yield action):
        action()
    check(metric, (0, 0))


def settled(kind, backend):
    metric = used(kind, backend)
    metric.wait()
    return metric


def reset_local(kind, backend):
    metric = used(kind, backend)
    mx.nd.waitall()
    check(metric, (0, 3) if (yield metric.reset_local) else (2, 3), (0, 1))


def merge(kind, backend):
    metric = settled(kind, backend)
    check(metric, (4, 6) if (yield lambda: metric.merge(metric)) else (2, 3))


def load(kind, backend):
    metric = settled(kind, backend)
    metric.update(*batch(4))
    check(metric, (2, 3) if (yield lambda: metric.load(f"{kind}.state")) else (6, 7))


def save(kind, backend):
    metric = settled(kind, backend)
    Path("saved").write_text("old")
    succeeded = yield lambda: metric.save("saved")
    assert Path("saved").read_text() == (Path(f"{kind}.state").read_text() if succeeded else "old")
    assert not list(Path().glob(".mxmetrics*"))
    check(metric, (2, 3))


def sweep(trial, kind, backend):
    """Fails each allocation of the trial's action: alone, and with all that follow it.

    A trial is a generator. It yields its action, is told whether that succeeded, and checks.
    """
    for first in itertools.count(1):
        for last in (first, NEVER):
            steps = trial(kind, backend)
            succeeded, struck = attempt(next(steps), first, last)
            try:
                with pytest.raises(StopIteration):
                    steps.send(succeeded)
            except BaseException as error:
                raise AssertionError(f"after allocations {first} to {last} failed") from error
        if not struck:
            break
    assert first > 1, "no allocation was seen"
    return first - 1


def large_matrix(kind, backend):
    """A state of 512 MB, with 300 MB of address space left."""
    metric = mxmetrics.create(METRICS[kind], backend=backend)
    label, pred = mx.nd.zeros(4), mx.nd.zeros((4, 8000))
    assert_still_works(metric)  # Every thread that it needs has been started.
    metric.reset()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (held + 300 * 2**20, limits[1]))
    try:
        metric.update(label, pred)
        names = reported(metric.get)
        assert "confusion_matrix" in names
        assert all(each.num_inst == 4 * (each.name not in names) for each in leaves(metric))
        with pytest.raises(RuntimeError, match="out of memory"):
            metric.get()
        assert_still_works(metric)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def main():
    for kind in METRICS:
        settled(kind, "fused").save(f"{kind}.state")
    PROCESS.watch_library((ctypes.c_size_t * 4)(*bounds("libmxmetrics"), *bounds("libstdc++")))
    for run in sys.argv[1:]:
        name, *arguments = run.split("-")
        try:
            trial = globals()[name]
            outcome = trial(*arguments) if trial is large_matrix else sweep(trial, *arguments)
        except BaseException:  # Such as pytest's own.
            outcome = traceback.format_exc()
        print(json.dumps([run, outcome]), flush=True)


if __name__ == "__main__":
    main()
