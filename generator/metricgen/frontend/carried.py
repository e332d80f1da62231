"""The copies of its specs that a generated package carries: how they are written and read.

A copy is UTF-8 under a plain file name. Its first line records the original's name, on which output
depends, and whether it stands in for a built-in file, of which only the definitions count.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import PurePath
from urllib.parse import quote, unquote

from metricgen.frontend.source import Source
from metricgen.ir import SpecFile

_KINDS = {False: "spec", True: "built-in definitions of"}
_HEADER = re.compile(rf"# .* A copy of the ({'|'.join(_KINDS.values())}) ([^\s/]+)\n")


def original(source: Source) -> SpecFile:
    """What `source` is a copy of, or else itself."""
    if header := _HEADER.match(source.text):
        return SpecFile(unquote(header[2]), source.text[header.end() :], header[1] == _KINDS[True])
    return SpecFile(PurePath(source.name).name, source.text)


def copies(files: Iterable[SpecFile], notice: str) -> dict[str, str]:
    """The text of each copy, by file name. Those of one name keep their order."""
    texts: dict[str, str] = {}
    for file in files:
        stem = re.sub(r"[^a-z0-9]+", "_", PurePath(file.name).stem.lower())[:40]
        stem = f"built-in-{stem}" if file.is_built_in else stem
        while f"{stem}.yaml" in texts:
            stem += "_"
        header = f"# {notice} A copy of the {_KINDS[file.is_built_in]} {quote(file.name)}"
        texts[f"{stem}.yaml"] = f"{header}\n{file.text}"
    return texts
