"""Sizes a graph's variables, and counts how many open sessions hold each one."""

from __future__ import annotations

from typing import Any, Iterable

from ...recording.counters import Counters
from .. import internals
from ..core.callsites import Frames

# Ops that only gather others: an initialiser or a restore op is a tree of these over assignments.
_GROUPING_OPS = frozenset(["NoOp", "Identity", "ReadVariableOp"])


class GraphVariables:
    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        self.total_bytes = 0
        self.duplicated_bytes = 0
        self.holding_sessions = 0
        self.first_holder: Frames = ()
        self.record: Counters | None = None
        self._holders: dict[str, int] = {}

    def add(self, ops: Iterable[Any]) -> bool:
        """Take note of the variables among new ops, and say whether there were any."""
        found = False
        for op in ops:
            if op.type in internals.VARIABLE_OPS:
                found = True
                self.sizes[op.name] = _size(op)
                self.total_bytes += self.sizes[op.name]
        return found

    def assigned_by(self, ops: Iterable[Any]) -> set[str]:
        """The variables that running these ops gives a value."""
        names, seen, pending = set(), set(), list(ops)
        while pending:
            op = pending.pop()
            if op.name in seen:
                continue
            seen.add(op.name)
            if op.type in internals.ASSIGN_OPS:
                names.add(op.inputs[0].op.name)
            elif op.type in _GROUPING_OPS:
                pending.extend(op.control_inputs)
        return names & self.sizes.keys()

    def hold(self, names: Iterable[str]) -> None:
        for name in names:
            holders = self._holders.get(name, 0)
            self._holders[name] = holders + 1
            if holders:
                self.duplicated_bytes += self.sizes[name]

    def release(self, names: Iterable[str]) -> None:
        for name in names:
            self._holders[name] -= 1
            if self._holders[name]:
                self.duplicated_bytes -= self.sizes[name]


def _size(op: Any) -> int:
    """Bytes by the op's declared shape; 0 where that is unknown or the elements vary in size."""
    shape, dtype = op.get_attr("shape"), op.get_attr("dtype")
    if shape.unknown_rank or dtype.name in ("string", "variant", "resource"):
        return 0
    size = int(dtype.size)
    for dimension in shape.dim:
        size *= max(dimension.size, 0)
    return size
