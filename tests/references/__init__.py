"""What each metric should be, from scikit-learn, SciPy, jiwer or a direct NumPy formula.

Nothing here reads the spec or the generated code. Importing it needs NumPy alone.

A reference takes `(label, pred, weight, **params)`: float64 arrays with the samples first and the
classes last, and positive weights or None. Its defaults are the metric's documented ones.
Further inputs are among the `params`.
"""

import warnings

import numpy as np

from references import (
    classification,
    curves,
    forecasting,
    keypoints,
    likelihood,
    ranking,
    regression,
    sequences,
)

REFERENCES = {
    **classification.REFERENCES,
    **curves.REFERENCES,
    **forecasting.REFERENCES,
    **keypoints.REFERENCES,
    **likelihood.REFERENCES,
    **ranking.REFERENCES,
    **regression.REFERENCES,
    **sequences.REFERENCES,
}


def reference(name, label, pred, weight=None, **params):
    """The metric `name` of these samples: an array, or a dict of arrays for named outputs."""
    arrays = [None if a is None else np.asarray(a, np.float64) for a in (label, pred, weight)]
    if weight is not None:
        kept = arrays[2] > 0
        arrays = [None if a is None else a[kept] for a in arrays]
    if params.pop("ties", "first") == "average":
        arrays = ranking.in_every_order(*arrays)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # scikit-learn warns about each empty denominator.
        value = REFERENCES[name](*arrays, **params)
    if isinstance(value, dict):
        return {key: np.asarray(part, np.float64) for key, part in value.items()}
    return np.asarray(value, np.float64)
