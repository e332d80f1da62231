"""What is worked out from the state: the entries of `value` and of `warn`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from metricgen import ir
from metricgen.frontend import limits, names, nodes, syntax
from metricgen.frontend.diagnostics import Mistake, Report, Reported, suggest
from metricgen.frontend.lower import Lowering, Undecided
from metricgen.frontend.merge import Item
from metricgen.frontend.scope import Place, Scope
from metricgen.frontend.source import Entry
from metricgen.ir import Node, Op


def outputs_of(scope: Scope, lets: set[str]) -> tuple[ir.Output, ...]:
    """Nothing if any output has a mistake."""
    item = scope.draft.keys.get("value")
    if item is None:
        return ()
    entries = item.entry.entries or {"": item.entry}
    outputs = []
    for name, entry in entries.items():
        if item.entry.entries:
            names.check_identifier(name, entry.key_span, scope.report)
        with scope.report.at(entry.span):
            outputs.append(ir.Output(name, _cases(entry, scope, lets), entry.text.strip()))
    return tuple(outputs) if len(outputs) == len(entries) else ()


def _cases(entry: Entry, scope: Scope, lets: set[str]) -> tuple[ir.Case, ...]:
    """Lowers the text once for each way that its `if`s on parameters can go."""
    text = syntax.parse(entry)
    cases = []
    pending: list[dict[Node, bool]] = [{}]
    for _ in range(2 * limits.CASES - 1):
        decided = pending.pop()
        lowering = Lowering(scope, Place.VALUE, decided)
        try:
            with scope.report.at(entry.span):
                value = nodes.number(lowering.whole(text))
                # True branches come first, so a case need not repeat what was false before it.
                condition = None
                for test in (test for test, holds in decided.items() if holds):
                    condition = nodes.apply(Op.AND, condition, test) if condition else test
                cases.append(ir.Case(condition, value))
        except Undecided as fork:
            pending += [{**decided, fork.condition: holds} for holds in (False, True)]
        lets.update(lowering.lets_used)
        if not pending:
            break
    else:
        hint = "use `where` for branches that have the same axes"
        raise Mistake(f"the `if`s on parameters give more than {limits.CASES} cases", hint)
    if not cases:
        raise Reported
    return tuple(cases)


def cautions_of(scope: Scope, lets: set[str], state: tuple[ir.Slot, ...]) -> Iterator[ir.Caution]:
    """Those that fit a value which uses `lets` and `state`."""
    for item in scope.draft.sections["warn"].values():
        # A spec may have given a built-in definition's names other meanings before that had a
        # warning. It then goes without.
        report = Report() if item.part.name in scope.draft.borrowed else scope.report
        with report.at(item.entry.span):
            yield from _caution(item, replace(scope, report=report), lets, state)


def _caution(
    item: Item, scope: Scope, lets: set[str], state: tuple[ir.Slot, ...]
) -> Iterator[ir.Caution]:
    if (about := item.value.about) and about not in lets:
        if about not in scope.lets and item.part is scope.draft.own:
            span = item.entry["about"].span
            raise Mistake(f"`{about}` is not a `let`", suggest(about, scope.lets), span)
        return
    cases = _cases(item.entry["when"], scope, set())
    if all(case.value == nodes.ZERO for case in cases):
        return
    if not item.value.say.strip():
        raise Mistake("`say` is missing", "give the text of the warning", item.entry.key_span)
    read = {node.attr for node in ir.walk(case.value for case in cases) if node.op is Op.STATE}
    if unread := sorted(read.difference(slot.name for slot in state)):
        message = f"this reads `{unread[0]}`, which is not kept, as `value` does not read it"
        raise Mistake(message, span=item.entry["when"].span)
    yield ir.Caution(cases, " ".join(item.value.say.split()))
