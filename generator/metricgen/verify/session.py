"""An R process that runs the code that it is given."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_SESSION = Path(__file__).with_name("session.R")


class SetupError(Exception):
    """A tool that the checks need is missing, or failed."""


class RSession:
    """One R process for all the checks, since it takes longer to load MXNet than to run them."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._script = folder / "play.R"
        self._process = subprocess.Popen(
            ["Rscript", str(_SESSION), str(self._script)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            bufsize=0,
        )

    def evaluate(self, code: str) -> str:
        """What the code printed. An error ends the session."""
        assert self._process.stdin and self._process.stdout
        self._script.write_text(code, encoding="utf-8")
        with suppress(BrokenPipeError):  # What R said before it ended is reported below.
            self._process.stdin.write(b"\n")
        said = ""
        for line in self._process.stdout:
            if line == b"metricgen: done\n":
                return said
            said += line.decode(errors="replace")
        raise SetupError(f"R failed:\n{said[-4000:]}")

    def close(self) -> None:
        with self._process:
            self._process.kill()
