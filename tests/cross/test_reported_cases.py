"""Files of faults that users of metrics have reported, kept outside the repository."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from support.cross import ROOT, batch, hold, scenario

PATH = Path(os.environ.get("METRICGEN_CASES") or ROOT.parent / "shared" / "cases.json")


def cases(path):
    if not path.exists():
        reason = f"{path} does not exist; METRICGEN_CASES can name cases.json, which it lies beside"
        return [pytest.param(None, marks=pytest.mark.skip(reason=reason))]
    return [pytest.param(case, id=case["id"]) for case in json.loads(path.read_bytes())["cases"]]


@pytest.mark.parametrize("case", cases(PATH.with_name("option-cases.json")))
def test_option_case(case, engines):
    def held(part):
        label = np.array(part["label"])
        is_text = label.dtype.kind == "U"
        label = label if is_text else label.astype(case["label_dtype"])
        pred = np.array(part["pred"], case["pred_dtype"])
        return batch(label, pred, holder="host" if is_text else "ndarray")

    valued = scenario(case["metric"], map(held, case["batches"]), case["expect"], **case["params"])
    hold([valued], engines)
    for engine in engines:
        assert bool(engine.play([valued.trial])[0].advice) == case["warning"], engine.name


@pytest.mark.parametrize("case", cases(PATH))
def test_case(case, engines):
    batches = [
        batch(part["label"], np.array(part["pred"], case["pred_dtype"]), part.get("weight"))
        for part in case["batches"]
    ]
    nan = case["expect"] == "nan"
    expected = None if nan else case["expect"]
    valued = scenario(case["metric"], batches, expected, warns=nan, **case["params"])
    if case["refusal"] == "no":
        hold([valued], engines)
        return
    for engine in engines:
        [outcome] = engine.play([valued.trial])
        assert outcome.result is not None, outcome.errors
        if case["refusal"] == "required":
            assert outcome.errors, engine.name
        elif not outcome.errors:
            hold([valued], [engine])
