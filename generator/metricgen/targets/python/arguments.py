"""The arguments of a metric's class."""

from __future__ import annotations

from dataclasses import dataclass

from metricgen.ir import Metric, Param
from metricgen.targets.python import text

_NAMES = "Sequence[str] | None"
_OPTIONS = {
    "axis": ("int | None", "The class axis of the predictions. None finds it from the shapes."),
    "num_classes": ("int | None", "The number of classes. None takes it from the predictions."),
    "ignore_label": ("float | None", "Samples or entries with this label are left out."),
    "classes": (
        "Sequence[float] | Sequence[str] | None",
        "The labels' values, in the order of the predictions' columns; of two, the second is "
        "positive. For rows of labels, the columns' names.",
    ),
    "time_major": (
        "Literal['label', 'pred'] | bool | None",
        "The input that has the step before the sample, or True for both.",
    ),
    "max_kept": (
        "int | None",
        "The most numbers that it keeps of the samples; a batch beyond that is refused. "
        "None takes the default limit.",
    ),
    "multioutput": (
        "str | None",
        'For the outputs along the last axis: "pooled" (as None), "raw_values" for the value of '
        'each, or their "uniform_average".',
    ),
    "samplewise": ("bool", "Whether to average the own values of the leading entries."),
}


@dataclass(frozen=True)
class Argument:
    name: str
    annotation: str
    #: Source text; None if the caller has to give it.
    default: str | None
    doc: str

    @property
    def declaration(self) -> str:
        default = "" if self.default is None else f" = {self.default}"
        return f"{self.name}: {self.annotation}{default}"


def own(param: Param) -> Argument:
    """A parameter of the spec."""
    annotation, limits = str(param.type), []
    if param.type == "choice":
        annotation = f"Literal[{', '.join(map(repr, param.choices))}]"
        limits.append(f"One of {', '.join(map(repr, param.choices))}.")
    elif param.type == "array":
        annotation = "ArrayLike"
        limits.append(f"An array with the axes ({', '.join(param.axes)}).")
    if param.minimum is not None:
        limits.append(f"At least {param.minimum:.15g}.")
    if param.maximum is not None:
        limits.append(f"At most {param.maximum:.15g}.")
    default = None if param.default is None else text.literal(param.default)
    doc = " ".join([param.doc, *limits]).strip() or f"A value of type {param.type}."
    return Argument(param.name, annotation, default, doc)


def common(metric: Metric) -> list[Argument]:
    """Those that the runtime gives every metric of this kind."""
    found = [Argument("name", "str | None", "None", "The name that `get` reports.")]
    for name in metric.options:
        annotation, doc = _OPTIONS[name]
        if name == "ignore_label" and "classes" in metric.options:
            annotation = "float | str | None"
        if name == "multioutput" and metric.variance:
            doc += ' "variance_weighted" weighs each by the variance of its labels.'
        default = {"axis": metric.axis, "samplewise": False}.get(name)
        found.append(Argument(name, annotation, repr(default), doc))
    sync = {0: "lazy", 1: "eager"}.get(metric.policy.sync, metric.policy.sync)
    sources = [
        Argument("weight_names", _NAMES, "None", "The labels or outputs that are its weights."),
        Argument(
            "input_names",
            "dict[str, Any] | Sequence[str] | None",
            "None",
            "For an input, the label or output that it is. By default, that of its own name.",
        ),
    ]
    taken = {param.name for param in metric.params}
    return [
        *found,
        Argument(
            "context",
            "str | Context",
            repr(metric.policy.compute),
            'Where batches are scored: "pred", "label", "cpu" or an `mx.Context`.',
        ),
        Argument(
            "sync",
            "Literal['lazy', 'eager'] | int",
            repr(sync),
            'When `update` waits: never ("lazy"), always ("eager"), or every so many updates.',
        ),
        Argument(
            "backend",
            "Literal['fused', 'ndarray']",
            "'fused'",
            'One native kernel ("fused"), or the `mx.nd` calls of this class ("ndarray").',
        ),
        Argument("output_names", _NAMES, "None", "The outputs that `update_dict` scores."),
        Argument("label_names", _NAMES, "None", "The labels or outputs that are its labels."),
        *(argument for argument in sources if argument.name not in taken),
    ]
