"""Small specs for tests of the generator."""

import json

import pytest

VALUES = {"label": "real[sample]", "pred": "real[sample]"}
CLASSES = {"label": "class_index[sample]", "pred": "logits[sample, class]"}
ROWS = {"label": "real[sample, class]", "pred": "real[sample, class]"}
SEQUENCES = {"label": "class_index[sample, step]", "pred": "scores[sample, step, class]"}


def spec_text(**keys):
    """A spec of one metric, `m`. JSON is YAML."""
    metric = {"doc": "A metric.", "inputs": VALUES, "state": {"s": "sum(pred)"}, "value": "s"}
    return json.dumps({"version": 1, "metrics": {"m": metric | keys}})


def compile_text(folder, text, name="spec.yaml"):
    """The catalogue of a spec, given as text or bytes, which must pass the verifier."""
    # Not at the top, as tests/gpu imports this module where the front end cannot run.
    from metricgen.frontend import compile_specs
    from metricgen.frontend.verify import violations

    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    catalogue = compile_specs([path])
    assert [rule for metric in catalogue.metrics for rule in violations(metric)] == []
    return catalogue


def compile_metric(folder, **keys):
    return compile_text(folder, spec_text(**keys)).metrics[0]


def mistakes(folder, text):
    from metricgen.frontend import SpecError

    with pytest.raises(SpecError) as refusal:
        compile_text(folder, text)
    return refusal.value.diagnostics
