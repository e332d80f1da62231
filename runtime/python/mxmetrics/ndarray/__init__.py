"""The `ndarray` back end: runs a class's `mx.nd` formula on batches that the core has checked."""
