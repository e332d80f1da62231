"""The metric of the samples of many workers."""

from __future__ import annotations

import copy
import json
import zlib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ..core.errors import BadBatchError, StateError
from ..core.mx import mxnet
from ..core.values import compact
from . import kvstore
from .protocol import BaseMetric

AllGather = Callable[[bytes], Iterable[bytes]]
M = TypeVar("M", bound=BaseMetric)


def gather(metric: M, over: Any) -> M:
    """A new metric that holds the samples of all workers. Every worker must make the same call.

    `metric` is left as it is, so calling again counts nothing twice.

    Args:
        metric: A metric or a composite, which need not have seen any sample.
        over: An MXNet KVStore, or a function that takes this worker's bytes and returns those of
            all workers in order of rank, such as mpi4py's `comm.allgather`.

    Raises:
        BadBatchError: On every worker, if one has left out a batch. The next call succeeds.
        StateError: On every worker, if their metrics, arguments or numbers of classes differ.

    Example:
        name, value = mxmetrics.gather(metric, kv).get()
    """
    if not isinstance(metric, BaseMetric):
        raise TypeError(
            f"{getattr(metric, 'name', metric)!r} is not a generated metric, so it cannot be "
            "gathered; use one from mxmetrics.create"
        )
    all_gather = _all_gather(over)
    reports = _exchange(all_gather, _report(metric))
    for kind, error in (("failure", StateError), ("fault", BadBatchError)):
        found = [
            f"worker {rank}: {each[kind]}" for rank, each in enumerate(reports) if kind in each
        ]
        if found:
            raise error("\n".join(found))
    total = copy.deepcopy(metric)
    total.reset()
    # From empty and in order of rank, so that every worker rounds alike.
    for rank, report in enumerate(reports):
        try:
            total.merge(report["state"])
        except StateError as error:
            raise StateError(f"cannot merge the metric of worker {rank}: {error}") from None
    return total


def _all_gather(over: Any) -> AllGather:
    if mxnet is not None and isinstance(over, mxnet.kv.KVStore):
        return lambda message: kvstore.all_gather(over, message)
    if not callable(over):
        raise TypeError(
            f"cannot gather over {over!r}; give the KVStore object from "
            "mx.kv.create('dist_sync'), or an all-gather function such as hvd.allgather_object"
        )
    function: AllGather = over
    return function


def _report(metric: BaseMetric) -> dict[str, Any]:
    """Errors travel as well: a worker that raised alone would leave the others waiting."""
    try:
        return {"state": compact(metric._exported())}
    except BadBatchError as error:
        return {"fault": str(error)}
    except Exception as error:
        return {"failure": str(error)}


def _exchange(all_gather: AllGather, report: dict[str, Any]) -> list[dict[str, Any]]:
    # Unlike a pickle, JSON runs no code when it is read.
    message = zlib.compress(json.dumps(report).encode(), 1)
    gathered = all_gather(message)
    try:
        messages = [memoryview(each).tobytes() for each in gathered]
        reports = [json.loads(zlib.decompress(each)) for each in messages]
    except (TypeError, ValueError, zlib.error):
        messages = []
    if message not in messages:
        raise ValueError(
            "the all-gather function must return a list of every worker's bytes, "
            "unchanged and with its own among them"
        )
    return reports
