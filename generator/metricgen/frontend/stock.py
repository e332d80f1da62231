"""The `stock` section, checked against the metrics that it names."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from metricgen.frontend import model, names, params
from metricgen.frontend.diagnostics import Mistake, Report, Reported, suggest
from metricgen.frontend.parts import StockPart
from metricgen.frontend.source import Entry
from metricgen.ir import CLASS, Layout, Metric
from metricgen.stock_ir import (
    PROTOCOL_ARGUMENTS,
    Constant,
    Stock,
    StockCase,
    StockClass,
    StockObject,
)

#: The metrics of the run by name; None for one that has a mistake of its own.
Metrics = Mapping[str, Metric | None]

_LAYOUTS = {"joined": Layout.CLASSES, "flattened": Layout.ROWS, "second_column": Layout.VALUES}
_TOTALS = ("sum_metric", "num_inst", "global_sum_metric", "global_num_inst")


def check(parts: Iterable[StockPart], metrics: Metrics, report: Report) -> Stock:
    classes: dict[str, StockClass] = {}
    objects: list[StockObject] = []
    seen: dict[str, list[str]] = {"python": [], "r": []}
    for name, language, entry, fields in parts:
        with report.at(entry.key_span):
            if name in seen[language]:
                raise Mistake(f"the stock metric `{name}` exists twice")
            names.check_local(name, entry.key_span, report, ())
            if isinstance(fields, model.StockClass):
                classes[name] = _class(name, entry, fields, seen[language], metrics, report)
            elif fields is not None:
                objects.append(_object(name, entry, fields, metrics))
        seen[language].append(name)
    return Stock(tuple(classes.values()), tuple(objects))


def _among(entry: Entry, known: Collection[str], what: str) -> str:
    if entry.text not in known:
        raise Mistake(f"`{entry.text}` is not {what}", suggest(entry.text, known), entry.span)
    return entry.text


def _keys(entry: Entry, key: str) -> list[Entry]:
    """The keys of the mapping under `key`, if there is one."""
    mapping = entry[key].entries if key in entry.entries else {}
    return [inner.key or inner for inner in mapping.values()]


def _items(entry: Entry, key: str) -> list[Entry]:
    return entry[key].items if key in entry.entries else []


def _metric(entry: Entry, metrics: Metrics) -> Metric:
    metric = metrics[_among(entry["metric"], metrics, "a metric of these specs")]
    if metric is None:
        raise Reported
    return metric


def _takes(metric: Metric) -> list[str]:
    """The arguments of a metric that change its numbers."""
    common = ["axis"] * (metric.layout is not Layout.VALUES) + ["ignore_label"] * bool(metric.label)
    return [*(param.name for param in metric.params), *common]


def _fixed(
    entry: Entry, given: Mapping[str, Constant], metric: Metric, passed: Collection[str] = ()
) -> tuple[tuple[str, Constant], ...]:
    own = {param.name: param for param in metric.params}
    for key in _keys(entry, "set"):
        name = _among(key, _takes(metric), f"an argument of `{metric.name}`")
        value, span = given[name], entry["set"][name].span
        try:
            if value is None:
                raise Mistake(f"`{name}` has no value")
            if name in own:
                params.argument(own[name], value)
            elif type(value) is not int:
                raise Mistake(f"`{name}` takes a whole number")
        except Mistake as mistake:
            raise Mistake(mistake.message, mistake.hint, span) from None
    for param in metric.params:
        if param.default is None and param.name not in (*given, *passed):
            message = f"`{metric.name}` needs a value for `{param.name}`"
            raise Mistake(message, "give it under `set`", entry["metric"].span)
    return tuple(given.items())


def _object(name: str, entry: Entry, fields: model.StockObject, metrics: Metrics) -> StockObject:
    metric = _metric(entry, metrics)
    if metric.outputs[0].name:
        message = f"`{metric.name}` has named outputs, but R's loops need one number"
        raise Mistake(message, span=entry["metric"].span)
    return StockObject(name, fields.name or name, metric.name, _fixed(entry, fields.set, metric))


def _class(
    name: str,
    entry: Entry,
    fields: model.StockClass,
    earlier: Collection[str],
    metrics: Metrics,
    report: Report,
) -> StockClass:
    failures = report.failures
    arguments: list[str] = []
    for key in (*_items(entry, "required"), *_keys(entry, "signature")):
        if names.check_local(key.text, key.span, report, ("self", *_TOTALS, *arguments)):
            arguments.append(key.text)
    for needed in PROTOCOL_ARGUMENTS[:3]:
        if needed not in fields.signature:
            report.add(entry["signature"].key_span, f"the signature lacks `{needed}`")
    own = [argument for argument in arguments if argument not in PROTOCOL_ARGUMENTS]
    suffix = [] if fields.name_suffix is None else [entry["name_suffix"]]
    for item in (*_items(entry, "attributes"), *suffix):
        with report.at(None):
            _among(item, own, f"an argument of `{name}`")
    if fields.extends is not None:
        with report.at(None):
            _among(entry["extends"], earlier, "an earlier class of this section")
    if fields.details is not None:
        names.check_local(fields.details, entry["details"].span, report, (*_TOTALS, *arguments))
    cases = []
    for place, case in zip(entry["cases"].items, fields.cases, strict=True):
        with report.at(place.span):
            cases.append(_case(place, case, own, _metric(place, metrics)))
    if report.failures > failures:
        raise Reported
    labels = {bool(metric.label) for case in cases if (metric := metrics[case.metric])}
    if len(labels) > 1:
        raise Mistake("the metrics of a class must all have labels, or none of them")
    return StockClass(
        name=name,
        doc=fields.doc.strip(),
        required=tuple(fields.required),
        defaults=tuple(fields.signature.items()),
        cases=tuple(cases),
        has_label=labels.pop(),
        extends=fields.extends,
        added=fields.added,
        attributes=tuple(fields.attributes),
        name_suffix=fields.name_suffix,
        details=fields.details,
    )


def _case(entry: Entry, fields: model.StockCase, arguments: list[str], metric: Metric) -> StockCase:
    for item in (*_keys(entry, "when"), *_items(entry, "config")):
        _among(item, arguments, "an argument of the class")
    passed = tuple(name for name in arguments if name in _takes(metric) and name not in fields.set)
    if (fields.sum is None) == (fields.pooled is None):
        raise Mistake("a case has either `sum` or `pooled`")
    totals = [s.name for s in metric.state if s.kind in ("sum", "per_batch") and not s.axes]
    slots = [entry[key] for key in ("sum", "count") if key in entry.entries]
    for item in (*slots, *_keys(entry, "refuse")):
        _among(item, totals, f"a slot of `{metric.name}` that adds up one number")
    outputs = {output.name or "value": output.name for output in metric.outputs}
    if fields.pooled is not None:
        _among(entry["pooled"], outputs, f"an output of `{metric.name}`")
    elif fields.spans_local_resets:
        raise Mistake("only a `pooled` value can span local resets")
    if fields.per_class is not None:
        _among(entry["per_class"], passed, f"an argument that the class gives to `{metric.name}`")
    _check_inputs(entry, fields, metric)
    return StockCase(
        when=tuple((name, tuple(values)) for name, values in fields.when.items()),
        metric=metric.name,
        passed=passed,
        fixed=_fixed(entry, fields.set, metric, passed),
        sum=fields.sum,
        pooled=None if fields.pooled is None else outputs[fields.pooled],
        count=fields.count,
        config=tuple(fields.config),
        inputs=fields.inputs,
        per_class=fields.per_class,
        index_classes=fields.index_classes,
        refuse=tuple(fields.refuse.items()),
        spans_local_resets=fields.spans_local_resets,
    )


def _check_inputs(entry: Entry, fields: model.StockCase, metric: Metric) -> None:
    if fields.inputs != "plain" and not (metric.label and metric.layout is _LAYOUTS[fields.inputs]):
        message = f"the inputs of `{metric.name}` cannot be `{fields.inputs}`"
        raise Mistake(message, span=entry["inputs"].span)
    # States for different numbers of classes are added cell by cell.
    adds_up = all(
        slot.kind in ("sum", "per_batch") and set(slot.axes) <= {CLASS} for slot in metric.state
    )
    if fields.index_classes and not (fields.inputs == "joined" and adds_up):
        message = "`index_classes` needs `inputs: joined`, and sums with no axis but `class`"
        raise Mistake(message, span=entry["index_classes"].key_span)
