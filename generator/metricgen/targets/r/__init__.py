"""The R target: a package of `mx.metric.*` functions that compiles its own kernels."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from metricgen import __version__
from metricgen.ir import CORE_PACKAGE, Catalogue, Metric
from metricgen.targets import description, native
from metricgen.targets.common import NOTICE, environment, runtime_files
from metricgen.targets.r import bindings, functions, help_pages, stock, syntax
from metricgen.targets.r.names import conflicts, package_name, runtime_definitions
from metricgen.targets.r.operators import Formula, wrappers

__all__ = ["conflicts", "emit", "explain"]

_NOTICES = {".R": f"# {NOTICE}\n", ".Rd": f"% {NOTICE}\n"}
_FRONT_MATTER = "---\n"


def explain(metric: Metric) -> str:
    return functions.render(metric, Formula(metric), CORE_PACKAGE)


def emit(catalogue: Catalogue) -> dict[str, str]:
    runtime = runtime_files("r") if catalogue.is_core else {}
    files = {path: _with_notice(path, text) for path, text in runtime.items()}
    formulas = [Formula(metric) for metric in catalogue.metrics]
    files["R/catalogue.R"] = _catalogue(catalogue, formulas)
    if catalogue.is_core:
        files |= stock.files(catalogue) | {"R/nd-operators.R": wrappers()} | bindings.files()
    for metric, formula in zip(catalogue.metrics, formulas, strict=True):
        name = functions.function_name(metric.name)
        files[f"R/{name}.R"] = functions.render(metric, formula, catalogue.package)
        if not metric.hidden:
            files[f"man/{name}.Rd"] = help_pages.render(metric, catalogue.is_core)
    # The runtime comes first, as the metrics' files call it while the package is built.
    collate = [path.removeprefix("R/") for path in files if path.startswith("R/")]
    files["DESCRIPTION"] = _render("DESCRIPTION", catalogue, version=__version__, collate=collate)
    files["NAMESPACE"] = _namespace(catalogue)

    files |= {f"src/{name}": text for name, text in native.sources(catalogue).items()}
    files[f"inst/{description.FILE}"] = description.render(catalogue)
    routines = bindings.routines() if catalogue.is_core else []
    files["src/glue_init.c"] = _render(
        "init.c", catalogue, catalogue=catalogue.package, routines=routines
    )
    files["src/Makevars"] = _render("Makevars", catalogue, objects=_objects(files))
    return {f"R/{path}": text for path, text in files.items()}


def _with_notice(path: str, text: str) -> str:
    if text.startswith(_FRONT_MATTER):
        return f"{_FRONT_MATTER}# {NOTICE}\n{text.removeprefix(_FRONT_MATTER)}"
    return _NOTICES.get(PurePosixPath(path).suffix, f"/* {NOTICE} */\n") + text


def _render(template: str, source: Catalogue, /, **values: object) -> str:
    shared = {"package": package_name(source), "is_core": source.is_core}
    return environment("r").get_template(f"{template}.j2").render(shared | values)


def _catalogue(catalogue: Catalogue, formulas: list[Formula]) -> str:
    makers = syntax.named_list(
        (metric.name, functions.function_name(metric.name)) for metric in catalogue.metrics
    )
    register = syntax.call("mxm_register", "pkgname", makers, syntax.call(".Call", "C_kernels"))
    called = sorted({name for formula in formulas for name in formula.functions()})
    borrowed = syntax.call("globalVariables", syntax.vector(map(syntax.quote, called)))
    return _render(
        "catalogue.R",
        catalogue,
        register=syntax.layout(register, 2),
        borrowed="" if catalogue.is_core else syntax.layout(borrowed),
    )


def _namespace(catalogue: Catalogue) -> str:
    """The runtime's names say what they are: public, S3 methods for our classes, or private."""
    defined = runtime_definitions() if catalogue.is_core else []
    exports = [name for name in defined if name.startswith(("mx.metric.", "mxm_"))]
    exports += stock.shortcuts(catalogue).values()
    for metric in catalogue.metrics:
        exports += [] if metric.hidden else functions.function_names(metric)
    methods = [_method(name) for name in defined if ".mxmetrics_" in name]
    return _render("NAMESPACE", catalogue, exports=sorted(exports), methods=sorted(methods))


def _method(name: str) -> tuple[str, str]:
    """The generic and the class. Methods for vctrs are registered if and when it is loaded."""
    if name.startswith("vec_"):
        generic, classes = name.split(".", 1)
        return f"vctrs::{generic}", classes
    generic, owner = name.rsplit(".", 1)
    return syntax.quote(generic), owner


def _objects(files: dict[str, str]) -> list[tuple[str, list[str]]]:
    """Each object file that depends on headers of the package, with those headers."""
    includes = {
        path.removeprefix("src/"): re.findall(r'(?m)^#include "([^"]+)"', text)
        for path, text in files.items()
        if path.startswith("src/")
    }
    objects = []
    for source in sorted(includes):
        headers = [source]
        for name in headers:
            headers += [h for h in includes[name] if h in includes and h not in headers]
        if source.endswith((".c", ".cc")) and headers[1:]:
            objects.append((f"{PurePosixPath(source).stem}.o", sorted(headers[1:])))
    return objects
