"""The forms whose CUDA kernels the tests build: a covering few, or all if `gpus.IS_FULL`."""

from functools import cache

from support import gpus
from support.cross import metrics


def forms():
    return {form.title: form for metric in metrics().values() for form in metric.forms}


def _traits(form):
    """Its layout, kinds of slot and operators. The last are the same for every general kernel."""
    own = {
        (form.layout, form.label is None) if form.has_fast_loops else len(form.inputs),
        *((slot.kind, bool(slot.axes), bool(slot.index)) for slot in form.state),
        *(node.op for node in form.batch_nodes if form.has_fast_loops or not node.is_elementwise),
    }
    return {(form.has_fast_loops, trait) for trait in own}


@cache
def covering():
    traits = {title: _traits(form) for title, form in forms().items()}
    missing, titles = set().union(*traits.values()), []
    while missing:
        titles.append(max(traits, key=lambda title: len(traits[title] & missing)))
        missing -= traits[titles[-1]]
    return {title: forms()[title] for title in titles}


def chosen():
    return forms() if gpus.IS_FULL else covering()
