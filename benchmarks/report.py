"""Turns a run's timings into ratios, verdicts on the targets, and a comparison with another run."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Results = dict[str, Any]

#: Each rival's title, our contender, and its own; the faster of several counts.
RIVALS = {
    "stock Python": ("fused", ("stock",)),
    "stock R": ("r_fused", ("r_stock",)),
    "torchmetrics or torcheval": ("fused", ("torchmetrics", "torcheval")),
    "our ndarray back end": ("fused", ("ndarray",)),
}
#: The least geometric mean and the least cell.
SPEEDUP_TARGETS = {"stock Python": (20, 4), "stock R": (15, 4), "torchmetrics or torcheval": (6, 1)}


@dataclass(frozen=True)
class Verdict:
    what: str
    target: str
    measured: str
    met: bool


def on_host(cell: Results) -> bool:
    return bool(cell["pred_context"] == cell["label_context"] == "cpu(0)")


def title(cell: Results) -> str:
    where = "" if on_host(cell) else f" {cell['pred_context']}/{cell['label_context']}"
    return f"{cell['metric']} {cell['batch']}x{cell['classes']}{where}"


def speedup(cell: Results, rival: str) -> float | None:
    ours, theirs = RIVALS[rival]
    times = [cell["us"][name] for name in theirs if name in cell["us"]]
    return float(min(times) / cell["us"][ours]) if times else None


def speedups(results: Results, rival: str) -> dict[str, float]:
    """By cell, for inputs on cpu(0)."""
    ratios = {title(cell): speedup(cell, rival) for cell in results["cells"] if on_host(cell)}
    return {name: ratio for name, ratio in ratios.items() if ratio}


def verdicts(results: Results) -> Iterator[Verdict]:
    for rival, (mean_target, cell_target) in SPEEDUP_TARGETS.items():
        if ratios := speedups(results, rival):
            mean, worst = (
                statistics.geometric_mean(ratios.values()),
                min(ratios, key=ratios.__getitem__),
            )
            yield Verdict(
                f"against {rival}, {len(ratios)} cells",
                f"mean >= {mean_target}x, each >= {cell_target}x",
                f"{mean:.1f}x; least {ratios[worst]:.1f}x ({worst})",
                mean >= mean_target and ratios[worst] >= cell_target,
            )
    if large := [cell for cell in results["cells"] if "extra_bytes" in cell]:
        cost, name = max((cell["reads"], title(cell)) for cell in large)
        yield Verdict(
            "32 MB and more: time", "<= 1.2x a read", f"most {cost:.2f}x ({name})", cost <= 1.2
        )
        share, name = max((cell["extra_bytes"] / cell["bytes"], title(cell)) for cell in large)
        yield Verdict(
            "32 MB and more: memory", "< 1% extra", f"most {share:.2%} ({name})", share < 0.01
        )
    if pair := results.get("composite"):
        cost = pair["composite"] / pair["alone"]
        yield Verdict(
            "composite of three, 1024x80000", "<= 1.25x accuracy", f"{cost:.2f}x", cost <= 1.25
        )
    for row in results.get("training", ()):
        if row["loop"] == "Module.fit":
            extra = row["added"]["lazy"]
            yield Verdict(
                f"Module.fit, {row['network']} network",
                "within 2% or the noise",
                f"{extra:+.1%} (noise {row['noise']:.1%})",
                extra <= max(0.02, row["noise"]),
            )
    for run in results.get("long_runs", ()):
        grown = run["grown_bytes"]
        yield Verdict(
            f"{run['updates']:,} updates with no get, {run['language']}",
            "< 1 MB gained",
            f"{grown:,} bytes",
            grown < 1e6,
        )


def regressions(results: Results, earlier: Results, tolerance: float) -> list[str]:
    """Ratios that fell. One cell is noisier than a mean of many, so it may fall thrice over."""
    found, compared = [], 0
    for rival in SPEEDUP_TARGETS:
        new, old = speedups(results, rival), speedups(earlier, rival)
        changes = {name: new[name] / old[name] for name in new if name in old}
        compared += len(changes)
        found += [
            f"{name} against {rival}: {old[name]:.1f}x fell to {new[name]:.1f}x"
            for name, change in changes.items()
            if change < (1 - tolerance) ** 3
        ]
        if changes and (mean := statistics.geometric_mean(changes.values())) < 1 - tolerance:
            found.append(f"the geometric mean against {rival} fell by {1 - mean:.0%}")
    return found if compared else ["the two runs have no cell in common"]
