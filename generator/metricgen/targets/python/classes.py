"""The class of one metric, as unformatted source."""

from __future__ import annotations

from metricgen.ir import Metric
from metricgen.targets.common import environment
from metricgen.targets.python import arguments, docstring, methods, text


def render(metric: Metric) -> str:
    own, common = [arguments.own(param) for param in metric.params], arguments.common(metric)
    template = environment("python").get_template("class.py.j2")
    context = {
        "metric": metric,
        "range": text.literal(metric.range),
        "inputs": text.literal(tuple(given.name for given in metric.inputs)),
        "own": own,
        "common": common,
        "formula": methods.batch_state(metric),
    }
    doc = "\n".join(line and f"    {line}" for line in docstring.lines(metric, [*own, *common]))
    return template.render(context, doc=doc.lstrip())
