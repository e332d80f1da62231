"""What generated classes are built on, in this package and in those of users' own specs."""

from . import ops
from .batch import Batch
from .composite import Composite
from .errors import BadBatchError, NaNWarning, StateError
from .iterators import skip_padding
from .loading import load
from .metric import Metric
from .mx import Context, nd
from .native import Library, set_num_threads
from .registry import create, register
from .spec import Args, Domain, Param, Plot, Slot, Spec, State
from .workers import gather

__all__ = [
    "Args",
    "BadBatchError",
    "Batch",
    "Composite",
    "Context",
    "Domain",
    "Library",
    "Metric",
    "NaNWarning",
    "Param",
    "Plot",
    "Slot",
    "Spec",
    "State",
    "StateError",
    "create",
    "gather",
    "load",
    "nd",
    "ops",
    "register",
    "set_num_threads",
    "skip_padding",
]
