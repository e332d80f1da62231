"""Checks any metric from its IR alone, in both languages and on both back ends.

`settings` and `data` make valid arguments and samples, `scenarios` says what must hold of them,
an engine of `engines` plays them through the generated packages, and `judge` compares.
"""
