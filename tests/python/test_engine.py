"""Updates on MXNet's engine: waiting, contexts, failures and arrays that change underfoot."""

import contextlib
import io
import threading

import matplotlib.image
import mxnet as mx
import numpy as np
import pytest
from mxnet import nd
from sklearn.metrics import accuracy_score

import mxmetrics
from support.engine import failing, gate

LABEL, PRED = [0, 1, 1, 1], [[0.7, 0.3], [0.2, 0.8], [0.6, 0.4], [0.1, 0.9]]


def arrays(label_on=None, pred_on=None):
    return nd.array(LABEL, ctx=label_on), nd.array(PRED, ctx=pred_on)


def test_update_returns_while_its_inputs_are_still_being_written(backend):
    metric = mxmetrics.create(["acc", "f1", "ce"], backend=backend, ignore_label=-1)
    label, pred = arrays()
    with gate(label, pred):
        for _ in range(8):
            metric.update([label], [pred])
            metric.update(LABEL, pred, weights=np.ones(4))
    assert metric.get()[1][:2] == [0.75, 0.8]
    assert metric.metrics[0].num_inst == 64


@pytest.mark.parametrize(("sync", "free"), [("lazy", 16), (3, 2), ("eager", 0)])
def test_the_update_that_waits(backend, sync, free):
    metric = mxmetrics.Accuracy(backend=backend, sync=sync)
    label, pred = arrays()
    with gate(pred) as opened:
        for _ in range(free):
            metric.update([label], [pred])
        threading.Timer(0.1, opened.set).start()
        metric.update([label], [pred])
        assert opened.is_set()
    assert metric.num_inst == 4 * (free + 1)


def test_reset_forgets_queued_updates_without_waiting(backend):
    metric = mxmetrics.Accuracy(backend=backend)
    label, pred = arrays()
    bad = label + 5
    with gate(pred):
        metric.update(bad, pred)
        metric.update(label, pred)
        metric.reset()
        metric.update(label, pred)
    assert (metric.get()[1], metric.num_inst) == (0.75, 4)


def test_a_queued_update_scores_what_the_arrays_held_at_the_call(backend):
    metric = mxmetrics.Accuracy(backend=backend)
    label, pred = np.array(LABEL), nd.array(PRED)
    with gate(pred):
        metric.update(label, pred)
        label[:] = 0
        pred *= -1
    assert metric.get()[1] == 0.75


@pytest.mark.parametrize(
    ("context", "expected"), [("pred", [1, 2]), ("label", [3]), ("cpu", [0]), (mx.cpu(4), [4])]
)
def test_the_policy_decides_which_contexts_have_an_accumulator(backend, context, expected):
    metric = mxmetrics.Accuracy(backend=backend, context=context)
    metric.update(*arrays(mx.cpu(3), mx.cpu(1)))
    metric.update(nd.array([0], ctx=mx.cpu(3)), nd.array([[0, 1]], ctx=mx.cpu(2)))
    assert metric.devices == [mx.cpu(number) for number in expected]
    assert metric.get()[1] == 0.6


@pytest.mark.parametrize("kind", ["cpu_pinned", "cpu_shared"])
def test_pinned_and_shared_memory_are_the_cpus(backend, kind):
    metric = mxmetrics.Accuracy(backend=backend, context="label")
    metric.update(*arrays(mx.Context(kind, 0)))
    assert (metric.get()[1], metric.devices) == (0.75, [mx.cpu(0)])


def test_a_failed_operator_costs_every_member_that_batch_alone(backend):
    metric = mxmetrics.create(["acc", "f1"], backend=backend)
    label, pred = arrays()
    metric.update(label, pred)
    metric.update(label, failing(pred))
    metric.update(label, pred)
    with pytest.raises(mxmetrics.BadBatchError, match=r"update 2\b.*failed: .*out of bound"):
        metric.get()
    assert metric.get()[1] == [0.75, 0.8]
    assert [member.num_inst for member in metric.metrics] == [8, 8]
    with contextlib.suppress(mx.MXNetError):
        nd.waitall()


def test_a_failure_that_was_raised_to_another_reader_is_still_a_fault(backend):
    metric = mxmetrics.Accuracy(backend=backend)
    label, pred = arrays()
    metric.update(label, failing(pred))
    with pytest.raises(mx.MXNetError):
        nd.waitall()
    with pytest.raises(mxmetrics.BadBatchError):
        metric.get()
    assert metric.num_inst == 0


def test_a_convolutions_output_and_its_views(backend):
    rng = np.random.default_rng(0)
    image, kernel = (nd.array(rng.normal(size=s)) for s in [(4, 16, 5, 5), (16, 16, 1, 1)])

    def output():
        return nd.Convolution(image, kernel, kernel=(1, 1), num_filter=16, no_bias=True)

    for view in (lambda x: x, lambda x: x[1:3], lambda x: x.reshape((4, -1))):
        scores = view(output()).asnumpy()
        label = scores.argmax(axis=1)
        label[0] = (label[0] + 1) % 16
        metric = mxmetrics.Accuracy(backend=backend, axis=1)
        metric.update(nd.array(label), view(output()))
        assert metric.get()[1] == 1 - 1 / len(label)


def image_records(folder, count):
    path = str(folder / "images.rec")
    records, image = mx.recordio.MXRecordIO(path, "w"), io.BytesIO()
    matplotlib.image.imsave(image, np.zeros((4, 4)), format="jpeg")
    for number in range(count):
        header = mx.recordio.IRHeader(0, float(number), number, 0)
        records.write(mx.recordio.pack(header, image.getvalue()))
    records.close()
    return mx.io.ImageRecordIter(
        path_imgrec=path, data_shape=(3, 4, 4), batch_size=2, ctx="cpu", preprocess_threads=1
    )


def prefetched_rows(folder, count, tries=5):
    np.savetxt(folder / "rows.csv", np.arange(count))
    path = str(folder / "rows.csv")
    try:
        rows = mx.io.CSVIter(
            data_csv=path, data_shape=(1,), label_csv=path, batch_size=2, prefetch_buffer=1
        )
    except mx.MXNetError as error:
        # MXNet's CSV reader now and then fails like this as it starts, in any process.
        if "bad_alloc" not in str(error) or tries == 1:
            raise
        return prefetched_rows(folder, count, tries - 1)
    return Paced(rows)


class Paced:
    """`PrefetchingIter`, held back so that it cannot refill a batch before `update` is called."""

    def __init__(self, rows):
        self.turn = threading.Semaphore(1)
        fetch = rows.next
        rows.next = lambda: self.turn.acquire() and fetch()
        self.batches = mx.io.PrefetchingIter(rows)

    def __iter__(self):
        for batch in self.batches:
            yield batch
            self.turn.release()


@pytest.mark.parametrize("source", [image_records, prefetched_rows])
def test_labels_are_safe_from_iterators_that_reuse_their_buffers(backend, source, tmp_path):
    metric = mxmetrics.MAE(backend=backend)
    truth = nd.array(np.arange(24), ctx=mx.cpu(1))
    with gate(truth, on=1) as opened:
        # An iterator may rightly wait for the metric, so the delay has to end by itself.
        threading.Timer(0.3, opened.set).start()
        for number, batch in enumerate(source(tmp_path, 24)):
            metric.update(batch.label, [truth[2 * number : 2 * number + 2]])
    assert (metric.get()[1], metric.num_inst) == (0, 24)


def test_threads_share_a_metric(backend, data):
    metric = mxmetrics.Accuracy(backend=backend)
    label, pred = map(nd.array, data)

    def work():
        for step in range(30):
            metric.update([label], [pred])
            if step % 10 == 0:
                metric.reset_local()

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert metric.global_num_inst == 90 * 22
    assert metric.get_global()[1] == pytest.approx(accuracy_score(data[0], data[1].argmax(1)))


def test_updates_inside_record_leave_the_tape_alone(backend):
    metric = mxmetrics.CrossEntropy(backend=backend)
    label, pred = arrays()
    pred.attach_grad()
    with mx.autograd.record():
        same = pred * 1
        metric.update(label, same)
        assert mx.autograd.is_recording() and mx.autograd.is_training()
        loss = 3 * same
    loss.backward()
    assert np.array_equal(pred.grad.asnumpy(), np.full((4, 2), 3))
    assert metric.get()[1] == pytest.approx(-np.log([0.7, 0.8, 0.4, 0.9]).mean())


@pytest.mark.parametrize("numpy_semantics", [False, True])
def test_mx_np_arrays(backend, numpy_semantics):
    metric = mxmetrics.create(["acc", "f1", "top_k_acc"], backend=backend, ignore_label=-1)
    correlation = mxmetrics.PearsonCorrelation(backend=backend)
    mx.npx.set_np(numpy_semantics, numpy_semantics)
    try:
        label, pred = mx.np.array(LABEL), mx.np.array(PRED)
        metric.update([label], [pred])
        metric.update(label, pred, weights=mx.np.ones(4))
        correlation.update(mx.np.array([1, 2]), mx.np.array([1, 3]))
        if numpy_semantics:
            metric.update(mx.np.zeros((0,)), mx.np.zeros((0, 2)))
            correlation.update(mx.np.array(3), mx.np.array(2))
        else:
            correlation.update([3], [2])
        assert metric.get()[1] == [0.75, 0.8, 1]
        assert correlation.get()[1] == pytest.approx(0.5)
    finally:
        mx.npx.reset_np()


@pytest.mark.parametrize("storage", ["csr", "row_sparse"])
def test_sparse_arrays(backend, storage):
    metric = mxmetrics.MAE(backend=backend)
    label, pred = nd.array([[0, 2], [0, 0]]), nd.array([[0, 0], [0, 6]])
    metric.update([label.tostype(storage)], [pred.tostype(storage)])
    assert metric.get()[1] == 2


def test_a_failure_that_the_user_catches_first_still_spoils_its_batch():
    metric, label, pred = mxmetrics.MAE(), nd.ones((3, 4), mx.cpu(1)), nd.ones((3, 4))
    nd.waitall()
    with gate(label, on=1):
        with gate(pred):
            broken = failing(pred)
            metric.update(label, broken)
        # The metric's check must have run (docs/inputs.md). It joins the queue of cpu(0) when the
        # operator fails, which is before the first of these runs and so ahead of the second.
        for _ in range(2):
            nd.ones(1).wait_to_read()
        with pytest.raises(mx.MXNetError):
            broken.asnumpy()
    with pytest.raises(mxmetrics.BadBatchError, match="inputs failed"):
        metric.get()
    assert metric.num_inst == 0


def test_get_does_not_wait_for_updates_that_come_after_it():
    metric, first, second = mxmetrics.MAE(), nd.ones(4, mx.cpu(1)), nd.ones(4, mx.cpu(2))
    nd.waitall()
    reader = threading.Thread(target=metric.get)
    with gate(second, on=2):
        with gate(first, on=1):
            metric.update(first, first)
            reader.start()
            reader.join(0.2)
            metric.update(second, second)
        reader.join(10)
        assert not reader.is_alive()
    assert metric.num_inst == 8


def test_a_child_forked_while_another_thread_reads(run_python):
    code = """
import os, threading, signal, mxmetrics
metric = mxmetrics.MAE()
metric.update([1], [3])
def read():
    while True:
        metric.get()
threading.Thread(target=read, daemon=True).start()
for _ in range(20):
    if not os.fork():
        signal.alarm(20)
        os._exit(int(metric.get()[1]))
    print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(code).stdout == 20 * "2\n"


@pytest.mark.torch
def test_a_child_forked_before_the_first_metric(run_python):
    pytest.importorskip("torch", reason="PyTorch is not installed")
    code = """
import sys; sys.modules["mxnet"] = None
import os, signal, numpy, torch, mxmetrics
torch.ones(1 << 22).exp().sum()  # Starts OpenMP's threads.
if not os.fork():
    signal.alarm(20)
    metric = mxmetrics.MAE()
    metric.update(numpy.zeros(1 << 20), numpy.full(1 << 20, 2))
    os._exit(int(metric.get()[1]))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(code, OMP_NUM_THREADS="2").stdout == "2\n"
