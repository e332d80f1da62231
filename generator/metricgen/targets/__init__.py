"""One folder for each language: its operator table, its templates and its hand-written runtime.

A target is a module with two functions:

- `emit(catalogue) -> dict[str, str]`: text by path, relative to the output folder.
- `explain(metric) -> str`: what it makes of one metric.

It may also have `conflicts(catalogue)`, which yields `(span, message)` for each name that is
reserved in its language or collides with another there.
"""
