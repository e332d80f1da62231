"""End to end: whole epochs with no metric, with the stock ones, and with our composite."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np

import mxmetrics
from benchmarks import mxnet_side, r_side
from benchmarks.cells import COMPOSITE
from benchmarks.session import Row, Session, Step, Table, Verdict
from benchmarks.timing import Contender, Effort, Run, race, timed

ROUNDS = {"Module.fit": 41, "Module.score": 21, "mx.model.buckets": 15}
CHOICES = ("none", "stock", "lazy", "8", "eager")


@dataclass(frozen=True)
class Network:
    name: str
    features: int
    hidden: int
    classes: int
    batch: int
    batches: int


NETWORKS = (Network("small", 784, 128, 10, 128, 100), Network("wide", 128, 64, 80_000, 128, 4))


class NoMetric(mx.metric.EvalMetric):  # type: ignore[misc]
    """`fit` insists on a metric."""

    def __init__(self) -> None:
        super().__init__("none")

    def update_dict(self, label: object, pred: object) -> None:
        pass


def _metric(choice: str) -> Any:
    if choice == "none":
        return NoMetric()
    if choice == "stock":
        return mx.metric.create([*map(mxnet_side.stock, COMPOSITE)])
    sync = int(choice) if choice.isdigit() else choice
    return mxmetrics.create([mxnet_side.ours(name, sync=sync) for name in COMPOSITE])


def _symbol(network: Network) -> Any:
    hidden = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=network.hidden, name="hidden")
    scores = mx.sym.FullyConnected(mx.sym.relu(hidden), num_hidden=network.classes, name="scores")
    return mx.sym.SoftmaxOutput(scores, mx.sym.var("label"), name="softmax")


class Epochs:
    """One network and its data. The learning rate is 0, so every epoch has the same result."""

    def __init__(self, network: Network) -> None:
        rng = np.random.default_rng(0)
        mx.random.seed(0)
        count = network.batch * network.batches
        self.network = network
        self.data = mx.nd.array(rng.standard_normal((count, network.features)))
        self.label = mx.nd.array(rng.integers(network.classes, size=count))
        self.batches = mx.io.NDArrayIter(self.data, self.label, network.batch, label_name="label")
        quiet = logging.Logger("quiet", logging.ERROR)
        self.module = mx.mod.Module(_symbol(network), label_names=["label"], logger=quiet)
        self.module.bind(self.batches.provide_data, self.batches.provide_label)
        self.module.init_params(mx.init.Xavier())
        self.module.init_optimizer(optimizer_params={"learning_rate": 0})

    def python(self, loop: str, choice: str) -> Run:
        metric = _metric(choice)

        def work(count: int) -> float:
            self.batches.reset()
            if loop == "Module.fit":
                self.module.fit(
                    self.batches, eval_metric=metric, num_epoch=count, **self._weights()
                )
            for _ in range(count if loop == "Module.score" else 0):
                self.module.score(self.batches, metric)
            mx.nd.waitall()
            return float(np.sum(metric.get()[1]))

        return timed(work)

    def _weights(self) -> dict[str, Any]:
        return {"initializer": None, "arg_params": self.module.get_params()[0], "aux_params": {}}

    def contenders(self, loop: str, r: r_side.Worker | None, folder: Path) -> dict[str, Contender]:
        if loop != "mx.model.buckets":
            want = self.python(loop, "stock")(1)[1]
            return {
                choice: Contender(
                    self.python(loop, choice), None if choice == "none" else want, 1e-4
                )
                for choice in CHOICES
            }
        assert r
        arrays = {"data": self.data, "label": self.label, **self.module.get_params()[0]}
        mx.nd.save(str(folder / "epoch.nd"), arrays)
        self.module.symbol.save(str(folder / "symbol.json"))
        r.call("load", folder / "epoch.nd")
        words = ("epochs", folder / "symbol.json", self.network.batch)
        return {choice: Contender(r.run(*words, choice)) for choice in CHOICES}


def _measure(network: Network, loop: str, r: r_side.Worker | None, folder: Path) -> Row:
    """The seconds of an epoch with no metric, and the share that each choice adds.

    A share is the median over the rounds, each against its own epoch with no metric, so that a
    machine whose speed drifts does not blur it. `noise` is two standard errors of the default's.
    """
    contenders = Epochs(network).contenders(loop, r, folder)
    times = race(contenders, Effort(ROUNDS[loop], 0, shorten_slow=False))
    bare = np.array(times.pop("none"))
    shares = {choice: np.array(each) / bare - 1 for choice, each in times.items()}
    low, high = np.quantile(shares["lazy"], [0.25, 0.75])
    return {
        "network": network.name,
        "loop": loop,
        "seconds": float(np.median(bare)),
        "added": {choice: float(np.median(each)) for choice, each in shares.items()},
        # A median's standard error is 1.253 sigma / sqrt(n), and the quartiles span 1.349 sigma.
        "noise": float(2 * 1.253 * (high - low) / 1.349 / len(bare) ** 0.5),
    }


def steps(session: Session) -> Iterator[Step]:
    if no_r := r_side.unavailable():
        session.note("R", "training", no_r)
    with nullcontext() if no_r else closing(r_side.Worker()) as r:
        for network in NETWORKS:
            for loop in ("Module.fit", "Module.score", *["mx.model.buckets"] * bool(r)):
                yield f"{loop}, {network.name}", partial(_measure, network, loop, r, session.folder)


def verdicts(rows: Sequence[Row]) -> Iterator[Verdict]:
    for row in rows:
        if row["loop"] == "Module.fit":
            extra = row["added"]["lazy"]
            yield Verdict(
                f"Module.fit, {row['network']} network",
                "within 2% or the noise",
                f"{extra:+.1%} (noise {row['noise']:.1%})",
                extra <= max(0.02, row["noise"]),
            )


def tables(rows: Sequence[Row]) -> Iterator[Table]:
    choices = CHOICES[1:]
    heads = [choice if choice == "stock" else f"sync={choice}" for choice in choices]
    lines = [
        [row["loop"], row["network"], f"{row['seconds']:.3f} s"]
        + [*(f"{row['added'][choice]:+.1%}" for choice in choices), f"{row['noise']:.1%}"]
        for row in rows
    ]
    yield Table("Epochs", ["loop", "network", "no metric", *heads, "noise"], lines, words=2)
