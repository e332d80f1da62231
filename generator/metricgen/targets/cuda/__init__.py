"""The CUDA target: source that a package's library carries as text, for the core to compile."""

from __future__ import annotations

import posixpath

from metricgen.ir import Catalogue, Metric
from metricgen.targets.common import environment, runtime_files
from metricgen.targets.cuda import describe, general
from metricgen.targets.native.lowering import kernels_by_metric, lower

FILE = "mxm_cuda.cc"


def render(catalogue: Catalogue) -> str:
    """The C++ file with the text of each kernel and, for the core, of the loops around them."""
    by_title, users = kernels_by_metric(catalogue.metrics), dict[str, list[Metric]]()
    for form in (form for form in catalogue.forms if form.title in by_title):
        users.setdefault(by_title[form.title].key, []).append(form)
    distinct = {kernel.key: kernel for kernel in by_title.values()}
    kernels = [(kernel, describe.plan(kernel, users[key])) for key, kernel in distinct.items()]
    folders = {"kRuntimeSource": "", "kGeneralSource": "general"} if catalogue.is_core else {}
    template = environment("cuda").get_template(f"{FILE}.j2")
    return template.render(
        catalogue=catalogue,
        loops={name: loops(folder) for name, folder in folders.items()},
        kernels=kernels,
        cuda=describe,
        general=general,
        raw=_raw_string,
    )


def loops(folder: str = "") -> str:
    """NVRTC has no files to include, so a folder's are joined in the order of their numbers."""
    files = runtime_files("cuda").items()
    return "\n".join(text for path, text in files if posixpath.dirname(path) == folder)


def _raw_string(text: str) -> str:
    """Where the text has what would end the literal, a second one takes over."""
    return 'R"cuda(\n' + text.replace(')cuda"', '))cuda" R"cuda(cuda"') + ')cuda"'


def emit(catalogue: Catalogue) -> dict[str, str]:
    """Nothing of its own: its file is among the sources of the native library."""
    return {}


def explain(metric: Metric) -> str:
    return describe.render(lower(metric)) if metric.has_fast_loops else general.render(metric)
