"""A file of faults that MXNet's users have reported, kept outside the repository."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from support.cross import ROOT, batch, hold, scenario

PATH = Path(os.environ.get("METRICGEN_CASES") or ROOT.parent / "shared" / "cases.json")
ABSENT = pytest.mark.skip(reason=f"{PATH} does not exist; METRICGEN_CASES can name the file")


def cases():
    if not PATH.exists():
        return [pytest.param(None, marks=ABSENT)]
    return [pytest.param(case, id=case["id"]) for case in json.loads(PATH.read_bytes())["cases"]]


@pytest.mark.parametrize("case", cases())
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
