"""Damaged and random specs give a report or sound IR, never a traceback.

FUZZ_ROUNDS=20 runs twenty times as many.
"""

import json
import os
import random
import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from metricgen.frontend import SpecError, paths
from metricgen.frontend.functions import FUNCTIONS
from support.specs import CLASSES, ROWS, SEQUENCES, VALUES, compile_text, spec_text

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
TEXT = (Path(__file__).parent / "format1/every_key.yaml").read_text()
_, *METRICS = re.split(r"(?m)^(?=  \w+:\n)", TEXT.partition("\nmetrics:\n")[2])
DEFINITIONS = TEXT[TEXT.index("version") : TEXT.index("\nmetrics:\n")]
PIECES = [
    *"{}[]():,-?&*!|>'\"%@`#\\\t\n\r\0 .=é\u2028\x85\ufeff",
    *("&a ", "*a", "<<: ", "!!int ", "? ", "\n---\n", "%YAML 1.3\n---\n", '"\\UFFFFFFFF"', "|9\n"),
    *("null", ".nan", "1e999", "9" * 400, "0x", "1j", "class", "lambda", "**", "*x", "None", "..."),
]
ODD_VALUES = [None, True, 0, -1, 2.5, 1e308, "", " ", "class", "step", "f(", [], [[]], [None], {}]
ODD_VALUES += [{"": 1}, {"a": {}}, ["class", "class"], [1, "a"], "pred", "array", "choice", "curve"]


@pytest.fixture(autouse=True)
def no_built_in(tmp_path, monkeypatch):
    """Every unknown definition would parse the whole catalogue for a suggestion."""
    monkeypatch.setattr(paths, "built_in", lambda: tmp_path / "absent")


def compiles(folder, text):
    try:
        compile_text(folder, text)
    except SpecError as error:
        assert str(error).encode()
        return False
    except Exception as error:
        raise AssertionError(f"the spec was {text!r}") from error
    return True


def some_spec(rng):
    return f"{DEFINITIONS}\nmetrics:\n{rng.choice(METRICS)}"


def test_damaged_text(tmp_path):
    rng, outcomes = random.Random(1), set()
    for _ in range(300 * ROUNDS):
        data = bytearray(some_spec(rng).encode())
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(data))
            piece = rng.choice([b"", rng.randbytes(1), *[rng.choice(PIECES).encode()] * 6])
            data[start : start + rng.choice([0, 0, 1, 5])] = piece
        outcomes.add(compiles(tmp_path, bytes(data)))
    assert outcomes == {True, False}


def places(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from places(value)


def test_damaged_structure(tmp_path):
    rng, outcomes = random.Random(2), set()
    specs = [YAML(typ="safe").load(f"{DEFINITIONS}\nmetrics:\n{text}") for text in METRICS]
    for _ in range(300 * ROUNDS):
        spec = json.loads(json.dumps(rng.choice(specs)))
        everywhere = list(places(spec))
        for (parent, key), (other, its_key) in [rng.sample(everywhere, 2) for _ in range(2)]:
            parent[key] = json.loads(
                json.dumps(rng.choice([other[its_key], rng.choice(ODD_VALUES)]))
            )
        if isinstance(parent, dict) and rng.random() < 0.3:
            del parent[key]
        outcomes.add(compiles(tmp_path, json.dumps(spec).replace("Infinity", ".inf")))
    assert outcomes == {True, False}


def expression(rng, leaves, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice([*leaves, *leaves, "0", "1", "2.5", "nan", "k", 'mode == "a"'])
    a, b, c = (f"({expression(rng, leaves, depth - 1)})" for _ in range(3))
    name = rng.choice([*FUNCTIONS, "sum", "pick", "pick"])
    arguments = [a, b, c][: len(FUNCTIONS[name].parameters)]
    if FUNCTIONS[name].axis != "none" and rng.random() < 0.7:
        arguments.append(f"axis={rng.choice(['class', 'class', 'step', 'bin'])}")
    operator = rng.choice(["+", "-", "*", "/", "**", "<", "==", "and", "or"])
    call = f"{name}({', '.join(arguments)})"
    return rng.choice([call, call, call, f"{a} {operator} {b}", f"{a} if {b} else {c}", f"not {a}"])


@pytest.mark.parametrize("inputs", [VALUES, CLASSES, ROWS, SEQUENCES])
def test_random_expressions(tmp_path, inputs):
    rng, sound = random.Random(3), 0
    in_slot = ["pred", "label", "pred", "label", "arange(class)"]
    in_value = ["s", "s", "arange(bin)", "arange(class)"]
    for _ in range(150 * ROUNDS):
        x, y = (expression(rng, in_slot, rng.randint(0, 2)) for _ in range(2))
        if inputs is SEQUENCES:
            x = f"sum(sum({x}, axis=class), axis=step)" if "pred" in x else f"mean({x}, axis=step)"
        slot = rng.choice([f"sum({x})", f"sum({x}, bin={y})", f"count(class={x})", f"max({x})"])
        text = spec_text(
            inputs=inputs,
            params={"k": {"type": "int"}, "mode": {"type": "choice", "choices": ["a", "b"]}},
            axes={"bin": "k"},
            state={"s": slot},
            value=f"s * ({expression(rng, in_value, rng.randint(0, 2))})",
        )
        sound += compiles(tmp_path, text)
    assert sound >= 5
