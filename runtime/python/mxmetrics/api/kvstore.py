"""An all-gather of bytes on MXNet's distributed KVStore, beside the training that uses it.

A server sums what is pushed to a key and hands the sum to its optimizer, if it has one. Only the
first push to a key is stored as it is. So each message gets a new key, which only its sender
pushes to. Servers cannot delete keys, so every message stays in their memory.
"""

from __future__ import annotations

import os
import struct
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.mx import mxnet, nd

# A pull must know its size, so the first round has a fixed one. Most states need no second.
_FIRST_ROUND = 1024
_LENGTH = struct.Struct("<Q")
# Servers take floats only. This one holds a byte exactly, also if they convert it to float32, and
# gradient compression refuses it rather than rounding it.
_BYTE = np.float16

# Far above the keys of a Gluon Trainer, which counts its parameters from 0.
_FIRST_NUMBER = 2**30
# MXNet picks a key's server as `key * 9973 % servers` in an int32, which must not turn negative.
_SPREAD = 9973
# It numbers named keys from 0. This leaves it room for 15,000 parameters.
_MOST_NAMES = 200_000

_WAY_ROUND = "give gather an all-gather function instead, such as mpi4py's comm.allgather"


class _Keys:
    """Hands out unused keys of one store, the same ones on every worker."""

    def __init__(self) -> None:
        #: A store takes either numbers, as from Gluon, or names, as from Module.
        self.named = False
        self._names = 0
        self._number = _FIRST_NUMBER

    def take(self, store: Any, count: int) -> list[Any]:
        return self._take_names(store, count) if self.named else self._take_numbers(count)

    def _take_numbers(self, count: int) -> list[int]:
        keys: list[int] = []
        while len(keys) < count:
            self._number += 1
            if self._number * _SPREAD % 2**32 < 2**31:
                keys.append(self._number)
        return keys

    def _take_names(self, store: Any, count: int) -> list[str]:
        if self._names + count > _MOST_NAMES and int(os.environ.get("DMLC_NUM_SERVER", 1)) > 1:
            raise RuntimeError(f"this KVStore has no keys left for metrics; {_WAY_ROUND}")
        keys = [f"mxmetrics/{self._names + offset}" for offset in range(count)]
        self._names += count
        return keys

    def reserve(self, store: Any, keys: Sequence[Any]) -> None:
        """Makes `keys` usable without the first push that `init` would make."""
        if not self.named:
            return
        # `init` notes names one by one, and stops at a repeated one before it sends anything.
        names = [*keys, keys[0]]
        try:
            store.init(names, [_encoded(b"\0")] * len(names))
        except mxnet.MXNetError as error:
            if "duplicate init" not in str(error):
                raise


_keys: weakref.WeakKeyDictionary[Any, _Keys] = weakref.WeakKeyDictionary()


def all_gather(store: Any, message: bytes) -> list[bytes]:
    """The messages of all workers, in order of rank."""
    if store.num_workers == 1:
        return [message]
    if not store.is_capable("optimizer"):
        raise ValueError(f"a P3 KVStore cannot carry a metric's state; {_WAY_ROUND}")
    framed = (_LENGTH.pack(len(message)) + message).ljust(_FIRST_ROUND, b"\0")
    with mxnet.autograd.pause():
        heads = _first_round(store, framed[:_FIRST_ROUND])
        ends = [_LENGTH.size + _LENGTH.unpack_from(head)[0] for head in heads]
        rest = [max(end - _FIRST_ROUND, 0) for end in ends]
        tails = _round(store, framed[_FIRST_ROUND:], rest) if any(rest) else [b""] * len(ends)
    return [(h + t)[_LENGTH.size : end] for h, t, end in zip(heads, tails, ends, strict=True)]


def _first_round(store: Any, head: bytes) -> list[bytes]:
    """A store tells its settings only by refusing a push, alike on all workers and unsent."""
    keys = _keys.setdefault(store, _Keys())
    try:
        return _round(store, head, [_FIRST_ROUND] * store.num_workers)
    except mxnet.MXNetError as error:
        if "Gradient compression" in str(error):
            raise ValueError(
                f"a KVStore with gradient compression would round a metric's state; {_WAY_ROUND}"
            ) from None
        if keys.named or "Mixed key types" not in str(error):
            raise
    keys.named = True
    return _first_round(store, head)


def _round(store: Any, own: bytes, sizes: Sequence[int]) -> list[bytes]:
    """Swaps messages whose sizes all workers know."""
    barrier, *keys = _keys[store].take(store, 1 + len(sizes))
    _keys[store].reserve(store, keys)
    if own:
        sent = _encoded(own)
        store.push(keys[store.rank], sent)
        # A write waits for the push that reads the array, so the server then has the message.
        sent[:] = 0
        sent.wait_to_read()
    # `init` waits for all workers. It also lets a "device" store pull keys that are new to it.
    store.init(barrier, _encoded(b"\0"))
    pulls = [_pull(store, key, n) if n else None for key, n in zip(keys, sizes, strict=True)]
    return [b"" if pull is None else pull.asnumpy().astype(np.uint8).tobytes() for pull in pulls]


def _encoded(message: bytes) -> Any:
    return nd.array(np.frombuffer(message, np.uint8), ctx=mxnet.cpu(), dtype=_BYTE)


def _pull(store: Any, key: Any, size: int) -> Any:
    array = nd.empty((size,), ctx=mxnet.cpu(), dtype=_BYTE)
    store.pull(key, out=array)
    return array
