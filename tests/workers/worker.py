"""The worker of test_kvstore.py: plays the scenario that is named, and saves what it saw."""

import os
import pickle
import sys
from pathlib import Path

import mxnet as mx
import numpy as np

import mxmetrics

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.shards import CLASSES, composite, exact_auroc, fed


def refusal(metric, kv):
    try:
        mxmetrics.gather(metric, kv)
    except ValueError as error:
        return f"{type(error).__name__}: {error}"
    return "not refused"


def listening():
    """The addresses at which this process accepts connections, in the kernel's hex."""
    own = {os.path.realpath(path).rpartition("/")[2] for path in Path("/proc/self/fd").iterdir()}
    tables = Path("/proc/self/net").glob("tcp*")
    rows = (line.split() for table in tables for line in table.read_text().splitlines()[1:])
    return {row[1].split(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own}


def named():
    """As under Module: named keys and an optimizer on the servers. The last worker has no data."""
    kv = mx.kv.create("dist_sync")
    kv.set_optimizer(mx.optimizer.SGD(learning_rate=0.5, wd=0.25, multi_precision=True))
    weight = mx.nd.ones(3)
    kv.init("weight", weight)
    seen = {"epochs": [], "weights": [], "listening": listening()}
    metric = composite(backend="ndarray" if kv.rank == 1 else "fused")
    for shards in ([(0, 5), (5, 2000), (0, 0)], [(2000, 3000), (0, 0), (0, 0)]):
        kv.pushpull("weight", mx.nd.ones(3), out=weight)
        seen["epochs"].append(mxmetrics.gather(fed(metric, *shards[kv.rank]), kv).get()[1])
        seen["weights"].append(weight.asnumpy()[0])
    kv.init("later", mx.nd.full(2, 8))
    kv.pushpull("later", mx.nd.ones(2), out=(later := mx.nd.zeros(2)))
    seen["later"] = later.asnumpy()[0]

    if kv.rank == 1:
        metric.update(mx.nd.array([CLASSES]), mx.nd.ones((1, CLASSES)) / CLASSES)
    seen["fault"] = refusal(metric, kv)
    seen["after the fault"] = mxmetrics.gather(metric, kv).get()[1]
    seen["mismatch"] = refusal(mxmetrics.TopKAccuracy(top_k=2 + (kv.rank == 2)), kv)
    return kv.rank, seen


def numbered():
    """Gluon on two devices, with a gather before the Trainer has used the store."""
    kv = mx.kv.create("dist_device_sync")
    mx.npx.set_np()
    devices = [mx.cpu(0), mx.cpu(1)]
    weight = mx.gluon.Parameter("weight", shape=(1,), init=mx.init.One())
    weight.initialize(ctx=devices)
    trainer = mx.gluon.Trainer([weight], "sgd", {"learning_rate": 1}, kv, update_on_kvstore=False)
    metric = fed(composite(), *[(0, 1000), (1000, 3000)][kv.rank])
    seen = {"epochs": [mxmetrics.gather(metric, kv).get()[1]], "weights": []}
    # MXNet does not order the Trainer's first pull of a weight before its first push of a gradient.
    trainer._init_kvstore()
    trainer._init_params()
    mx.nd.waitall()
    for _ in range(3):
        with mx.autograd.record():
            seen["epochs"].append(mxmetrics.gather(metric, kv).get()[1])
            losses = [2 * weight.data(device) for device in devices]
        mx.autograd.backward(losses)
        trainer.step(1)
        seen["weights"].append(np.ravel(weight.data(devices[0]).asnumpy())[0])
    kept = exact_auroc([(0, 7), (7, 3000)][kv.rank])
    seen["exact"] = mxmetrics.gather(kept, kv).get()[1]
    kv.set_gradient_compression({"type": "2bit"})
    seen["compression"] = refusal(metric, kv)
    return kv.rank, seen


rank, seen = {"named": named, "numbered": numbered}[sys.argv[1]]()
Path(f"{rank}.pickle").write_bytes(pickle.dumps(seen))
