"""Bounds far above any real spec, so that a runaway one is refused quickly."""

FILE_BYTES = 2 * 2**20
#: Levels of lists and mappings.
YAML_DEPTH = 32
#: What aliases may add to one file: a value counts 1, and text 1 more for every 16 characters.
ALIAS_VALUES = 200_000
NAME_LENGTH = 64
EXPRESSION_LENGTH = 4_000
#: Levels of operators and calls, with every `let` written out.
EXPRESSION_DEPTH = 100
#: Operators, calls and names in one metric, with every `let` function written out.
EXPANSION = 20_000
#: Forms of one output, which an `if` on parameters selects.
CASES = 64
#: Definitions that one metric builds on.
DEFINITIONS = 100
#: Numbers in a metric's state, as far as the spec and its defaults tell.
STATE_CELLS = 2**27
#: Axes of one array, and of all that `state` computes with, the sample axis included. MXNet's
#: operators take no more.
ARRAY_AXES, BATCH_AXES = 5, 8
#: Inputs of one metric.
INPUTS = 16
#: Flags of variants in one metric. Each doubles its forms.
VARIANTS = 4
#: Mistakes in one report. Finding a suggestion for each takes time.
MISTAKES = 200
