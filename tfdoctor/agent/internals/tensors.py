"""Small questions about tensors and ops."""

from __future__ import annotations

from typing import Any, Iterable

from .loaded import module

_UNSIZED = ("string", "variant", "resource")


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


def flatten(nest: Any) -> list[Any]:
    return list(module("util.nest").flatten(nest))
