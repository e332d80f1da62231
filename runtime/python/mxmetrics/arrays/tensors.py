"""PyTorch's tensors that have no storage of their own, on any device."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

_NO_DATA = "update with real tensors, outside any tracing"
# By name, as importing these classes would load much of PyTorch.
_ADVICE = {
    "DTensor": "call full_tensor() for all of it, or to_local() for this process's share",
    "MaskedTensor": "call get_data(), and leave samples out with weights of 0",
    "FakeTensor": _NO_DATA,
}


def with_storage(given: Any, role: str) -> Any:
    """Unwraps or refuses such a tensor, and returns anything else as it is."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(given, torch.Tensor):
        return given
    if type(given).__name__ == "AsyncCollectiveTensor":
        return with_storage(given.wait(), role)  # On a GPU, only the stream waits.
    name = type(given).__name__
    if name in _ADVICE:
        advice = _ADVICE[name]
    elif given.is_meta:
        name, advice = "meta tensor", _NO_DATA
    elif given.is_nested:
        name, advice = "nested tensor", "call unbind(), and update with each part"
    elif given.layout is not torch.strided or _has_storage(given):
        return given
    elif torch._C._functorch.is_functorch_wrapped_tensor(given):
        name, advice = "tensor of torch.func", "return it from vmap, grad or the like, then update"
    else:
        advice = "pass a plain tensor that holds its values"
    raise TypeError(f"the {role} are a {name}, which has no storage of its own to read; {advice}")


def _has_storage(tensor: Any) -> bool:
    with suppress(RuntimeError):
        # Without any, the pointer is the offset from null, which for a slice is not null.
        offset = tensor.storage_offset() * tensor.element_size()
        return tensor.data_ptr() != offset or not tensor.numel()
    return False
