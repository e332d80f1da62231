"""What users call, and what generated classes are built on, in users' own packages too."""

from ..core.catalogue import Library, Spec
from ..core.errors import BadBatchError, MisleadingWarning, NaNWarning, StateError
from ..core.mx import Context, nd
from ..ndarray import ops
from ..ndarray.batch import Batch
from ..ndarray.scoring import Args
from .composite import Composite
from .evaluating import evaluate, score
from .handle import set_num_threads
from .iterators import skip_padding
from .loading import load
from .metric import Metric
from .registry import create, register
from .workers import gather

__all__ = [
    "Args",
    "BadBatchError",
    "Batch",
    "Composite",
    "Context",
    "Library",
    "Metric",
    "MisleadingWarning",
    "NaNWarning",
    "Spec",
    "StateError",
    "create",
    "evaluate",
    "gather",
    "load",
    "nd",
    "ops",
    "register",
    "score",
    "set_num_threads",
    "skip_padding",
]
