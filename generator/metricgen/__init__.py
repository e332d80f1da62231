"""Compiles metric specs into Python classes, R functions and the kernels that both run."""

__version__ = "0.1.0"
