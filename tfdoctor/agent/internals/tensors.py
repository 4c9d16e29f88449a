"""Small questions about tensors, ops and device names."""

from __future__ import annotations

import functools
import re
from typing import Any, Iterable

_DEVICE = re.compile(r"(?:^|/)(?:device:)?([A-Za-z_]+)(?::(\d+|\*))?$")
_REMOTE = re.compile(r"/?job:(?!localhost\b)")
_UNSIZED = ("string", "variant", "resource")


@functools.lru_cache(maxsize=256)
def short_device(name: str | None) -> str | None:
    """Such as "GPU:0", or "GPU" for a request that names no index. None if it names no device."""
    match = _DEVICE.search(name or "")
    if match is None or match.group(1) in ("job", "replica", "task"):
        return None
    kind, index = match.groups()
    return kind.upper() if index in (None, "*") else f"{kind.upper()}:{index}"


def local_request(name: str | None) -> str | None:
    """The requested device, unless it is another job's, whose devices are not known here."""
    return None if _REMOTE.match(name or "") else short_device(name)


def satisfies(device: str, requested: str) -> bool:
    return requested in (device, device.partition(":")[0])


def is_host(device: str) -> bool:
    return device.startswith(("CPU", "XLA_CPU"))


def static_bytes(tensors: Iterable[Any]) -> int | None:
    """Their total size, if every shape is known. Handles and strings count as nothing."""
    total = 0
    for tensor in tensors:
        if tensor.dtype.base_dtype.name not in _UNSIZED:
            elements = tensor.shape.num_elements()
            if elements is None:
                return None
            total += elements * tensor.dtype.size
    return total


def constant_bytes(ops: Iterable[Any]) -> int:
    return sum(static_bytes(op.outputs) or 0 for op in ops if op.type == "Const")


def ops_of(elements: Iterable[Any]) -> list[Any]:
    """The ops behind a list of fetches, leaving out those given by name."""
    ops = (element if hasattr(element, "control_inputs") else getattr(element, "op", None) for element in elements)
    return [op for op in ops if op is not None]
