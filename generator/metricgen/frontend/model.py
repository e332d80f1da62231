"""The shape of a spec file. It checks what a file holds, and gives editors the JSON Schema."""

from __future__ import annotations

import json
import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, WithJsonSchema

from metricgen.ir import ParamValue
from metricgen.stock_ir import Inputs as StockInputs

VERSION = 1


def _expression(value: object) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError("expected an expression")
    return str(value)


def _value(value: object) -> str | dict[str, str]:
    if isinstance(value, dict) and value:
        if None in value.values():
            raise ValueError("an output has no expression; inside { }, quote one that has a comma")
        return {name: _expression(part) for name, part in value.items()}
    return _expression(value)


def shape_of(value: ParamValue) -> tuple[int, ...]:
    return (len(value), *shape_of(value[0])) if isinstance(value, tuple) else ()


def _numbers(value: object) -> ParamValue:
    if isinstance(value, list):
        rows = tuple(_numbers(row) for row in value)
        if not rows:
            raise ValueError("expected at least one number in every list")
        if len({shape_of(row) for row in rows}) > 1:
            raise ValueError("expected rows of equal length")
        return rows
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("expected numbers only (.nan and .inf are numbers)")
    return value


def _argument(value: object) -> ParamValue:
    if value is None or isinstance(value, dict):
        raise ValueError("expected a number, true, false, a choice or a list of numbers")
    return value if isinstance(value, str | bool) else _numbers(value)


def _result(value: object) -> ParamValue | dict[str, ParamValue]:
    if isinstance(value, dict):
        return {name: _numbers(part) for name, part in value.items()}
    return _numbers(value)


def _bound(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
        raise ValueError("expected a number, .inf or -.inf")
    return float(value)


def _sync(value: object) -> int:
    if value in ("lazy", "eager"):
        return int(value == "eager")
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value < 2**31:
        raise ValueError("expected lazy, eager or a number of updates from 1 on")
    return value


def _constant(value: object) -> object:
    if isinstance(value, list | dict):
        raise ValueError("expected a number, true, false, text or null")
    return value


def _types(*names: str, **more: object) -> WithJsonSchema:
    return WithJsonSchema({"type": list(names), **more})


_SCALAR = ("string", "number", "boolean")
Expression = Annotated[str, PlainValidator(_expression), _types(*_SCALAR)]
Value = Annotated[Any, PlainValidator(_value), _types(*_SCALAR, "object")]
Numbers = Annotated[Any, PlainValidator(_numbers), _types("number", "array")]
Argument = Annotated[Any, PlainValidator(_argument), _types(*_SCALAR, "array")]
Constant = Annotated[Any, PlainValidator(_constant), _types(*_SCALAR, "null")]
Result = Annotated[Any, PlainValidator(_result), _types("number", "array", "object")]
Bound = Annotated[float, PlainValidator(_bound), _types("number")]
Sync = Annotated[
    int,
    PlainValidator(_sync),
    WithJsonSchema({"anyOf": [{"enum": ["lazy", "eager"]}, {"type": "integer", "minimum": 1}]}),
]


def _optional(description: str, **options: Any) -> Any:
    """A key that may be left out, but not left empty. It then reads as None."""
    return Field(default_factory=lambda: None, description=description, **options)


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


class Parameter(Model):
    type: Literal["int", "float", "bool", "choice", "array"] = Field(
        description="What kind of value it takes."
    )
    default: Argument = _optional("Its value unless the caller gives one.")
    doc: str = Field("", description="What it means, in plain text.")
    min: Bound = _optional("The smallest number allowed.")
    max: Bound = _optional("The largest number allowed.")
    choices: list[str] = _optional("The words that a choice allows.", min_length=1)
    axes: list[str] = _optional("The axes of an array, such as [class].", min_length=1)


class Requirement(Model):
    that: Expression = Field(description="A condition on parameters and the sizes of axes.")
    message: str = Field(alias="else", description="What the caller is told if it does not hold.")


class Caution(Model):
    when: Expression = Field(description="A condition on state and parameters.")
    say: str = Field("", description="What the caller is told, once, if it holds.")
    about: str = Field("", description="A let. Metrics whose value does not use it do not warn.")


class Example(Model):
    """Further inputs are keys too."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Numbers]

    params: dict[str, Argument] = Field({}, description="The arguments, by name.")
    label: Numbers = _optional("The labels of one batch.")
    pred: Numbers = Field(description="The predictions of one batch.")
    value: Result = Field(description="The expected result; a mapping for named outputs.")


class Context(Model):
    compute: Literal["pred", "label", "cpu"] = _optional("Where the metric runs.")
    sync: Sync = _optional("When an update waits: lazy, eager or after so many updates.")


class Plot(Model):
    kind: Literal["heatmap", "curve"] = Field(description="The kind of plot.")
    x: str = Field("", description="The output on a curve's horizontal axis.")
    y: str = Field("", description="The output on a curve's vertical axis.")
    x_label: str = Field("", description="The horizontal axis's caption.")
    y_label: str = Field("", description="The vertical axis's caption.")
    diagonal: bool = Field(False, description="Whether to draw the line y = x.")
    steps: bool = Field(False, description="Whether each y of a curve holds until the next point.")
    area: str = Field("", description="What to call the area under a curve, if it is to be shown.")


class Formula(Model):
    inputs: dict[str, str] = _optional(
        "The kind and axes of pred, of label if there is one, and of any further inputs.",
        examples=[{"label": "class_index[sample]", "pred": "scores[sample, class]"}],
    )
    axes: dict[str, Expression] = _optional("Further axes, each with its size.")
    let: dict[str, Expression] = _optional("Named expressions and functions.")
    state: dict[str, Expression] = _optional("Reductions over the samples, such as count().")
    require: list[Requirement] = _optional("Conditions on parameters and the sizes of axes.")
    warn: dict[str, Caution] = _optional("Named warnings, for when the value would mislead.")
    value: Value = _optional("The result, from state and parameters; a mapping names several.")
    variance: Expression = _optional("An output's weight for multioutput=variance_weighted.")


class Variant(Formula):
    """Entries that replace the metric's when a flag is set."""

    doc: str = Field("", description="What the flag means, in plain text.")
    choices: list[str] = _optional(
        "Two words in place of false and true.", min_length=2, max_length=2
    )


class Definition(Formula):
    """A part that metrics share through `use`."""

    doc: str = _optional("What the metric measures. The first paragraph is the summary.")
    use: list[str] = _optional("Names of definitions to build on.")
    params: dict[str, Parameter] = _optional("Arguments of the class and the function.")
    variants: dict[str, Variant] = _optional("Other forms, by the flag that selects each.")
    direction: Literal["maximize", "minimize", "none"] = _optional("Which way is better.")
    range: list[Bound] = _optional("The result's [low, high].", min_length=2, max_length=2)
    example: Example = _optional("A worked example, which becomes documentation and a test.")
    context: Context = _optional("Defaults of the context policy.")
    axis: int = _optional("Default of the axis argument.", ge=-8, le=7)
    display_name: str = _optional("What get reports; {name} inserts a parameter.", min_length=1)
    single_row: dict[str, str] = _optional("Choices for the value of one row, with samplewise.")
    weighs_entries: bool = _optional("Whether weights of a row's entries count in sums along it.")
    plot: Plot = _optional("How to draw the result.")
    hidden: bool = _optional("Whether to leave the metric out of exports and documentation.")


class Metric(Definition):
    """A metric. With its definitions it needs doc, inputs, state and value."""

    aliases: list[str] = _optional("Other names that create accepts.")
    class_name: str = _optional("The Python class; by default the name in CamelCase.")
    gives_way: bool = _optional("Whether create prefers any other package's metric of its names.")


class StockCase(Model):
    """Where a stock class gets its numbers, for some values of its arguments."""

    when: dict[str, list[str | None]] = Field({}, description="The values that it applies to.")
    metric: str = Field(description="The metric that scores the batches.")
    set: dict[str, Constant] = Field({}, description="Fixed arguments of that metric.")
    sum: str = _optional("The slot that is sum_metric.")
    pooled: str = _optional("The output that is sum_metric / num_inst; value for the only one.")
    count: str = _optional("The slot that is num_inst, if that is not the number of samples.")
    config: list[str] = Field([], description="The arguments that get_config reports.")
    inputs: StockInputs = Field("plain", description="How the inputs are rewritten first.")
    per_class: str = _optional("An argument that may be an array, to subtract from pred.")
    index_classes: int = _optional("Lets the classes grow, and bounds indices.", ge=2, le=2**20)
    refuse: dict[str, str] = Field({}, description="Slots that count bad batches, with the reason.")
    spans_local_resets: bool = Field(False, description="Whether pooled ignores reset_local.")


class StockClass(Model):
    """A class of mxmetrics.compat."""

    doc: str = Field(description="What it measures.", min_length=1)
    required: list[str] = Field([], description="The first arguments, which have no default.")
    signature: dict[str, Constant] = Field(description="The other arguments and their defaults.")
    attributes: list[str] = Field([], description="The arguments that are attributes too.")
    name_suffix: str = _optional("A whole-number argument that is appended to the name.")
    details: str = _optional("An attribute that offers the metric's outputs by name.")
    extends: str = _optional("An earlier class of this section to derive from.")
    added: bool = Field(False, description="Whether mx.metric has no class of this name.")
    cases: list[StockCase] = Field(description="The first that applies is used.", min_length=1)


class StockObject(Model):
    """A metric of MXNet's R package."""

    metric: str = Field(description="The metric that gives its numbers.")
    set: dict[str, Constant] = Field({}, description="Arguments of that metric.")
    name: str = _optional("What get reports, by default its key.", min_length=1)


class Stock(Model):
    python: dict[str, StockClass] = _optional("The classes of mxmetrics.compat, by name.")
    r: dict[str, StockObject] = _optional("What mx.metric.stock offers, by name.")


class Spec(Model):
    """Metrics for metricgen."""

    version: Literal[1] = Field(description="The format of the file.")
    definitions: dict[str, Definition] = _optional("Parts that metrics share, by name.")
    metrics: dict[str, Metric] = _optional("The metrics, by name.")
    stock: Stock = _optional("MXNet's own interfaces, for the package mxmetrics alone.")


def _settle(schema: dict[str, Any]) -> dict[str, Any]:
    """Takes out what releases of pydantic write differently, because the schema is committed."""
    schema.pop("title", None)
    schema.update(*schema.pop("allOf", ()))
    if "const" in schema:
        schema.pop("type", None)
        schema["enum"] = [schema.pop("const")]
    return schema


def json_schema() -> str:
    schema = json.loads(json.dumps(Spec.model_json_schema()), object_hook=_settle)
    schema |= {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "metricgen spec"}
    return json.dumps(schema, indent=2, sort_keys=True) + "\n"
