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
    #: Above 0: the labels might be one-hot rows of that length.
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
        raise _misfit(first, pred, "one is empty and the other is not")
    if spec.layout == "values":
        geometry, pred_samples = _values(spec, first, pred)
    elif spec.layout == "rows":
        geometry, pred_samples = _rows(first, pred, axis)
    elif _line_up(first, pred):
        geometry, pred_samples = _indices(spec, first, pred, num_classes), pred
    else:
        geometry, pred_samples = _scores(first, pred, axis)
    samples = pred_samples if spec.layout == "rows" else first
    if num_classes and geometry.form == Form.ROWS and geometry.classes != num_classes:
        why = f"they have {geometry.classes} classes, but num_classes is {num_classes}"
        raise _misfit(first, pred, why)
    geometry.samples = math.prod(samples)
    if spec.layout == "sequences":
        if len(first) < 2:
            why = "the labels need a dimension for the sequences and one for their steps"
            raise _misfit(first, pred, why)
        geometry.steps = first[-1]
        samples = pred_samples = first[:-1]
    if weight is not None:
        if not _leads(weight, samples) and not _leads(weight, pred_samples):
            raise ValueError(
                f"weights of shape {weight} do not fit samples of shape {samples}; "
                "give one weight for each sample"
            )
        geometry.weight_repeat = geometry.samples // math.prod(weight)
    rows = samples[0] if samples else 1
    if pad > rows:
        raise ValueError(f"pad is {pad}, but the batch has {rows} rows")
    geometry.scored = geometry.samples // rows * (rows - pad)
    return geometry


def _squeeze(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def _without(shape: Shape, axis: int) -> Shape:
    return shape[:axis] + shape[axis + 1 :]


def _line_up(a: Shape, b: Shape) -> bool:
    """Whether one is the other with neighbouring dimensions merged."""
    cuts_a, cuts_b = ({1, *itertools.accumulate(shape, operator.mul)} for shape in (a, b))
    return math.prod(a) == math.prod(b) and (cuts_a <= cuts_b or cuts_b <= cuts_a)


def _leads(weight: Shape, samples: Shape) -> bool:
    """Whether `weight` lines up with the first dimensions of `samples`."""
    return any(_line_up(weight, samples[: end + 1]) for end in range(len(samples) or 1))


def _misfit(label: Shape, pred: Shape, why: str) -> ValueError:
    return ValueError(f"labels of shape {label} and predictions of shape {pred} do not fit: {why}")


def _given_axis(label: Shape, pred: Shape, axis: int) -> int:
    if not -len(pred) <= axis < len(pred):
        raise _misfit(label, pred, f"the predictions have no axis {axis}")
    return axis % len(pred)


def _rows_along(pred: Shape, axis: int) -> tuple[Geometry, Shape]:
    """The geometry, and the samples as the predictions arrange them."""
    geometry = Geometry(classes=pred[axis], inner=math.prod(pred[axis + 1 :]), form=Form.ROWS)
    return geometry, _without(pred, axis)


def _values(spec: Spec, label: Shape, pred: Shape) -> tuple[Geometry, Shape]:
    if _line_up(label, pred):
        pairs = all(len(shape) > 1 and shape[-1] == 2 for shape in (label, pred))
        return Geometry(one_hot_width=2 * (pairs and spec.accepts_two_columns)), pred
    if spec.accepts_two_columns and pred[-1:] == (2,) and _line_up(label, pred[:-1]):
        return Geometry(form=Form.SECOND_COLUMN), pred[:-1]
    why = (
        "it needs one prediction for each label, in the same order, and does not broadcast; "
        "reshape, transpose or slice one of them"
    )
    raise _misfit(label, pred, why)


def _rows(label: Shape, pred: Shape, axis: int | None) -> tuple[Geometry, Shape]:
    if _squeeze(label) != _squeeze(pred):
        why = (
            "it needs a label for each prediction, in the same shape; "
            "turn class indices into one-hot rows first"
        )
        raise _misfit(label, pred, why)
    if axis is None and len(pred) != 2:
        raise _misfit(label, pred, "pass axis to say which axis holds the classes")
    return _rows_along(pred, _given_axis(label, pred, 1 if axis is None else axis))


def _scores(label: Shape, pred: Shape, axis: int | None) -> tuple[Geometry, Shape]:
    if axis is not None:
        candidates = [_given_axis(label, pred, axis)]
    else:
        candidates = [1, len(pred) - 1] if len(pred) > 2 else [len(pred) - 1]
    fits = [at for at in candidates if pred and _line_up(label, _without(pred, at))]
    fits = [at for at in fits if _squeeze(label) == _squeeze(_without(pred, at))] or fits
    if len(fits) == 1:
        return _rows_along(pred, fits[0])
    why = "the classes could be on axis 1 or on the last axis; pass axis to say which"
    if not fits:
        why = (
            "without their class axis, the predictions must have one entry for each label; "
            "transpose them, or pass axis to say which axis holds the classes"
        )
    raise _misfit(label, pred, why)


def _indices(spec: Spec, label: Shape, pred: Shape, num_classes: int | None) -> Geometry:
    others = "for one-hot labels take their argmax, and for one sigmoid column use a binary metric"
    if not spec.accepts_indices:
        why = "it needs a class index for each row of predictions, with a column for each class"
        raise _misfit(label, pred, f"{why}; {others}")
    if spec.needs_classes and not num_classes:
        why = "for predictions that are class indices pass num_classes"
        raise _misfit(label, pred, f"{why}; {others}")
    geometry = Geometry(classes=num_classes or 0, form=Form.INDICES)
    row = _squeeze(label[1:])[-1:]
    if row and _squeeze(label) == _squeeze(pred) and num_classes in (None, *row):
        geometry.one_hot_width = row[0]
    return geometry
