"""Names that no target could use. Each target adds those of its own language."""

from __future__ import annotations

import keyword
import re
import sys
from collections.abc import Iterable

from metricgen.frontend import limits
from metricgen.frontend.diagnostics import Report
from metricgen.frontend.merge import Draft
from metricgen.frontend.nodes import BUILT_IN_AXES
from metricgen.frontend.operands import BUILT_IN_NAMES
from metricgen.frontend.parts import Part
from metricgen.ir import CORE_PACKAGE, INPUT_NAMES, Span

#: The arguments that every metric has, in one language or both.
COMMON_ARGUMENTS = (
    *("name", "axis", "num_classes", "ignore_label", "context", "sync", "backend"),
    *("output_names", "label_names"),
)

#: What `update` calls its other arguments, and an example its other keys.
_NO_INPUTS = (
    *("labels", "preds", "weights", "weight", "present", "pad", "self", "state"),
    *("params", "value"),
)

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_RULE = "use ASCII letters, digits and underscores, and start with a letter"
# A package of one of these names would hide what the generated code imports.
_IMPORTED = ("metricgen", "mxnet", "numpy", "base", "stats", "utils", "methods", "tools")


def check_identifier(name: str, span: Span, report: Report) -> bool:
    if not _IDENTIFIER.fullmatch(name):
        report.add(span, f"`{name}` cannot be a name", _RULE)
    elif len(name) > limits.NAME_LENGTH:
        report.add(span, f"a name has at most {limits.NAME_LENGTH} characters")
    else:
        return True
    return False


def check_local(
    name: str, span: Span, report: Report, taken: Iterable[str] = BUILT_IN_NAMES
) -> bool:
    """Checks a name that expressions use."""
    if name in taken or keyword.iskeyword(name):
        report.add(span, f"`{name}` is reserved", "choose another name")
        return False
    return check_identifier(name, span, report)


def check_locals(draft: Draft, report: Report) -> None:
    shared = [*draft.sections["params"], *draft.sections["let"], *draft.sections["state"]]
    for name, item in draft.sections["inputs"].items():
        taken = (*BUILT_IN_NAMES, *_NO_INPUTS, *shared)
        if name not in INPUT_NAMES and not check_local(name, item.entry.key_span, report, taken):
            draft.broken_names.add(name)
    for name, variants in draft.variants.items():
        taken = (*BUILT_IN_NAMES, *COMMON_ARGUMENTS, *draft.names)
        check_local(name, variants[0].entry.key_span, report, taken)
    for key in ("params", "let", "state", "axes"):
        taken = (*BUILT_IN_AXES, "axis") if key == "axes" else BUILT_IN_NAMES
        for name, item in draft.sections[key].items():
            if key == "params" and name in COMMON_ARGUMENTS:
                message = f"`{name}` is already an argument of generated metrics"
                report.add(item.entry.key_span, message, "choose another name")
            elif not check_local(name, item.entry.key_span, report, taken):
                draft.broken_names.add(name)


def class_name(metric: Part) -> str:
    default = "".join(word[:1].upper() + word[1:] for word in metric.name.split("_"))
    given: str | None = getattr(metric.fields, "class_name", None)
    return default if given is None else given


def check_metrics(metrics: Iterable[Part], report: Report) -> set[Part]:
    """Returns the metrics with a bad name. `create` ignores case, as do some file systems."""
    misnamed = set()
    owners: dict[str, tuple[Part, str, Span]] = {}
    for metric in metrics:
        entry, given = metric.entry, metric.fields.model_fields_set
        named = [("name", metric.name, entry.key_span)]
        if "aliases" in given:
            named += [("alias", alias.text, alias.span) for alias in entry["aliases"].items]
        if "class_name" in given:
            named.append(("class name", class_name(metric), entry["class_name"].span))
        elif _IDENTIFIER.fullmatch(metric.name):
            named.append(("class name", class_name(metric), entry.key_span))
        refused = set()
        for role, name, span in named:
            if span in refused or not check_identifier(name, span, report):
                refused.add(span)
                continue
            owner, its_role, its_span = owners.setdefault(name.lower(), (metric, role, span))
            if owner is not metric or (role == "alias" and its_span != span):
                message = f"the {role} `{name}` collides with the {its_role} of `{owner.name}`"
                hint = f"see {its_span.file}:{its_span.line}; names must differ in more than case"
                report.add(span, message, hint)
                refused.add(span)
        if refused:
            misnamed.add(metric)
    return misnamed


def check_package(package: str, report: Report) -> None:
    valid = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*[A-Za-z0-9]", package)
    if not valid or len(package) > limits.NAME_LENGTH:
        hint = (
            f"use 2 to {limits.NAME_LENGTH} ASCII letters, digits and inner underscores, "
            "starting with a letter"
        )
        report.add(None, f"`{package}` cannot name a package in Python, R and C", hint)
    elif (
        keyword.iskeyword(package)
        or package in sys.stdlib_module_names
        or package in _IMPORTED
        or (package != CORE_PACKAGE and package.lower() == CORE_PACKAGE)
    ):
        hint = "choose another with --package"
        report.add(None, f"the package name `{package}` is taken in Python or R", hint)
