"""Two workers train on scikit-learn's digits over dist_sync, and report one validation score.

Run as it is, this starts a scheduler, a server and two copies of itself on 127.0.0.1.
"""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import Any

import loopback
import mxnet as mx
import numpy as np
from train import BATCH_SIZE, Images, digits, network

import mxmetrics

EPOCHS = 8


def batches(images: Images, rows: Any = slice(None)) -> Any:
    return mx.io.NDArrayIter(images.pixels[rows], images.labels[rows], BATCH_SIZE)


def say(who: str, metric: Any) -> None:
    values = " ".join(f"{name}={value:.12f}" for name, value in metric.get_name_value())
    # One write, so that the workers' lines do not mix.
    print(f"{who}: {values}\n", end="", flush=True)


def work(predictions: Path | None) -> None:
    kv = mx.kv.create("dist_sync")
    mx.random.seed(0)
    train, validation = digits()
    # dist_sync needs as many training batches on every worker. Validation shards may differ.
    train_rows = np.array_split(np.arange(len(train.labels)), kv.num_workers)[kv.rank]
    ends = len(validation.labels) * np.linspace(0, 1, kv.num_workers + 1) ** 2
    validation_rows = slice(int(ends[kv.rank]), int(ends[kv.rank + 1]))

    metric = mxmetrics.create(["accuracy", "f1", "cross_entropy"], average="macro")

    def report(end: Any) -> None:
        say(f"Epoch {end.epoch}, all shards, on worker {kv.rank}", mxmetrics.gather(metric, kv))

    module = mx.mod.Module(network())
    module.fit(
        mxmetrics.skip_padding(batches(train, train_rows), metric),
        mxmetrics.skip_padding(batches(validation, validation_rows), metric),
        eval_metric=metric,
        eval_end_callback=report,
        kvstore=kv,
        initializer=mx.init.Xavier(),
        optimizer_params={"learning_rate": 0.05, "momentum": 0.9},
        num_epoch=EPOCHS,
    )

    if kv.rank == 0:
        module.score(mxmetrics.skip_padding(batches(validation), metric), metric)
        say("All data in one process", metric)
        if predictions:
            pred = module.predict(batches(validation)).asnumpy()
            np.savez(predictions, label=validation.labels, pred=pred)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predictions", type=Path, help="an .npz file for the last predictions")
    args = parser.parse_args()
    if os.environ.get("DMLC_ROLE") == "worker":
        work(args.predictions)
    else:
        loopback.launch(sys.argv)


if __name__ == "__main__":
    main()
