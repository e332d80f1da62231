"""Benchmarks. `python -m benchmarks --help` lists the options; docs/performance.md has the method."""
