"""Compiles metric specs into Python classes, R functions and the kernels that both run."""

from pathlib import Path

__version__ = "0.1.0"


def shipped(name: str) -> Path:
    """The folder `spec` or `runtime`: inside the package in a wheel, at the top of a checkout."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent.parent / name
