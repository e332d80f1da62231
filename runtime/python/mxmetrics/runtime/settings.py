"""A metric's arguments, checked."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .mx import CPU, GPU, HOST, NDARRAY_TYPES, Device, mxnet
from .shapes import MAX_DIMS
from .spec import Args, Param, Spec

# Whole numbers travel to the kernels as float64.
_LARGEST = 2**53


@dataclass(frozen=True, eq=False)
class Settings:
    params: dict[str, Any]
    axis: int | None
    num_classes: int | None
    ignore_label: float | None
    #: "pred", "label" or a device.
    compute: str | Device
    #: Wait after this many updates; 0 never does.
    sync: int

    @classmethod
    def check(
        cls,
        spec: Spec,
        params: Mapping[str, Any],
        *,
        axis: object,
        num_classes: object,
        ignore_label: object,
        context: object,
        sync: object,
    ) -> Settings:
        return cls(
            {param.name: _param(param, params[param.name]) for param in spec.params},
            None if axis is None else whole("axis", axis, -MAX_DIMS, MAX_DIMS - 1),
            None if num_classes is None else whole("num_classes", num_classes, 1),
            None if ignore_label is None else _number("ignore_label", ignore_label),
            _compute(context),
            _sync(sync),
        )

    def config(self, spec: Spec) -> dict[str, Any]:
        """The arguments that give these settings, as plain data."""
        config = self.arguments()
        if spec.label is None:
            del config["ignore_label"]
        if spec.layout != "values":
            config.update(axis=self.axis, num_classes=self.num_classes)
        sync = {0: "lazy", 1: "eager"}.get(self.sync, self.sync)
        return {**config, "context": str(self.compute), "sync": sync}

    def arguments(self) -> dict[str, Any]:
        """The arguments that the meaning of a state depends on, as plain data."""
        params = {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in self.params.items()
        }
        return {**params, "ignore_label": self.ignore_label}

    def numbers(self, spec: Spec) -> dict[str, float]:
        """The parameters as kernels take them: a choice as its position, an array as its size."""
        numbers = {}
        for param in spec.params:
            value = self.params[param.name]
            if param.type == "choice":
                value = param.choices.index(value)
            numbers[param.name] = float(value.size if param.type == "array" else value)
        return numbers

    def args(self, spec: Spec, classes: int) -> Args:
        """What formulas read. Numbers are NumPy's, so that dividing by zero raises nothing."""
        args = Args(num_classes=np.float64(classes))
        for param in spec.params:
            value = self.params[param.name]
            if param.type in ("int", "float"):
                value = np.float64(value)
            elif param.type == "array" and value.ndim == 1:
                value = value[:, None] if param.axes == ("class",) else value[None, :]
            setattr(args, param.name, value)
        return args


def whole(name: str, value: object, low: float = -_LARGEST, high: float = _LARGEST) -> int:
    """`value` as an int, if it is a whole number within bounds."""
    number = _number(name, value)
    if not number.is_integer():
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    _check_bounds(name, number, number, max(low, -_LARGEST), min(high, _LARGEST))
    return int(number)


def _number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def _check_bounds(name: str, least: float, most: float, low: float, high: float) -> None:
    if math.isnan(least):
        raise ValueError(f"{name} must not be NaN")
    if least < low:
        raise ValueError(f"{name} must be at least {low:g}, not {least:g}")
    if most > high:
        raise ValueError(f"{name} must be at most {high:g}, not {most:g}")


def _param(param: Param, value: Any) -> Any:
    name = param.name
    if param.type == "int":
        return whole(name, value, param.minimum, param.maximum)
    if param.type == "float":
        number = _number(name, value)
        _check_bounds(name, number, number, param.minimum, param.maximum)
        return number
    if param.type == "bool":
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{name} must be True or False, not {value!r}")
        return bool(value)
    if param.type == "choice":
        # scikit-learn spells the choice "none" as None.
        choice = "none" if value is None else value
        if not isinstance(choice, str) or choice not in param.choices:
            choices = ", ".join(map(repr, param.choices))
            raise ValueError(f"{name} must be one of {choices}, not {value!r}")
        return str(choice)
    return _array(param, value.asnumpy() if isinstance(value, NDARRAY_TYPES) else value)


def _array(param: Param, value: Any) -> Any:
    expected = f"{param.name} must be an array of numbers with the axes ({', '.join(param.axes)})"
    try:
        array = np.array(np.asarray(value), dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise TypeError(expected) from None
    if array.ndim != len(param.axes) or not array.size:
        raise ValueError(f"{expected}, not of shape {array.shape}")
    _check_bounds(param.name, array.min(), array.max(), param.minimum, param.maximum)
    return array


def _compute(context: object) -> str | Device:
    if mxnet is not None and isinstance(context, mxnet.Context):
        return Device.of(context)
    if isinstance(context, str):
        if context in ("pred", "label"):
            return context
        if context == "cpu":
            return HOST
        if match := re.fullmatch(r"(cpu|gpu)\((\d{1,9})\)", context):
            return Device(GPU if match[1] == "gpu" else CPU, int(match[2]))
    raise ValueError(f"context must be 'pred', 'label', 'cpu' or an mx.Context, not {context!r}")


def _sync(sync: object) -> int:
    if not isinstance(sync, str):
        return whole("sync", sync, 1)
    if sync not in ("lazy", "eager"):
        raise ValueError(f"sync must be 'lazy', 'eager' or a number of updates, not {sync!r}")
    return int(sync == "eager")
