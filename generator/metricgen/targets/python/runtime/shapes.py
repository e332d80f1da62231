"""How a batch's arrays line up, from their shapes alone. The native library has the same rules."""

from __future__ import annotations

import enum
import itertools
import math
import operator
from dataclasses import dataclass

from .spec import Spec

MAX_DIMS = 8

Shape = tuple[int, ...]


class Form(enum.IntEnum):
    """What the predictions hold for each sample."""

    VALUES = 0
    ROWS = 1
    INDICES = 2
    SECOND_COLUMN = 3


@dataclass
class Geometry:
    """`mxm_geometry` of mxmetrics.h. Rows are [samples / inner, classes, inner]."""

    #: Each step of a sequence counts as one.
    samples: int = 0
    #: The first so many samples; the rest is padding.
    scored: int = 0
    classes: int = 0
    inner: int = 1
    steps: int = 1
    #: Consecutive samples that share a weight; 0 without weights.
    weight_repeat: int = 0
    #: Above 0: the batch is refused if each run of that many labels is one-hot.
    one_hot_width: int = 0
    form: int = Form.VALUES
    update: int = 0
    state_size: int = 0


def resolve(
    spec: Spec,
    label: Shape | None,
    pred: Shape,
    weight: Shape | None = None,
    pad: int = 0,
    axis: int | None = None,
    num_classes: int | None = None,
) -> Geometry:
    """The batch's geometry, less `update` and `state_size`. ValueError says what does not fit."""
    first = pred if label is None else label
    if max(len(first), len(pred), len(weight or ())) > MAX_DIMS:
        raise ValueError(f"an input has more than {MAX_DIMS} dimensions; merge some")
    if 0 in first and 0 in pred:
        return Geometry()
    if 0 in first or 0 in pred:
        raise ValueError(f"{_both(first, pred)} do not line up: only one of them is empty")
    if spec.layout == "values":
        geometry, samples = _values(spec, first, pred), first
    elif spec.layout == "rows":
        geometry, samples = _rows(first, pred, axis)
    else:
        geometry, samples = _class_indices(spec, first, pred, axis, num_classes), first
    if num_classes and geometry.form == Form.ROWS and geometry.classes != num_classes:
        raise ValueError(
            f"predictions of shape {pred} have {geometry.classes} classes, "
            f"but num_classes is {num_classes}"
        )
    geometry.samples = math.prod(samples)
    if spec.layout == "sequences":
        if len(first) < 2:
            raise ValueError(f"labels of shape {first} have no step axis; give (sequences, steps)")
        geometry.steps, samples = first[-1], first[:-1]
    if weight is not None:
        geometry.weight_repeat = _weight_repeat(samples, weight) * geometry.steps
    rows = first[0] if first else 1
    if pad > rows:
        raise ValueError(f"pad is {pad}, but the batch has only {rows} rows")
    if pad and spec.layout == "rows" and axis is not None and axis % len(first) == 0:
        raise ValueError("pad counts along the first dimension, which is the class axis here")
    geometry.scored = geometry.samples // rows * (rows - pad)
    return geometry


def _both(label: Shape, pred: Shape) -> str:
    return f"labels of shape {label} and predictions of shape {pred}"


def _squeeze(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def _without(shape: Shape, axis: int) -> Shape:
    return shape[:axis] + shape[axis + 1 :]


def _line_up(a: Shape, b: Shape) -> bool:
    """Whether one is the other with neighbouring dimensions merged."""
    cuts_a, cuts_b = ({1, *itertools.accumulate(shape, operator.mul)} for shape in (a, b))
    return math.prod(a) == math.prod(b) and (cuts_a <= cuts_b or cuts_b <= cuts_a)


def _axis(axis: int, pred: Shape) -> int:
    if not -len(pred) <= axis < len(pred):
        raise ValueError(f"axis is {axis}, but the predictions have shape {pred}")
    return axis % len(pred)


def _rows_along(pred: Shape, axis: int) -> Geometry:
    return Geometry(classes=pred[axis], inner=math.prod(pred[axis + 1 :]), form=Form.ROWS)


def _values(spec: Spec, label: Shape, pred: Shape) -> Geometry:
    if _line_up(label, pred):
        return Geometry()
    if spec.accepts_two_columns and pred[-1:] == (2,) and _line_up(label, pred[:-1]):
        return Geometry(form=Form.SECOND_COLUMN)
    raise ValueError(
        f"{_both(label, pred)} do not line up; give one prediction for each label, "
        "as nothing is broadcast"
    )


def _rows(label: Shape, pred: Shape, axis: int | None) -> tuple[Geometry, Shape]:
    if _squeeze(label) != _squeeze(pred):
        raise ValueError(f"{_both(label, pred)} differ; give one label for each prediction")
    if axis is None and len(pred) != 2:
        raise ValueError(f"predictions of shape {pred} are not (samples, classes); give axis")
    axis = _axis(-1 if axis is None else axis, pred)
    return _rows_along(pred, axis), _without(pred, axis)


def _class_indices(
    spec: Spec, label: Shape, pred: Shape, axis: int | None, num_classes: int | None
) -> Geometry:
    if _line_up(label, pred):
        return _index_predictions(spec, label, pred, num_classes)
    if axis is not None:
        candidates = [_axis(axis, pred)]
    else:
        candidates = [len(pred) - 1, 1][: (len(pred) > 0) + (len(pred) > 2)]
    fits = [at for at in candidates if _line_up(label, _without(pred, at))]
    fits = [at for at in fits if _squeeze(label) == _squeeze(_without(pred, at))] or fits
    if not fits:
        raise ValueError(
            f"{_both(label, pred)} do not line up; give one class index for each row of "
            "predictions, and axis if the classes are not on the last axis or axis 1"
        )
    if len(fits) > 1:
        raise ValueError(
            f"with {_both(label, pred)}, the classes could be on axis 1 or the last; give axis"
        )
    return _rows_along(pred, fits[0])


def _index_predictions(spec: Spec, label: Shape, pred: Shape, num_classes: int | None) -> Geometry:
    if not spec.accepts_indices:
        raise ValueError(
            f"{_both(label, pred)} hold one prediction for each label, but one for each class "
            "is needed; turn one-hot labels into class indices with argmax, and score one "
            "sigmoid column with a binary metric"
        )
    if spec.needs_classes and not num_classes:
        raise ValueError(
            f"with {_both(label, pred)}, the predictions are class indices; give num_classes "
            "(or, if the labels are one-hot, turn them into class indices with argmax)"
        )
    geometry = Geometry(classes=num_classes or 0, form=Form.INDICES)
    same = _squeeze(label) == _squeeze(pred)
    if same and len(label) > 1 and label[-1] > 1 and num_classes in (None, label[-1]):
        geometry.one_hot_width = label[-1]
    return geometry


def _weight_repeat(samples: Shape, weight: Shape) -> int:
    for end in range(len(samples), 0, -1) if samples else (0,):
        if _line_up(samples[:end], weight):
            return math.prod(samples[end:])
    raise ValueError(
        f"weights of shape {weight} do not line up with samples of shape {samples}; give one for "
        "each sample, or for each entry of the leading dimensions"
    )
