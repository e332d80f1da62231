"""What `update` is given, turned into NDArrays and contiguous NumPy or device arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from ctypes import addressof, c_char
from functools import cache, lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _abi as abi
from .. import _calls as calls
from ..core.mx import DENSE_TYPES, NDARRAY_TYPES
from ..core.values import NO_SHAPE, address
from . import dlpack
from .classes import Classes, NotNumbersError, has_text
from .dtypes import TYPE_FLAGS, readable
from .gpu import DeviceArray, locator, on_gpu
from .tensors import with_storage

_NOT_MEMORY = (0, 0, 0, *NO_SHAPE, 0, 0, 0)
_start_of: Any = (c_char * 0).from_buffer
_LISTS = (list, tuple)
_names: list[object] = []


@cache
def _address_of(name: str) -> int:
    """The core keeps an input's name for good."""
    return address(name.encode(), _names)


_NAMES = [_address_of(name) for name in ("label", "pred", "weights")]


class Inputs(NamedTuple):
    """One batch of NDArrays, NumPy arrays or DeviceArrays. The label and weight may be None."""

    label: Any
    pred: Any
    weight: Any
    pad: float
    #: The spec's other inputs.
    further: Mapping[str, Any] = {}

    @property
    def arrays(self) -> tuple[Any, Any, Any]:
        return self.label, self.pred, self.weight

    def without_device_arrays(self) -> Inputs:
        """The batch with PyTorch's and CuPy's GPU arrays copied to the host, which waits."""
        label, pred, weight = (a.to_numpy() if type(a) is DeviceArray else a for a in self.arrays)
        return self._replace(label=label, pred=pred, weight=weight)

    def packed(self) -> list[bytes]:
        """An `mxm_input` for each array that it has."""
        pairs = zip(_NAMES, self.arrays, strict=True)
        packed = [_packed(name, array) for name, array in pairs if array is not None]
        for name, array in self.further.items():
            packed.append(_packed(_address_of(name), array))
        return packed


def packed_singly(arrays: Mapping[str, Any]) -> bytes | None:
    """A short cut for `Reader`: the `mxm_input`s, if each is one array that can be read as is."""
    packed = b""
    for name, given in arrays.items():
        array = given[0] if type(given) is list and len(given) == 1 else given
        kind: type = type(array)
        if kind in DENSE_TYPES:
            packed += abi.INPUT.pack(_address_of(name), array.handle.value, *_NOT_MEMORY)
        elif kind is np.ndarray and array.flags.carray and array.dtype in TYPE_FLAGS:
            # Five times as fast as `array.ctypes.data`, but only for an array that may be written.
            data = addressof(_start_of(array))
            layout = _layout(array.dtype, array.shape)
            packed += abi.INPUT.pack(_address_of(name), 0, data, *layout, 0, 0, 0)
        elif (locate := locator(kind)) and (found := locate(array)):
            data, dtype, shape, gpu, stream = found
            layout = _layout(dtype, shape)
            packed += abi.INPUT.pack(_address_of(name), 0, data, *layout, 1, gpu, stream)
        else:
            return None
    return packed


def _packed(name: int, array: Any) -> bytes:
    if isinstance(array, np.ndarray):
        data, place = array.ctypes.data, (0, 0, 0)
    elif type(array) is DeviceArray:
        data, place = array.address, (1, array.gpu, array.stream)
    else:
        return abi.INPUT.pack(name, array.handle.value, *_NOT_MEMORY)
    return abi.INPUT.pack(name, 0, data, *_layout(array.dtype, array.shape), *place)


@lru_cache(256)
def _layout(dtype: np.dtype[Any], shape: tuple[int, ...]) -> tuple[int, ...]:
    return TYPE_FLAGS[dtype], len(shape), *(*shape, *NO_SHAPE)[: abi.MAX_DIMS]


def on_host(array: Any) -> NDArray[Any]:
    """Any of a batch's arrays as NumPy's. It waits for one that has to be copied."""
    if type(array) is DeviceArray:
        return array.to_numpy()
    return np.asarray(array.asnumpy() if isinstance(array, NDARRAY_TYPES) else array)


class Reader:
    """Converts each object once, so that metrics given the same one can share a pass over it."""

    def __init__(self) -> None:
        self._seen: dict[object, tuple[Any, Any]] = {}
        #: For each array whose text had a value that is no class: that text, and its role.
        self._strays: dict[int, tuple[Any, str]] = {}

    def batches(
        self,
        labels: Any,
        preds: Any,
        weights: Any,
        pad: Any,
        has_label: bool,
        classes: Classes | None = None,
    ) -> list[Inputs]:
        """One batch for each output among `preds`."""
        if pad is not None and not isinstance(pad, Real):
            calls.refuse(abi.PAD_TYPE, pad)
        given, preds = preds, outputs(preds)
        count = len(preds)
        listed = 0 if preds[0] is given else count
        labels = outputs(labels, listed) if has_label else [None] * count
        if len(labels) != count:
            raise ValueError(
                f"got {len(labels)} label array(s) for {count} prediction array(s); a list of "
                "arrays counts as several outputs, so stack rows into one array, or choose among "
                "a module's outputs with output_names and label_names"
            )
        weights = _shares("weight", weights, listed, count)
        return [
            Inputs(
                self.array(label, "labels", classes) if has_label else None,
                self.array(pred, "predictions", None if classes and classes.of_logits else classes),
                None if weight is None else self.array(weight, "weights"),
                float(pad or 0),
            )
            for label, pred, weight in zip(labels, preds, weights, strict=True)
        ]

    def with_further(
        self,
        batches: list[Inputs],
        preds: Any,
        further: Mapping[str, Any],
        classes: Mapping[str, Classes | None],
    ) -> list[Inputs]:
        """The `batches` of `preds`, each with its share of the spec's other inputs."""
        count = len(batches)
        listed = 0 if outputs(preds)[0] is preds else count
        shares = {name: _shares(name, given, listed, count) for name, given in further.items()}
        arrays = (
            {
                name: self.array(each[at], f"values of {name}", classes.get(name))
                for name, each in shares.items()
            }
            for at in range(count)
        )
        return [Inputs(*batch[:4], each) for batch, each in zip(batches, arrays, strict=True)]

    def array(self, given: Any, role: str, classes: Classes | None = None) -> Any:
        if isinstance(given, NDARRAY_TYPES):
            return given
        if classes is not None and classes.hide_in(given):
            return self._positions(given, role, classes)
        if id(given) not in self._seen:
            try:
                self._seen[id(given)] = given, _converted(given, role)
            except NotNumbersError:
                if classes is None:
                    raise
                return self._positions(given, role, classes)
        return self._seen[id(given)][1]

    def _positions(self, given: Any, role: str, classes: Classes) -> Any:
        key = id(given), classes.key
        if key not in self._seen:
            positions = classes.positions(given, role)
            self._seen[key] = given, positions
            if np.isinf(positions).any():
                self._strays[id(positions)] = given, role
        return self._seen[key][1]

    def check_text(self, batches: list[Inputs], classes: Classes, is_time_major: bool) -> None:
        """Refuses text that is no class, where it can tell that the sample is not left out."""
        for batch in batches if self._strays else ():
            if is_time_major and (batch.pad or batch.weight is not None):
                continue
            for array in (batch.label, batch.pred, *batch.further.values()):
                if id(array) in self._strays:
                    strays = np.isinf(np.atleast_1d(array))
                    strays[len(strays) - int(batch.pad) :] = False
                    if batch.weight is not None:
                        counted = on_host(batch.weight).ravel() != 0
                        each = strays.size // max(counted.size, 1)
                        strays &= np.resize(counted.repeat(each), strays.shape)
                    classes.refuse_strays(*self._strays[id(array)], strays)


def outputs(given: Any, expected: int = 0) -> list[Any]:
    """A list of arrays is several outputs, and a list of numbers, nested or not, is one array.

    Beside a list of `expected` predictions, as many inner lists are an array each.
    """
    if not isinstance(given, _LISTS) or not given:
        return [given]
    first = given[0]
    if type(first) in DENSE_TYPES:  # Asking for its shape would be a call into MXNet.
        return list(given)
    if isinstance(first, _LISTS):
        return list(given) if len(given) == expected else [given]
    if first is None and any(isinstance(cell, str | bytes) for cell in given):
        return [given]  # Text, of which the first is missing.
    is_array = first is None or (hasattr(first, "shape") and not isinstance(first, np.generic))
    return list(given) if is_array else [given]


def _shares(role: str, given: Any, listed: int, count: int) -> list[Any]:
    arrays = outputs(given, listed)
    if len(arrays) not in (1, count):
        raise ValueError(
            f"got {len(arrays)} {role} arrays for {count} prediction array(s); "
            "give one for all, or one for each"
        )
    return arrays if len(arrays) == count else arrays * count


def _converted(given: Any, role: str) -> DeviceArray | NDArray[Any]:
    if type(given) is not np.ndarray:
        given = with_storage(given, role)
        if (array := on_gpu(given, role)) is not None:
            return array
    return _host_array(given, role)


def _host_array(given: Any, role: str) -> NDArray[Any]:
    if given is None:
        raise TypeError(f"the {role} are missing")
    if type(given) is not np.ndarray:
        given = _as_numpy(given, role)
    array: NDArray[Any] = given
    if array.dtype not in TYPE_FLAGS:
        if (same := readable(array.dtype)) is not None:
            array = array.view(same)
        elif array.dtype.kind in "iuf":
            # Unsigned, extended or of the other byte order.
            is_single = array.dtype.kind == "f" and array.itemsize <= 4
            array = array.astype(np.float32 if is_single else np.float64)
        else:
            error = NotNumbersError if array.dtype.kind in "OSUT" else TypeError
            raise error(f"the {role} must be real numbers, not of type {array.dtype}")
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy(order="C")


def _as_numpy(given: Any, role: str) -> NDArray[Any]:
    if isinstance(given, np.ma.MaskedArray) and given.mask.any():
        raise TypeError(f"the {role} are a masked array; leave samples out with weights of 0")
    if type(given).__module__ == "torch":
        # The same view as DLPack's but much sooner, for the tensors that NumPy can hold.
        with suppress(TypeError, RuntimeError):
            return np.asarray((given.detach() if given.requires_grad else given).numpy())
    if hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray):
        return dlpack.view(given, role)
    if hasattr(given, "toarray"):
        given = given.toarray()
    if isinstance(given, list | tuple):
        given = _rectangular(given, role)
    return np.asarray(given)


def _rectangular(given: Sequence[Any], role: str) -> NDArray[Any]:
    """Refuses ragged lists, which older releases of NumPy would turn into objects."""
    first: Any = given
    while isinstance(first, list | tuple):
        first = first[0] if first else 0
    if isinstance(first, str | bytes):
        raise NotNumbersError(f"the {role} must be real numbers, not text")
    try:
        return np.array(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        if has_text(given):
            raise NotNumbersError(f"the {role} must be real numbers, not text") from None
        raise ValueError(f"the {role} are not numbers in rows of equal length: {error}") from None
