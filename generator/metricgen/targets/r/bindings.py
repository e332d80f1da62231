"""The .Call side of the C interface."""

from __future__ import annotations

import re

from metricgen import abi
from metricgen.targets.common import environment, runtime_files

#: For each C type, what follows glue_to_ or glue_from_ in glue.h.
_CONVERTERS = {
    "const char*": "text",
    "const mxm_input*": "inputs",
    "const mxm_value*": "value",
    "const void*": "address",
    "double": "number",
    "int64_t": "integer",
    "mxm_catalogue*": "address",
    "mxm_metric*": "metric",
    "mxm_metric* const*": "metrics",
}
#: A parameter of this name is the length of the one before it, so R does not pass it.
_COUNT = "count"


def _bound() -> list[abi.Function]:
    return [
        function
        for function in abi.interface().functions
        if function.gives_status and all(each.type in _CONVERTERS for each in function.parameters)
    ]


def _passed(function: abi.Function) -> list[str]:
    return [each.name for each in function.parameters if each.name != _COUNT]


def _arguments(function: abi.Function) -> list[str]:
    names = [each.name for each in function.parameters]
    converted = [
        f"XLENGTH({names[i - 1]})"
        if each.name == _COUNT
        else f"glue_to_{_CONVERTERS[each.type]}({each.name})"
        for i, each in enumerate(function.parameters)
    ]
    return [*converted, "&out"] if function.out else converted


def files() -> dict[str, str]:
    """By path in the package."""
    context = {
        "abi": abi.interface(),
        "functions": _bound(),
        "passed": _passed,
        "arguments": _arguments,
        "converters": _CONVERTERS,
    }
    names = {"src/glue_calls.c": "calls.c.j2", "R/abi.R": "abi.R.j2"}
    env = environment("r")
    return {path: env.get_template(template).render(context) for path, template in names.items()}


def routines() -> list[tuple[str, int]]:
    """The .Call routines, generated and hand-written, each with its number of arguments."""
    declared = re.findall(
        r"(?m)^SEXP glue_(\w+)\((void|SEXP[^)]*)\);", runtime_files("r")["src/glue.h"]
    )
    found = [(name, arguments.count("SEXP")) for name, arguments in declared]
    return found + [(abi.PREFIX + each.name, len(_passed(each))) for each in _bound()]
