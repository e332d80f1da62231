"""`mxmetrics.torch.wrap`, in torchmetrics' containers, in Lightning and on two processes."""

import io
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics

import mxmetrics
from support.user import ROOT

pytestmark = pytest.mark.torch
torch = pytest.importorskip("torch", reason="PyTorch is not installed")
torchmetrics = pytest.importorskip("torchmetrics", reason="torchmetrics is not installed")

RNG = np.random.default_rng(0)
TARGET = torch.tensor(RNG.integers(3, size=60))
PREDS = torch.tensor(RNG.dirichlet([1, 1, 1], 60), dtype=torch.float32)


def f1(part=slice(None), **arguments):
    return pytest.approx(metrics.f1_score(TARGET[part], PREDS[part].argmax(1), **arguments))


def test_a_call_gives_the_batch_and_compute_all_batches():
    metric = mxmetrics.torch.wrap("f1", average="macro")
    assert isinstance(metric, torchmetrics.Metric) and metric.higher_is_better
    metric.update(PREDS[:10], TARGET[:10])
    assert metric(PREDS[10:], TARGET[10:]).item() == f1(slice(10, None), average="macro")
    copies = [metric.clone(), pickle.loads(pickle.dumps(metric))]
    metric.reset()
    metric.update(PREDS[:7], TARGET[:7])
    assert metric.compute().item() == f1(slice(7), average="macro")
    for copy in copies:
        assert copy.half().compute().item() == f1(average="macro")
    copy.merge_state(metric)
    assert copy.compute().item() == f1([*range(60), *range(7)], average="macro")


def test_the_example_in_the_docs():
    page = (ROOT / "docs" / "frameworks.md").read_text(encoding="utf-8")
    exec(page.split("```python")[1].split("```")[0], names := {})
    assert names["f1"].compute() == 1


def test_a_collection_names_its_members_and_shares_out_keywords():
    wrap = mxmetrics.torch.wrap
    all_three = torchmetrics.MetricCollection([wrap("mae"), wrap("mase"), torchmetrics.R2Score()])
    preds, target = PREDS[:, :1], PREDS[:, 1:2]
    for part in (slice(20), slice(20, 60)):
        all_three.update(preds[part], target[part], scale=torch.full((60,), 2.0)[part])
    error = metrics.mean_absolute_error(target, preds)
    expected = {"mae": error, "mase": error / 2, "R2Score": metrics.r2_score(target, preds)}
    assert {k: v.item() for k, v in all_three.compute().items()} == pytest.approx(expected, 1e-5)
    with pytest.raises(TypeError, match="MetricCollection"):
        wrap(["mae", "mse"])


def test_a_checkpoint_holds_the_state_on_request():
    saved, resumed = (
        torch.nn.ModuleList([mxmetrics.torch.wrap("f1", average="none")]) for _ in "ab"
    )
    saved[0].update(PREDS[:20], TARGET[:20])
    assert not saved.state_dict()
    saved[0].persistent(True)
    torch.save(saved.state_dict(), file := io.BytesIO())
    resumed.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    resumed[0].update(PREDS[20:], TARGET[20:])
    assert resumed[0].compute().numpy() == f1(average=None)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lightning_logs_the_epoch():
    lightning = pytest.importorskip("pytorch_lightning", reason="Lightning is not installed")

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.f1 = mxmetrics.torch.wrap("f1", average="macro")

        def validation_step(self, batch):
            self.f1(*batch)
            self.log("f1", self.f1, on_step=True, on_epoch=True)

    trainer = lightning.Trainer(logger=False, enable_progress_bar=False, accelerator="cpu")
    model = Model()
    for part in (slice(None), slice(25)):  # It resets the metric in between.
        samples = torch.utils.data.TensorDataset(PREDS[part], TARGET[part])
        (logged,) = trainer.validate(model, torch.utils.data.DataLoader(samples, 16), verbose=False)
        assert logged["f1_epoch"] == f1(part, average="macro")


WORKER = """
import json, sys, torch, mxmetrics
rank, folder = int(sys.argv[1]), sys.argv[2]
torch.distributed.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
preds, target = (x[:15] if rank else x[15:] for x in torch.load(f"{folder}/data"))
area = mxmetrics.torch.wrap("auroc", exact=True, compute_with_cache=False)
each_step = mxmetrics.torch.wrap("auroc", exact=True, dist_sync_on_step=True)
values = area(preds, target), area.compute(), area.compute(), each_step(preds, target)
print(json.dumps([area.metric.global_num_inst, *map(float, values)]))
torch.distributed.destroy_process_group()
"""


def test_two_processes_get_the_value_of_all_samples(tmp_path):
    preds, target = PREDS[:, 0], TARGET == 0
    torch.save((preds, target), tmp_path / "data")
    settings = {"env": {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}, "stdout": subprocess.PIPE}
    workers = [
        subprocess.Popen([sys.executable, "-c", WORKER, r, tmp_path], **settings) for r in "01"
    ]
    try:
        found = [json.loads(each.communicate(timeout=300)[0].splitlines()[-1]) for each in workers]
    finally:
        for each in workers:
            each.kill()
    whole = metrics.roc_auc_score(target, preds)
    for own, part in zip(found, (slice(15, None), slice(15)), strict=True):
        alone = metrics.roc_auc_score(target[part], preds[part])
        assert own == pytest.approx([len(preds[part]), alone, whole, whole, whole])
