"""Runs a script as the workers of a KVStore cluster on this machine, on 127.0.0.1 only."""

from __future__ import annotations

import argparse
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence

HOST = "127.0.0.1"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def launch(script: Sequence[str], workers: int = 2, servers: int = 1, seconds: int = 120) -> None:
    """Returns once all processes have succeeded. Otherwise ends the rest, and exits."""
    # Settings of another cluster would send these processes elsewhere.
    settings = {name: value for name, value in os.environ.items() if not name.startswith("DMLC_")}
    settings.pop("PORT", None)
    settings |= {
        "DMLC_PS_ROOT_URI": HOST,
        "DMLC_PS_ROOT_PORT": str(free_port()),
        "DMLC_NODE_HOST": HOST,
        "DMLC_NUM_SERVER": str(servers),
        "DMLC_NUM_WORKER": str(workers),
        "OMP_NUM_THREADS": "1",
    }
    running: dict[subprocess.Popen[bytes], str] = {}
    try:
        for role in ("scheduler", *["server"] * servers, *["worker"] * workers):
            # In the other roles, importing MXNet runs the whole service.
            arguments = script if role == "worker" else ["-c", "import mxnet"]
            process = subprocess.Popen(
                [sys.executable, *arguments],
                env={**settings, "DMLC_ROLE": role},
                # The alarm ends a child on time even if this process is killed.
                preexec_fn=lambda: signal.alarm(seconds),
            )
            running[process] = role
        while running:
            time.sleep(0.05)
            for process in [each for each in running if each.poll() is not None]:
                role = running.pop(process)
                if process.returncode == -signal.SIGALRM:
                    sys.exit(f"The cluster did not finish in {seconds} seconds.")
                if process.returncode:
                    sys.exit(f"A {role} failed with status {process.returncode}.")
    finally:
        for process in running:
            process.kill()
            process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--servers", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--seconds", type=int, default=120, help="time limit; default: %(default)s")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    if min(args.workers, args.servers, args.seconds) < 1:
        parser.error("--workers, --servers and --seconds must be at least 1")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Terminated."))
    launch([args.script, *args.arguments], args.workers, args.servers, args.seconds)


if __name__ == "__main__":
    main()
