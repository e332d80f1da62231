"""Error rates, from jiwer. A token becomes a word or a character."""

from functools import partial
from itertools import groupby

import numpy as np


class Textbook:
    """jiwer's two rates by the textbook's table of distances, for a machine without it."""

    @staticmethod
    def rate(split, said, heard):
        edits = length = 0
        for truth, guess in (
            [(said, heard)] if isinstance(said, str) else zip(said, heard, strict=True)
        ):
            row = list(range(len(split(guess)) + 1))
            for token in split(truth):
                above, row = row, [row[0] + 1]
                for k, other in enumerate(split(guess)):
                    row.append(min(above[k] + (token != other), above[k + 1] + 1, row[k] + 1))
            edits, length = edits + row[-1], length + len(split(truth))
        return edits / (length or 1)

    wer, cer = staticmethod(partial(rate, str.split)), staticmethod(partial(rate, list))


try:
    import jiwer
except ImportError:
    jiwer = Textbook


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
