"""The arguments that select a form which the compiler derives from what the spec says."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from metricgen.frontend import logits, ties
from metricgen.frontend.scope import Scope
from metricgen.ir import Metric, Param


class Form(NamedTuple):
    metric: Metric
    scope: Scope


class _Argument(NamedTuple):
    #: From the plain form. None if the metric has no use for the argument.
    parameter: Callable[[Metric], Param | None]
    #: None if that form cannot be derived. The metric then lacks the argument.
    derive: Callable[[Metric, Scope], Metric | None]


_ARGUMENTS = (_Argument(logits.parameter, logits.derive), _Argument(ties.parameter, ties.derive))


def with_derived(forms: Sequence[Form]) -> list[Form]:
    """`forms`, the plain one first, and then each again with every argument that they can take."""
    found = list(forms)
    taken = {name for _, scope in forms for name in (*scope.draft.names, *scope.params)}
    for parameter, derive in _ARGUMENTS:
        param = parameter(forms[0].metric)
        if param is None or param.name in taken or forms[0].metric.hidden:
            continue
        derived = [
            Form(replace(new, flags=(*new.flags, param.flag)), scope)
            for metric, scope in found
            if (new := _derived(derive, metric, scope))
        ]
        if len(derived) == len(found):
            found = [Form(replace(m, params=(*m.params, param)), s) for m, s in found + derived]
    return found


def _derived(
    derive: Callable[[Metric, Scope], Metric | None], metric: Metric, scope: Scope
) -> Metric | None:
    """Both of its lowerings."""
    new = derive(metric, scope)
    if new is None or metric.masked is None:
        return new
    masked = derive(metric.masked, replace(scope, masks_rows=True))
    return replace(new, masked_state=masked.state) if masked and masked.axes == new.axes else None
