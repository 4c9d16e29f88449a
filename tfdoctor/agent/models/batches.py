"""Reads the size of the input from the arguments of `fit`, `evaluate` and `predict`."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

KERAS_DEFAULT_BATCH = 32
_POSITIONS = {
    "fit": ("x", "y", "batch_size", "epochs"),
    "evaluate": ("x", "y", "batch_size"),
    "predict": ("x", "batch_size"),
}


def by_name(method: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    return {**dict(zip(_POSITIONS[method], args)), **kwargs}


def batch_rows(method: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> int | None:
    """None if the input comes in batches of its own."""
    if method not in _POSITIONS:
        return None
    given = by_name(method, args, kwargs)
    size, rows = given.get("batch_size") or KERAS_DEFAULT_BATCH, rows_in(given.get("x"))
    return min(size, rows) if rows is not None and type(size) is int else None


def rows_in(x: Any) -> int | None:
    if type(x) is dict:
        x = list(x.values())
    if type(x) in (list, tuple) and x:
        return rows_in(x[0]) if hasattr(type(x[0]), "shape") else len(x)
    if type(x).__module__.startswith(("numpy", "tensorflow", "pandas")) and len(getattr(x, "shape", ())):
        return None if x.shape[0] is None else int(x.shape[0])
    return None
