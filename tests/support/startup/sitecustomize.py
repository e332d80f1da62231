"""Runs first in each Python that a test starts, and keeps two optional imports from MXNet.

They take twice as long as the rest of it, and are absent after `pip install ".[cpu]"`.
"""

import sys


class _NotForMXNet:
    @staticmethod
    def find_spec(name, path=None, target=None):
        mxnet = getattr(sys.modules.get("mxnet"), "__spec__", None)
        if name in ("sklearn", "scipy.stats") and getattr(mxnet, "_initializing", False):
            raise ModuleNotFoundError(f"{name} is hidden while MXNet starts", name=name)


sys.meta_path.insert(0, _NotForMXNet)
