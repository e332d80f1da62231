"""The C++ target: fused CPU kernels, and the runtime that pushes them on MXNet's engine."""

from __future__ import annotations

from pathlib import PurePosixPath

from metricgen.ir import Catalogue, Metric
from metricgen.memo import once
from metricgen.targets import cuda
from metricgen.targets.common import NOTICE, environment, runtime_files
from metricgen.targets.native import describe, formula, loops, selections
from metricgen.targets.native.lowering import kernels_by_metric, lower


def sources(catalogue: Catalogue) -> dict[str, str]:
    """The C++17 files of the catalogue's library, by name. The core's also use OpenMP."""
    copied = {
        PurePosixPath(path).name: f"/* {NOTICE} */\n{text}"
        for path, text in runtime_files("core").items()
        if catalogue.is_core or path.startswith("kernel/")
    }
    return copied | _generated(catalogue)


@once
def _generated(catalogue: Catalogue) -> dict[str, str]:
    by_metric = kernels_by_metric(catalogue.metrics)
    kernels = {kernel.key: kernel for kernel in by_metric.values()}
    programs, loop_names = loops.render_shared(catalogue.forms)
    context = {
        "programs": programs,
        "loops": loop_names,
        "catalogue": catalogue,
        "kernels": [describe.kernel_entry(kernel) for kernel in kernels.values()],
    }
    names = ("mxm_formulas.h", "mxm_tables.cc")
    files = {n: environment("native").get_template(f"{n}.j2").render(context) for n in names}
    return files | {cuda.FILE: cuda.render(catalogue)}


def emit(catalogue: Catalogue) -> dict[str, str]:
    # The core is compiled where it lives. A package of the user's has to build on its own.
    files = dict(_generated(catalogue)) if catalogue.is_core else sources(catalogue)
    units = sorted(name for name in files if name.endswith(".cc"))
    template = environment("native").get_template("CMakeLists.txt.j2")
    files["CMakeLists.txt"] = template.render(catalogue=catalogue, units=units)
    return {f"native/{name}": text for name, text in files.items()}


def explain(metric: Metric) -> str:
    if not metric.has_fast_loops:
        return loops.render(metric)
    kernel = lower(metric)
    columns = (f"// column {k}: {column.kind}\n" for k, column in enumerate(kernel.columns))
    return "".join(columns) + formula.render(kernel).rstrip() + selections.render(kernel) + "\n"
