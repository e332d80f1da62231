"""The cross-language suite's own tests, on the engines that conftest.py puts on a GPU."""

import importlib
import inspect

import pytest

from support import gpus

pytest.importorskip("sklearn", reason="the references need scikit-learn")

MODULES = ["edge_cases", "entries", "exact", "faults", "groups", "ignored_class", "input_forms"]
MODULES += ["logits", "ragged", "rounding", "ties"]
ENGINES = {"engines", "fused_engines", "python_engines"}

#: It is about CPU contexts.
NEVER = {"test_context_and_sync_do_not_change_the_value"}
#: They would keep the emulator for minutes.
LARGE = {"test_batches_large_enough_for_threads"}
#: Between them: samplewise, multioutput, and missing and weighted entries.
FEW = {"test_both_arguments_at_once", "test_rows_with_missing_and_weighted_entries"}
#: They are about float16 and float32, and R's plain arrays have neither.
NARROW = ("test_rounding_", "test_faults_any_label_can_be_ignored")


@pytest.fixture
def engines(engines, request):
    return [x for x in engines if x.name != "R" or not request.node.name.startswith(NARROW)]


def is_wanted(name, test):
    if not name.startswith("test_") or not ENGINES & set(inspect.signature(test).parameters):
        return False
    return (
        name not in NEVER and (gpus.IS_LARGE or name not in LARGE) and (gpus.IS_FULL or name in FEW)
    )


for module in MODULES:
    for name, test in vars(importlib.import_module(f"cross.test_{module}")).items():
        if is_wanted(name, test):
            globals()[name.replace("test", f"test_{module}", 1)] = test
del test
