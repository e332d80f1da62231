"""The workloads in other libraries, as their users would write them. This runs in a worker.

Each gets its own arrays and types beforehand, checks no input, and is compiled before it is timed.
A formula returns the sums of one batch, and `_VALUES` finishes them once, as our `get` does.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np

from benchmarks.cells import Floats
from benchmarks.timing import Run, repeated, timed

COMPILERS = ("jax.jit", "torch.compile")
NAMES = (*COMPILERS, "torchmetrics", "torcheval", "scors", "rapidstats")

_TOP_K, _BINS = 10, 4096
_DISCOUNTS = (1 / np.log2(np.arange(_TOP_K) + 2)).astype(np.float32)


def _mean_iou(cells: Any) -> Any:
    cells = cells.reshape(math.isqrt(cells.size), -1)
    return np.mean(cells.diagonal() / (cells.sum(0) + cells.sum(1) - cells.diagonal()))


def _binned_area(counts: Any) -> Any:
    bad, good = counts.reshape(-1, 2).T
    return good @ (bad.cumsum() - bad / 2) / good.sum() / bad.sum()


_VALUES: dict[str, Callable[[Any], Any]] = {
    "perplexity_with_logits": np.exp,
    "mean_iou": _mean_iou,
    "multilabel_f1": lambda sums: np.mean(2 * sums[0] / (sums[1] + sums[2])),
    "auroc": _binned_area,
    "psnr": lambda error: -10 * np.log10(error),
}


def _value(metric: str, sums: Any) -> float:
    return float(_VALUES.get(metric, float)(np.asarray(sums, np.float64)))


def _jax(metric: str, label: Floats, pred: Floats) -> Run:
    import jax
    import jax.numpy as jnp

    def cross_entropy(y: Any, p: Any) -> Any:
        return jnp.mean(jax.nn.logsumexp(p, axis=1) - jnp.take_along_axis(p, y[:, None], 1)[:, 0])

    def confusion(y: Any, p: Any) -> Any:
        return jnp.bincount((y * p.shape[1] + p.argmax(1)).ravel(), length=p.shape[1] ** 2)

    def outcomes(y: Any, p: Any) -> Any:
        return jnp.stack([(y * (p > 0.5)).sum(0), y.sum(0), (p > 0.5).sum(0)])

    def shown(y: Any, p: Any) -> Any:
        return jnp.take_along_axis(y, jax.lax.top_k(p, _TOP_K)[1], 1)

    def ndcg(y: Any, p: Any) -> Any:
        best = jax.lax.top_k(y, _TOP_K)[0] @ _DISCOUNTS
        return jnp.where(best > 0, shown(y, p) @ _DISCOUNTS / best, 0).mean()

    def cosine(y: Any, p: Any) -> Any:
        return jnp.mean((y * p).sum(1) / jnp.sqrt((y * y).sum(1) * (p * p).sum(1)))

    def histogram(y: Any, p: Any) -> Any:
        cell = jnp.minimum((p * _BINS).astype(jnp.int32), _BINS - 1)
        return jnp.bincount(2 * cell + y.astype(jnp.int32), length=2 * _BINS)

    formulas: dict[str, Callable[[Any, Any], Any]] = {
        "perplexity_with_logits": cross_entropy,
        "mean_iou": confusion,
        "multilabel_f1": outcomes,
        "ndcg": ndcg,
        "recall_at_k": lambda y, p: (shown(y, p).sum(1) / jnp.maximum(y.sum(1), 1)).mean(),
        "cosine_similarity": cosine,
        "auroc": histogram,
        "psnr": lambda y, p: jnp.square(p - y).mean(),
    }
    formula = jax.jit(formulas[metric])
    arrays = jnp.asarray(label, jnp.int32 if label.ndim < pred.ndim else None), jnp.asarray(pred)

    def work(count: int) -> float:
        return _value(metric, jax.block_until_ready([formula(*arrays) for _ in range(count)])[-1])

    work(1)
    return timed(work)


def _compiled(metric: str, label: Floats, pred: Floats) -> Run:
    import torch
    from torch.nn import functional

    discounts = torch.from_numpy(_DISCOUNTS)

    def counts(cells: Any, length: int) -> Any:
        # Unlike bincount's, the shape of this is known, so it compiles.
        return cells.new_zeros(length).scatter_add(0, cells, torch.ones_like(cells))

    def confusion(y: Any, p: Any) -> Any:
        return counts((y * p.shape[1] + p.argmax(1)).ravel(), p.shape[1] ** 2)

    def outcomes(y: Any, p: Any) -> Any:
        return torch.stack([(y * (p > 0.5)).sum(0), y.sum(0), (p > 0.5).float().sum(0)])

    def shown(y: Any, p: Any) -> Any:
        return y.gather(1, p.topk(_TOP_K).indices)

    def ndcg(y: Any, p: Any) -> Any:
        best = y.topk(_TOP_K).values @ discounts
        return torch.where(best > 0, shown(y, p) @ discounts / best, 0).mean()

    def histogram(y: Any, p: Any) -> Any:
        return counts(2 * (p * _BINS).long().clamp(max=_BINS - 1) + y.long(), 2 * _BINS)

    formulas: dict[str, Callable[[Any, Any], Any]] = {
        "perplexity_with_logits": lambda y, p: functional.cross_entropy(p, y),
        "mean_iou": confusion,
        "multilabel_f1": outcomes,
        "ndcg": ndcg,
        "recall_at_k": lambda y, p: (shown(y, p).sum(1) / y.sum(1).clamp(min=1)).mean(),
        "cosine_similarity": lambda y, p: ((y * p).sum(1) / y.norm(dim=1) / p.norm(dim=1)).mean(),
        "auroc": histogram,
        "psnr": lambda y, p: functional.mse_loss(p, y),
    }
    formula = torch.compile(formulas[metric], fullgraph=True, dynamic=False)
    target, scores = torch.tensor(label), torch.tensor(pred)
    target = target.long() if label.ndim < pred.ndim else target

    def work(count: int) -> float:
        with torch.inference_mode():
            return _value(metric, [formula(target, scores) for _ in range(count)][-1])

    work(1)
    return timed(work)


def _streamed(metric: Any, *inputs: Any, keeps: bool = False) -> Run:
    """One that keeps its samples does its work in `compute`, so each batch has one."""
    import torch

    metric.to(inputs[0].device)

    def work(count: int) -> float:
        with torch.inference_mode():
            metric.reset()
            for _ in range(count):
                metric.update(*inputs)
            return float(metric.compute().mean())

    return repeated(partial(work, 1)) if keeps else timed(work)


def torchmetrics(metric: str, label: Floats, pred: Floats, device: str = "cpu") -> Run:
    import torch
    import torchmetrics as tm

    y, p = torch.tensor(label, device=device), torch.tensor(pred, device=device)
    unchecked = {"validate_args": False}
    if metric in ("ndcg", "recall_at_k"):
        kind = tm.retrieval.RetrievalRecall
        kind = tm.retrieval.RetrievalNormalizedDCG if metric == "ndcg" else kind
        queries = torch.arange(len(p), device=device)[:, None].expand_as(p).contiguous()
        return _streamed(kind(top_k=_TOP_K), p, y.long(), queries, keeps=True)
    if metric == "perplexity_with_logits":
        return _streamed(tm.text.Perplexity(), p[None], y.long()[None])
    if metric == "mean_iou":
        jaccard = tm.classification.MulticlassJaccardIndex(p.shape[1], **unchecked)
        return _streamed(jaccard, p, y.long())
    if metric == "multilabel_f1":
        return _streamed(tm.classification.MultilabelF1Score(p.shape[1], **unchecked), p, y.int())
    if metric == "cosine_similarity":
        return _streamed(tm.CosineSimilarity("mean"), p, y, keeps=True)
    if metric == "auroc":
        return _streamed(tm.classification.BinaryAUROC(**unchecked), p, y.long(), keeps=True)
    return _streamed(tm.image.PeakSignalNoiseRatio(data_range=1.0), p, y)


def _torcheval(metric: str, label: Floats, pred: Floats) -> Run | None:
    import torch
    from torcheval import metrics

    y, p = torch.tensor(label), torch.tensor(pred)
    if metric == "perplexity_with_logits":
        return _streamed(metrics.Perplexity(), p[None], y.long()[None])
    if metric == "auroc":
        return _streamed(metrics.BinaryAUROC(), p, y, keeps=True)
    return _streamed(metrics.PeakSignalNoiseRatio(1.0), p, y) if metric == "psnr" else None


def _scors(label: Floats, pred: Floats) -> Run:
    import scors

    return repeated(partial(scors.roc_auc, label.astype(np.uint8), pred))


def _rapidstats(label: Floats, pred: Floats) -> Run:
    import polars
    from rapidstats import metrics

    return repeated(partial(metrics.roc_auc, polars.Series(label > 0), polars.Series(pred)))


def updates(rival: str, metric: str, label: Floats, pred: Floats) -> Run | None:
    """None if the rival lacks the metric."""
    if area := {"scors": _scors, "rapidstats": _rapidstats}.get(rival):
        return area(label, pred) if metric == "auroc" else None
    makers = {
        "jax.jit": _jax,
        "torch.compile": _compiled,
        "torchmetrics": torchmetrics,
        "torcheval": _torcheval,
    }
    return makers[rival](metric, label, pred)


def versions() -> dict[str, str]:
    wanted = ("fairlearn", "jax", "rapidstats", "scors", "torch", "torcheval", "torchmetrics")
    return {each.name: each.version for each in metadata.distributions() if each.name in wanted}
