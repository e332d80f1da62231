"""Decides how a metric's state is computed from a batch.

`layouts` recognises the metrics that a layout's own loops can run. `writes` reduces any other to
operations on a tile of samples, and `fusion` joins those on elements into loops. `cutoffs` finds
the reductions that need only a row's best entries, and `heads` cuts a program's arrays to them.
"""
