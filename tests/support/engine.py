"""Operators that block or fail on MXNet's engine, for tests of what is queued behind them."""

import contextlib
import ctypes
import threading

import mxnet as mx

_PATIENCE = 20  # seconds; only a failing test waits this long


class _Context(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("id", ctypes.c_int))


@contextlib.contextmanager
def gate(*arrays, on=0):
    """Blocks cpu(on) in an operator that writes `arrays` until the event is set or the block ends.

    Fails if the operator had to give up, which means that something in the block waited for it.
    """
    opened, in_time = threading.Event(), []
    signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
    operator = signature(lambda *_: in_time.append(opened.wait(_PATIENCE)))
    handles = (ctypes.c_void_p * len(arrays))(*(array.handle for array in arrays))
    context = ctypes.byref(_Context(1, on))
    arguments = (operator, None, None, context, None, 0, handles, len(arrays), None, 0, b"gate")
    mx.base.check_call(mx.base._LIB.MXEnginePushSyncND(*arguments))
    try:
        yield opened
    finally:
        opened.set()
        for array in arrays:
            array.wait_to_read()
    assert in_time == [True], "something waited for the blocked operator"


def failing(array):
    """An array like `array` whose operator fails when the engine runs it."""
    beyond = mx.nd.full((array.shape[0],), array.shape[0] + 1)
    return mx.nd.take(array, beyond, mode="raise")
