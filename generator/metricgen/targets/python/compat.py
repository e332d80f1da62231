"""`mxmetrics.compat`: a class for each entry of the spec's `stock` section."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from metricgen.ir import Catalogue
from metricgen.stock_ir import PROTOCOL_ARGUMENTS, Constant, StockCase, StockClass
from metricgen.targets.common import environment
from metricgen.targets.python import text

#: What the module takes from `mx.metric` as it is.
_BORROWED = ("CustomMetric", "EvalMetric", "alias", "check_label_shapes", "np", "register")
_OWN = ("CompositeEvalMetric", "configure", "create", "install", "uninstall")

_TYPES = {bool: "bool", int: "int", float: "float", str: "str"}


def render(catalogue: Catalogue) -> str:
    """The module, unformatted."""
    classes = catalogue.stock.python
    class_names = {metric.name: metric.class_name for metric in catalogue.metrics}
    sources = [_class(entry, class_names) for entry in classes]
    runtime = ("Argument", "Details", "StockMetric", "StockMetricWithoutLabels")
    return (
        environment("python")
        .get_template("compat.py.j2")
        .render(
            names=[entry.name for entry in classes],
            classes=sources,
            borrowed=_BORROWED,
            exports=sorted([*_BORROWED, *_OWN, *(entry.name for entry in classes)]),
            runtime=[name for name in runtime if any(name in source for source in sources)],
            uses_math=any("math." in source for source in sources),
        )
    )


def _class(entry: StockClass, class_names: Mapping[str, str]) -> str:
    bases = [entry.extends or ("StockMetric" if entry.has_label else "StockMetricWithoutLabels")]
    if not entry.added or not entry.extends:
        bases.append("stock.EvalMetric" if entry.added else f"stock.{entry.name}")
    own = [name for name in entry.arguments if name not in PROTOCOL_ARGUMENTS]
    protocol = {name: name for name in PROTOCOL_ARGUMENTS if name in entry.arguments}
    if entry.name_suffix:
        protocol["name"] = f'f"{{name}}_{{int({entry.name_suffix})}}"'
    paragraphs = [text.docstring_lines(part) for part in entry.doc.split("\n\n")]
    doc = "\n\n    ".join("\n    ".join(lines) for lines in paragraphs)
    return (
        environment("python")
        .get_template("compat_class.py.j2")
        .render(
            entry=entry,
            bases=bases,
            untyped_base=bases[-1] != entry.extends,
            doc=doc + "\n    ",
            cases=text.sequence([_case(case, class_names[case.metric]) for case in entry.cases]),
            parameters=[
                *(f"{name}: Any" for name in entry.required),
                *(_parameter(name, default) for name, default in entry.defaults),
            ],
            start=text.call("self._start", _mapping((name, name) for name in own), **protocol),
        )
    )


def _parameter(name: str, default: Constant) -> str:
    # MXNet's own arguments take more than the type of their default, such as None or an array.
    is_plain = default is not None and name in PROTOCOL_ARGUMENTS
    return f"{name}: {_TYPES[type(default)] if is_plain else 'Any'} = {text.literal(default)}"


def _mapping(pairs: Iterable[tuple[str, str]]) -> str:
    return "{" + ", ".join(f"{key!r}: {value}" for key, value in pairs) + "}"


def _case(case: StockCase, class_name: str) -> str:
    when = [(name, text.sequence(list(map(text.literal, values)))) for name, values in case.when]
    mappings = {
        "when": when,
        "fixed": [(name, text.literal(value)) for name, value in case.fixed],
        "refuse": [(slot, text.string(reason)) for slot, reason in case.refuse],
    }
    plain = ("passed", "sum", "pooled", "count", "config", "inputs", "per_class", "index_classes")
    fields = {key: getattr(case, key) for key in (*plain, "spans_local_resets")}
    return text.call(
        "Case",
        f"metrics.{class_name}",
        **{key: _mapping(pairs) for key, pairs in mappings.items() if pairs},
        **{
            key: text.literal(v)
            for key, v in fields.items()
            if v and (key, v) != ("inputs", "plain")
        },
    )
