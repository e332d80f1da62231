"""Ways to misuse a metric's lifetime. The command line names those to run, in order."""

import gc
import os
import signal
import sys
import threading

import mxnet as mx
import numpy as np

import mxmetrics

GATE = threading.Event()


class Gate(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        assert GATE.wait(60)
        self.assign(out_data[0], req[0], in_data[0])


@mx.operator.register("native_gate")
class GateProperties(mx.operator.CustomOpProp):
    def create_operator(self, ctx, shapes, dtypes):
        return Gate()


def held_back(array):
    """A copy that is not written until GATE is set."""
    return mx.nd.Custom(array, op_type="native_gate")


def batch(rows=8, classes=4, right=True):
    label = mx.nd.array(np.arange(rows) % classes)
    pred = mx.nd.one_hot(label if right else (label + 1) % classes, classes)
    pred.wait_to_read()
    return label, pred


def failing_prediction(shape):
    return mx.nd.random.normal(0, -1, shape)


def raises(error, fragment, function):
    try:
        function()
    except error as caught:
        assert fragment in str(caught), caught
    else:
        raise AssertionError(f"no {error.__name__}")


def freed_with_updates_queued():
    kept, dropped = mxmetrics.Accuracy(), mxmetrics.create(["accuracy", "f1"], num_classes=2)
    for _ in range(10):
        label, pred = batch(classes=2)
        late = held_back(pred)
        kept.update(label, late)
        dropped.update(label, late)
    del dropped, label, pred, late
    gc.collect()
    GATE.set()
    assert (kept.get()[1], kept.num_inst) == (1, 80)
    mx.nd.waitall()


def reset_with_updates_queued():
    metric = mxmetrics.F1(average="macro")
    label, pred = batch(classes=7, right=False)
    metric.update(label, held_back(pred))
    metric.reset()
    metric.update(*batch(classes=3))
    GATE.set()
    assert (metric.get()[1], metric.num_inst) == (1, 8)


def exit_with_updates_queued():
    metric = mxmetrics.Accuracy()
    label, pred = batch(512, 512)
    for _ in range(15):
        pred = mx.nd.dot(pred, pred)
        metric.update(label, pred)
    exit_with_updates_queued.keep = metric


def interrupted():
    metric = mxmetrics.Accuracy()
    label, pred = batch()
    late = held_back(pred)
    for _ in range(16):
        metric.update(label, late)
    # The first waits for the result, and the second at the bound on run-ahead.
    for blocked in (metric.get, lambda: metric.update(label, late)):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        raises(KeyboardInterrupt, "", blocked)
    GATE.set()
    assert (metric.get()[1], metric.num_inst) == (1, 16 * 8)


def forked():
    mxmetrics.set_num_threads(2)
    metric = mxmetrics.Accuracy()
    label, pred = batch(2048, 512)
    # Host arrays start OpenMP's threads from this thread, which is the one that forks.
    arrays = label.asnumpy(), pred.asnumpy()
    metric.update(*arrays)
    metric.update(label, pred)
    child = os.fork()
    if child == 0:
        metric.update(*arrays)
        metric.update(label, pred)
        os._exit(int((metric.get()[1], metric.num_inst) != (1, 4 * 2048)))
    assert os.waitpid(child, 0)[1] == 0
    assert metric.num_inst == 2 * 2048


def data_loader_workers():
    metric = mxmetrics.Accuracy()
    label, pred = batch(64)
    data = mx.gluon.data.ArrayDataset(label.asnumpy(), pred.asnumpy())
    for _ in range(2):
        metric.update(label, pred + 0)
        for labels, preds in mx.gluon.data.DataLoader(data, batch_size=8, num_workers=2):
            metric.update(labels, preds)
    assert (metric.get()[1], metric.num_inst) == (1, 4 * 64)


def several_threads():
    metric = mxmetrics.Accuracy()
    batches = [batch(), batch(right=False), batch(1024, 256), batch(1024, 256, right=False)]

    def work(label, pred):
        for number in range(200):
            metric.update(label, pred)
            if number % 50 == 0:
                metric.get()

    threads = [threading.Thread(target=work, args=each) for each in batches]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (metric.get()[1], metric.num_inst) == (0.5, 400 * (8 + 1024))


def upstream_failure():
    metric = mxmetrics.Accuracy()
    label, pred = batch()
    metric.update(label, pred)
    metric.update(label, failing_prediction(pred.shape))
    metric.update(*batch(right=False))
    raises(mxmetrics.BadBatchError, "update 2 was left out: the operator that made", metric.get)
    assert (metric.get()[1], metric.num_inst) == (0.5, 16)
    mx.nd.waitall()


def in_bulk():
    metric = mxmetrics.Accuracy()
    label, pred = batch(1024, 256)
    with mx.engine.bulk(1000):
        for _ in range(40):
            metric.update(label, pred + 1)
        assert (metric.get()[1], metric.num_inst) == (1, 40 * 1024)


def naive_engine():
    metric = mxmetrics.Accuracy(sync=3)
    for rows, classes in [(8, 4), (2048, 512)] * 10:
        metric.update(*batch(rows, classes))
    assert (metric.get()[1], metric.num_inst) == (1, 10 * (8 + 2048))


def overwritten_labels():
    """Small labels are copied at `update`. Large ones are not, so a change must be noticed."""
    metrics = []
    for size in (1000, 1_000_000):
        memory = np.ones(size, np.float32)
        label = mx.nd.from_numpy(memory.view(), zero_copy=True)
        metrics.append(mxmetrics.MAE())
        metrics[-1].update(label, held_back(mx.nd.ones(size)))
        memory[:] = 5
    GATE.set()
    assert metrics[0].get()[1] == 0
    raises(mxmetrics.BadBatchError, "overwritten", metrics[1].get)
    assert metrics[1].num_inst == 0


if __name__ == "__main__":
    for name in sys.argv[1:]:
        GATE.clear()
        globals()[name]()
    print("survived")
