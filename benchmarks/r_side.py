"""An R process that times what it is told to, so that R takes its turns with the others."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks.cells import Floats
from benchmarks.timing import Run

#: The stock R package's names for the metrics that it has.
STOCK = {name: name for name in ("accuracy", "top_k_accuracy", "mae", "mse", "rmse")}
STOCK["perplexity"] = "Perplexity"
MXNET = ("mxnet", "mxmetrics")


def unavailable(packages: Sequence[str] = MXNET) -> str | None:
    """Why R cannot take part, if it cannot."""
    if not shutil.which("Rscript"):
        return "R is not installed"
    for package in packages:
        if subprocess.run(["Rscript", "-e", f"library({package})"], capture_output=True).returncode:
            return f"library({package}) does not load"
    return None


class Worker:
    def __init__(self, packages: Sequence[str] = MXNET) -> None:
        script = Path(__file__).with_name("worker.R")
        self._process = subprocess.Popen(
            ["Rscript", script, *packages], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def call(self, *words: object) -> tuple[float, float]:
        """Calls a function of worker.R. Each returns seconds and a result."""
        assert self._process.stdin and self._process.stdout
        print(*words, sep="\t", file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline().split()
        if len(reply) != 2:
            raise RuntimeError(f"R failed on {words}")
        return float(reply[0]), float(reply[1])

    def load(self, label: Floats, pred: Floats, folder: Path, on_gpu: bool = False) -> None:
        """Hands R the batch for its updates."""
        import mxnet as mx

        path = folder / "batch.nd"
        mx.nd.save(str(path), {"label": mx.nd.array(label), "pred": mx.nd.array(pred)})
        self.call("load", path)
        path.unlink()
        if on_gpu:
            self.call("to_gpu")

    def load_vectors(self, label: Floats, pred: Floats, folder: Path) -> None:
        """The same as R's own vectors and arrays, which needs no MXNet."""
        path = folder / "vectors"
        path.write_bytes(label.tobytes() + pred.tobytes())
        self.call("load_vectors", path, *(" ".join(map(str, x.shape[::-1])) for x in (label, pred)))
        path.unlink()

    def run(self, *words: object) -> Run:
        return lambda count: self.call(*words, count)

    def close(self) -> None:
        self._process.communicate()
