"""Checks any metric from its IR alone, in both languages and on both back ends.

`settings`, `sizes` and `data` make valid arguments and samples, `scenarios` says what must hold of
them, an engine of `engines` plays them through the generated packages, and `judge` compares.
`against` compares a metric with a `handwritten` one, and `shrink` simplifies what it finds.
"""
