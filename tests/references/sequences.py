"""Error rates, from jiwer. A token becomes a word or a character."""

from functools import partial
from itertools import groupby

import numpy as np

from references.tools import jiwer


def error_rate(name, gap, label, pred, weight, blank=-1):
    said, heard = (
        [gap.join(chr(0x4E00 + int(token)) for token in row if token != blank) for row in rows]
        for rows in (label, pred)
    )
    score = getattr(jiwer, name)
    if weight is None:
        return score(said, heard)
    # Against an empty reference, jiwer gives the number of edits.
    lengths = np.array([sum(token != blank for token in row) for row in label])
    edits = [score(*pair) for pair in zip(said, heard, strict=True)] * lengths.clip(1)
    return weight @ edits / (weight @ lengths or 1)


def ctc_error_rate(label, pred, weight, blank=0):
    merged = [[token for token, _ in groupby(row)] for row in pred.argmax(-1)]
    return error_rate("wer", " ", label, merged, weight, range(pred.shape[-1])[blank])


REFERENCES = {
    "word_error_rate": partial(error_rate, "wer", " "),
    "character_error_rate": partial(error_rate, "cer", ""),
    "ctc_error_rate": ctc_error_rate,
}
