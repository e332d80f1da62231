"""Plays trials through a generated package, in one language and on one back end."""

from __future__ import annotations

import importlib
import json
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from metricgen.ir import CORE_PACKAGE
from metricgen.verify import wire
from metricgen.verify.model import Array, Batch, Outcome, Result, Trial

Backend = Literal["fused", "ndarray"]

DRIVER = Path(__file__).with_name("driver.R")

# A session keeps the driver, since R would spend longer compiling it again than playing.
_PLAY = """
if (!exists(".metricgen_driver")) source({driver}, local = (.metricgen_driver <- new.env()))
.metricgen_driver$play_file({arguments})
"""


class Engine(Protocol):
    @property
    def backend(self) -> Backend: ...

    @property
    def name(self) -> str: ...

    def play(self, trials: Sequence[Trial]) -> list[Outcome]: ...


def r_strings(*texts: object) -> str:
    return ", ".join(json.dumps(str(text), ensure_ascii=False) for text in texts)


def as_result(value: Any) -> Result:
    parts = value if isinstance(value, dict) else {"": value}
    return {name: np.array(part, np.float64) for name, part in parts.items()}


def _through_file(writer: Any, reader: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        writer.save(Path(folder, "state"))
        reader.load(Path(folder, "state"))
    return reader


@dataclass(frozen=True)
class PythonEngine:
    backend: Backend
    package: str = CORE_PACKAGE
    #: False gives every batch as NumPy arrays.
    use_mxnet: bool = True

    @property
    def name(self) -> str:
        return f"Python {self.backend}"

    def play(self, trials: Sequence[Trial]) -> list[Outcome]:
        return [self._outcome(trial) for trial in trials]

    def _outcome(self, trial: Trial) -> Outcome:
        errors: list[str] = []
        result = None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", RuntimeWarning)
            try:
                result = self._run(trial, errors)
            except Exception as error:  # Whatever went wrong, the other trials still have to run.
                errors.append(f"{type(error).__name__}: {error}")
        said: tuple[list[str], list[str]] = ([], [])
        for each in (w for w in caught if issubclass(w.category, RuntimeWarning)):
            said[each.category.__name__ == "MisleadingWarning"].append(str(each.message))
        return Outcome(result, tuple(errors), *map(tuple, said))

    def _run(self, trial: Trial, errors: list[str]) -> Result:
        def create() -> Any:
            name = f"{self.package}.{trial.metric.name}"
            core = importlib.import_module(CORE_PACKAGE)
            return core.create(name, backend=self.backend, **trial.arguments)

        metric = create()
        if trial.load:
            metric.load(trial.load)
        for number, batch in enumerate(trial.batches):
            if number and trial.between in ("window", "epoch"):
                metric.reset_local()
            elif number and trial.between == "file":
                metric = _through_file(metric, create())
            scorer = create() if trial.between == "merge" else metric
            label = self._held(batch, batch.label, batch.devices[0])
            pred = self._held(batch, batch.pred, batch.devices[1])
            given = {"weights": batch.weight, **batch.further}
            more = {name: self._held(batch, x, batch.devices[0]) for name, x in given.items()}
            try:
                scorer.update(label, pred, pad=batch.pad, **more)
            except (ValueError, TypeError) as error:
                errors.append(str(error))
            if scorer is not metric:
                metric.merge(scorer)
        get = metric.get_global if trial.between == "epoch" else metric.get
        try:
            value = get()[1]
        except ValueError as error:
            errors.append(str(error))
            value = get()[1]
        if trial.save:
            metric.save(trial.save)
        return as_result(value)

    def _held(self, batch: Batch, array: Array | None, device: int) -> Any:
        if array is None or batch.holder == "host" or not self.use_mxnet:
            return array
        mx = importlib.import_module("mxnet")
        return mx.nd.array(array, mx.cpu(device), array.dtype)


@dataclass(frozen=True)
class REngine:
    backend: Backend
    #: Runs R code where the packages can be loaded, and raises if it fails.
    evaluate: Callable[[str], object]
    package: str = CORE_PACKAGE
    #: False gives every batch as plain arrays.
    use_mxnet: bool = True

    @property
    def name(self) -> str:
        return f"R {self.backend}"

    def play(self, trials: Sequence[Trial]) -> list[Outcome]:
        with tempfile.TemporaryDirectory() as folder:
            asked, answered = Path(folder, "trials"), Path(folder, "outcomes")
            asked.write_bytes(wire.encode([self._trial(trial) for trial in trials]))
            arguments = r_strings(self.package, asked, answered)
            self.evaluate(_PLAY.format(driver=r_strings(DRIVER), arguments=arguments))
            answers = wire.decode(answered.read_bytes())
        return [
            Outcome(
                None if answer["value"] is None else as_result(answer["value"]),
                tuple(answer["errors"]),
                tuple(answer["warnings"]),
                tuple(answer["advice"]),
            )
            for answer in answers
        ]

    def _trial(self, trial: Trial) -> dict[str, Any]:
        return {
            "metric": f"{self.package}::{trial.metric.name}",
            "arguments": {**trial.arguments, "backend": self.backend},
            "batches": [self._batch(batch) for batch in trial.batches],
            "load": trial.load,
            "save": trial.save,
            "between": trial.between or "",
        }

    def _batch(self, batch: Batch) -> dict[str, Any]:
        def held(array: Array | None, device: int) -> dict[str, Any] | None:
            if array is None:
                return None
            on_host = batch.holder == "host" or not self.use_mxnet
            # R sees a batch's dimensions reversed.
            return {
                "values": array.tolist() if array.dtype.kind == "U" else array.T,
                "dtype": array.dtype.name,
                "device": None if on_host else device,
            }

        return {
            "label": held(batch.label, batch.devices[0]),
            "pred": held(batch.pred, batch.devices[1]),
            "weights": held(batch.weight, batch.devices[0]),
            "pad": batch.pad,
            "further": {name: held(x, batch.devices[0]) for name, x in batch.further.items()},
        }
