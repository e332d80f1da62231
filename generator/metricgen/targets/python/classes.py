"""The class of one metric, as unformatted source."""

from __future__ import annotations

import math

from metricgen.ir import Domain, Metric, Param, Plot, Slot
from metricgen.targets.common import environment
from metricgen.targets.python import arguments, docstring, methods, text

_FLAGS = (
    "accepts_indices",
    "accepts_two_columns",
    "reads_whole_rows",
    "fixes_classes",
    "needs_classes",
)


def render(metric: Metric) -> str:
    own, common = [arguments.own(param) for param in metric.params], arguments.common(metric)
    template = environment("python").get_template("class.py.j2")
    context = {
        "metric": metric,
        "range": text.literal(metric.range),
        "spec": _spec(metric),
        "own": own,
        "common": common,
        "methods": list(methods.methods(metric)),
    }
    doc = "\n".join(line and f"    {line}" for line in docstring.lines(metric, [*own, *common]))
    return template.render(context, doc=doc.lstrip())


def _given(value: str | float | tuple[str, ...] | None, default: object = None) -> str | None:
    """The literal of a field, or None to leave it at the runtime's default."""
    if value is None or value == default or value in ("", ()):
        return None
    return text.literal(value)


def _spec(metric: Metric) -> str:
    outputs = tuple(output.name for output in metric.outputs)
    return text.call(
        "Spec",
        library="LIBRARY",
        name=text.string(metric.name),
        aliases=_given(metric.aliases),
        display_name=text.string(metric.display_name),
        formula=text.string(metric.fingerprint),
        layout=text.string(metric.layout.value),
        label=_domain(metric.label.domain) if metric.label else "None",
        pred=_domain(metric.pred.domain),
        params=text.sequence(list(map(_param, metric.params))) if metric.params else None,
        slots=text.sequence(list(map(_slot, metric.state))),
        outputs=_given(outputs, ("",)),
        plot=_plot(metric.plot) if metric.plot else None,
        **{flag: _given(getattr(metric, flag), False) for flag in _FLAGS},
    )


def _domain(domain: Domain) -> str:
    return text.call(
        "Domain",
        text.string(domain.text),
        low=_given(domain.low, -math.inf),
        high=_given(domain.high, math.inf),
        low_open=_given(domain.low_open, False),
        whole=_given(domain.whole, False),
    )


def _param(param: Param) -> str:
    return text.call(
        "Param",
        repr(param.name),
        repr(param.type),
        minimum=_given(param.minimum),
        maximum=_given(param.maximum),
        choices=_given(param.choices),
        axes=_given(param.axes),
    )


def _slot(slot: Slot) -> str:
    return text.call("Slot", repr(slot.name), repr(slot.kind), axes=_given(slot.axes))


def _plot(plot: Plot) -> str:
    fields = ("x", "y", "x_label", "y_label", "diagonal")
    given = {field: _given(getattr(plot, field), False) for field in fields}
    return text.call("Plot", repr(plot.kind), **given)
