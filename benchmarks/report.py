"""Runs the parts, and keeps what they measure."""

from __future__ import annotations

import dataclasses
import importlib
import json
import time
from pathlib import Path
from typing import Any

import click

from benchmarks import display
from benchmarks.session import Row, Session, Table


def _part(name: str) -> Any:
    return importlib.import_module(f"benchmarks.{name}")


class Report:
    def __init__(self, session: Session, machine: Row, out: Path) -> None:
        self._session, self._machine, self._out = session, machine, out
        self.rows: dict[str, list[Row]] = {}
        self.failures: dict[str, list[str]] = {}
        self._seconds: dict[str, int] = {}

    def measure(self, name: str) -> None:
        """A step that fails is noted, and the others go on. The files are written after each."""
        start, rows = time.monotonic(), self.rows.setdefault(name, [])

        def note(title: str, error: Exception) -> None:
            said = " ".join(f"{title}: {type(error).__name__}: {error}".split())
            click.echo(f"Failed: {said}", err=True)
            self.failures.setdefault(name, []).append(said)

        try:
            for title, step in _part(name).steps(self._session):
                click.echo(f"[{name}, {time.monotonic() - start:.0f} s] {title}", err=True)
                try:
                    rows.append(step())
                except Exception as error:
                    note(title, error)
                self._write()
        except Exception as error:
            note("listing the steps", error)
        self._seconds[name] = round(time.monotonic() - start)
        self._write()

    def _verdicts(self) -> list[Row]:
        """A target is not met while a step of its part fails."""
        return [
            dataclasses.asdict(verdict)
            | ({"met": None} if verdict.met and name in self.failures else {})
            for name, rows in self.rows.items()
            for verdict in _part(name).verdicts(rows)
        ]

    def markdown(self) -> str:
        tables = [
            table for name, rows in self.rows.items() if rows for table in _part(name).tables(rows)
        ]
        words = {True: "met", False: "MISSED", None: "incomplete"}
        lines = [[v["what"], v["target"], v["measured"], words[v["met"]]] for v in self._verdicts()]
        session = self._session
        is_whole = not (session.quick or session.metrics or session.shapes)
        title = "Targets" if is_whole else "Targets, which are set for a full run"
        tables.append(Table(title, ["", "target", "measured", ""], lines, words=4))
        notes = [", ".join(f"{key} {value}" for key, value in self._machine.items())]
        notes.append(", ".join(f"{name} took {took} s" for name, took in self._seconds.items()))
        notes += [f"Not run: {reason}" for reason in self._not_run()]
        notes += [f"Failed: {name}, {x}" for name, each in self.failures.items() for x in each]
        return "\n".join([*map(display.markdown, tables), *(f"- {note}" for note in notes), ""])

    def _not_run(self) -> list[str]:
        return [
            f"{reason} ({', '.join(steps) if len(steps) < 4 else f'{len(steps)} steps'})"
            for reason, steps in self._session.not_run.items()
        ]

    def _write(self) -> None:
        rows = {"cells" if name == "grid" else name: rows for name, rows in self.rows.items()}
        results = {"machine": self._machine, "targets": self._verdicts(), "seconds": self._seconds}
        results |= {"not_run": self._not_run(), "failed": self.failures, **rows}
        (self._out / "results.json").write_text(json.dumps(results, indent=1) + "\n")
        (self._out / "tables.md").write_text(self.markdown(), encoding="utf-8")
