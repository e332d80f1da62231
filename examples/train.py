"""Trains a small convolutional network with Module.fit, scored by fused metrics."""

from __future__ import annotations

import argparse
import gzip
import logging
import sys
from pathlib import Path
from typing import Any, NamedTuple

import mxnet as mx
import numpy as np
from numpy.typing import NDArray

import mxmetrics

BATCH_SIZE = 64
GARMENTS = "T-shirt trouser pullover dress coat sandal shirt sneaker bag boot"


class Images(NamedTuple):
    pixels: NDArray[np.float32]  # (sample, channel, row, column), from 0 to 1
    labels: NDArray[np.float32]


def read_idx(path: Path) -> NDArray[np.float32]:
    content = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(content, ">i4", count=content[3], offset=4)
    values = np.frombuffer(content, np.uint8, offset=4 + shape.nbytes)
    return values.reshape(shape).astype(np.float32)


def fashion_mnist(folder: Path, part: str) -> Images:
    pixels = read_idx(folder / f"{part}-images-idx3-ubyte.gz")
    return Images(pixels[:, None] / 255, read_idx(folder / f"{part}-labels-idx1-ubyte.gz"))


def digits() -> tuple[Images, Images]:
    try:
        from sklearn.datasets import load_digits
    except ImportError:
        sys.exit("scikit-learn is not installed either: run pip install scikit-learn.")
    data = load_digits()
    pixels, labels = data.images[:, None].astype(np.float32) / 16, data.target.astype(np.float32)
    return Images(pixels[:1400], labels[:1400]), Images(pixels[1400:], labels[1400:])


def network() -> Any:
    layer = mx.sym.Variable("data")
    for filters in (16, 32):
        layer = mx.sym.Convolution(layer, kernel=(3, 3), pad=(1, 1), num_filter=filters)
        layer = mx.sym.Activation(layer, act_type="relu")
        layer = mx.sym.Pooling(layer, kernel=(2, 2), stride=(2, 2), pool_type="max")
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(layer, num_hidden=10), name="softmax")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        default="/usr/share/datasets/fashion-mnist",
        help="the folder of Fashion-MNIST's four .gz files (default: %(default)s)",
    )
    parser.add_argument("--epochs", type=int, help="default: 2, or 10 on the digits")
    args = parser.parse_args()
    if args.epochs is not None and args.epochs < 1:
        parser.error("--epochs must be at least 1")
    logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)

    try:
        train, validation = (fashion_mnist(args.data, part) for part in ("train", "t10k"))
        logging.info("Data: Fashion-MNIST")
        epochs, batches_per_line, classes = args.epochs or 2, 200, GARMENTS.split()
    except FileNotFoundError:
        logging.info("Data: scikit-learn's digits, as Fashion-MNIST is not in %s", args.data)
        train, validation = digits()
        epochs, batches_per_line, classes = args.epochs or 10, 20, list("0123456789")

    # One pass over each batch gives all three.
    metric = mxmetrics.create(["accuracy", "top_k_accuracy", "cross_entropy"], top_k=3)
    logging.info("Back end: %s", metric.get_metric(0).backend)

    np.random.seed(0)
    mx.random.seed(0)
    train_batches = mx.io.NDArrayIter(*train, BATCH_SIZE, shuffle=True)
    validation_batches = mx.io.NDArrayIter(*validation, BATCH_SIZE)
    logged: dict[str, float] = {}
    module = mx.mod.Module(network())
    module.fit(
        # Iterators fill up their last batch with repeated rows, which must not be scored.
        mxmetrics.skip_padding(train_batches, metric),
        mxmetrics.skip_padding(validation_batches, metric),
        eval_metric=metric,
        batch_end_callback=mx.callback.Speedometer(BATCH_SIZE, batches_per_line),
        eval_end_callback=lambda end: logged.update(end.eval_metric.get_name_value()),
        initializer=mx.init.Xavier(),
        optimizer_params={"learning_rate": 0.05, "momentum": 0.9},
        num_epoch=epochs,
    )

    scores = module.predict(validation_batches).asnumpy()
    right = scores.argmax(axis=1) == validation.labels
    logging.info(
        "Validation accuracy: logged %.6f, recomputed %.6f (%d of %d)",
        logged["accuracy"],
        right.mean(),
        right.sum(),
        right.size,
    )
    if logged["accuracy"] != right.mean():
        sys.exit("The logged accuracy is not that of the predictions.")

    recalls = mxmetrics.evaluate(
        "recall", validation.labels, scores, average="none", classes=classes, intervals=0.95
    )
    logging.info("\nEach class's recall, with its 95 %% interval:\n%s", recalls)


if __name__ == "__main__":
    main()
