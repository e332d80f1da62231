"""The table behind `mx.metric.stock`, and its help page."""

from __future__ import annotations

from metricgen.ir import Catalogue
from metricgen.stock_ir import StockObject
from metricgen.targets.common import environment
from metricgen.targets.r import functions, syntax


def _recipe(entry: StockObject) -> syntax.Code:
    fixed = [(name, functions.literal(value)) for name, value in entry.fixed if value is not None]
    arguments = syntax.named_list([("name", syntax.string(entry.reported_name)), *fixed])
    return syntax.call("list", metric=syntax.string(entry.metric), arguments=arguments)


def shortcuts(catalogue: Catalogue) -> dict[str, str]:
    """The function for each stock name that no metric of the catalogue has taken."""
    taken = {name for metric in catalogue.metrics for name in (metric.name, *metric.aliases)}
    names = (entry.name for entry in catalogue.stock.r if entry.name not in taken)
    return {name: functions.function_name(name) for name in names}


def files(catalogue: Catalogue) -> dict[str, str]:
    env, entries = environment("r"), catalogue.stock.r
    table = syntax.named_list((entry.name, _recipe(entry)) for entry in entries)
    known = ", ".join(entry.name for entry in entries) or "none in this build"
    return {
        "R/stock-recipes.R": env.get_template("stock.R.j2").render(
            recipes=syntax.layout(table, 0, "stock_recipes <- "), shortcuts=shortcuts(catalogue)
        ),
        "man/mx.metric.stock.Rd": env.get_template("stock.Rd.j2").render(
            known=known, shortcuts=shortcuts(catalogue).values()
        ),
    }
