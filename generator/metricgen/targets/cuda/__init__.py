"""The CUDA target: source that the Python and R packages carry as data and compile at first use.

- `runtime.cuh` holds the loops, and `entry.cu` the function that a launcher fills in and calls.
  Only the core package has them.
- `kernels.cuh` holds the catalogue's kernels, and `kernels.tsv` says which lines are each metric's.
"""

from __future__ import annotations

from metricgen.ir import Catalogue, Metric
from metricgen.targets.common import NOTICE, environment, runtime_files
from metricgen.targets.cuda import describe
from metricgen.targets.native.lowering import kernels_by_metric, lower

_COLUMNS = "metric kernel first_line last_line layout whole_rows bins parts params"


def sources(catalogue: Catalogue) -> dict[str, str]:
    """The files of the catalogue's `cuda` folder, by name."""
    by_metric = kernels_by_metric(catalogue.metrics)
    lines = [
        f"// {NOTICE}",
        f"// The kernels of {catalogue.package}. Each needs runtime.cuh alone.",
    ]
    places: dict[str, tuple[int, int]] = {}
    table: list[tuple[object, ...]] = [tuple(_COLUMNS.split())]
    for metric in catalogue.metrics:
        kernel = by_metric[metric.name]
        if kernel.key not in places:
            first = len(lines) + 2
            lines += ["", *describe.render(kernel).splitlines()]
            places[kernel.key] = first, len(lines)
        table.append(
            (
                metric.name,
                f"mxm::{describe.namespace(kernel)}::Kernel",
                *places[kernel.key],
                metric.layout.value,
                int(metric.reads_whole_rows),
                int(describe.has_bins(kernel)),
                describe.parts(kernel),
                ",".join(kernel.params) or "-",
            )
        )
    rows = [f"# {NOTICE}", *("\t".join(map(str, row)) for row in table)]
    files = {"kernels.cuh": "\n".join(lines) + "\n", "kernels.tsv": "\n".join(rows) + "\n"}
    if catalogue.is_core:
        # NVRTC has no files to include, so the parts are joined in the order of their numbers.
        files["runtime.cuh"] = "\n".join([f"// {NOTICE}", *runtime_files("cuda").values()])
        files["entry.cu"] = environment("cuda").get_template("entry.cu.j2").render()
    return files


def emit(catalogue: Catalogue) -> dict[str, str]:
    folders = ("native", f"python/{catalogue.package}", "R/inst")
    files = sources(catalogue)
    return {f"{folder}/cuda/{name}": text for folder in folders for name, text in files.items()}


def explain(metric: Metric) -> str:
    return describe.render(lower(metric))
